-- Compares results. Everything under judge/ is pure: tables in, tables out.
local paired = require "bench.judge.paired"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local rows = require "bench.judge.row"
local rules = require "bench.judge.rules"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local judge = {}

---@class bench.Judging
---@field rules bench.Rule[]
---@field variant? string
---@field past? bench.Past
---@field used? table<bench.Rule, boolean> gains the rules that applied to a row
---@field cases? table<string, any> compare only the cases with these names
---@field base_names? table<string, string> the base's case for each of the head's, if names differ

---@param row bench.Row
---@return number
local function size_of(row)
  if row.unit == "ratio" and row.difference then
    return math.abs(row.difference) + 0.0
  end
  return row.change and row.change > -1 and math.abs(math.log(1 + row.change)) or math.huge
end

---The order of rows in a report: regressions first, and larger changes before smaller ones.
---@param a bench.Row
---@param b bench.Row
---@return boolean
function judge.is_worse(a, b)
  if (a.verdict == "regressed") ~= (b.verdict == "regressed") then
    return a.verdict == "regressed"
  elseif size_of(a) ~= size_of(b) then
    return size_of(a) > size_of(b)
  end
  return a.case .. "\0" .. (a.metric or "") < b.case .. "\0" .. (b.metric or "")
end

---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param context bench.Judging
---@return bench.Trial[] trials
---@return integer rivals the watched rows whose verdict could be a false alarm
local function open_trials(base, head, context)
  local trials, rivals = {}, 0
  for name, metric in tables.sorted(tables.merge(base and base.metrics, head and head.metrics)) do
    local is_meaningless = rows.is_meaningless(base, metric.unit) or rows.is_meaningless(head, metric.unit)
    if not is_meaningless and (not base or not head or result.means_the_same(base, head, name)) then
      local trial = rows.open(name, base, head, context)
      trials[#trials + 1] = trial
      rivals = rivals + (trial.row.watched and trial.row.method == "paired" and 1 or 0)
    end
  end
  return trials, rivals
end

---@class bench.Standing
---@field decided boolean every watched row has a verdict
---@field fewest integer the pairs from which the sign test can speak
---@field undecided bench.Row[]

---Where a case stands while its pairs are being run.
---@param base bench.CaseResult
---@param head bench.CaseResult
---@param context bench.Judging
---@return bench.Standing
function judge.standing(base, head, context)
  local trials, rivals = open_trials(base, head, context)
  local standing = { fewest = 1, undecided = {} }
  for _, trial in ipairs(trials) do
    if trial.row.watched and trial.row.method == "paired" then
      local alpha = rows.alpha(trial, rivals)
      rows.weigh(trial, alpha)
      standing.fewest = math.max(standing.fewest, paired.fewest(alpha, trial.pairing.most))
      standing.undecided[#standing.undecided + 1] = trial.row.verdict == "inconclusive" and trial.row or nil
    end
  end
  standing.decided = #standing.undecided == 0
  return standing
end

---@param row bench.Row
---@return boolean
function judge.is_time(row)
  return row.unit == "s" and row.watched
end

---Where time is inconclusive, what the exact counts say. They never change its verdict.
---@param case_rows bench.Row[]
local function add_counts(case_rows)
  local counts = tables.map(case_rows, function(row)
    local is_count = row.method == "exact" or row.metric == "instructions"
    return is_count and row.change and { metric = row.metric, change = row.change, source = row.source } or nil
  end)
  table.sort(counts, function(a, b)
    return math.abs(a.change) > math.abs(b.change) or math.abs(a.change) == math.abs(b.change) and a.metric < b.metric
  end)
  for _, row in ipairs(case_rows) do
    row.counts = #counts > 0 and judge.is_time(row) and row.verdict == "inconclusive" and tables.slice(counts, 1, 5)
      or nil
  end
end

---@param case bench.CaseResult
---@param verdict bench.Verdict
---@param reason string
---@return bench.Row
local function whole_case(case, verdict, reason)
  return {
    case = case.name,
    params = case.params,
    unit = "",
    verdict = verdict,
    interesting = false,
    watched = true,
    reason = reason,
  }
end

---@param case bench.CaseResult
---@return string
local function failure_of(case)
  return case.failure and case.failure.message or case.status
end

---A regression is not news again if it is no worse than what was accepted between the two sides.
---@param trial bench.Trial
---@param acceptances bench.Acceptance[]
---@param base bench.Result
---@param head bench.Result
local function apply_acceptances(trial, acceptances, base, head)
  local row, allowed, note = trial.row, 0, nil
  for _, acceptance in ipairs(acceptances) do
    local is_own = acceptance.point == (head.commit or head.label or head.id) and not head.dirty
    if
      is_own
      or result.is_before(result.moment(base), acceptance) and not result.is_before(result.moment(head), acceptance)
    then
      local change = acceptance.change or is_own and row.change or 0
      allowed, note = allowed + math.log(math.max(1 + change, 1e-9)), acceptance.note
    end
  end
  local measurable = row.change and row.change > -1 and row.base > 0 and row.head > 0
  if note and measurable then
    -- The end of the interval that is nearest to no change.
    local at_least = (row.interval or { row.change, row.change })[row.better == "lower" and 1 or 2]
    local beyond = (math.log(math.max(1 + at_least, 1e-9)) - allowed) * (row.better == "lower" and 1 or -1)
    note = beyond < rows.tolerance(trial.settings, row.base, row.head, true) and note or nil
  end
  if note then
    row.interesting, row.reason = false, "accepted: " .. note
  end
end

---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param context bench.Judging
---@param sides? { base?: bench.Result, head: bench.Result }
---@return bench.Row[]
function judge.case(base, head, context, sides)
  local why_new
  if head and result.has_failed(head) then
    return { whole_case(head, "failed", failure_of(head)) }
  elseif head and head.status == "skipped" or not head and base and base.status ~= "ok" then
    return {}
  elseif head and base and result.has_failed(base) and head.pairing and (base.runs or 0) > 0 then
    return { whole_case(head, "failed", "the base failed: " .. failure_of(base)) }
  elseif base and not head and not next(base.metrics) then
    return { whole_case(base, "removed", "the head does not have it") }
  elseif base and base.status ~= "ok" then
    why_new, base = "only the head can run it; the base: " .. failure_of(base), nil
  end
  local trials, rivals = open_trials(base, head, context)
  for _, trial in ipairs(trials) do
    local row = trial.row
    rows.weigh(trial, rows.alpha(trial, rivals))
    row.reason = why_new or row.reason
    if
      row.interesting
      and row.verdict == "regressed"
      and head
      and sides
      and context.past
      and context.past.acceptances
    then
      apply_acceptances(trial, context.past.acceptances(head, row.metric), sides.base, sides.head)
    end
    rows.enforce(trial)
  end
  local case_rows = tables.pluck(trials, "row")
  add_counts(case_rows)
  return case_rows
end

---@param all bench.Row[]
---@return number? change nil for fewer than two cases
function judge.geometric_mean(all)
  local sum, count, seen = 0, 0, {}
  for _, row in ipairs(all) do
    if judge.is_time(row) and row.change and row.change > -1 and not seen[row.case] then
      sum, count, seen[row.case] = sum + math.log(1 + row.change), count + 1, true
    end
  end
  local mean = count >= 2 and math.exp(sum / count) - 1
  return units.is_finite(mean) and mean or nil
end

---@param base? bench.Result nil when there is nothing to compare with
---@param head bench.Result
---@param context bench.Judging
---@return bench.Comparison
function judge.compare(base, head, context)
  context = tables.merge(context, { variant = head.variant })
  local all, notes, sides = {}, {}, { base = base, head = head }
  local base_cases, head_cases = tables.index(base and base.cases or {}, "name"), tables.index(head.cases, "name")
  for _, case in ipairs(head.cases) do
    if not context.cases or context.cases[case.name] then
      local partner = base_cases[context.base_names and context.base_names[case.name] or case.name]
      local is_redefined = partner
        and partner.name == case.name
        and base
        and base.variant == head.variant
        and partner.fingerprint
        and case.fingerprint
        and partner.fingerprint ~= case.fingerprint
      if
        partner
        and partner.status == "ok"
        and case.status == "ok"
        and not result.same_numbering(partner.numbering, case.numbering)
      then
        local item = (case.format and plugins.find("format", case.format) or {}).numbered or "item"
        notes[#notes + 1] = ("%s: the %ss were renumbered between the two sides, so no %s is compared"):format(
          case.name,
          item,
          item
        )
      elseif is_redefined then
        notes[#notes + 1] = case.name
          .. " has another command, dataset or build settings than in the base, so it starts anew"
      end
      tables.extend(all, judge.case(not is_redefined and partner or nil, case, context, sides))
    end
  end
  for _, case in ipairs(base and not head.failure and base.cases or {}) do
    if not head_cases[case.name] and (not context.cases or context.cases[case.name]) then
      tables.extend(all, judge.case(case, nil, context, sides))
    end
  end
  return {
    base = base and base.id,
    head = head.id,
    rows = all,
    geometric_mean = judge.geometric_mean(all),
    notes = notes[1] and notes,
  }
end

---Leaves with each metric what the recipe's rules say of it. A history that is shown without the
---recipe then raises no alarm that the recipe would not.
---@param head bench.Result
---@param list bench.Rule[]
function judge.note_rules(head, list)
  local defaults = tables.filter(list, function(rule)
    return rule.default
  end)
  local own = tables.filter(list, function(rule)
    return rule.where and not rule.default
  end)
  for _, case in ipairs(own[1] and head.cases or {}) do
    for name, metric in pairs(case.metrics) do
      local row = rows.describe(name, nil, case, head.variant)
      local settings = rules.settings(own, row)
      settings.check, settings.limit = nil, nil
      metric.rule = next(settings) and (settings.watch or rules.settings(defaults, row).watch) and settings or nil
    end
  end
end

---Leaves each paired change with the head's metric, where a history finds it.
---@param base bench.CaseResult
---@param head bench.CaseResult
---@param context bench.Judging
function judge.note_paired(base, head, context)
  local trials, rivals = open_trials(base, head, context)
  for _, trial in ipairs(trials) do
    if trial.pairing then
      rows.weigh(trial, rows.alpha(trial, rivals))
      trial.head.paired = trial.row.change and tables.extend({ trial.row.change }, trial.row.interval)
    end
  end
end

return judge
