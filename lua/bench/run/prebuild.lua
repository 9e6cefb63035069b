-- `--jobs`: does what needs no quiet machine for several tasks at once, before any of them is timed.
local Progress = require "bench.measure.progress"
local datasets = require "bench.measure.dataset"
local parallel = require "bench.run.parallel"
local side_by_side = require "bench.measure.side_by_side"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"

local prebuild = {}

---The heads, then the bases that are known already and will be run beside them.
---@param workspace bench.Workspace
---@param tasks bench.Task[]
---@return { revision?: bench.Revision, variant: bench.Variant, task?: bench.Task, build: bench.Build }[]
local function orders_of(workspace, tasks)
  local settings = workspace.settings
  local orders = tables.map(tasks, function(task)
    return { revision = task.revision, variant = task.variant, task = task }
  end)
  for _, task in tables.each(workspace.source and not settings.recipe.project.overlay and tasks) do
    local is_timed = #tables.filter(task.cases, function(case)
      return case.workload.timing ~= false
    end) > 0
    local before = settings.base == "previous" and (task.earlier or {})[1]
    local revision = task.reference and task.revision or task.base or before and workspace.source:revision(before)
    tables.append(orders, is_timed and revision and { revision = revision, variant = task.reference or task.variant })
  end
  local same = tables.group(orders, function(order)
    return (order.revision and order.revision.sha or "") .. order.variant.name
  end)
  return tables.map(same, function(group)
    return group[1]
  end)
end

---@param workspace bench.Workspace
---@param task bench.Task
---@param build bench.Build
---@return { task: bench.Task, side: bench.Side }[]
local function untimed_of(workspace, task, build)
  local cases = {}
  for _, case in ipairs(task.cases) do
    if case.workload.timing == false and not case.skip then
      local found = case.workload.discover
        and suite.pick(workspace:discover(case, build) or {}, workspace.settings.globs)
      tables.extend(cases, found or { case })
    end
  end
  return tables.map(task.narrow and task.narrow(cases) or cases, function(case)
    if case.dataset then -- one at a time, since cases share them
      datasets.obtain(case, build, workspace.dir)
    end
    return { task = task, side = { case = case, build = build, role = "head" } }
  end)
end

---@param workspace bench.Workspace
---@param tasks bench.Task[]
---@return table<bench.Task, table<string, bench.Runner>> finished each task's untimed runs, by case
function prebuild.run(workspace, tasks)
  local orders, jobs, untimed, finished = orders_of(workspace, tasks), workspace.settings.jobs, {}, {}
  parallel.each(orders, jobs, function(order)
    order.build = workspace:build(order.revision, order.variant)
  end)
  for _, order in ipairs(orders) do
    if order.task and not order.task.closes and not order.build.failure then
      finished[order.task] = {}
      tables.extend(untimed, untimed_of(workspace, order.task, order.build))
    end
  end
  parallel.each(untimed, jobs, function(one)
    local conditions = { settings = workspace.settings, store_dir = workspace.dir, progress = Progress.new(1) }
    finished[one.task][one.side.case.name] = side_by_side.run(conditions, { one.side }).runners[1]
  end)
  return finished
end

return prebuild
