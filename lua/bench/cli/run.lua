local Report = require "bench.report"
local cli = require "bench.cli"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local output = require "bench.cli.output"
local picking = require "bench.cli.picking"
local plan = require "bench.plan"
local process = require "bench.process"
local system = require "bench.host.system"

local run = {
  summary = "Build, measure, store, compare and report.",
  example = "bench recipes/weekly.lua -k 'compress*' --base v1.2",
}

---@param parser table
function run.define(parser)
  parser:argument("recipe", "A recipe, or a folder of them."):args "+"
  flags.cases(parser)
  flags.option(parser, "--tag", "TAG", "Only the cases with this tag. May be repeated."):count "*"
  flags.option(parser, "--repo", "PATH|URL", "The repository, in place of the recipe's.")
  flags.option(parser, "--ref", "REF", "The commit to measure.")
  flags.option(parser, "--variant", "NAME", "The variant to build; several with commas, or all."):count "*"
  flags.set(parser)
  flags.option(parser, "--base", "REF|previous|none", "What to compare with. It is always measured.")
  flags.option(parser, "--merge-base", "REF", "Compare with the common ancestor of the head and REF.")
  flags.option(parser, "--across", "PARAM=VALUE", "Compare cases that differ only in a parameter, or in variant.")
  flags.rules(parser)
  flags.effort(parser)
  parser:flag("--force", "Measure what is measured already.")
  flags.format(parser)
  flags.option(parser, "--output-dir", "DIR", "Also write the report there, as JSON and Markdown.")
  flags.store(parser)
end

---@param recipe bench.Recipe
---@param cases bench.Case[]
---@param options table
---@param report bench.Report
local function run_recipe(recipe, cases, options, report)
  plan.execute(recipe, cases, options, report)
  if recipe.plan.on_finish then
    errors.call(recipe.plan.on_finish, report)
  end
end

---@param options table
---@return integer
function run.run(options)
  local picked, status = picking.recipes(options.recipe, options)
  system.catch_signals()
  local whole, raised = Report.new(), {}
  for _, one in ipairs(picked) do
    local report = Report.new()
    local ok, problem = errors.catch(run_recipe, one.recipe, one.cases, options, report)
    whole:absorb(report)
    raised[#raised + 1] = not ok and problem or nil
    if not ok and problem.status >= errors.FATAL then
      break
    end
  end
  if #whole.results + #whole.messages > 0 then
    output.report(whole, options)
  end
  for _, problem in ipairs(raised) do
    status = math.max(status, cli.complain(problem))
  end
  if #raised == 0 then
    process.check_interrupt()
  end
  return math.max(status, whole:status())
end

return run
