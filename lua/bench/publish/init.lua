-- The registry of publishers. Each other file in this folder is one.
local Registry = require "bench.core.plugins"
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local secrets = require "bench.util.secrets"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local publish = {}

---@class bench.Publisher
---@field name string
---@field send fun(report: bench.Report, options: table, occasion: bench.Occasion): string? returns a problem
---@field options? table<string, "string"|"number"|"boolean"|"function"|"table"> what it takes; anything by default
---@field required? string[] options
---@field token_env? string the variable with its token, unless the recipe names another
---@field each? boolean it gets a report for each result, not one for the run
---@field comments? boolean it keeps one comment up to date, and sees to only_interesting itself
---@field restore? fun(options: table, occasion: bench.Occasion): string[] files with results that the store lacks

---@class bench.Occasion
---@field store_dir string
---@field recipe_dir string
---@field token? string
---@field pull_request? integer
---@field force? boolean
---@field has_result fun(id: string): boolean
---@field acceptances fun(): table[]
---@field write_site fun(files: string[], folder: string) the dashboard of some result files

local registry = Registry.new("publisher", "publish", {
  name = check.name,
  send = check.callback,
  options = check.map(check.one_of("string", "number", "boolean", "function", "table")),
  required = check.list(check.name),
  token_env = check.name,
  each = check.boolean,
  comments = check.boolean,
  restore = check.callback,
}, { "name", "send" })

---@param given bench.Publisher
function publish.register(given)
  registry:add(given)
end

---@class bench.Outlet a publication that has been checked
---@field publisher bench.Publisher
---@field options table

---@param given string|table a publisher's name, then its options
---@param where bench.Where
---@return bench.Outlet
function publish.check(given, where)
  local options, known = tables.merge(tables.listed(given)), tables.index(registry:all(), "name")
  local name, names = tostring(table.remove(options, 1)), tables.keys(known)
  local publisher = known[name]
  if not publisher then
    check.fail(
      where,
      "publish",
      'there is no publisher "%s"%s (there are %s)',
      name,
      text.suggest(name, names),
      text.some(names, 20)
    )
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

---@param outlet bench.Outlet
---@param ability "send"|"restore"
---@param occasion bench.Occasion
---@param ... any what comes before the options
---@return boolean ok
---@return any ...
function publish.call(outlet, ability, occasion, ...)
  local token = outlet.options.token_env and secrets.read(outlet.options.token_env)
  local arguments = tables.extend({ ... }, { outlet.options, tables.merge(occasion, { token = token }) })
  return errors.try(outlet.publisher[ability], table.unpack(arguments))
end

return publish
