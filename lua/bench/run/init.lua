-- Runs a recipe: finishes what is owed, plans its tasks, has them measured here or on a cluster, sums up, and publishes.
local News = require "bench.run.news"
local Report = require "bench.report"
local Telling = require "bench.run.telling"
local Workspace = require "bench.run.workspace"
local branches = require "bench.run.branches"
local catch_up = require "bench.run.catch_up"
local closing = require "bench.run.closing"
local dry_run = require "bench.run.dry_run"
local errors = require "bench.util.errors"
local measure_tasks = require "bench.run.measure_tasks"
local output_dirs = require "bench.report.output_dir"
local planning = require "bench.run.planning"
local process = require "bench.process"
local publishing = require "bench.run.publishing"
local result = require "bench.core.result"
local rule_lists = require "bench.recipe.rules"
local shards = require "bench.run.shards"
local slurm = require "bench.run.slurm"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local run = {}

---@param project string
---@param tasks bench.Task[] of a single head
---@param report bench.Report
local function say_if_measured(project, tasks, report)
  for _, task in ipairs(tasks) do
    if task.revision and not planning.is_left(task) then
      local about = task.variant.name ~= "default" and " in the variant " .. task.variant.name or ""
      local message = "%s: no new commit; %s is already measured%s (--force measures it again)"
      report:say(message, project, result.short_commit(task.revision.sha), about)
    end
  end
end

---@param tasks bench.Task[]
---@param heads table<bench.Task, bench.Result>
---@return table<string, integer> counts of the commits found, measured, skipped and failed
function run.count_commits(tasks, heads)
  local counts = { found = 0, measured = 0, skipped = 0, failed = 0 }
  for _, own in ipairs(planning.by_commit(tasks)) do
    local left = tables.filter(own, planning.is_left)
    local failed = tables.filter(left, function(task)
      return not heads[task] or result.has_failed(heads[task])
    end)
    local outcome = #left == 0 and "skipped" or #failed > 0 and "failed" or "measured"
    counts.found, counts[outcome] = counts.found + 1, counts[outcome] + 1
  end
  return counts
end

---@param settings bench.Settings
---@param counts table<string, integer>
---@param sought string
---@param report bench.Report
local function sum_up(settings, counts, sought, report)
  local found = ("%s: %s found %s"):format(settings.project, text.count(counts.found, "commit"), sought)
  if counts.found == 0 then
    report:say("%s: no commits %s", settings.project, sought)
  elseif settings.dry_run then
    report:say("%s: %d to measure, %d skipped", found, counts.found - counts.skipped, counts.skipped)
    return
  else
    report:say("%s: %d measured, %d skipped, %d failed", found, counts.measured, counts.skipped, counts.failed)
  end
  report.summary = counts
end

---@param workspace bench.Workspace
---@param tasks bench.Task[]
---@param report bench.Report
---@return bench.TasksOutcome
local function measure(workspace, tasks, report)
  local settings = workspace.settings
  ---@param own bench.Report
  local function on_stored(own)
    report:absorb(own)
    if settings.output_dir then
      output_dirs.write_commits(settings.output_dir, own, workspace.dir)
    end
  end
  if settings.dry_run then
    dry_run(workspace, tasks, report)
    return { heads = {}, used = {} }
  end
  return (settings.slurm and slurm.run or measure_tasks)(workspace, tables.filter(tasks, planning.is_left), on_stored)
end

