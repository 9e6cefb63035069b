-- Stores what was measured of one commit, then judges it. It is stored first, since a rule may fail.
local contexts = require "bench.judge.context"
local coverage = require "bench.store.coverage"
local devices = require "bench.store.devices"
local environment = require "bench.core.environment"
local errors = require "bench.util.errors"
local json = require "bench.json"
local judge = require "bench.judge"
local kept = require "bench.judge.kept"
local log = require "bench.util.log"
local owed = require "bench.store.owed"
local past_of = require "bench.run.past"
local publishing = require "bench.run.publishing"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local save_and_judge = {}

---Notes in each metric what a history needs of the recipe's rules, and of the base that it was paired with.
---A rule that fails here fails again in the judging, once the result is safe.
---@param head bench.Result
---@param compared bench.Result[] its bases
---@param rules bench.Rule[]
local function prepare_for_history(head, compared, rules)
  for _, case in ipairs(head.cases) do
    local ok, by_metric = errors.catch(kept.rules, case, rules, head.variant)
    for name, rule in pairs(ok and by_metric or {}) do
      case.metrics[name].rule = rule
    end
  end
  for _, base in ipairs(compared) do
    local context = contexts.new(base, head, { rules = rules })
    for _, case in ipairs(base ~= head and base.variant == head.variant and head.cases or {}) do
      local ok, by_metric = errors.catch(kept.paired_changes, context, result.case(base, case.name), case)
      for name, change in pairs(ok and by_metric or {}) do
        case.metrics[name].paired = change
      end
    end
  end
end

---The run's own report is made of the result as it is here, and may cut or escape its strings.
---@param subject bench.Result
local function hide_secrets(subject)
  for name, value in pairs(subject) do
    local content = json.encode(value)
    local hidden = text.redact(content)
    if hidden ~= content then
      subject[name] = json.decode(hidden)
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
    local context = tables.merge(match, { rules = settings.rules, past = past })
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
  prepare_for_history(head, compared, rules)
  for _, subject in ipairs(subjects) do
    result.settle(subject)
    hide_secrets(subject)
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
