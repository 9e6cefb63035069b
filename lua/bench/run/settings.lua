-- What a run is asked to do. The recipe and the command line are weighed here, once; nothing
-- changes the outcome afterwards.
local Store = require "bench.store"
local across = require "bench.run.across"
local builds = require "bench.build"
local environment = require "bench.core.environment"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local git = require "bench.git"
local machine = require "bench.measure.machine"
local pull_request = require "bench.run.pull_request"
local rule_lists = require "bench.recipe.rules"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local run_settings = {}

local TRIAGE_BUDGET, EXPLAIN_BUDGET = 3600, 900

---Which commits to measure, where that is not just one head.
---@class bench.CommitChoice
---@field date? string
---@field range? string
---@field new? boolean
---@field sample? integer
---@field all? boolean also those of merged branches

---A proposed change, which is measured against its merge base and stays out of the history.
---@class bench.ChangeRequest
---@field number? integer
---@field ref? string from --ref
---@field fork? string the repository that has it, if that is not the recipe's
---@field against_target boolean no flag names another base

---@class bench.Settings: bench.MeasureSettings
---@field project string
---@field environment string
---@field pool string of the machines that share its work
---@field store_dir string
---@field output_dir? string|false
---@field repo? string an absolute path or a URL
---@field repo_is_flag boolean
---@field ref? string
---@field branch? string the ref, if it is tracked and not just asked for once
---@field commits? bench.CommitChoice
---@field request? bench.ChangeRequest
---@field isolate boolean
---@field globs string[] of the cases
---@field variants bench.Variant[]
---@field reference? bench.Variant the variant that the others are compared with
---@field base string a ref, "previous" or "none"
---@field merge_base? string
---@field across? string
---@field in_history boolean
---@field is_explicit boolean someone asked for this very comparison, so a regression in it is always news
---@field keeps_account boolean its commits are to be accounted for, so what it leaves uncovered is a gap
---@field closes_gaps boolean it also goes back to older gaps
---@field triage_budget? number seconds, if regressions are to be narrowed down to their commits
---@field explain_budget? number seconds, if regressions are to be explained
---@field selects boolean the cases that a commit cannot affect are skipped
---@field time_limit? number seconds
---@field began? number the moment from which that counts
---@field force? boolean
---@field measures_again? boolean also what is measured already
---@field dry_run? boolean
---@field in_memory? boolean the store gets no database
---@field kept_fingerprints? table<string, string|false> what the real store said, for a run that lacks it
---@field jobs integer
---@field shard? { index: integer, count: integer }
---@field slurm? bench.SlurmSettings if the work goes to a cluster
---@field publishes boolean
---@field invocation string the command that measures the same cases, less the commits

---@param repo? string
---@param from? string the folder that a relative path starts in
---@return string? location
local function located(repo, from)
  return repo and not git.is_url(repo) and fs.absolute(repo, from) or repo
end

---@param recipe bench.Recipe
---@param given? string from --repo
---@return string
local function project_name(recipe, given)
  local repo = located(recipe.project.repo, recipe.dir) or located(given)
  local name = repo and fs.name(not git.is_url(repo) and git.top(repo) or repo):gsub("%.git$", "")
  return recipe.project.name or name or (fs.name(recipe.path):gsub("%.%w+$", ""))
end

---A flag that says what to compare with beats all that the plan says of it.
---@param plan bench.Plan
---@param options table
---@return { base: string, merge_base?: string, across?: string }
local function comparison_of(plan, options)
  local given = (options.base or options.merge_base or options.across) and options or plan
  if #tables.flatten(given.base ~= "none" and given.base or nil, given.merge_base, given.across) > 1 then
    errors.usage "base, merge_base and across each say what to compare with. Give one of them"
  end
  local base = (given.merge_base or given.across) and "none" or given.base or "previous"
  return { base = base, merge_base = given.merge_base, across = given.across }
end

---A flag that picks commits beats all that the plan says of that.
---@param plan bench.Plan
---@param options table
---@param repo? string
---@return bench.CommitChoice? choice nil for a single head
local function commits_of(plan, options, repo)
  local given = (options.date or options.range or options.new or options.pr) and options or plan
  local choice = { date = given.date, range = given.range, new = given.new or nil }
  if #tables.keys(choice) > 1 then
    errors.usage "date, range and new each say which commits to measure. Give one of them"
  elseif not next(choice) and options.sample then
    errors.usage "--sample needs commits to choose from: --range, --date or --new"
  elseif next(choice) and not repo then
    errors.usage('"%s" needs a repository. Give the project a "repo", such as "."', (next(choice)))
  end
  local more = { sample = options.sample or plan.sample, all = options.all_commits or plan.all_commits }
  return next(choice) and tables.merge(choice, more) or nil
end

---@param recipe bench.Recipe
---@param lists? string[] from --variant
---@param choice? string from `across`
---@return bench.Variant[] variants to measure
---@return bench.Variant? reference the one that they are compared with, for variant=NAME
local function variants_of(recipe, lists, choice)
  local project, names, reference = recipe.project, {}, nil
  local all = tables.keys(tables.merge({ default = true }, project.variants))
  for _, list in tables.each(lists and lists[1] and lists or recipe.plan.variants) do
    tables.extend(names, list == "all" and all or text.split(list, ","))
  end
  if choice and choice:find "^variant=" and not recipe.cases[1].params.variant then
    reference = builds.variant(project, select(2, across.parse(choice)))
    names = tables.filter(names[1] and names or all, function(name)
      return name ~= reference.name
    end)
    if #names == 0 then
      errors.usage("across variant=%s: there is no other variant to compare with it", reference.name)
    end
  end
  local variants, is_chosen = {}, {}
  for _, name in ipairs(names[1] and names or { "default" }) do
    local variant = builds.variant(project, name)
    tables.append(variants, not is_chosen[variant.name] and variant)
    is_chosen[variant.name] = true
  end
  return variants, reference
