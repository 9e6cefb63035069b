-- Turns a command's arguments into recipes with their cases.
local cases = require "bench.recipe.cases"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local picks = require "bench.recipe.picks"
local recipes = require "bench.recipe"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local picking = {}

---@param options table
---@param read table<string, boolean> the options that the recipes asked for
local function check_options(options, read)
  for key in tables.sorted(#(options.rules or {}) == 0 and options.set or {}) do
    if not read[key] then
      local hint = text.suggest(key, tables.keys(read))
      log.alert('--set %s has no effect: no recipe reads bench.option("%s")%s', key, key, hint)
    end
  end
end

---A mistake in one recipe of several is reported, and the others go on.
---@param paths string[] files and folders
---@param options table
---@return { recipe: bench.Recipe, cases: bench.Case[] }[] picked
---@return integer status
function picking.recipes(paths, options)
  local files, picked, names, read, status = {}, {}, {}, { fast = options.fast }, 0
  for _, path in ipairs(paths) do
    tables.extend(files, fs.is_folder(path) and recipes.discover(path) or { path })
  end
  for _, file in ipairs(files) do
    local ok, recipe = errors.catch(recipes.load, file, options.set)
    if ok then
      local selected = cases.select(recipe.cases, options.k or {}, options.tag)
      tables.append(picked, #selected > 0 and { recipe = recipe, cases = selected })
      names, read = tables.extend(names, tables.pluck(recipe.cases, "name")), tables.merge(read, recipe.options_read)
    elseif #files == 1 then
      error(recipe)
    else
      status = math.max(status, require("bench.cli").complain(recipe))
    end
  end
  if #picked == 0 and status == 0 and #names == 0 then
    errors.usage("%s declares no workload", table.concat(paths, ", "))
  elseif #picked == 0 and status == 0 then
    errors.usage("no case matches %s", picks.none_of(tables.flatten(options.k, options.tag), names))
  end
  check_options(options, read)
  return picked, status
end

---@param subject bench.Result
---@param globs string[]
---@return bench.Result copy with only the picked cases
function picking.cases(subject, globs)
  return tables.merge(subject, {
    cases = tables.filter(subject.cases, function(case)
      return picks.includes(globs, case.name)
    end),
  })
end

return picking
