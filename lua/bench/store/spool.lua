-- Gathers rows by a key, in a temporary database once they are too many for memory.
local cjson = require "cjson"
local db = require "bench.db"
local errors = require "bench.util.errors"
local tables = require "bench.util.tables"

---@class bench.Spool
---@field private numbers table<string, integer> of the keys, in the order in which they first came
---@field private count integer of the keys
---@field private held table<integer, table[]>
---@field private held_count integer
---@field private database? bench.Database
local Spool = {}
Spool.__index = Spool

local MOST_HELD = 50000

---@return bench.Spool
function Spool.new()
  return setmetatable({ numbers = {}, count = 0, held = {}, held_count = 0 }, Spool)
end

---@param key string
---@param row table of strings and small numbers
function Spool:add(key, row)
  if not self.numbers[key] then
    self.count = self.count + 1
    self.numbers[key] = self.count
  end
  local rows = self.held[self.numbers[key]] or {}
  rows[#rows + 1], self.held[self.numbers[key]], self.held_count = row, rows, self.held_count + 1
  if self.held_count < MOST_HELD then
    return
  elseif not self.database then
    self.database = errors.must(db.open "") -- SQLite removes it, however the process ends
    errors.must(
      self.database:exec "CREATE TABLE rows (number, content); CREATE INDEX by_number ON rows (number); BEGIN"
    )
  end
  for number, list in pairs(self.held) do
    errors.must(self.database:query("INSERT INTO rows VALUES (?, ?)", number, cjson.encode(list)))
  end
  self.held, self.held_count = {}, 0
end

---@param visit fun(rows: table[]) is given each key's rows, in the order in which they came
function Spool:each(visit)
  for number = 1, self.count do
    local rows, statement = {}, "SELECT content FROM rows WHERE number = ? ORDER BY rowid"
    for _, stored in ipairs(self.database and errors.must(self.database:query(statement, number)) or {}) do
      tables.extend(rows, cjson.decode(stored.content))
    end
    visit(tables.extend(rows, self.held[number]))
  end
end

function Spool:__close()
  if self.database then
    self.database:close()
  end
end

return Spool
