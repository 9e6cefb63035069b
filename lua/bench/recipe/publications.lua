-- Checks an item of a plan's `publish` against the publisher that it names.
local check = require "bench.core.check"
local plugins = require "bench.core.plugins"
local secrets = require "bench.util.secrets"
local tables = require "bench.util.tables"

local publications = {}

---@class bench.Publication a publisher with its options
---@field publisher bench.Publisher
---@field options table

---@param given string|table a publisher's name, then its options
---@param where bench.Where
---@return bench.Publication
function publications.check(given, where)
  local options = tables.merge(tables.listed(given))
  local name = tostring(table.remove(options, 1))
  local publisher, problem = plugins.find("publisher", name)
  if not publisher then
    check.fail(where, "publish", "%s", problem)
  end
  local fields = { token_env = check.name, only_interesting = check.boolean }
  for option, kind in pairs(publisher.options or options) do
    kind = publisher.options and kind or type(kind)
    fields[option] = check.type("a " .. kind, function(value)
      return type(value) == kind
    end)
  end
  options = check.fields(name .. " publisher", options, fields, where, publisher.required)
  options.token_env = options.token_env or publisher.token_env
  for option, variable in pairs(options) do
    secrets.names[variable] = option:find "_env$" and type(variable) == "string" or secrets.names[variable]
  end
  return { publisher = publisher, options = options }
end

return publications
