-- Stores what was measured of one commit, then judges it. It is stored first, since a rule may fail.
local coverage = require "bench.store.coverage"
local devices = require "bench.store.devices"
local errors = require "bench.util.errors"
local judge = require "bench.judge"
local log = require "bench.util.log"
local machine = require "bench.measure.machine"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local tables = require "bench.util.tables"

---@param head bench.Result
---@param rules bench.Rule[]
local function keep_rules(head, rules)
  for _, case in ipairs(head.cases) do
    -- A rule that fails here fails again in the judging, once the result is safe.
    local ok, kept = errors.catch(judge.rules_to_keep, case, { rules = rules, variant = head.variant })
    for name, rule in pairs(ok and kept or {}) do
      case.metrics[name].rule = rule
    end
  end
end

---Notes in each metric how it compared with the commit that it was paired with, for the history.
---@param head bench.Result
---@param base bench.Result
---@param rules bench.Rule[]
local function keep_paired_changes(head, base, rules)
  local base_cases = tables.index(base.cases, "name")
  for _, case in tables.each(base ~= head and base.variant == head.variant and head.cases) do
    local before = base_cases[case.name]
    local is_confirmed_against = case.confirmation and case.confirmation.base_result == base.id
    if before and (result.are_paired(before, case) or is_confirmed_against) then
      local ok, changes = errors.catch(judge.paired_changes, before, case, { rules = rules, variant = head.variant })
      for name, change in pairs(ok and changes or {}) do
        case.metrics[name].paired = change
      end
    end
  end
end

---@param store bench.Store
---@param head bench.Result
---@param subjects bench.Result[] with the head
local function save(store, head, subjects)
  local last_date = coverage.last_date(store, head, head.commit)
  head.date = last_date and last_date > head.date and last_date or head.date
  head.machine_change = machine.change(coverage.last_machine(store, head.environment), head.machine)
  if head.machine_change then
    log.alert("the environment %s has changed: %s", head.environment, head.machine_change)
  end
  for _, subject in ipairs(subjects) do
    devices.add_limits(store, subject)
  end
  results.save(store, subjects)
end

---@param workspace bench.Workspace
---@param measurement bench.Measurement
---@param report bench.Report gains the results, then their comparisons
---@return table<bench.Rule, boolean> used the rules that applied to a row
local function save_and_judge(workspace, measurement, report)
  local store, rules, head = workspace.store, workspace.settings.rules, measurement.head
  local compared = tables.pluck(measurement.matches, "base")
  local measured = tables.filter(measurement.bases, function(base)
    return tables.contains(compared, base) -- not one that was broken, and passed over
  end)
  table.insert(measured, head)
  keep_rules(head, rules)
  for _, base in ipairs(compared) do
    keep_paired_changes(head, base, rules)
  end
  for _, subject in ipairs(measured) do
    result.settle(subject)
  end
  if store then
    save(store, head, measured)
  end
  workspace:remember(head)
  report:add_results(tables.extend(compared, measured))
  local comparisons, used = {}, {}
  for _, match in ipairs(measurement.matches) do
    if next(match.cases) then
      local past = store and match.base and match.base ~= head and series.past(store, match.base, head) or nil
      local context = { rules = rules, past = past, cases = match.cases, base_names = match.base_names }
      local comparison, applied = judge.compare(match.base, head, context)
      comparisons[#comparisons + 1], used = comparison, tables.merge(used, applied)
    end
  end
  tables.extend(report.comparisons, comparisons)
  if store then
    results.save(store, {}, comparisons)
  end
  return used
end

return save_and_judge
