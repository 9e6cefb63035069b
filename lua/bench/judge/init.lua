-- Compares results. Everything under judge/ takes tables and gives new ones: it changes none of its inputs.
local confirmations = require "bench.judge.confirmation"
local drifts = require "bench.judge.drift"
local known = require "bench.judge.known"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local rows = require "bench.judge.row"
local rules = require "bench.judge.rules"
local tables = require "bench.util.tables"
local tries = require "bench.judge.tries"
local units = require "bench.util.units"

local judge = {}

---@class bench.Judging
---@field rules bench.Rule[]
---@field variant? string
---@field past? bench.Past
---@field cases? table<string, any> compare only the cases with these names
---@field base_names? table<string, string> the base's case for each of the head's, if names differ
---@field drift? bench.Drift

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

---@class bench.Standing
---@field decided boolean every watched row has a verdict
---@field fewest integer the pairs from which every estimator can decide
---@field undecided bench.Row[]
---@field rows bench.Row[] all that are watched

---Where a case stands while its pairs are being run.
---@param base bench.CaseResult
---@param head bench.CaseResult
---@param context bench.Judging
---@param suspects? table<string, bench.Verdict> by metric, if all that is asked is whether these hold
---@return bench.Standing
function judge.standing(base, head, context, suspects)
  local trials, noisy_rows = rows.open_all(base, head, context)
  local standing = { decided = true, fewest = 1, undecided = {}, rows = {} }
  for _, trial in ipairs(trials) do
    local suspect = suspects and suspects[trial.row.metric]
    if trial.row.watched and trial.row.method == "paired" and (suspect or not suspects) then
      local alpha = rows.alpha(trial, noisy_rows)
      rows.weigh(trial, alpha)
      -- A test that does not allow for a look after every pair would end the measuring at a lucky moment.
      local sequential = trial
      if trial.estimate and not trial.estimate.fewest_pairs then
        sequential = rows.open(trial.row.metric, base, head, context)
        rows.weigh(sequential, alpha, true)
      end
      standing.fewest = math.max(standing.fewest, (sequential.estimate or {}).fewest_pairs or 1)
      local is_open = (trial.row.verdict == "inconclusive" or sequential.row.verdict == "inconclusive")
        and (not suspect or not sequential.allows or sequential.allows[suspect] or sequential.looks_worse)
      tables.append(standing.undecided, is_open and trial.row)
      table.insert(standing.rows, trial.row)
    end
  end
  standing.decided = #standing.undecided == 0
  return standing
end

---@param standings bench.Standing[] of cases that are measured together
---@return bench.Standing? standing nil if there are none
function judge.together(standings)
  local overall = { fewest = 1, undecided = {}, rows = {} }
  for _, standing in ipairs(standings) do
    overall.fewest = math.max(overall.fewest, standing.fewest)
    tables.extend(overall.rows, standing.rows)
    overall.decided = #tables.extend(overall.undecided, standing.undecided) == 0
  end
  return standings[1] and overall
end

---@param row bench.Row
---@return boolean
function judge.is_time(row)
  return row.unit == "s" and row.watched == true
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

---Pairs with an earlier head can show that the range has regressed, but cannot clear a later head.
---@param trial bench.Trial weighed, and inconclusive
---@param list bench.Try[] the present one last
---@param context bench.Judging
---@return bench.Trial trial on all the pairs, if that says more
local function with_earlier_tries(trial, list, context)
  local name = trial.row.metric --[[@as string]]
  local base, head = tries.pool(list, name)
  local pooled = rows.open(name, base, head, context)
  rows.weigh(pooled, trial.alpha)
  pooled.row.reason = pooled.row.reason .. "; with the pairs of earlier tries"
  return (pooled.row.verdict == "regressed" or not tables.index(list, "is_same_commit")[false]) and pooled or trial
end

---@param trial bench.Trial weighed
---@param base bench.CaseResult
---@param head bench.CaseResult
---@param reported bench.Reported of an earlier commit
---@param context bench.Judging
---@return bench.Trial? trial against the level that was reported, if it has moved from there
local function since_reported(trial, base, head, reported, context)
  local moved_base = known.base_since(trial, base, reported.row)
  local again = moved_base and rows.open(trial.row.metric, moved_base, head, context)
  if again then
    rows.weigh(again, trial.alpha)
    local row = again.row
    row.since, row.from_base = reported.head.id, tables.flatten(trial.row.change, trial.row.interval)
    row.reason = ("%s; since %s"):format(row.reason, result.title(reported.head))
    return row.interesting and again or nil
  end
end

