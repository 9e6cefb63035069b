-- The registry of plugins. Each file in lua/plugins/ adds one, with the same call that a user's file
-- makes. A kind's folder is loaded when that kind is first needed.
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local plugins = {}

local callback, boolean, names = check.callback, check.boolean, check.list(check.name)

---@type table<string, { fields: table<string, bench.Type>, needs?: string }>
local KINDS = {
  detector = { needs = "find", fields = { find = callback, piecewise = boolean } },
  endpoint = {
    needs = "method path answer",
    fields = { method = check.one_of("GET", "POST", "PUT"), path = check.name, answer = callback },
  },
  estimator = { needs = "estimate", fields = { estimate = callback } },
  format = {
    fields = {
      detect = callback,
      read = callback,
      write = callback,
      json = boolean,
      log = boolean,
      console = check.list(check.text),
      companion = callback,
      failures = callback,
      streams = boolean,
      per_folder = callback,
      sections = check.type("a list", tables.is_list),
      related = callback,
      numbered = check.name,
    },
  },
  profiler = {
    fields = {
      profile = callback,
      suits = callback,
      order = check.whole(0),
      exact = boolean,
      detect = callback,
      read = callback,
    },
  },
  publisher = {
    needs = "send",
    fields = {
      send = callback,
      options = check.map(check.one_of("string", "number", "boolean", "function", "table")),
      required = names,
      token_env = check.name,
      each = boolean,
      comments = boolean,
      findings = boolean,
      ancestry = boolean,
      restore = callback,
      exchange = callback,
    },
  },
  reporter = {
    needs = "render",
    fields = { render = callback, only_for = check.one_of("compare", "time"), unjudged = boolean },
  },
  suite = {
    needs = "workload",
    fields = {
      workload = callback,
      options = names,
      required = names,
      project = callback,
      config_file = check.name,
      starter = callback,
    },
  },
}

---@type table<string, table[]>
local registered = {}

---@param kind string
---@return table[] plugins the latest first
local function all_of(kind)
  if not registered[kind] then
    registered[kind] = {}
    local folder = ("%s/share/bench/lua/plugins/%ss/"):format(system.prefix, kind)
    for _, file in ipairs(errors.must(fs.list(folder))) do
      if file:find "^[^.].*%.lua$" then
        local chunk, mistake = loadfile(folder .. file, "t")
        errors.call(chunk or errors.usage("%s", mistake))
      end
    end
  end
  return registered[kind]
end

---It replaces an earlier one of its kind and name.
---@param kind string
---@param given table
function plugins.add(kind, given)
  local path, line = errors.user_position()
  local fields, required = tables.merge(KINDS[kind].fields, { name = check.name }), KINDS[kind].needs or ""
  local where = { path = path or "?", line = line or 0 }
  local plugin = check.fields(kind, given, fields, where, text.words("name " .. required))
  local others = tables.filter(all_of(kind), function(other)
    return other.name ~= plugin.name
  end)
  registered[kind] = tables.extend({ plugin }, others)
end

---@param kind string
---@param ability? string a field that they must have
---@return any[] plugins the latest first
function plugins.list(kind, ability)
  return tables.filter(all_of(kind), function(plugin)
    return plugin[ability or "name"]
  end)
end

---@param kind string
---@param ability string
---@return any[] plugins by their field `order`, the lowest first
function plugins.in_order(kind, ability)
  local list = plugins.list(kind, ability)
  table.sort(list, function(a, b)
    return (a.order or 0) < (b.order or 0) or (a.order or 0) == (b.order or 0) and a.name < b.name
  end)
  return list
end

---@param kind string
---@param ability? string
---@return string[] names in order
function plugins.names(kind, ability)
  return tables.keys(tables.index(plugins.list(kind, ability), "name"))
end

---@param what string such as "estimator"
---@param name string
---@param known string[]
---@return string problem
function plugins.unknown(what, name, known)
  return ('there is no %s "%s"%s (there are %s)'):format(
    what,
    name,
    text.suggest(name, known),
    table.concat(known, ", ")
  )
end

---@param kind string
---@param name string
---@param ability? string
---@return any plugin
---@return string? problem if there is none
function plugins.find(kind, name, ability)
  if not KINDS[kind] then
    return nil, plugins.unknown("kind of plugin", tostring(kind), tables.keys(KINDS))
  end
  for _, plugin in ipairs(all_of(kind)) do
    if plugin.name == name and plugin[ability or "name"] then
      return plugin
    end
  end
  return nil, plugins.unknown(kind, tostring(name), plugins.names(kind, ability))
end

---Raises the error for a plugin's function that returned nonsense.
---@param kind string
---@param plugin { name: string }
---@param culprit function
---@param format string
---@param ... any
---@return any never
function plugins.reject(kind, plugin, culprit, format, ...)
  return errors.usage('%s: the %s "%s" %s', errors.place_of(culprit), kind, plugin.name, format:format(...))
end

return plugins
