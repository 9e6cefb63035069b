-- Carries out a recipe: holds a sitting for each task that is left, and sums up.
local Report = require "bench.report"
local Sitting = require "bench.run.measure_commit"
local Store = require "bench.store"
local bases = require "bench.run.bases"
local branches = require "bench.run.branches"
local errors = require "bench.util.errors"
local expiry = require "bench.store.expiry"
local log = require "bench.util.log"
local output_dirs = require "bench.report.output_dir"
local planning = require "bench.run.planning"
local prebuild = require "bench.run.prebuild"
local publishing = require "bench.run.publishing"
local result = require "bench.core.result"
local rule_lists = require "bench.recipe.rules"
local shards = require "bench.run.shards"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local work = require "bench.run.workspace"

local plan = {}

---@param task bench.Task
---@return boolean
local function is_left(task)
  return #task.cases > 0
end

---@param job bench.Work
---@param task bench.Task
local function sit(job, task)
  -- Before anything is built, so that a wrong ref costs no time.
  local fixed = task.revision and bases.fixed(job, task.revision)
  local whole = job.report
  job.report, job.narrow = Report.new(), task.narrow
  local _ <close> = errors.finally(function()
    local own = job.report
    job.report = whole
    whole:absorb(own)
    output_dirs.write_commits(job, own)
    for _, head in ipairs(own:heads()) do
      publishing.enqueue(job, head)
    end
  end)
  task.head = Sitting.run(job, task.revision, task.variant, task.cases, function(runnable)
    if task.reference or fixed or not task.revision then
      return { { cases = runnable, revision = task.reference and task.revision or fixed, variant = task.reference } }
    end
    return bases.assign(job, task, runnable)
  end)
end

---A recipe's function may fail on just one commit, which must not stop the others.
---@param job bench.Work
---@param callback function
---@param ... any
local function despite_mistake(job, callback, ...)
  local ok, raised = errors.catch(callback, job, ...)
  if not ok and raised.status > errors.FAILED then
    error(raised)
  end
  job.mistake = job.mistake or raised
end

---Holds the sittings on this machine, as many commits at a time as there are jobs.
---@param job bench.Work
---@param tasks bench.Task[]
function plan.hold(job, tasks)
  local jobs = job.options.jobs or job.recipe.plan.jobs or 1
  for first = 1, #tasks, jobs do
    local batch = tables.slice(tasks, first, first + jobs - 1)
    job.builds_in_use = {}
    if jobs > 1 then
      despite_mistake(job, prebuild.run, batch, jobs)
    end
    for offset, task in ipairs(batch) do
      if #tasks > 1 and task.revision then
        log.info("[%d/%d] %s", first + offset - 1, #tasks, planning.title(task))
      end
      despite_mistake(job, sit, task)
    end
    if first + jobs <= #tasks then
      work.prune_builds(job)
    end
  end
end

---@param job bench.Work
---@param tasks bench.Task[]
local function list_work(job, tasks)
  for _, task in ipairs(tasks) do
    local names = tables.pluck(task.cases, "name")
    job.report:say("%s: %s", planning.title(task), is_left(task) and text.some(names, 10) or "already measured")
    job.report.work = tables.extend(
      job.report.work or {},
      { { commit = task.revision and task.revision.sha, variant = task.variant.name, cases = names } }
    )
  end
end

---@param job bench.Work
---@param list bench.Agenda
local function sum_up(job, list)
  if not list.commits then
    for _, task in ipairs(job.options.dry_run and {} or list.tasks) do
      if task.revision and not is_left(task) then
        local about = task.variant.name ~= "default" and " in the variant " .. task.variant.name or ""
        local message = "%s: no new commit; %s is already measured%s (--force measures it again)"
        job.report:say(message, job.project, result.short_commit(task.revision.sha), about)
      end
    end
    return
  end
  local counts = { found = 0, measured = 0, skipped = 0, failed = 0 }
  for _, tasks in ipairs(planning.by_commit(list.tasks)) do
    local heads = tables.pluck(tasks, "head")
    local has_failed = #tables.filter(heads, result.has_failed) > 0 or #heads < #tables.filter(tasks, is_left)
    local outcome = #tables.filter(tasks, is_left) == 0 and "skipped" or has_failed and "failed" or "measured"
    counts.found, counts[outcome] = counts.found + 1, counts[outcome] + 1
  end
  local found = ("%s: %s found %s"):format(job.project, text.count(counts.found, "commit"), list.commits)
  if counts.found == 0 then
    job.report:say("%s: no commits %s", job.project, list.commits)
  elseif job.options.dry_run then
    job.report:say("%s: %d to measure, %d skipped", found, counts.found - counts.skipped, counts.skipped)
    return
  else
    job.report:say("%s: %d measured, %d skipped, %d failed", found, counts.measured, counts.skipped, counts.failed)
  end
  job.report.summary = counts
end

---@param recipe bench.Recipe
---@param options table
---@param report bench.Report
---@param task fun(job: bench.Work) called with the store locked and the source open
function plan.within(recipe, options, report, task)
  local job, dir = work.new(recipe, options, report), Store.locate(options.store, recipe.dir)
  local store <close> = Store.open(dir, options.in_memory or options.dry_run and not Store.exists(dir))
  job.store, job.store_dir = store, store.dir
  local _ <close> = work.take_turn(store.dir)
  local _ <close> = errors.finally(function()
    if not options.dry_run then
      work.prune_builds(job)
      expiry.expire(store.dir, recipe.plan)
    end
  end)
  work.open_source(job)
  task(job)
  if job.mistake then
    error(job.mistake)
  end
end

---@param recipe bench.Recipe
---@param cases bench.Case[] those that were picked
---@param options table
---@param report bench.Report
function plan.execute(recipe, cases, options, report)
  plan.within(recipe, options, report, function(job)
    publishing.restore(job)
    local list = planning.make(job, cases)
    local adds_commits = job.source and job.in_history and not options.dry_run
    if adds_commits then
      branches.note_abandoned(job)
    end
    if options.shard then
      list.tasks = shards.take(job, list.tasks, cases, options.shard)
    end
    local left = tables.filter(list.tasks, is_left)
    if options.dry_run then
      list_work(job, list.tasks)
    elseif options.slurm then
      require("bench.run.slurm").run(job, left)
    else
      plan.hold(job, left)
    end
    if adds_commits then
      branches.note_aside(job)
    end
    sum_up(job, list)
    if job.shard then
      shards.close(job)
    elseif
      #cases == #recipe.cases
      and job.rules_used[job.rules[1]]
      and report:status() < errors.FAILED
      and not job.mistake
    then
      rule_lists.warn_of_unused(job.rules, job.rules_used)
    end
    if not job.shard and not options.dry_run then
      publishing.publish(job)
    end
  end)
end

return plan
