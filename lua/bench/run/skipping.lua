-- What becomes of the cases that a commit cannot affect: a few are measured all the same, and the rest are noted.
local Runner = require "bench.measure.runner"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").selection

local skipping = {}

---A footprint can miss something, so spare time goes to the cases that have been skipped for longest.
---@param measurement bench.Measurement
---@param unaffected bench.CaseOnBase[]
---@return bench.CaseOnBase[] due
function skipping.due_for_audit(measurement, unaffected)
  local is_last = (measurement.task.commits_left or 1) == 1
  if not (measurement.time_limit:is_set() and measurement.head.in_history and is_last) then
    return {}
  end
  local due = tables.filter(unaffected, function(work)
    return (work.age or 0) > 0
  end)
  tables.sort(due, function(a, b)
    return a.age > b.age
  end)
  return tables.slice(due, 1, math.ceil(#unaffected * tuning.audited))
end

---@param measurement bench.Measurement
---@param names string[] of the results that a base has
---@return table<string, string[]> reported those that are no case of their own, by the case whose harness reports them
local function by_harness(measurement, names)
  local is_case, reported = tables.index(measurement.workspace.settings.recipe.cases, "name"), {}
  for _, listing in pairs(measurement.head.suites or {}) do
    for _, name in ipairs(listing) do
      is_case[name] = true
    end
  end
  for _, name in ipairs(names) do
    local owner = name ---@type string?
    while owner and not is_case[owner] do
      owner = owner:match "^(.*)/"
    end
    if owner and owner ~= name then
      reported[owner] = tables.extend(reported[owner] or {}, { name })
    end
  end
  return reported
end

---Gives the head a skipped result for each of the cases that has not been measured after all.
---@param measurement bench.Measurement
---@param selection bench.Selection
---@param unaffected bench.CaseOnBase[]
---@param base_of fun(group: bench.Group): bench.Result? if the group's base has been built
function skipping.keep(measurement, selection, unaffected, base_of)
  local head, reported = measurement.head, {}
  for _, work in ipairs(unaffected) do
    local case, since = work.case, assert(work.group.revision).sha
    if not result.case(head, case.name) then
      reported[since] = reported[since] or by_harness(measurement, tables.keys(selection:measured_at(since)))
      local skipped = tables.merge(Runner.blank_result(case), {
        status = "skipped",
        reason = "it is unaffected",
        unaffected_since = since,
        fingerprint = (measurement.workspace:fingerprint(case, measurement.task.variant)),
      })
      for _, name in ipairs(tables.flatten(case.name, case.workload.format and reported[since][case.name])) do
        table.insert(head.cases, tables.merge(skipped, { name = name }))
        measurement:match_for(base_of(work.group)).cases[name] = true
      end
    end
  end
end

return skipping
