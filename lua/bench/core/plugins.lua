-- Things that users can add to, such as formats. Each file in a folder registers one of bench's own,
-- with the same call that a user's file makes.
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local system = require "bench.host.system"
local tables = require "bench.util.tables"

---@class bench.Registry
---@field private what string
---@field private folder? string nil once it is loaded
---@field private fields table<string, bench.Type>
---@field private required string[]
---@field private entries table[]
local Registry = {}
Registry.__index = Registry

---@param what string
---@param folder string in lua/bench
---@param fields table<string, bench.Type>
---@param required string[]
---@return bench.Registry
function Registry.new(what, folder, fields, required)
  return setmetatable({ what = what, folder = folder, fields = fields, required = required, entries = {} }, Registry)
end

---@return table[] entries the latest first
function Registry:all()
  local folder = self.folder
  self.folder = nil
  for _, file in ipairs(folder and fs.list(system.prefix .. "/share/bench/lua/bench/" .. folder) or {}) do
    if file:find "%.lua$" and file ~= "init.lua" then
      require(("bench.%s.%s"):format(folder, file:sub(1, -5)))
    end
  end
  return self.entries
end

---It replaces an earlier one of its name.
---@param given table
function Registry:add(given)
  local path, line = errors.user_position()
  local entry = check.fields(self.what, given, self.fields, { path = path or "?", line = line or 0 }, self.required)
  self.entries = tables.extend(
    { entry },
    tables.filter(self:all(), function(other)
      return other.name ~= entry.name
    end)
  )
end

return Registry