---@param workspace bench.Workspace
---@param cases bench.Case[]
---@param report bench.Report
---@param has_debts boolean some results could not be judged, and only look like gaps
---@return bench.Error? mistake of the recipe's
---@return boolean is_dirty a working tree with changes was measured
local function measure_new(workspace, cases, report, has_debts)
  local settings = workspace.settings
  local tasks, sought, tip = planning.tasks(workspace, cases)
  local adds_commits, shard = workspace.source and settings.in_history and not settings.dry_run, nil
  if adds_commits then
    branches.note_abandoned(workspace)
  end
  if settings.shard then
    tasks, shard = shards.take(settings, tasks, cases, shards.costs(workspace, tasks))
    tasks =
      shards.resume(workspace, tasks, shards.earlier(workspace, shard), settings.dry_run and Report.new() or report)
  end
  -- Whatever ends the measuring, what it left uncovered is noted.
  local _ <close> = errors.finally(function()
    local is_left_to_others = settings.dry_run or shard or workspace:has_company()
    if settings.keeps_account and not is_left_to_others and (tip or not workspace.source) then
      for _, variant in ipairs(settings.variants) do
        process.despite_interrupt(Workspace.survey, workspace, variant, tip):save()
      end
    end
  end)
  local outcome = measure(workspace, tasks, report)
  if adds_commits then
    branches.note_aside(workspace)
  end
  if outcome.left then
    local undone = outcome.left --[[@as bench.Task[] ]]
    tasks = tables.filter(tasks, function(task)
      return not tables.contains(undone, task)
    end)
    local titles = tables.map(undone, planning.title)
    report:say("%s: the time limit leaves %s for the next run", settings.project, text.some(titles))
  end
  if sought then
    sum_up(settings, run.count_commits(tasks, outcome.heads), sought, report)
  elseif not settings.dry_run then
    say_if_measured(settings.project, tasks, report)
  end
  local is_whole = #cases == #settings.recipe.cases and report:status() < errors.FAILED and not outcome.mistake
  if shard then
    shards.close(workspace, shard, report)
  elseif is_whole and next(outcome.used) then
    rule_lists.warn_of_unused(settings.rules, outcome.used)
  end
  local mistake = outcome.mistake
  if settings.closes_gaps and tip and not (mistake or has_debts or shard or workspace:has_company()) then
    mistake = closing.run(workspace, cases, tip, report, function(more)
      return measure(workspace, more, report).mistake
    end)
  end
  return mistake, tables.pluck(tables.pluck(tasks, "revision"), "changes")[1] ~= nil
end

---@class bench.RunHooks
---@field telling bench.Telling
---@field triage fun(workspace: bench.Workspace, cases: bench.Case[], news: bench.News, report: bench.Report)
---@field explain fun(workspace: bench.Workspace, cases: bench.Case[], findings: bench.Finding[], report: bench.Report)

---@param settings bench.Settings
---@param cases bench.Case[] those that were picked
---@param report bench.Report gains each commit as it is stored, so that it is whole whatever is raised
---@param hooks bench.RunHooks
function run.recipe(settings, cases, report, hooks)
  Workspace.within(settings, function(workspace)
    local is_whole_run = not settings.shard and not settings.dry_run
    local keeps_history, publishes = is_whole_run and settings.in_history, is_whole_run and settings.publishes
    local news =
      News.new(workspace.store, settings.project, settings.rules, workspace.source and workspace.source.repository)
    local of_others, first_error = keeps_history and Telling.of_others(workspace) or {}, nil
    ---Whatever one stage raises, the later ones still tell what there is to tell.
    ---@param stage fun(): bench.Error?
    local function attempt(stage)
      local _, raised = errors.catch(stage)
      first_error = raised and (not first_error or raised.status > first_error.status) and raised or first_error
    end
    ---@param is_done boolean
    local function fail_unless(is_done)
      report.failed = report.failed or not is_done
    end
    fail_unless(publishing.restore(workspace))
    attempt(function()
      local earlier_mistake = keeps_history and catch_up(workspace) or nil
      fail_unless(not (keeps_history and publishes) or publishing.publish(workspace, news))
      local mistake, is_dirty = measure_new(workspace, cases, report, earlier_mistake ~= nil)
      if
        keeps_history
        and settings.triage_budget
        and workspace.source
        and not (mistake or is_dirty or settings.across)
      then
        hooks.triage(workspace, cases, news, report)
      end
      if settings.explain_budget and workspace.source and not (mistake or settings.dry_run or settings.slurm) then
        hooks.explain(workspace, cases, keeps_history and not is_dirty and news:findings() or {}, report)
        news:forget()
        if settings.output_dir and report:explanations()[1] then
          output_dirs.write_commits(settings.output_dir, report, workspace.dir)
        end
      end
      return mistake or earlier_mistake
    end)
    report.findings, report.gaps = {}, {}
    attempt(function()
      if keeps_history then
        hooks.telling:add(workspace, news, report, of_others)
      end
    end)
    attempt(function()
      if publishes and not system.interrupted() then
        workspace:release_builds() -- no worker of the measured code is left to watch
        fail_unless(publishing.publish(workspace, news, true))
        fail_unless(not keeps_history or publishing.follow(workspace.store, settings.recipe, news))
      end
    end)
    if first_error then
      error(first_error)
    end
  end)
end

return run
