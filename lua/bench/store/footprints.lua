-- The latest footprint of each case. Their parts are kept once, however many cases have them.
local json = require "bench.json"
local tables = require "bench.util.tables"

local footprints = {}

---@param store bench.Store
---@param scope bench.Scope with a project, a variant and a pool
---@return table<string, bench.Footprint> footprints by case
function footprints.of(store, scope)
  local statement = "SELECT details FROM footprints WHERE (project, variant, pool) = (?, ?, ?)"
  local found, parts = {}, {}
  for _, row in ipairs(store:query(statement, scope.project, scope.variant, scope.pool)) do
    local footprint = json.decode(row.details)
    local own = tables.map(footprint.parts, function(id)
      parts[id] = parts[id] or json.decode(store:value("SELECT details FROM footprint_parts WHERE id = ?", id) or "")
      return parts[id]
    end)
    found[footprint.case] = #own == #footprint.parts and tables.merge(footprint, { parts = own }) or nil
  end
  return found
end

---Call it within a transaction. A newer footprint of the same case stays.
---@param store bench.Store
---@param list bench.StoredFootprint[]
---@param parts bench.FootprintPart[]
function footprints.adopt(store, list, parts)
  local statement = [[INSERT INTO footprints VALUES (?1, ?2, ?3, ?4, ?5, ?6)
    ON CONFLICT DO UPDATE SET date = ?5, details = ?6 WHERE date <= ?5]]
  for _, one in ipairs(list) do
    store:query(statement, one.project, one.variant, one.pool, one.case, one.date, json.encode(one))
  end
  for _, part in ipairs(parts) do
    store:query("INSERT OR IGNORE INTO footprint_parts VALUES (?, ?)", part.id, json.encode(part))
  end
  store:exec [[DELETE FROM footprint_parts
    WHERE id NOT IN (SELECT value FROM footprints f, json_each(f.details, '$.parts'))]]
end

---@param store bench.Store
---@param list bench.Footprint[] with all their fields
function footprints.save(store, list)
  local parts, is_listed = {}, {}
  local stored = tables.map(list, function(footprint)
    for _, part in ipairs(footprint.parts) do
      tables.append(parts, not is_listed[part.id] and part)
      is_listed[part.id] = true
    end
    return tables.merge(footprint, { parts = tables.pluck(footprint.parts, "id") })
  end)
  store:transaction(function()
    footprints.adopt(store, stored, parts)
  end)
end

---@param store bench.Store
---@return bench.StoredFootprint[]
---@return bench.FootprintPart[]
function footprints.all(store)
  ---@param statement string
  ---@return table[]
  local function read(statement)
    return tables.map(store:query(statement), function(row)
      return json.decode(row.details)
    end)
  end
  return read "SELECT details FROM footprints ORDER BY project, variant, pool, case_name",
    read "SELECT details FROM footprint_parts ORDER BY id"
end

return footprints
