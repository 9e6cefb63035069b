-- Takes each metric of one case through the stages: the evidence, the past, the rules, and the confirmation.
local accepted = require "bench.judge.accepted"
local confirmations = require "bench.judge.confirmation"
local crowds = require "bench.judge.crowd"
local decide = require "bench.judge.decide"
local decisions = require "bench.core.decision"
local known = require "bench.judge.known"
local result = require "bench.core.result"
local rows = require "bench.judge.rows"
local tables = require "bench.util.tables"
local trials = require "bench.judge.trial"
local tries = require "bench.judge.tries"

local cases = {}

local MOST_COUNTS = 5

---@param context bench.JudgeContext
---@param decision bench.Decision of the evidence
---@param head bench.CaseResult
---@return bench.Decision
local function with_past_and_rules(context, decision, head)
  local past, metric = context.past, decision.row.metric --[[@as string]]
  local reported = past.reported and past.reported(head, metric)
  if reported and result.point(reported.head) ~= result.point(context.head) then
    decision = known.since(decision, reported)
  end
  local rewritten = past.rewritten and decision.row.status == "new" and past.rewritten(head, metric) or {}
  if past.acceptances and decisions.is_new_regression(decision.row) then
    local sides = { base = decision.row.since and reported and reported.head or context.base, head = context.head }
    decision = accepted.decide(decision, past, head, sides)
  end
  if rewritten[1] then
    decision = known.rebased(decision, rewritten)
  end
  local has_moved = decisions.is_new_regression(decision.row)
  -- Triage asks where a metric moved, and a limit would blame every commit after that one.
  if not (context.head and context.head.triage) then
    decision = decide.enforced(decision)
  end
  local row = decision.row
  if row.status == "new" and past.was_breached then
    local is_still_breached = not has_moved and decisions.is_breach(row) and past.was_breached(head, metric)
    if is_still_breached or known.is_repeat(row, reported) then
      return decide.amend(decision, nil, { code = "reported_before" })
    end
  end
  return decision
end

---What one measurement says.
---@param context bench.JudgeContext
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param is_confirmable boolean the case is measured again if it has a change
---@param tries_of? fun(case: bench.CaseResult): bench.Try[] earlier ones, whose pairs count too
---@return bench.Decision[]
local function look(context, base, head, is_confirmable, tries_of)
  local earlier
  local wanted = head and context.past.wanted and context.past.wanted[head.name]
  return tables.map(trials.weigh(context, base, head), function(trial)
    if type(wanted) == "table" and not tables.contains(wanted, trial.about.metric) then
      return nil
    end
    local decision = decide.measured(trial)
    if not head then
      return decision
    elseif tries_of and decision.row.status == "undecided" and decision.row.method == "paired" then
      earlier = earlier or tries_of(head)
      if earlier[1] then
        local present = { base = base, head = head, is_same_commit = true }
        decision = tries.pooled(decision, tables.flatten(earlier, { present }))
      end
    end
    -- A level that the series has had before is noise only until a second measurement finds it too.
    if is_confirmable and decisions.note(decision.row, "no_news") then
      decision = tables.merge(decision, { row = decisions.without(decision.row, "no_news") })
    end
    return with_past_and_rules(context, decision, head)
  end)
end

---@param case bench.CaseResult
---@return string
local function failure_of(case)
  return case.failure and case.failure.message or case.status
end

---A case that was skipped as unaffected says so of its own base, and of any result that stands for that.
---@param context bench.JudgeContext
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@return boolean
local function is_unaffected(context, base, head)
  local since, other = head and head.unaffected_since, context.base
  if not since or not other then
    return since ~= nil
  elseif other.dirty or other.variant ~= context.head.variant or other.environment ~= context.head.environment then
    return false
  end
  return other.commit == since or base ~= nil and base.unaffected_since == since
end

---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@return bench.Verdict? verdict if the case has no metrics to judge
---@return bench.Note?
local function verdict_on_whole(base, head)
  if head and result.has_failed(head) then
    return "failed", { code = "failure", text = failure_of(head) }
  elseif not base then
    return nil
  elseif not head then
    return not next(base.metrics) and "removed" or nil, { code = "only_base" }
  elseif result.has_failed(base) and head.pairing and (base.runs or 0) > 0 then
    return "failed", { code = "base_failed", text = failure_of(base) }
  elseif base.status == "ok" and head.exit_code ~= base.exit_code and not head.runs then
    return "failed", { code = "exit_status", before = base.exit_code or 0, value = head.exit_code or 0 }
  end
end

---The decisions before any confirmation. Whatever is due for one here is due in the final judgement too.
---@param context bench.JudgeContext
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@return bench.Decision[]
function cases.first_look(context, base, head)
  local verdict, note
  if head and is_unaffected(context, base, head) then
    verdict, note = "unchanged", { code = "unaffected", text = head.unaffected_since }
  elseif head and head.status == "skipped" or not head and base and base.status ~= "ok" then
    return {}
  else
    verdict, note = verdict_on_whole(base, head)
  end
  if verdict then
    local case = head or base --[[@as bench.CaseResult]]
    local row = { case = case.name, params = case.params, unit = "", watched = true, verdict = verdict }
    return { { row = decisions.amend(row, nil, note) } }
  elseif not base or base.status == "ok" then
    return look(context, base, head, head ~= nil and confirmations.of(context, base, head) ~= nil, context.past.tries)
  end
  return tables.map(look(context, nil, head, false), function(decision)
    if decision.row.basis ~= "measured" then
      return decision
    end
    return decide.amend(decision, { notes = {} }, { code = "base_cannot_run", text = failure_of(base) })
  end)
end

---Where time is inconclusive, what the exact counts say. They never change its verdict.
---@param list bench.Decision[] of one case
---@return bench.Decision[]
local function with_counts(list)
  local counts = {}
  for _, row in ipairs(tables.pluck(list, "row")) do
    if row.change and (row.method == "exact" or row.metric == "instructions") then
      table.insert(counts, { metric = row.metric, change = row.change, source = row.source })
    end
  end
  table.sort(counts, function(a, b)
    return math.abs(a.change) > math.abs(b.change) or math.abs(a.change) == math.abs(b.change) and a.metric < b.metric
  end)
  return tables.map(list, function(decision)
    if counts[1] and rows.is_time(decision.row) and decision.row.verdict == "inconclusive" then
      return decide.amend(decision, { counts = tables.slice(counts, 1, MOST_COUNTS) })
    end
    return decision
  end)
end

---@param context bench.JudgeContext
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@return bench.Decision[] decisions the final ones
function cases.judge(context, base, head)
  local list, again = cases.first_look(context, base, head), nil
  if base and base.status ~= "ok" then
    base = nil
  end
  local confirmation = head and confirmations.of(context, base, head)
  for index, first in ipairs(list) do
    if head and confirmation and confirmations.is_due(first.row) then
      if not again then
        again = {}
        local before, after = confirmations.sides(base, head, confirmation)
        for _, second in ipairs(look(context, before, after, true)) do
          again[second.row.metric] = second
        end
      end
      list[index] = confirmations.conclude(first, again[first.row.metric], confirmation)
    elseif context.is_final then
      list[index] = crowds.hold(context, first)
    end
  end
  return with_counts(list)
end

return cases
