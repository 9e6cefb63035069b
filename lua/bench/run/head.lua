-- Builds the head of a measurement, and finds the cases that are to run in it.
local Runner = require "bench.measure.runner"
local builds = require "bench.build"
local errors = require "bench.util.errors"
local picks = require "bench.recipe.picks"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"

---Turns a suite into a case for each of its benchmarks that was asked for.
---@param measurement bench.Measurement
---@param case bench.Case
---@return bench.Case[]
local function expand(measurement, case)
  local workspace, blank = measurement.workspace, Runner.blank_result(case)
  if case.skip then
    table.insert(measurement.head.cases, tables.merge(blank, { status = "skipped", reason = case.skip }))
    return {}
  elseif not case.workload.discover or case.suite then
    return { case }
  end
  local found, failure = workspace:discover(case, measurement.build)
  if not found then
    table.insert(measurement.head.cases, tables.merge(blank, { status = "failed", failure = failure }))
    measurement:match_for(nil).cases[case.name] = true
    return {}
  end
  table.insert(measurement.listings, { case = case, names = tables.index(found, "name") })
  measurement.head.suites = tables.merge(measurement.head.suites, { [case.name] = tables.pluck(found, "name") })
  return suite.pick(found, workspace.settings.globs)
end

---@param cases bench.Case[]
---@param closes bench.Closing
---@return bench.Case[] needed those that have a gap, or report a benchmark that has
local function needed_for(cases, closes)
  local is_needed = {}
  for name in pairs(closes.cases) do
    for ending in (name .. "/"):gmatch "()/" do
      is_needed[name:sub(1, ending - 1)] = true
    end
  end
  return tables.filter(cases, function(case)
    return is_needed[case.name] or closes.whole and closes.whole[case.suite or case.name]
  end)
end

---@param measurement bench.Measurement
---@return bench.Case[] cases to run, with each suite's benchmarks in its place
local function cases_to_run(measurement)
  local runnable, task = {}, measurement.task
  for _, case in ipairs(task.cases) do
    tables.extend(runnable, expand(measurement, case))
  end
  if #runnable + #measurement.head.cases == 0 then
    local listed = {}
    for _, names in tables.sorted(measurement.head.suites or {}) do
      tables.extend(listed, names)
    end
    errors.usage("no benchmark matches %s", picks.none_of(measurement.workspace.settings.globs, listed))
  end
  -- A shard is as careful as the whole run, whose chance of a false alarm is what counts.
  measurement.case_count = #runnable
  if measurement.head.shard then
    measurement.head.shard.order =
      tables.extend(tables.pluck(runnable, "name"), tables.pluck(measurement.head.cases, "name"))
  end
  if task.closes then
    return needed_for(runnable, task.closes)
  end
  return task.narrow and task.narrow(runnable) or runnable
end

---@param measurement bench.Measurement gains its build and its result
---@return bench.Case[]? cases nil if the build has failed
local function prepare_head(measurement)
  local workspace, task = measurement.workspace, measurement.task
  measurement.build = measurement:obtain(task.revision, task.variant)
  measurement.overlay = task.revision
    and builds.overlay_digest(workspace.settings.recipe, workspace.source, task.revision)
  measurement.head = measurement:new_result("head", task.revision, measurement.build)
  if measurement.build.failure then
    return nil
  end
  local cases = cases_to_run(measurement)
  measurement:start_clock(#cases)
  return cases
end

return prepare_head
