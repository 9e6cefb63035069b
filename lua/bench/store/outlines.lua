-- A cache of what detectors found in the older part of long series. It is a database of its own, so that
-- filling it never waits for the store, and it can be deleted. Where it cannot be used, work is done again.
local db = require "bench.db"
local json = require "bench.json"

---@class bench.OutlineCache
---@field private path? string
---@field private database? bench.Database
---@field private is_read_only? boolean
---@field private added any[][] rows, which are written at the end
local Cache = {}
Cache.__index = Cache

---@param store bench.Store
---@param is_read_only? boolean
---@return bench.OutlineCache cache hold it in a `<close>` variable
function Cache.new(store, is_read_only)
  local path = store.path ~= ":memory:" and store.path .. ".outlines" or nil
  return setmetatable({ path = path, added = {}, is_read_only = is_read_only }, Cache)
end

---@param name string
---@param state string a digest of all that it was made from
---@return table?
function Cache:get(name, state)
  if self.path then
    self.database, self.path = db.open(self.path), nil
    if self.database then
      self.database:exec [[PRAGMA busy_timeout = 500;
        CREATE TABLE IF NOT EXISTS outlines (name TEXT PRIMARY KEY, state TEXT, details TEXT)]]
    end
  end
  local statement = "SELECT details FROM outlines WHERE name = ? AND state = ?"
  local row = (self.database and self.database:query(statement, name, state) or {})[1]
  return row and json.decode(row.details)
end

---@param name string
---@param state string
---@param outline table
function Cache:put(name, state, outline)
  table.insert(self.added, { name, state, json.encode(outline) })
end

function Cache:__close()
  local database = self.database
  if database and self.added[1] and not self.is_read_only and database:exec "BEGIN IMMEDIATE" then
    for _, row in ipairs(self.added) do
      database:query("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?)", table.unpack(row))
    end
    database:exec "COMMIT"
  end
  if database then
    database:close()
  end
end

return Cache
