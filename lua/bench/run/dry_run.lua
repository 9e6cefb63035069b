-- `--dry-run`: lists the work, and how long it would take. It builds nothing, so it goes by the last run.
local case_list = require "bench.recipe.cases"
local coverage = require "bench.store.coverage"
local planning = require "bench.run.planning"
local side_by_side = require "bench.measure.side_by_side"
local stopping = require "bench.judge.stopping"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@param settings bench.Settings
---@param task bench.Task
---@param costs table<string, bench.Cost>
---@return string[] names with each suite's benchmarks in its place, where those are known
---@return number seconds
local function estimate(settings, task, costs)
  local names, seconds, by_suite = {}, 0, {}
  for name, cost in tables.sorted(costs) do
    if cost.suite and case_list.is_benchmark_picked(settings.globs, name, cost.suite) then
      by_suite[cost.suite] = tables.extend(by_suite[cost.suite] or {}, { name })
    end
  end
  for _, case in ipairs(task.cases) do
    local budget = stopping.limits(side_by_side.effort(settings, case.workload), settings.flags.fast).budget
    for _, name in ipairs(by_suite[case.name] or { case.name }) do
      local guess = (case.skip or budget == math.huge) and 0 or budget
      names[#names + 1], seconds = name, seconds + (costs[name] and costs[name].seconds or guess)
    end
  end
  return names, seconds
end

---@param workspace bench.Workspace
---@param tasks bench.Task[]
---@param report bench.Report
local function dry_run(workspace, tasks, report)
  local settings, total = workspace.settings, 0
  local by_variant = {}
  for _, task in ipairs(tasks) do
    local variant = task.variant.name --[[@as string]]
    local costs = by_variant[variant] or coverage.costs(workspace.store, workspace:scope(task.variant))
    local names, seconds = estimate(settings, task, costs)
    by_variant[variant] = costs
    report:say("%s: %s", planning.title(task), names[1] and text.some(names, 10) or "already measured")
    local entry = { commit = task.revision and task.revision.sha, variant = variant, cases = names, seconds = seconds }
    report.work, total = tables.extend(report.work or {}, { entry }), total + seconds
  end
  if total > 0 then
    local limit = settings.time_limit or math.huge
    local words = { ("measuring would take about %s, besides the builds"):format(units.format(total, "s")) }
    tables.append(words, settings.selects and "less if cases are unaffected")
    tables.append(words, total > limit and "the time limit cuts that to " .. units.format(limit, "s"))
    report:say("%s", table.concat(words, "; "))
  end
end

return dry_run
