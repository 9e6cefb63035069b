-- The declarations. Each checks its fields and adds itself to the recipe that is being loaded.
local check = require "bench.core.check"
local counters = require "bench.counters"
local errors = require "bench.util.errors"
local fields = require "bench.recipe.fields"
local plugins = require "bench.core.plugins"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local declare = {}

---@class bench.Recipe
---@field path string absolute
---@field dir string
---@field project bench.Project
---@field suggested? bench.Project by its suites
---@field plan bench.Plan
---@field datasets table<string, bench.Dataset>
---@field workloads bench.Workload[]
---@field rules bench.Rule[]
---@field derivations bench.Derivation[]
---@field collectors bench.Collector[]
---@field cases bench.Case[]
---@field options table<string, string> from --set
---@field options_read table<string, boolean>

---@type bench.Recipe?
declare.recipe = nil

---@param what string
---@param given any
---@param where? bench.Where the caller's line by default
---@param required? string[]
---@return table declaration
---@return bench.Recipe recipe
local function checked(what, given, where, required)
  local path, line = errors.user_position()
  where = where or { path = path or "?", line = line or 0 }
  local recipe = declare.recipe
  if not recipe then
    error(("bench.%s can only be called while a recipe is being loaded"):format(what), 0)
  end
  local declaration = check.fields(what, given, fields[what], where, required)
  declaration.where = where
  return declaration, recipe
end

---@param what "project"|"plan"
---@param given table
local function declare_once(what, given)
  local declaration, recipe = checked(what, given)
  local earlier = recipe[what].where
  if earlier then
    check.fail(declaration.where, nil, "a recipe has one %s, and %s declares it already", what, check.position(earlier))
  end
  recipe[what] = declaration
end

---What to build, and how.
---@param project bench.Project
function declare.project(project)
  declare_once("project", project)
end

---What to compare with, and what to do afterwards.
---@param plan bench.Plan
function declare.plan(plan)
  declare_once("plan", plan)
end

---Input that is prepared once and kept.
---@param given bench.Dataset
---@param where? bench.Where
---@return bench.Dataset
function declare.dataset(given, where)
  local dataset, recipe = checked("dataset", given, where, { "name", "prepare" })
  local earlier = recipe.datasets[dataset.name]
  if earlier then
    check.fail(
      dataset.where,
      "name",
      'the dataset "%s" is declared at %s already',
      dataset.name,
      check.position(earlier.where)
    )
  end
  recipe.datasets[dataset.name] = dataset
  return dataset
end

---A command to measure.
---@param given bench.Workload
---@param where? bench.Where
function declare.workload(given, where)
  local workload, recipe = checked("workload", given, where, { "name" })
  if #tables.keys { command = workload.command, run = workload.run, load = workload.load } ~= 1 then
    check.fail(workload.where, nil, 'a workload needs either a "command" or a function to "run", or else a "load"')
  elseif workload.load and (workload.format or workload.simulate or workload.timing == false) then
    check.fail(workload.where, "load", 'a "load" is timed by bench, so it takes no "format", "simulate" or "timing"')
  elseif workload.cache and not workload.dataset then
    check.fail(workload.where, "cache", '"cache" is about a dataset, and this workload has none')
  elseif workload.output and not workload.format then
    check.fail(workload.where, "output", '"output" needs a "format"')
  elseif workload.format then
    local _, problem = plugins.find("format", workload.format, "read")
    if problem then
      check.fail(workload.where, "format", "%s", problem)
    end
  end
  table.insert(recipe.workloads, workload)
end

---@class bench.Suite
---@field name string
---@field workload fun(given: table, recipe_dir: string): bench.Workload
---@field options? string[] fields that it takes besides a workload's
---@field required? string[]
---@field project? fun(given: table, recipe_dir: string): bench.Project? for the fields that the recipe's project lacks
---@field config_file? string a pattern for the names of files that serve as a recipe
---@field starter? fun(project: bench.StarterProject): bench.StarterSuite? for `bench init`

