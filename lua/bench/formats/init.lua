-- The registry of outside formats. Each other file in this folder registers one, with the same call
-- that a user's file makes.
local check = require "bench.recipe.check"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local formats = {}

---@class bench.Format
---@field name string
---@field detect? fun(input: bench.Input): any whether the content is in this format
---@field read? fun(input: bench.Input, out: bench.Collection)
---@field write? fun(result: bench.Result): string for `bench export`
---@field per_folder? fun(input: bench.Input): any whether a folder's files add up to one reading
---@field summary? fun(head: bench.CaseResult, base?: bench.CaseResult): string more Markdown

local FIELDS = { name = check.name }
for name in ("detect read write per_folder summary"):gmatch "%S+" do
  FIELDS[name] = check.callback
end

local registered, loaded = {}, false

local function load_built_in()
  if not loaded then
    loaded = true
    for _, file in ipairs(fs.list(fs.parent(debug.getinfo(1, "S").source:sub(2))) or {}) do
      if file:find "%.lua$" and file ~= "init.lua" then
        require("bench.formats." .. file:sub(1, -5))
      end
    end
  end
end

---A later format is tried first, and replaces an earlier one of its name.
---@param given bench.Format
function formats.register(given)
  load_built_in()
  local path, line = errors.user_position()
  local format = check.fields("format", given, FIELDS, { path = path or "?", line = line or 0 }, { "name" })
  registered = tables.extend(
    { format },
    tables.filter(registered, function(other)
      return other.name ~= format.name
    end)
  )
end

---@param ability string a function that they must have
---@return bench.Format[]
function formats.with(ability)
  load_built_in()
  return tables.filter(registered, function(format)
    return format[ability]
  end)
end

---@param ability string
---@return string[]
function formats.names(ability)
  return tables.keys(tables.index(formats.with(ability), "name"))
end

---@param name string
---@param ability string
---@return bench.Format? format
---@return string? problem
function formats.find(name, ability)
  local format, names = tables.index(formats.with(ability), "name")[name], formats.names(ability)
  local message = 'there is no format "%s" to %s%s (there are %s)'
  return format,
    not format and message:format(name, ability, text.suggest(name, names), table.concat(names, ", ")) or nil
end

return formats
