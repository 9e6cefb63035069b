-- Finds and loads recipes. Loading only declares: nothing is built or run.
local cases = require "bench.recipe.cases"
local check = require "bench.core.check"
local declare = require "bench.recipe.declare"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local plugins = require "bench.core.plugins"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local recipes = {}

local LANGUAGES = { lua = "lua", yaml = "yaml", yml = "yaml" }

---Compiles a Lua file, however its editor saved it.
---@param path string
---@param globals? table
---@return function
function recipes.compile(path, globals)
  local bytes, problem = fs.read(path)
  if not bytes then
    local names = fs.list(fs.parent(path)) or {}
    errors.usage("cannot read %s%s", problem, fs.exists(path) and "" or text.suggest(fs.name(path), names))
  end
  ---@cast bytes string
  -- A Lua string may hold any bytes on purpose, so only UTF-16 is converted.
  local source = bytes:find("\0", 1, true) and text.decode(bytes) or bytes:gsub("^\u{feff}", "")
  local chunk, mistake = load(source:gsub("^#[^\r\n]*", ""), "@" .. path, "t", globals or _G)
  if not chunk then
    errors.usage("%s%s", path, (mistake or ""):match "(:%d+: .*)$" or (": " .. mistake))
  end
  return chunk --[[@as function]]
end

local module_folder, modules_loaded = nil, {}

table.insert(package.searchers, 3, function(name)
  local stem = (module_folder or ".") .. "/" .. name:gsub("%.", "/")
  for _, path in tables.each(module_folder and { stem .. ".lua", stem .. "/init.lua" }) do
    if fs.exists(path) then
      modules_loaded[name] = true
      return recipes.compile(path), path
    end
  end
  return ("no file '%s.lua'"):format(stem)
end)

---Makes `require` look in a folder. Modules from the folder before are forgotten, so that a module
---of shared declarations declares them for each recipe.
---@param folder? string
---@return string? before the folder in which it looked until now
function recipes.require_from(folder)
  local before = module_folder
  for name in pairs(modules_loaded) do
    package.loaded[name] = nil
  end
  module_folder, modules_loaded = folder, {}
  return before
end

---@param path string
---@param options? table<string, string>
---@return bench.Recipe recipe with nothing declared
function recipes.new(path, options)
  path = fs.absolute(path)
  return {
    path = path,
    dir = fs.parent(path),
    project = {},
    plan = {},
    datasets = {},
    workloads = {},
    rules = {},
    derivations = {},
    collectors = {},
    cases = {},
    options = options or {},
    options_read = {},
  }
end

---Once the whole file has run, so that a plugin may stand below its rule, and before another recipe
---can add one of the same name.
---@param rules bench.Rule[]
local function bind_plugins(rules)
  for _, rule in ipairs(rules) do
    for _, kind in ipairs { "estimator", "detector" } do
      if rule[kind] then
        local plugin, problem = plugins.find(kind, rule[kind])
        rule[kind] = plugin or check.fail(rule.where, kind, "%s", problem)
      end
    end
  end
end

---@param path string a Lua or YAML file, or a harness's own configuration
---@param options? table<string, string> from --set
---@return bench.Recipe
function recipes.load(path, options)
  local recipe = recipes.new(path, options)
  recipes.require_from(recipe.dir)
  declare.recipe = recipe
  local _ <close> = errors.finally(function()
    declare.recipe = nil
  end)
  local suite = fs.extension(path) ~= "lua"
    and tables.filter(plugins.list("suite", "config_file"), function(one)
      return fs.name(path):find(one.config_file)
    end)[1]
  if LANGUAGES[fs.extension(path)] == "yaml" then
    errors.call(require("bench.recipe.yaml").declare, recipe.path)
  elseif suite then
    errors.call(declare.suite, suite, { config = fs.name(path) })
    recipe.plan = { triage = true, explain = true, select = "affected" }
  else
    errors.call(recipes.compile(recipe.path, setmetatable({}, { __index = _G })))
  end
  declare.complete_project(recipe)
  bind_plugins(recipe.rules)
  recipe.cases = cases.expand(recipe)
  return recipe
end

---The recipes below a folder. Scripts that never mention bench, such as workloads, are not run.
---@param folder string
---@return string[] paths
function recipes.discover(folder)
  local paths = {}
  fs.walk(folder:gsub("(.)/+$", "%1"), function(path)
    local name = fs.name(path)
    if name:find "^%." or name == "node_modules" then
      return false
    end
    local language = LANGUAGES[fs.extension(name)]
    local source = language and "\n" .. text.decode(fs.read(path) or "")
    local mentions_bench = source
      and source:find(language == "lua" and "require[%s(]*[\"']bench[\"']" or "\nworkloads:")
    tables.append(paths, mentions_bench and { path = path, source = source })
  end)
  -- A file that another one includes is part of that recipe.
  return tables.map(paths, function(file)
    local name = text.escape_pattern(fs.name(file.path):gsub("%.lua$", ""))
    local call = fs.extension(file.path) == "lua" and "require" or "yaml"
    for _, other in tables.each(name ~= "bench" and paths) do
      if other ~= file and other.source:find(call .. "[%s(]*[\"'][^\"']-%f[%w_]" .. name .. "[\"']") then
        return nil
      end
    end
    return file.path
  end)
end

return recipes
