-- Lets a second measurement decide a row that the first found interesting.
local decide = require "bench.judge.decide"
local decisions = require "bench.core.decision"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"

local confirmations = {}

---@param row bench.Row
---@return boolean due it is interesting, and could be so by chance
function confirmations.is_due(row)
  return row.status == "new" and (not row.exact or row.method == "paired")
end

---@param context bench.JudgeContext
---@param base? bench.CaseResult
---@param head bench.CaseResult
---@return bench.Confirmation? confirmation of the head, if it was made against this base
function confirmations.of(context, base, head)
  local confirmation, subject = head.confirmation, context.base
  if not confirmation then
    return nil
  end
  local is_same_commit = subject
    and subject.commit ~= nil
    and subject.commit == confirmation.base_commit
    and subject.variant == context.variant
    and not subject.dirty
  local is_same_base = (subject and subject.id) == confirmation.base_result or is_same_commit
  if is_same_base and (not base or base.name == confirmation.base_case) then
    return confirmation
  end
end

---@param case bench.CaseResult
---@param metrics table<string, bench.Metric>
---@param confirmation bench.Confirmation
---@return bench.CaseResult
local function with_metrics(case, metrics, confirmation)
  local again = tables.merge(case, { metrics = metrics })
  again.runs, again.pairing, again.confirmation = confirmation.runs, confirmation.pairing, nil
  return again
end

---The two sides as the confirmation measured them. A base that could not be run again stays as it was.
---@param base? bench.CaseResult
---@param head bench.CaseResult
---@param confirmation bench.Confirmation
---@return bench.CaseResult? base
---@return bench.CaseResult head
function confirmations.sides(base, head, confirmation)
  return base and confirmation.base and with_metrics(base, confirmation.base, confirmation) or base,
    with_metrics(head, confirmation.head or {}, confirmation)
end

---Once nothing more will be measured, a change below the threshold that is far from the first is no suspect.
---@param first bench.Row
---@param second bench.Decision
---@return boolean
local function refutes(first, second)
  local row = second.row
  if first.basis ~= "measured" or second.allows and not second.allows[first.verdict] then
    return true
  elseif not (row.interval and row.change and first.change) then
    return false
  end
  local tolerance = rules.tolerance(second.trial.settings, row.base, row.head, false)
  local is_small = row.difference * (first.change > 0 and 1 or -1) < tolerance
  return is_small and (first.change < row.interval[1] or first.change > row.interval[2])
end

---@param first bench.Decision with a row that is due
---@param second? bench.Decision on the confirmation's runs
---@param confirmation bench.Confirmation
---@return bench.Decision decision in place of the first
function confirmations.conclude(first, second, confirmation)
  local before = first.row
  if not (second and second.trial.head) or first.trial.base and not second.trial.base then
    local why = confirmation.problem or "the second measurement does not have this metric"
    local notes = tables.flatten({ { code = "suspected", verdict = before.verdict, text = why } }, before.notes)
    return decide.amend(first, { verdict = "inconclusive", notes = notes })
  end
  local note = { code = "confirmed", verdict = before.verdict, layouts = confirmation.layouts }
  local fields = { first_change = before.change, watched = true }
  -- A metric that only a limit or a check made watched counts only if that fires again.
  local verdict = second.row.watched and second.row.verdict
  if verdict == before.verdict then
    fields.notes = tables.flatten(second.row.notes, { note })
  else
    note.rule = decisions.note(before, before.basis)
    fields.notes = tables.flatten({ note }, second.row.notes)
    -- A lucky layout can make a slower commit look faster, so a regression counts whatever came first.
    if verdict ~= "regressed" then
      note.code = refutes(before, second) and "refuted" or "suspected"
      fields.verdict = second.row.verdict == "unchanged" and "unchanged" or "inconclusive"
    end
  end
  if confirmation.fixed_layout and note.code ~= "refuted" and confirmations.may_be_layout(second) then
    table.insert(fields.notes, { code = "one_layout", text = confirmation.fixed_layout })
  end
  return decide.amend(second, fields)
end

---Where the linker puts code moves times, rates and the processor's counts, within limits. It moves no sizes.
---@param decision bench.Decision
---@return boolean
function confirmations.may_be_layout(decision)
  local row, limit = decision.row, math.log(1 + decision.trial.settings.layout_limit)
  if not row.change or row.unit == "B" or row.unit == "ratio" then
    return false
  end
  local low, high = table.unpack(row.interval or { row.change, row.change })
  return stats.log_ratio(low) <= limit and stats.log_ratio(high) >= -limit
end

return confirmations