---The workload that a suite makes, with the user's own fields laid over it.
---@param suite bench.Suite
---@param given any
function declare.suite(suite, given)
  if type(given) ~= "table" then
    error(("%s takes a table of fields"):format(suite.name), 0)
  end
  for _, name in tables.each(suite.required) do
    if given[name] == nil then
      error(('%s needs a "%s"'):format(suite.name, name), 0)
    end
  end
  local recipe = declare.recipe
    or error(("bench.%s can only be called while a recipe is being loaded"):format(suite.name), 0)
  local made = errors.call(suite.workload, given, recipe.dir)
  if type(made) ~= "table" then
    plugins.reject("suite", suite, suite.workload, "must return a workload's fields, not %s", check.shown(made))
  end
  -- The worker does what the suite's own command does.
  local workload = tables.merge(made, given.command and { worker = false } or nil, given)
  if made.env and type(given.env) == "table" then
    workload.env = tables.merge(made.env, given.env)
  end
  for _, name in tables.each(suite.options) do
    workload[name] = nil
  end
  declare.workload(workload)
  local project = suite.project and errors.call(suite.project, given, recipe.dir)
  recipe.suggested = project and tables.merge(checked("project", project), recipe.suggested) or recipe.suggested
end

---Called once the whole recipe is loaded, since its project may stand below its suites.
---@param recipe bench.Recipe
function declare.complete_project(recipe)
  local own, suggested = recipe.project, recipe.suggested
  if not suggested then
    return
  end
  local project = tables.merge({ where = suggested.where }, own)
  if not own.repo and suggested.repo then
    project = tables.merge({ name = suggested.name, repo = suggested.repo, ref = suggested.ref }, project)
  end
  -- A suite's variants are ways of its own build, or else only sets of variables.
  local takes_build = project.repo and not own.build
  if takes_build then
    project = tables.merge({ build = suggested.build, path = suggested.path }, project)
  end
  if takes_build or not suggested.build then
    project.env = suggested.env and tables.merge(suggested.env, own.env) or own.env
    project.variants = suggested.variants and tables.merge(suggested.variants, own.variants) or own.variants
    project.default_variant = own.default_variant or suggested.default_variant
  end
  recipe.project = project
end

---An amount in another unit than its metric's would never apply.
---@param rule bench.Rule
local function check_units(rule)
  for _, metric in ipairs(tables.listed(rule.metric)) do
    local unit = tables.contains(counters.names(), metric) and counters.kind(metric).unit
    for _, field in ipairs { "threshold", "min_difference", "limit" } do
      local given = rule[field] and rule[field].unit
      if unit and given and given ~= "%" and (given == "pt" and "ratio" or given) ~= unit then
        check.fail(rule.where, field, '%s is measured in %s, so its %s cannot be in "%s"', metric, unit, field, given)
      end
    end
  end
end

---What counts as interesting.
---@param given bench.Rule
function declare.rule(given)
  local rule, recipe = checked("rule", given)
  if rule.limit and not rule.limit.unit and not rule.metric then
    check.fail(rule.where, "limit", 'a limit needs a "metric" or a unit')
  end
  check_units(rule)
  table.insert(recipe.rules, rule)
end

---A metric that is computed from the others after each run.
---@param given bench.Derivation
function declare.derive(given)
  local derivation, recipe = checked("derive", given, nil, { "name", "value" })
  table.insert(recipe.derivations, derivation)
end

---Functions that are called around each run, and return metrics.
---@param given bench.Collector
function declare.collector(given)
  local collector, recipe = checked("collector", given, nil, { "after" })
  table.insert(recipe.collectors, collector)
end

local BOOLEANS = { ["true"] = true, yes = true, ["1"] = true, ["false"] = false, no = false, ["0"] = false }

---The value of `--set NAME=VALUE`, as a number, boolean or list if the default is one.
---@generic T
---@param name string
---@param default? T
---@return T
function declare.option(name, default)
  local recipe = declare.recipe
  if not recipe or type(name) ~= "string" then
    error("bench.option takes a name, and can only be called while a recipe is being loaded", 0)
  end
  recipe.options_read[name] = true
  local given = recipe.options[name]
  if given == nil then
    return default
  end
  ---@param word string
  ---@param example any
  ---@return any
  local function convert(word, example)
    local kind = type(example)
    ---@type any
    local value = kind == "number" and tonumber(word) or kind ~= "number" and word or nil
    if kind == "boolean" then
      value = BOOLEANS[word:lower()]
    end
    if value == nil then
      errors.usage('--set %s: "%s" is not a %s', name, word, kind)
    end
    return value
  end
  if type(default) ~= "table" then
    return convert(given, default)
  end
  return tables.map(text.split(given, ","), function(word)
    return convert(word, default[1])
  end)
end

return declare
