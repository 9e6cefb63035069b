-- Gathers rows by a key, in a temporary file once they are too many for memory.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local tables = require "bench.util.tables"

---@class bench.Spool
---@field private groups { rows: string[], offsets: integer[] }[] in the order in which their keys first came
---@field private by_key table<string, table>
---@field private held integer bytes in memory
---@field private file? file*
local Spool = {}
Spool.__index = Spool

local MOST_HELD = 8 << 20

---@return bench.Spool
function Spool.new()
  return setmetatable({ groups = {}, by_key = {}, held = 0 }, Spool)
end

---The file has no name, so nothing is left behind. It is not in /tmp, which may be memory.
---@return file*
local function temporary_file()
  local folder = errors.must(fs.temporary_folder(os.getenv "TMPDIR" or "/var/tmp"))
  local file = errors.must(io.open(folder .. "/rows", "w+b"))
  fs.remove(folder)
  return file
end

---@private
function Spool:spill()
  self.file, self.held = self.file or temporary_file(), 0
  for _, group in ipairs(self.groups) do
    if group.rows[1] then
      table.insert(group.offsets, (errors.must(self.file:seek "cur")))
      local ok, problem = self.file:write("[", table.concat(group.rows, ","), "]\n")
      errors.must(ok and self.file:flush(), "cannot write a temporary file: " .. (problem or "the disk is full"))
      group.rows = {}
    end
  end
end

---@param key string
---@param row table of strings and small numbers
function Spool:add(key, row)
  if not self.by_key[key] then
    self.by_key[key] = { rows = {}, offsets = {} }
    table.insert(self.groups, self.by_key[key])
  end
  local encoded = json.encode(row) -- as text it is no work for the collector
  table.insert(self.by_key[key].rows, encoded)
  self.held = self.held + #encoded
  if self.held >= MOST_HELD then
    self:spill()
  end
end

---@param visit fun(rows: table[]) is given each key's rows, in the order in which they came
function Spool:each(visit)
  for _, group in ipairs(self.groups) do
    local rows = {}
    for _, offset in ipairs(group.offsets) do
      self.file:seek("set", offset)
      tables.extend(rows, (json.decode(self.file:read "l")))
    end
    visit(tables.extend(rows, (json.decode("[" .. table.concat(group.rows, ",") .. "]"))))
  end
end

function Spool:__close()
  if self.file then
    self.file:close()
  end
end

return Spool