---@param trial bench.Trial
---@param head bench.CaseResult
---@param past bench.Past
---@param reported? bench.Reported
local function mark_if_known(trial, head, past, reported)
  local row = trial.row
  local is_still_breached = not trial.has_moved and result.breaches_limit(row) and past.was_breached(head, row.metric)
  if is_still_breached or reported and not row.since and known.is_repeat(row, reported.row) then
    row.interesting, row.known, row.reason = false, true, row.reason .. "; reported before"
  end
end

---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param context bench.Judging
---@param sides? { base?: bench.Result, head: bench.Result }
---@param is_confirmation? boolean it stands alone
---@return bench.Trial[] trials with their verdicts
local function judge_metrics(base, head, context, sides, is_confirmation)
  local trials, noisy_rows = rows.open_all(base, head, context)
  local past, list = context.past or {}, nil
  for index, trial in ipairs(trials) do
    trial.drift = trial.row.method == "apart" and context.drift or nil
    rows.weigh(trial, rows.alpha(trial, noisy_rows))
    if head and past.tries and not is_confirmation and trial.row.undecided and trial.row.method == "paired" then
      list = list or tables.extend(past.tries(head), { { base = base, head = head, is_same_commit = true } })
      trial = list[2] and with_earlier_tries(trial, list, context) or trial
    end
    local reported = head and past.reported and past.reported(head, trial.row.metric)
    if base and head and sides and reported and result.point(reported.head) ~= result.point(sides.head) then
      trial = since_reported(trial, base, head, reported, context) or trial
    end
    local row = trial.row
    if row.interesting and row.verdict == "regressed" and head and sides and past.acceptances then
      local from = row.since and reported and reported.head or sides.base --[[@as bench.Result]]
      known.apply_acceptances(trial, past.acceptances(head, row.metric), from, sides.head)
    end
    trial.has_moved = row.interesting and row.verdict == "regressed"
    -- Triage asks where a metric moved, and a limit would blame every commit after that one.
    if not (sides and sides.head.triage) then
      rows.enforce(trial)
    end
    if row.interesting and head and past.reported then
      mark_if_known(trial, head, past, reported or nil)
    end
    trials[index] = trial
  end
  return trials
end

---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param context bench.Judging
---@param sides? { base?: bench.Result, head: bench.Result }
---@return bench.Row[] rows
---@return bench.Trial[]? trials that they came from
function judge.case(base, head, context, sides)
  local why_new
  if head and result.has_failed(head) then
    return { whole_case(head, "failed", failure_of(head)) }
  elseif head and head.status == "skipped" or not head and base and base.status ~= "ok" then
    return {}
  elseif head and base and result.has_failed(base) and head.pairing and (base.runs or 0) > 0 then
    return { whole_case(head, "failed", "the base failed: " .. failure_of(base)) }
  elseif head and base and base.status == "ok" and head.exit_code ~= base.exit_code and not head.runs then
    local reason = ("its exit status changed from %d to %d"):format(base.exit_code or 0, head.exit_code or 0)
    return { whole_case(head, "failed", reason) }
  elseif base and not head and not next(base.metrics) then
    return { whole_case(base, "removed", "the head does not have it") }
  elseif base and base.status ~= "ok" then
    why_new, base = "only the head can run it; the base: " .. failure_of(base), nil
  end
  local trials = judge_metrics(base, head, context, sides)
  for _, trial in tables.each(why_new and trials) do
    trial.row.reason = trial.is_enforced and trial.row.reason or why_new
  end
  local confirmation, again = head and confirmations.of(base, head, sides), nil
  for _, trial in tables.each(confirmation and trials) do
    if head and confirmation and confirmations.is_due(trial.row) then
      if not again then
        local second_base, second_head = confirmations.sides(base, head, confirmation)
        again = judge_metrics(second_base, second_head, context, sides, true)
      end
      local second = tables.filter(again, function(other)
        return other.row.metric == trial.row.metric
      end)[1]
      trial.row = confirmations.conclude(trial, second, confirmation)
    end
  end
  local case_rows = tables.pluck(trials, "row")
  add_counts(case_rows)
  return case_rows, trials
end

---What a case's first measurement leaves to be confirmed.
---@param base? bench.CaseResult
---@param head bench.CaseResult
---@param context bench.Judging
---@param sides? { base?: bench.Result, head: bench.Result }
---@return table<string, bench.Verdict> suspects by metric
---@return boolean may_be_layout
function judge.suspects(base, head, context, sides)
  local first_look, suspects, may_be_layout = tables.merge(head), {}, false
  first_look.confirmation = nil
  local _, trials = judge.case(base, first_look, context, sides)
  for _, trial in tables.each(trials) do
    if confirmations.is_due(trial.row) then
      suspects[trial.row.metric] = trial.row.verdict
      may_be_layout = may_be_layout or confirmations.may_be_layout(trial)
    end
  end
  return suspects, may_be_layout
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

