-- The registry of outside formats. Each other file in this folder is one.
local Registry = require "bench.core.plugins"
local check = require "bench.core.check"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local formats = {}

---@class bench.Format
---@field name string
---@field detect? fun(input: bench.Input): any whether the content is in this format
---@field read? fun(input: bench.Input, out: bench.Collection)
---@field write? fun(result: bench.Result): string for `bench export`
---@field streams? boolean it reads input:pieces() and calls out:flush(), so import takes files of any size
---@field per_folder? fun(input: bench.Input): any whether a folder's files add up to one reading
---@field sections? table[] for Markdown, each a title, a pattern of metrics, and how many of the largest to show

local FIELDS = { name = check.name, streams = check.boolean, sections = check.type("a list", tables.is_list) }
for name in ("detect read write per_folder"):gmatch "%S+" do
  FIELDS[name] = check.callback
end

local registry = Registry.new("format", "formats", FIELDS, { "name" })

---A later format is tried first.
---@param given bench.Format
function formats.register(given)
  registry:add(given)
end

---@param ability string a function that they must have
---@return bench.Format[]
function formats.with(ability)
  return tables.filter(registry:all(), function(format)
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
