-- `--jobs`: does what needs no quiet machine for several tasks at once, ahead of their sittings.
local bases = require "bench.run.bases"
local datasets = require "bench.measure.dataset"
local parallel = require "bench.run.parallel"
local side_by_side = require "bench.measure.side_by_side"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"
local work = require "bench.run.workspace"

local prebuild = {}

---The heads, then the bases that are known already and will be run beside them.
---@param job bench.Work
---@param tasks bench.Task[]
---@return { revision?: bench.Revision, variant: bench.Variant, task?: bench.Task, build: bench.Build }[]
local function orders_of(job, tasks)
  local orders = tables.map(tasks, function(task)
    return { revision = task.revision, variant = task.variant, task = task }
  end)
  for _, task in ipairs(job.source and not job.recipe.project.overlay and tasks or {}) do
    local is_timed = #tables.filter(task.cases, function(case)
      return case.workload.timing ~= false
    end) > 0
    local before = job.choice.base == "previous" and (task.earlier or {})[1]
    local revision = task.reference and task.revision
      or bases.fixed(job, task.revision)
      or before and job.source:revision(before)
    orders[#orders + 1] = is_timed and revision and { revision = revision, variant = task.reference or task.variant }
      or nil
  end
  local same = tables.group(orders, function(order)
    return (order.revision and order.revision.sha or "") .. order.variant.name
  end)
  return tables.map(same, function(group)
    return group[1]
  end)
end

---@param job bench.Work
---@param task bench.Task
---@param build bench.Build
---@return bench.Rival[]
local function untimed_of(job, task, build)
  local cases = {}
  for _, case in ipairs(task.cases) do
    if case.workload.timing == false and not case.skip then
      local found = case.workload.discover
        and suite.pick(suite.discover(case, build, job.store_dir) or {}, job.options.k)
      tables.extend(cases, found or { case })
    end
  end
  return tables.map(task.narrow(cases), function(case)
    if case.dataset then -- one at a time, since cases share them
      datasets.obtain(case, build, job.store_dir)
    end
    return { case = case, build = build, side = "head" }
  end)
end

---@param job bench.Work
---@param tasks bench.Task[]
---@param jobs integer
function prebuild.run(job, tasks, jobs)
  local orders, rivals = orders_of(job, tasks), {}
  parallel.each(orders, jobs, function(order)
    order.build = work.build(job, order.revision, order.variant)
  end)
  for _, order in ipairs(orders) do
    tables.extend(rivals, order.task and not order.build.failure and untimed_of(job, order.task, order.build) or nil)
  end
  parallel.each(rivals, jobs, function(rival)
    side_by_side.run_ahead(job, rival)
  end)
end

return prebuild
