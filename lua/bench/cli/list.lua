local Workspace = require "bench.run.workspace"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local fs = require "bench.fs"
local json = require "bench.json"
local log = require "bench.util.log"
local output = require "bench.cli.output"
local picking = require "bench.cli.picking"
local picks = require "bench.recipe.picks"
local planning = require "bench.run.planning"
local run_settings = require "bench.run.settings"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local list = {
  summary = "List a recipe's cases, and its suites' benchmarks.",
  example = "bench list recipes/weekly.lua -k 'json*'",
}

---@param parser table
function list.define(parser)
  parser:argument("recipe", "A recipe, or a folder of them; bench.lua by default."):args "*"
  flags.cases(parser)
  flags.option(parser, "--tag", "TAG", "Only the cases with this tag. May be repeated."):count "*"
  parser:flag("--no-build", "Name a suite, and not its benchmarks, which are known only once it is built.")
  flags.option(parser, "--repo", "PATH|URL", "The repository, in place of the recipe's.")
  flags.option(parser, "--variant", "NAME", "The variant to build."):count "0-1"
  flags.set(parser)
  flags.load(parser)
  flags.format(parser, { "text", "json" })
  flags.store(parser)
end

---@param recipe bench.Recipe
---@param cases bench.Case[]
---@param options table
---@return table<bench.Case, string[]> names of the benchmarks that -k picks, for each suite that could be asked
---@return string[] all of them
---@return boolean has_failed
local function benchmarks_of(recipe, cases, options)
  local names, all, has_failed = {}, {}, false
  local suites = tables.filter(cases, function(case)
    return case.workload.discover and not case.skip
  end)
  if options.no_build or not suites[1] then
    return names, all, false
  end
  local settings = run_settings.of(recipe, options)
  Workspace.within(settings, function(workspace)
    local build = workspace:build(workspace.source and planning.head(workspace), settings.variants[1])
    for _, case in ipairs(suites) do
      local found, failure = nil, build.failure
      if not failure then
        found, failure = suite.discover(case, build, workspace.dir)
      end
      names[case] = tables.pluck(suite.pick(found or {}, settings.globs), "name")
      tables.extend(all, tables.pluck(found or {}, "name"))
      if failure then
        has_failed = true
        log.error("cannot list the benchmarks of %s: %s", case.name, failure.message)
        for _, line in
          ipairs(
            tables.flatten(failure.output and text.split(failure.output, "\n"), failure.log and "log: " .. failure.log)
          )
        do
          io.stderr:write("    ", line, "\n")
        end
      end
    end
  end)
  return names, all, has_failed
end

---@param options table
---@return integer
function list.run(options)
  local paths = options.recipe[1] and options.recipe
    or { fs.is_folder "recipes" and not fs.exists "bench.lua" and "recipes" or "bench.lua" }
  local picked, status = picking.recipes(paths, options)
  local lines, entries, listed, count = {}, {}, {}, 0
  for _, one in ipairs(picked) do
    tables.append(lines, #picked > 1 and text.one_line(one.recipe.path) .. ":\n")
    local benchmarks, all, has_failed = benchmarks_of(one.recipe, one.cases, options)
    tables.extend(listed, all)
    if has_failed then
      status = math.max(status, errors.FAILED)
    end
    for _, case in ipairs(one.cases) do
      local skipped = case.skip and ("  (skipped: %s)"):format(text.one_line(case.skip)) or ""
      for _, name in ipairs(benchmarks[case] or { case.name }) do
        count = count + 1
        lines[#lines + 1] = (#picked > 1 and "  " or "") .. name .. skipped .. "\n"
      end
      entries[#entries + 1] = {
        name = case.name,
        params = json.object(case.params),
        tags = case.workload.tags or {},
        skip = case.skip,
        benchmarks = benchmarks[case],
        recipe = one.recipe.path,
      }
    end
  end
  if count == 0 and status == 0 then
    errors.usage("no benchmark matches %s", picks.none_of(options.k, listed))
  end
  output.write(options.format == "json" and document.encode { cases = entries } or table.concat(lines))
  return status
end

return list
