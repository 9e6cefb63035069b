-- Stores what was measured of one commit, then judges it. It is stored first, since a rule may fail.
local coverage = require "bench.store.coverage"
local devices = require "bench.store.devices"
local environment = require "bench.core.environment"
local errors = require "bench.util.errors"
local judge = require "bench.judge"
local log = require "bench.util.log"
local owed = require "bench.store.owed"
local past_of = require "bench.run.past"
local publishing = require "bench.run.publishing"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local save_and_judge = {}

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

---Gives a measurement what only the database knows, and stores it.
---@param store bench.Store
---@param measured bench.Measured
function save_and_judge.save(store, measured)
  local head = measured.results[#measured.results]
  local last_date = coverage.last_date(store, head, head.commit)
  head.date = last_date and last_date > head.date and last_date or head.date
  head.machine_change = environment.machine_change(coverage.last_machine(store, head.environment), head.machine)
  if head.machine_change then
    log.alert("the environment %s has changed: %s", head.environment, head.machine_change)
  end
  for _, subject in ipairs(measured.results) do
    devices.add_limits(store, subject)
  end
  owed.store(store, measured)
end

---A head's verdicts are stored together with what is owed for them, to the terminal and to each publisher.
---@param workspace bench.Workspace
---@param head bench.Result that is stored
---@param matches bench.Match[]
---@param report bench.Report gains the comparisons
---@param batch string|false the publishers get heads with the same one together; false if they get none
---@return table<bench.Rule, boolean> used the rules that applied to a row
function save_and_judge.judge(workspace, head, matches, report, batch)
  local store, settings, comparisons, used = workspace.store, workspace.settings, {}, {}
  for _, match in ipairs(matches) do
    local past = past_of(workspace, match.base, head)
    local context = { rules = settings.rules, past = past, cases = match.cases, base_names = match.base_names }
    local comparison, applied = judge.compare(match.base, head, context)
    comparisons[#comparisons + 1], used = comparison, tables.merge(used, applied)
  end
  -- What cannot be stored now is judged and told by a later run, if one will.
  tables.extend(report.comparisons, not owed.applies_to(head) and comparisons or nil)
  if store then
    results.save(store, {}, comparisons, function()
      publishing.owe(workspace, head, batch)
    end)
  end
  tables.extend(report.comparisons, owed.applies_to(head) and comparisons or nil)
  return used
end

---@param workspace bench.Workspace
---@param measurement bench.Measurement
---@param report bench.Report gains the results, then their comparisons
---@return table<bench.Rule, boolean> used the rules that applied to a row
function save_and_judge.both(workspace, measurement, report)
  local store, rules, head = workspace.store, workspace.settings.rules, measurement.head
  local compared = tables.pluck(measurement.matches, "base")
  local subjects = tables.filter(measurement.bases, function(base)
    return tables.contains(compared, base) -- not one that was broken, and passed over
  end)
  table.insert(subjects, head)
  keep_rules(head, rules)
  for _, base in ipairs(compared) do
    keep_paired_changes(head, base, rules)
  end
  for _, subject in ipairs(subjects) do
    result.settle(subject)
  end
  local matches = tables.filter(measurement.matches, function(match)
    return next(match.cases)
  end)
  if store then
    local stored_matches = tables.map(matches, function(match)
      return tables.merge(match, { base = match.base and match.base.id })
    end)
    local measured = {
      results = subjects,
      matches = stored_matches,
      recipe = workspace.settings.recipe.path,
      publishes = workspace.settings.publishes,
    }
    owed.set_aside(store, measured)
    save_and_judge.save(store, measured)
  end
  workspace:remember(head)
  report:add_results(tables.extend(compared, subjects))
  return save_and_judge.judge(workspace, head, matches, report, workspace.settings.publishes and workspace.run_id)
end

return save_and_judge
