-- Lets a second measurement decide a row that the first found interesting.
local rows = require "bench.judge.row"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local confirmations = {}

---@param row bench.Row
---@return boolean due it is interesting, and could be so by chance
function confirmations.is_due(row)
  return row.interesting and (not row.exact or row.method == "paired")
end

---@param base? bench.CaseResult
---@param head bench.CaseResult
---@param sides? { base?: bench.Result, head: bench.Result }
---@return bench.Confirmation? confirmation of the head, if it was made against this base
function confirmations.of(base, head, sides)
  local confirmation = head.confirmation
  if not confirmation or not sides then
    return confirmation
  end
  local subject = sides.base
  local is_same_commit = subject
    and subject.commit ~= nil
    and subject.commit == confirmation.base_commit
    and subject.variant == sides.head.variant
    and not subject.dirty
  local is_same_base = (subject and subject.id) == confirmation.base_result or is_same_commit
  return is_same_base and (not base or base.name == confirmation.base_case) and confirmation or nil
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
---@param first bench.Trial
---@param second bench.Trial
---@return boolean
local function refutes(first, second)
  local row, verdict = second.row, first.row.verdict
  if first.is_enforced or second.allows and not second.allows[verdict] then
    return true
  elseif not (row.interval and row.change and first.row.change) then
    return false
  end
  local is_small = row.difference * (first.row.change > 0 and 1 or -1)
    < rows.tolerance(second.settings, row.base, row.head, false)
  return is_small and (first.row.change < row.interval[1] or first.row.change > row.interval[2])
end

---@param first bench.Trial weighed, with a row that is due
---@param second? bench.Trial weighed, on the confirmation's runs
---@param confirmation bench.Confirmation
---@return bench.Row row in place of the first
function confirmations.conclude(first, second, confirmation)
  local before = first.row
  if not second or not second.head or first.base and not second.base then
    local why = confirmation.problem or "the second measurement does not have this metric"
    local reason = ("not confirmed, since %s; %s"):format(why, before.reason)
    return tables.merge(
      before,
      { suspected = before.verdict, verdict = "inconclusive", interesting = false, reason = reason }
    )
  end
  local row = tables.merge(second.row, { first_change = before.change, watched = true })
  local again = confirmation.layouts and "measured again in new layouts" or "measured again"
  local at_first = first.is_enforced and before.reason
    or ("%s at first"):format(before.change and units.percent(before.change) or before.verdict)
  if row.verdict == before.verdict then
    row.confirmed, row.reason = true, ("%s; confirmed when %s"):format(row.reason, again)
  elseif row.verdict == "regressed" then
    -- A lucky layout can make a slower commit look faster.
    row.confirmed, row.reason = true, ("%s, but worse when %s: %s"):format(at_first, again, row.reason)
  else
    row.verdict, row.interesting = row.verdict == "unchanged" and row.verdict or "inconclusive", false
    if refutes(first, second) then
      row.confirmed, row.reason = false, ("%s, but refuted when %s: %s"):format(at_first, again, row.reason)
    else
      row.suspected = before.verdict
      row.reason = ("%s, and neither confirmed nor refuted when %s: %s"):format(at_first, again, row.reason)
    end
  end
  if confirmation.fixed_layout and row.confirmed ~= false and confirmations.may_be_layout(second) then
    row.reason = ("%s; a change of this size may be code layout, which was not varied: %s"):format(
      row.reason,
      confirmation.fixed_layout
    )
  end
  return row
end

---Where the linker puts code moves times, rates and the processor's counts, within limits. It moves no sizes.
---@param trial bench.Trial weighed
---@return boolean
function confirmations.may_be_layout(trial)
  local row, limit = trial.row, math.log(1 + trial.settings.layout_limit)
  if not row.change or row.unit == "B" or row.unit == "ratio" then
    return false
  end
  local low, high = table.unpack(row.interval or { row.change, row.change })
  return math.log(math.max(1 + low, 0)) <= limit and math.log(math.max(1 + high, 0)) >= -limit
end

return confirmations
