-- Expands workloads into cases, one for each choice of parameters.
local bytecode = require "bench.core.bytecode"
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local picks = require "bench.recipe.picks"
local placeholders = require "bench.recipe.placeholders"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local cases = {}

---@class bench.Case
---@field name string
---@field workload bench.Workload
---@field params table<string, any>
---@field skip? string why it is not run
---@field dataset? bench.Dataset
---@field dataset_params? table<string, any>
---@field dataset_digest? string
---@field dataset_stamp? string the data is prepared again when this changes
---@field fingerprint string
---@field has_code? boolean its fingerprint covers more than plain data
---@field suite? string the name of the case that discovered it
---@field whole_suite? bench.Case that case
---@field listed? table<string, boolean> the harness's own names for all benchmarks of its suite
---@field number? integer its place in the suite
---@field values? table<string, string> more placeholders, from discovery

---What a recipe's functions are given. Parameters can also be read from it directly.
---@class bench.Context
---@field name string
---@field params table<string, any>
---@field recipe_dir string
---@field build? string
---@field dataset? string
---@field scratch? string
---@field state? string
---@field port? integer
---@field commit? string
---@field variant? string
---@field side? string "base" or "head"

local RESERVED = { "build", "dataset", "recipe_dir", "scratch" }
local SCRIPTS = text.words "sh bash py lua pl rb js sql awk mk"
local MAX_CASES = 100000

---@param case { name: string, params: table }
---@param places table
---@return bench.Context
function cases.context(case, places)
  return setmetatable(tables.merge(places, { name = case.name, params = case.params }), { __index = case.params })
end

