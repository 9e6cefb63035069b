-- Results that a publisher has yet to get. A row is written before anything is sent, and goes once it was.
local json = require "bench.json"
local tables = require "bench.util.tables"

local outbox = {}

---@class bench.OutboxEntry
---@field key? integer
---@field recipe string its path
---@field set table<string, string> what it was loaded with
---@field number integer of the publication in its plan
---@field publisher string
---@field run string the same for the results of one call
---@field head string a result's id
---@field pull_request? integer
---@field force? boolean
---@field ancestry? bench.Ancestry
---@field problem? string why the last attempt failed

---@param store bench.Store
---@param entry bench.OutboxEntry
function outbox.add(store, entry)
  store:query("INSERT INTO outbox VALUES (NULL, NULL, ?)", json.encode(entry))
end

---@param store bench.Store
---@return bench.OutboxEntry[] entries oldest first
function outbox.list(store)
  return tables.map(store:query "SELECT * FROM outbox ORDER BY key", function(row)
    return tables.merge(json.decode(row.details), { key = row.key, problem = row.problem })
  end)
end

---@param store bench.Store
---@param entries bench.OutboxEntry[]
---@param problem? string nil if they are done with
function outbox.settle(store, entries, problem)
  store:transaction(function()
    for _, entry in ipairs(entries) do
      if problem then
        store:query("UPDATE outbox SET problem = ? WHERE key = ?", problem, entry.key)
      else
        store:query("DELETE FROM outbox WHERE key = ?", entry.key)
      end
    end
  end)
end

return outbox
