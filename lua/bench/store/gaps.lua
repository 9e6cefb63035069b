-- The gaps as the last run saw them. Only a run has the repository, which they are worked out with.
local json = require "bench.json"
local tables = require "bench.util.tables"

local stored_gaps = {}

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Gap[] gaps of the tracked branches, the newest first
function stored_gaps.list(store, scope)
  local statement = [[SELECT details FROM gaps WHERE (?1 IS NULL OR project = ?1) AND (?2 IS NULL OR variant = ?2)
    AND (project, point) NOT IN abandoned
    AND ((project, point) NOT IN aside OR json_extract(details, '$.branch') IS NOT NULL) ORDER BY position DESC, key]]
  return tables.map(store:query(statement, scope.project, scope.variant), function(row)
    local gap = json.decode(row.details)
    return (scope.environment or gap.environment) == gap.environment and gap or nil
  end)
end

---@param store bench.Store
---@param scope bench.Scope a project, a variant and a pool
---@param recipe string
---@param gaps bench.Gap[]
---@param places table<string, integer> the points of the line that they were looked for on
---@param was_looked_at fun(case_name: string): any
function stored_gaps.replace(store, scope, recipe, gaps, places, was_looked_at)
  local statement = [[SELECT key, point, recipe, details, (project, point) IN abandoned is_abandoned FROM gaps
    WHERE (project, variant, pool) = (?, ?, ?)]]
  local stale = tables.filter(store:query(statement, scope.project, scope.variant, scope.pool), function(row)
    local is_ours = row.recipe == recipe or was_looked_at(json.decode(row.details).case)
    return is_ours and (places[row.point] or row.is_abandoned == 1)
  end)
  local by_details = tables.index(stale, "details")
  local fresh = tables.filter(gaps, function(gap)
    local details = json.encode(gap)
    local is_kept = by_details[details] ~= nil
    by_details[details] = nil
    return not is_kept
  end)
  if not (fresh[1] or next(by_details)) then
    return
  end
  store:transaction(function()
    for _, row in pairs(by_details) do
      store:query("DELETE FROM gaps WHERE key = ?", row.key)
    end
    for _, gap in ipairs(fresh) do
      local values = { scope.project, scope.variant, scope.pool, recipe, gap.range[2], places[gap.range[2]] }
      store:query(
        "INSERT INTO gaps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        table.unpack(tables.extend(values, { json.encode(gap) }))
      )
    end
  end)
end

return stored_gaps
