-- How far triage has come, so that a later run goes on from there.
local json = require "bench.json"
local tables = require "bench.util.tables"

local searches = {}

---@param store bench.Store
---@param project string
---@return bench.TriageSearch[] searches oldest first
function searches.list(store, project)
  return tables.map(store:query("SELECT details FROM searches WHERE project = ? ORDER BY rowid", project), function(row)
    return json.decode(row.details)
  end)
end

---@param store bench.Store
---@param project string
---@param search bench.TriageSearch
function searches.save(store, project, search)
  local statement = "INSERT INTO searches VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET details = ?3"
  store:query(statement, search.id, project, json.encode(search))
end

return searches