end

---@param recipe bench.Recipe
---@param options table
---@return string
local function invocation_of(recipe, options)
  local top = git.top(recipe.dir)
  local words = { "bench", top and recipe.path:sub(#top + 2) or fs.name(recipe.path) }
  tables.extend(words, options.repo and git.is_url(options.repo) and { "--repo", options.repo } or nil)
  for _, glob in tables.each(options.k) do
    tables.extend(words, { "-k", glob })
  end
  for key, value in tables.sorted(recipe.options) do
    tables.extend(words, { "--set", key .. "=" .. value })
  end
  for _, path in tables.each(options.load) do
    tables.extend(words, { "--load", path })
  end
  tables.append(words, options.duet == true and "--duet" or options.duet and "--duet=" .. options.duet)
  tables.extend(words, options.layouts and { "--layouts", options.layouts } or nil)
  return table.concat(tables.map(tables.map(words, text.redact), text.shell_quote), " ")
end

---@param plan bench.Plan
---@param options table
---@return bench.SlurmSettings
local function slurm_of(plan, options)
  local slurm = tables.merge(plan.slurm, { tasks = options.slurm_tasks, max_running = options.slurm_max })
  return tables.merge(slurm, { options = tables.flatten(slurm.options, options.sbatch) })
end

---A base that is named is measured whatever the store has. Of many commits, those that are done
---stay done against "previous" or "none", so that a backfill resumes.
---@param options table
---@return boolean?
local function measures_again(options)
  local is_named = options.base and options.base ~= "none" and options.base ~= "previous" or options.across
  return (options.force or is_named or options.base and not (options.date or options.range or options.new)) and true
end

---@param recipe bench.Recipe
---@param options table the command line's
---@param fixed? table settings that the command itself decides
---@return bench.Settings
function run_settings.of(recipe, options, fixed)
  local plan, own_repo = recipe.plan, located(recipe.project.repo, recipe.dir)
  local repo, compared = located(options.repo) or own_repo, comparison_of(plan, options)
  local commits, request = commits_of(plan, options, repo), nil
  local variants, reference = variants_of(recipe, options.variant, compared.across)
  if options.pr or plan.pull_request and repo and not commits then
    request = {
      number = options.pr or not options.ref and pull_request.from_ci() or nil,
      ref = options.ref,
      -- A fork's branch is fetched into the recipe's repository, which has the target as it is now.
      fork = options.ref and own_repo and repo ~= own_repo and repo or nil,
      against_target = not options.base and not options.across,
    }
    compared = request.against_target and { base = "none", merge_base = options.merge_base or plan.merge_base }
      or compared
  end
  local in_history, is_scheduled = not compared.merge_base and not request, commits and not commits.range
  local named, about = options.environment or plan.environment, machine.describe()
  local isolate = recipe.project.isolate
  if type(isolate) ~= "boolean" then
    local is_fork = own_repo
      and repo ~= own_repo
      and (
        git.is_url(repo --[[@as string]]) or compared.merge_base
      )
    isolate = (request or is_fork) and true or false
  end
  local ref = options.ref or recipe.project.ref
  local is_tracked = in_history and (ref == recipe.project.ref or is_scheduled)
  local keeps_account = in_history and not reference and comparison_of(plan, {}).base == "previous"
  local selects = (options.select or not options.force and plan.select) == "affected" and repo ~= nil
  -- A case that was skipped has an older base, and triage finds the commit among those in between.
  local triages = plan.triage or plan.triage == nil and selects
  return tables.read_only(tables.merge({
    recipe = recipe,
    rules = rule_lists.of(recipe, options),
    flags = options,
    project = project_name(recipe, options.repo),
    environment = named or environment.default_name(about),
    pool = named or environment.pool(environment.default_name(about), about),
    store_dir = Store.locate(options.store, recipe.dir),
    output_dir = options.output_dir or plan.output_dir and fs.absolute(plan.output_dir, recipe.dir),
    repo = request and request.fork and own_repo or repo,
    repo_is_flag = options.repo ~= nil,
    ref = ref,
    commits = commits,
    request = request,
    isolate = isolate,
    globs = options.k or {},
    variants = variants,
    reference = reference,
    base = compared.base,
    merge_base = compared.merge_base,
    across = not reference and compared.across or nil,
    in_history = in_history,
    branch = is_tracked and ref or nil,
    keeps_account = keeps_account,
    closes_gaps = keeps_account and compared.base == "previous" and not options.base and (is_scheduled or not commits),
    is_explicit = (options.force or options.base or compared.base ~= "previous") and true or false,
    triage_budget = (options.triage or triages and not options.base)
        and not options.no_triage
        and (options.triage_budget or plan.triage_budget or TRIAGE_BUDGET)
      or nil,
    explain_budget = (options.explain or plan.explain)
        and not options.no_explain
        and (plan.explain_budget or EXPLAIN_BUDGET)
      or nil,
    selects = selects,
    time_limit = options.time_limit or plan.time_limit,
    force = options.force,
    measures_again = measures_again(options),
    dry_run = options.dry_run,
    jobs = options.jobs or plan.jobs or 1,
    shard = options.shard,
    slurm = options.slurm and slurm_of(plan, options),
    publishes = not options.no_publish,
    invocation = invocation_of(recipe, options),
  }, fixed))
end

return run_settings
