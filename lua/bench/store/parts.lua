-- The parts of sharded runs, kept until the others arrive.
local json = require "bench.json"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local parts = {}

---A shard that was run again replaces its earlier part.
---@param store bench.Store
---@param part bench.Part
---@return boolean added false if the store has seen this very part
function parts.add(store, part)
  local ids = text.sha256(table.concat(tables.keys(tables.index(part.results, "id"))))
  local statement = [[INSERT INTO parts VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET ids = excluded.ids, details = excluded.details WHERE ids != excluded.ids RETURNING 1]]
  return store:value(statement, part.shard.work, part.shard.index, ids, json.encode(part)) ~= nil
end

---@param store bench.Store
---@param work string
---@return table<integer, bench.Part|true> parts by shard; true for one that has been joined
function parts.of(store, work)
  local found = {}
  for _, row in ipairs(store:query("SELECT number, details FROM parts WHERE work = ?", work)) do
    found[row.number] = not row.details or json.decode(row.details)
  end
  return found
end

---@param store bench.Store
---@param work string
function parts.mark_joined(store, work)
  store:query("UPDATE parts SET details = NULL WHERE work = ?", work)
end

return parts
