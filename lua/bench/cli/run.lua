local Report = require "bench.report"
local Telling = require "bench.run.telling"
local check = require "bench.core.check"
local cli = require "bench.cli"
local errors = require "bench.util.errors"
local explaining = require "bench.triage.explaining"
local fields = require "bench.recipe.fields"
local flags = require "bench.cli.flags"
local fs = require "bench.fs"
local output = require "bench.cli.output"
local output_dirs = require "bench.report.output_dir"
local picking = require "bench.cli.picking"
local process = require "bench.process"
local rule_lists = require "bench.recipe.rules"
local run_settings = require "bench.run.settings"
local runs = require "bench.run"
local tables = require "bench.util.tables"
local triage = require "bench.triage"

local run = {
  summary = "Build, measure, store, compare and report.",
  example = "bench recipes/weekly.lua -k 'compress*' --base v1.2",
}

local BEGAN = process.now() -- the flag's time limit is for all the recipes together

---@type bench.Type
local function shard_of(word)
  local index, count = tostring(word):match "^(%d%d?%d?%d?)/(%d%d?%d?%d?)$"
  local shard = index and { index = tonumber(index), count = tonumber(count) }
  return shard and shard.index >= 1 and shard.index <= shard.count and shard or nil, "I/N, with I from 1 to N"
end

---@param parser table
function run.define(parser)
  parser:argument("recipe", "A recipe, or a folder of them."):args "+"
  flags.cases(parser)
  flags.option(parser, "--tag", "TAG", "Only the cases with this tag. May be repeated."):count "*"
  flags.option(parser, "--repo", "PATH|URL", "The repository, in place of the recipe's.")
  flags.option(parser, "--ref", "REF", "The commit to measure.")
  flags.option(parser, "--pr", "N", "A pull request, against its merge base with the target branch.", check.whole(1))
  flags.option(parser, "--date", "DAY", "The commits of a UTC day: YYYY-MM-DD, today or yesterday.", fields.day)
  flags.option(parser, "--range", "A..B", "The commits after A, up to B.")
  parser:flag("--new", "The commits since the last one that was measured.")
  flags.option(parser, "--sample", "N", "Only this many of them, evenly spread.", check.whole(1))
  parser:flag("--all-commits", "Also those of merged branches, not only first parents.")
  flags.option(parser, "--variant", "NAME", "The variant to build; several with commas, or all."):count "*"
  flags.set(parser)
  flags.option(parser, "--base", "REF|previous|none", "What to compare with. It is always measured.")
  flags.option(parser, "--merge-base", "REF", "Compare with the common ancestor of the head and REF.")
  flags.option(parser, "--across", "PARAM=VALUE", "Compare cases that differ only in a parameter, or in variant.")
  flags.rules(parser)
  flags.option(
    parser,
    "--select",
    "affected|all",
    "Whether to skip the cases that a commit cannot affect.",
    check.one_of("affected", "all")
  )
  flags.option(parser, "--time-limit", "TIME", "End the whole run within this time, such as 15min.", check.seconds)
  flags.effort(parser)
  flags.confirmation(parser)
  parser:mutex(
    parser:flag("--triage", "Narrow each open regression down to its commit."),
    parser:flag("--no-triage", "Do not, whatever the plan says.")
  )
  flags.option(
    parser,
    "--triage-budget",
    "SECONDS",
    "How long triage may take in this run; an hour by default.",
    check.seconds
  )
  parser:mutex(
    parser:flag("--explain", "Profile each regression, and say where it arose."),
    parser:flag("--no-explain", "Do not, whatever the plan says.")
  )
  flags.option(parser, "--profiler", "NAME", "The profiler for that; by default one that suits the metric.")
  parser:flag("--force", "Measure what is measured already.")
  parser:flag("--dry-run", "Only list the work.")
  flags.option(parser, "-j --jobs", "N", "Build this many commits, and run untimed cases, at once.", check.whole(1))
  parser:mutex(
    flags.option(parser, "--shard", "I/N", "Do one part of the work; bench import joins the parts.", shard_of),
    parser:flag("--slurm", "Run the parts as a Slurm job array.")
  )
  flags.option(parser, "--slurm-tasks", "N", "Into how many parts; by default up to 32.", check.whole(1))
  flags.option(parser, "--slurm-max", "N", "How many of them may run at once.", check.whole(1))
  flags.option(parser, "--sbatch", "OPTION", "For sbatch, as in --sbatch=--partition=quiet. May be repeated."):count "*"
  parser:flag("--no-publish", "Leave out the recipe's publishers.")
  flags.reporter(parser, "run")
  flags.option(parser, "--output-dir", "DIR", "Also write each commit's JSON, Markdown, logs and artifacts there.")
  flags.store(parser)
end

---@param recipe bench.Recipe
---@param cases bench.Case[]
---@param options table
---@param report bench.Report
---@param telling bench.Telling
local function run_recipe(recipe, cases, options, report, telling)
  runs.recipe(
    run_settings.of(recipe, options, { began = options.time_limit and BEGAN or process.now() }),
    cases,
    report,
    { telling = telling, triage = triage.run, explain = explaining.run }
  )
  if recipe.plan.output_dir and not options.output_dir and not options.dry_run then
    output_dirs.write(fs.absolute(recipe.plan.output_dir, recipe.dir), report)
  end
  if recipe.plan.on_finish and not options.dry_run and not options.shard then
    errors.call(recipe.plan.on_finish, report)
  end
end

---@param options table
---@return integer
function run.run(options)
  local picked, status = picking.recipes(options.recipe, options)
  rule_lists.of(nil, options) -- these files may add a reporter too
  output.reporter(options, "run")
  process.catch_signals()
  local whole, raised, telling = Report.new(), {}, Telling.new()
  for _, one in ipairs(picked) do
    local report = Report.new()
    local ok, problem = errors.catch(run_recipe, one.recipe, one.cases, options, report, telling)
    whole:absorb(report)
    tables.append(raised, not ok and problem)
    if not ok and problem.status >= errors.FATAL then
      break
    end
  end
  local is_empty = #whole.results + #whole.messages + #whole:news() + #whole:new_gaps() == 0
  if is_empty or output.report(whole, options) then
    process.despite_interrupt(telling.settle, telling)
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
