-- Runs a recipe: plans its tasks, has them measured here or on a cluster, sums up, and publishes.
local Workspace = require "bench.run.workspace"
local branches = require "bench.run.branches"
local errors = require "bench.util.errors"
local measure_tasks = require "bench.run.measure_tasks"
local output_dirs = require "bench.report.output_dir"
local planning = require "bench.run.planning"
local publishing = require "bench.run.publishing"
local result = require "bench.core.result"
local rule_lists = require "bench.recipe.rules"
local shards = require "bench.run.shards"
local slurm = require "bench.run.slurm"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local run = {}

---@param tasks bench.Task[]
---@param report bench.Report
local function list_work(tasks, report)
  for _, task in ipairs(tasks) do
    local names = tables.pluck(task.cases, "name")
    report:say("%s: %s", planning.title(task), names[1] and text.some(names, 10) or "already measured")
    local entry = { commit = task.revision and task.revision.sha, variant = task.variant.name, cases = names }
    report.work = tables.extend(report.work or {}, { entry })
  end
end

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
  local settings, run_id = workspace.settings, result.new_id()
  ---@param own bench.Report
  local function on_stored(own)
    report:absorb(own)
    if settings.output_dir then
      output_dirs.write_commits(settings.output_dir, own, workspace.dir)
    end
    publishing.enqueue(workspace, own:heads(), run_id)
  end
  if settings.dry_run then
    list_work(tasks, report)
    return { heads = {}, used = {} }
  end
  return (settings.slurm and slurm.run or measure_tasks)(workspace, tables.filter(tasks, planning.is_left), on_stored)
end

---@param settings bench.Settings
---@param cases bench.Case[] those that were picked
---@param report bench.Report gains each commit as it is stored, so that it is whole whatever is raised
function run.recipe(settings, cases, report)
  Workspace.within(settings, function(workspace)
    report.failed = not publishing.restore(workspace)
    local tasks, sought = planning.tasks(workspace, cases)
    local adds_commits, shard = workspace.source and settings.in_history and not settings.dry_run, nil
    if adds_commits then
      branches.note_abandoned(workspace)
    end
    if settings.shard then
      tasks, shard = shards.take(settings, tasks, cases)
    end
    local outcome = measure(workspace, tasks, report)
    if adds_commits then
      branches.note_aside(workspace)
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
    if settings.publishes and not shard and not settings.dry_run then
      report.failed = not publishing.publish(workspace) or report.failed
    end
    if outcome.mistake then
      error(outcome.mistake)
    end
  end)
end

return run