---@param trial bench.Trial
---@return string? note if the confidence that a rule asks for is not the one that judged the row
local function confidence_note(trial)
  local settings, estimate, alpha = trial.settings, trial.estimate, trial.alpha
  if not (settings.is_own_confidence and trial.row.watched and estimate and alpha) or trial.row.method == "exact" then
    return nil
  end
  local asked = ("a confidence of %.14g%%"):format(settings.confidence * 100)
  local count = trial.pairing and #result.aligned(trial.base, trial.head)
  if count and count < (estimate.fewest_pairs or 0) then
    local note = "%s: %s takes at least %d pairs, and there were %d, so only a plain change could be found"
    return note:format(trial.row.case, asked, estimate.fewest_pairs, count)
  elseif alpha < (1 - settings.confidence) * (1 - 1e-9) then
    local note = "%s was raised to %.4g%% to keep the false_alarm_rate of %g%%; a rule can raise that rate"
    return note:format(asked, (1 - alpha) * 100, settings.false_alarm_rate * 100)
  end
end

---@param base? bench.Result nil when there is nothing to compare with
---@param head bench.Result
---@param context bench.Judging
---@return bench.Comparison comparison
---@return table<bench.Rule, boolean> used the rules that applied to a row
function judge.compare(base, head, context)
  context =
    tables.merge(context, { variant = head.variant, drift = context.drift or base and drifts.between(base, head) })
  local all, notes, sides = {}, {}, { base = base, head = head }
  local used, is_noted, reasons = {}, {}, {}
  ---@param before? bench.CaseResult
  ---@param after? bench.CaseResult
  local function add_case(before, after)
    local case_rows, trials = judge.case(before, after, context, sides)
    -- Rows come by the hundred thousand. A copy has no room to spare, and equal reasons are kept once.
    for _, row in ipairs(case_rows) do
      reasons[row.reason] = reasons[row.reason] or row.reason
      all[#all + 1] = tables.merge(row, { reason = reasons[row.reason] })
    end
    for _, trial in tables.each(trials) do
      local note = confidence_note(trial)
      if note and not is_noted[note] then
        notes[#notes + 1], is_noted[note] = note, true
      end
      for _, rule in ipairs(trial.rules) do
        used[rule] = true
      end
    end
  end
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
      add_case(not is_redefined and partner or nil, case)
    end
  end
  for _, case in tables.each(base and not head.failure and base.cases) do
    if not head_cases[case.name] and (not context.cases or context.cases[case.name]) then
      add_case(case, nil)
      local format = head.format and plugins.find("format", head.format, "failures")
      local note = "%s may have failed: the files of %s leave out a benchmark that does"
      tables.append(notes, format and note:format(case.name, format.name))
    end
  end
  return {
    base = base and base.id,
    head = head.id,
    rows = all,
    geometric_mean = judge.geometric_mean(all),
    notes = notes[1] and notes,
  },
    used
end

---What a history needs of a head's pairs: each metric's change, then its interval. A confirmation's
---pairs are believed over the first ones.
---@param base bench.CaseResult
---@param head bench.CaseResult
---@param context bench.Judging
---@return table<string, bench.PairedChange> changes by metric
function judge.paired_changes(base, head, context)
  local trials, noisy_rows = rows.open_all(base, head, context)
  local changes, confirmation = {}, head.confirmation
  for _, trial in ipairs(trials) do
    if trial.pairing then
      rows.weigh(trial, rows.alpha(trial, noisy_rows))
      changes[trial.row.metric] = trial.row.change and tables.extend({ trial.row.change }, trial.row.interval)
    end
  end
  if confirmation and confirmation.base then
    local second_base, second_head = confirmations.sides(base, head, confirmation)
    for name, change in
      pairs(judge.paired_changes(second_base --[[@as bench.CaseResult]], second_head, context))
    do
      changes[name] = head.metrics[name] and not head.metrics[name].exact and change or changes[name]
    end
  end
  return changes
end

---@param case bench.CaseResult
---@param context bench.Judging
---@return table<string, bench.KeptRule> kept what each metric is to keep of the recipe's rules
function judge.rules_to_keep(case, context)
  local kept, _, own = {}, rules.split(context.rules)
  for name in pairs(own[1] and case.metrics or {}) do
    kept[name] = rules.to_keep(context.rules, rows.describe(name, nil, case, context.variant))
  end
  return kept
end

return judge