---@param rows table[]
---@param grid table<string, any[]>
---@param where bench.Where
---@return table[] rows each with every choice of the grid's parameters that it lacks
local function multiply(rows, grid, where)
  for name, values in tables.sorted(grid) do
    if #values == 0 then
      check.fail(where, name, 'the parameter "%s" has no values', name)
    elseif #rows * #values > MAX_CASES then
      check.fail(where, "params", "these parameters make more than %d cases", MAX_CASES)
    end
    local longer = {}
    for _, row in ipairs(rows) do
      for _, value in ipairs(row[name] == nil and values or { row[name] }) do
        longer[#longer + 1] = tables.merge(row, { [name] = value })
      end
    end
    rows = longer
  end
  return rows
end

---@param workload bench.Workload
---@param params table<string, any>
---@return string
local function name_of(workload, params)
  local row = (workload.params or {})[1] and params.id ~= nil and tables.index(workload.params, "id")[params.id] or {}
  local parts = { row.id ~= nil and text.spell(row.id) or nil }
  for name, value in tables.sorted(params) do
    tables.append(parts, row[name] == nil and name .. "=" .. text.spell(value))
  end
  local name = #parts > 0 and ("%s[%s]"):format(workload.name, table.concat(parts, ",")) or workload.name
  return text.one_line(text.redact(name))
end

---@param recipe bench.Recipe
---@param value any
---@return string[] digests of the scripts beside the recipe that the value names
function cases.recipe_files(recipe, value)
  return tables.map(placeholders.recipe_paths(value), function(path)
    local status = fs.stat(recipe.dir .. path)
    -- Any other file may be the command's output.
    local is_script = status
      and (status.mode & tonumber("100", 8) ~= 0 or tables.contains(SCRIPTS, path:match "%.(%w+)$"))
    return status and status.type == "file" and is_script and fs.sha256(recipe.dir .. path) or nil
  end)
end

---@param recipe bench.Recipe
---@return string[] paths of the files beside it that its workloads name, such as a driver or an input
function cases.files_beside(recipe)
  local paths = {}
  for _, workload in ipairs(tables.pluck(recipe.cases, "workload")) do
    for _, field in ipairs { "command", "setup", "stdin" } do
      for _, path in ipairs(placeholders.recipe_paths(workload[field])) do
        paths[recipe.dir .. path] = (fs.stat(recipe.dir .. path) or {}).type == "file" or nil
      end
    end
  end
  return tables.keys(paths)
end

---@param recipe bench.Recipe
---@param actions table commands and functions
---@return string[]? digests of the scripts beside the recipe that they name, if there are any
local function scripts_of(recipe, actions)
  local words = {}
  for _, action in tables.sorted(actions) do
    if type(action) ~= "function" then
      table.insert(words, action)
    elseif debug.getinfo(action, "S").what ~= "C" then
      -- A function joins the folder and the rest of a path itself.
      for _, constant in ipairs(bytecode.of(action).strings) do
        table.insert(words, (constant:gsub("^/", "%%s/"):gsub("%%s/", "{recipe_dir}/")))
      end
    end
  end
  local digests = cases.recipe_files(recipe, words)
  return digests[1] and digests
end

---@param recipe bench.Recipe
---@param case bench.Case
---@param dataset bench.Dataset
local function add_dataset(recipe, case, dataset)
  local used = placeholders.names { dataset.prepare, dataset.dir, dataset.env }
  for key, name in pairs(dataset.params or {}) do
    name = type(key) == "string" and key or name
    if case.params[name] == nil then
      check.fail(case.workload.where, "dataset", 'the dataset "%s" needs the parameter "%s"', dataset.name, name)
    end
    used[name] = true
  end
  case.dataset, case.dataset_params = dataset, {}
  for name in pairs(used) do
    case.dataset_params[name] = case.params[name]
  end
  local digest, is_plain = fingerprints.with_kind {
    prepare = dataset.prepare,
    env = dataset.env,
    key = dataset.key,
    dir = dataset.dir,
    params = case.dataset_params,
    files = cases.recipe_files(recipe, dataset.prepare),
    scripts = type(dataset.prepare) == "function" and scripts_of(recipe, { dataset.prepare }) or nil,
  }
  case.dataset_digest, case.has_code = digest, not is_plain
  -- The project's variables are in every case's fingerprint already, through its variant.
  case.dataset_stamp = recipe.project.env and fingerprints.of { case.dataset_digest, recipe.project.env }
    or case.dataset_digest
end

-- What changes a case's numbers. Its timeout, tags or number of runs do not.
local DEFINING =
  text.words "command run env stdin cwd cache sync dir setup before_each service timing events format sample_time worker load"

---@param recipe bench.Recipe
---@param workload bench.Workload
---@param params table<string, any>
---@param dataset? bench.Dataset
---@return bench.Case
local function new_case(recipe, workload, params, dataset)
  for _, name in ipairs(RESERVED) do
    if params[name] ~= nil then
      check.fail(
        workload.where,
        "params",
        'a parameter cannot be called "%s": {%s} is one of bench\'s folders',
        name,
        name
      )
    end
  end
  local case = { name = name_of(workload, params), workload = workload, params = params }
  if dataset then
    add_dataset(recipe, case, dataset)
  elseif placeholders.names({ workload.command, workload.env, workload.stdin }).dataset then
    check.fail(workload.where, "command", 'the workload "%s" uses {dataset}, but has no "dataset"', workload.name)
  end
  local skip = workload.skip
  if type(skip) == "function" then
    skip = errors.call(skip, cases.context(case, { recipe_dir = recipe.dir }))
  end
  case.skip = skip and (type(skip) == "string" and skip or "the recipe skips it") or nil
  local definition = { params = tables.merge(params), dataset = case.dataset_digest }
  -- The name already tells this parameter's values apart, and stored fingerprints leave it out.
  if case.name:find "[[,]where=" then
    definition.params.where = nil
  end
  for _, field in ipairs(DEFINING) do
    definition[field] = workload[field]
  end
  definition.files = cases.recipe_files(recipe, { workload.command, workload.stdin })
  definition.scripts = scripts_of(recipe, {
    command = type(workload.command) == "function" and workload.command or nil,
    run = workload.run,
    setup = workload.setup,
    before_each = workload.before_each,
    service = workload.service and workload.service.command,
  })
  local fingerprint, is_plain = fingerprints.with_kind(definition)
  -- A suite's commands are bench's own code.
  local has_code = not is_plain or definition.scripts ~= nil or workload.discover ~= nil
  case.fingerprint, case.has_code = fingerprint, case.has_code or has_code
  return case
end

---@param recipe bench.Recipe
---@param workload bench.Workload
---@return bench.Dataset?
local function dataset_of(recipe, workload)
  local dataset = workload.dataset
  if type(dataset) ~= "string" then
    return dataset
  elseif not recipe.datasets[dataset] then
    local hint = text.suggest(dataset, tables.keys(recipe.datasets))
    check.fail(workload.where, "dataset", 'there is no dataset "%s"%s', dataset, hint)
  end
  return recipe.datasets[dataset]
end

---@param recipe bench.Recipe
---@return bench.Case[]
function cases.expand(recipe)
  local all, by_name = {}, {}
  for _, workload in ipairs(recipe.workloads) do
    local params, dataset = workload.params or {}, dataset_of(recipe, workload)
    local rows = params[1] and params or multiply({ {} }, params, workload.where)
    if dataset and dataset.params and not dataset.params[1] then
      rows = multiply(rows, dataset.params, dataset.where)
    end
    for _, row in ipairs(rows) do
      local case = new_case(recipe, workload, row, dataset)
      if by_name[case.name] then
        local earlier = check.position(by_name[case.name].workload.where)
        check.fail(workload.where, "name", 'two cases are called "%s"; the other is at %s', case.name, earlier)
      end
      all[#all + 1], by_name[case.name] = case, case
    end
  end
  return all
end

---A suite's benchmark is picked by its own name, or with the whole suite.
---@param globs string[]
---@param name string
---@param suite string
---@return boolean
function cases.is_benchmark_picked(globs, name, suite)
  return picks.includes(globs, name) or picks.includes(globs, suite)
end

---A suite's benchmarks are known only once it is built, so it is kept if a glob may mean one of them.
---@param all bench.Case[]
---@param globs string[] from -k
---@param tags? string[] from --tag
---@return bench.Case[]
function cases.select(all, globs, tags)
  local names = tables.pluck(all, "name")
  local unmatched = tables.filter(globs, function(glob)
    return #tables.filter(names, function(name)
      return picks.includes({ glob }, name)
    end) == 0
  end)
  return tables.filter(all, function(case)
    local workload, picked, tagged = case.workload, picks.includes(globs, case.name), not tags or #tags == 0
    for _, tag in ipairs(tags or {}) do
      tagged = tagged or tables.contains(workload.tags or {}, tag)
    end
    for _, glob in tables.each(workload.discover and globs or workload.format and unmatched) do
      picked = picked or glob:find "^[*?]" ~= nil or tables.contains(unmatched, glob)
    end
    return tagged and picked
  end)
end

local indexes = setmetatable({}, { __mode = "k" }) -- by list of cases, which is asked about each of them

---@param list bench.Case[]
---@param name string of a case, or of a benchmark that a suite or harness reports
---@return bench.Case? case that gives it
function cases.holding(list, name)
  indexes[list] = indexes[list] or tables.index(list, "name")
  local by_name = indexes[list]
  for ending in name:gmatch "()/" do
    if not by_name[name] and by_name[name:sub(1, ending - 1)] then
      return by_name[name:sub(1, ending - 1)]
    end
  end
  return by_name[name]
    or tables.filter(list, function(case)
      return case.workload.prefix == false and case.workload.discover and not case.suite
    end)[1]
end

return cases
