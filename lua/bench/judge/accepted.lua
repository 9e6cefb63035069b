-- What acceptances excuse: a change between two points that is no worse than what was accepted there.
local decide = require "bench.judge.decide"
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"

local accepted = {}

---@alias bench.Allowance { change?: number, difference?: number, head?: number } the size of a change that was shown

---@param row bench.Row of a regression
---@param allowances bench.Allowance[] at least one
---@param settings bench.RuleSettings
---@param doubt? number a share of the row's change, where it has no interval
---@return boolean is_within it does not pass them by its threshold
function accepted.is_within(row, allowances, settings, doubt)
  local sign, near = row.better == "higher" and -1 or 1, row.better == "higher" and 2 or 1 -- the end nearest to no change
  local sure, ratio, difference = 1 - (doubt or 0), 0, 0
  local is_relative = row.change and row.change > -1 and row.base > 0 and row.head > 0
  for _, one in ipairs(allowances) do
    is_relative = is_relative and one.change and one.change > -1
    ratio, difference = ratio + stats.log_ratio(one.change), difference + (one.difference or 0)
  end
  if is_relative then
    local at_least = row.interval and stats.log_ratio(row.interval[near]) or sure * stats.log_ratio(row.change)
    return sign * (at_least - ratio) < rules.tolerance(settings, row.base, row.head, true)
  end
  -- A limit can be breached with no base, and then only the level is known.
  local value = row.head --[[@as number]]
  local level = allowances[#allowances].head or value
  if row.base and row.difference and allowances[#allowances].difference then
    level = row.base + difference
    value = row.base + (row.difference_interval and row.difference_interval[near] or sure * row.difference)
  end
  local beyond = sign * (value - level)
  return beyond <= 0 or beyond < rules.tolerance(settings, level, value, false)
end

---@param acceptance bench.Acceptance
---@param base bench.NamedMoment
---@param head bench.NamedMoment
---@param reaches bench.Reaches
---@return boolean holds the two lie within the range that was accepted
function accepted.holds(acceptance, base, head, reaches)
  local from = acceptance.from
  return from ~= nil
    and from.point ~= head.point
    and base.point ~= acceptance.point
    and not tables.contains(acceptance.except or {}, head.point)
    and reaches(from, base)
    and reaches(head, acceptance)
end

---@param acceptance bench.Acceptance
---@param base bench.NamedMoment
---@param head bench.NamedMoment
---@param reaches bench.Reaches
---@return boolean lies_between the head has all of the accepted range, and the base none of it
local function lies_between(acceptance, base, head, reaches)
  if acceptance.point == head.point then
    return base.point ~= head.point
  elseif not reaches(acceptance, head) or reaches(acceptance, base) then
    return false
  end
  return not (acceptance.from and reaches(base, acceptance) and not reaches(base, acceptance.from))
end

---Two people may accept one regression, and a later acceptance may hold an earlier one. That counts once.
---@param list bench.Acceptance[] in the order of storing
---@param reaches bench.Reaches
---@return bench.Acceptance[]
local function without_repeats(list, reaches)
  local kept = {}
  for _, one in ipairs(list) do
    kept = tables.filter(kept, function(other)
      return other.point ~= one.point and not accepted.holds(one, other.from or other, other, reaches)
    end)
    local is_held = tables.filter(kept, function(other)
      return accepted.holds(other, one.from or one, one, reaches)
    end)[1]
    tables.append(kept, not is_held and one)
  end
  return kept
end

---@param decision bench.Decision of a new regression
---@param past bench.Past
---@param case bench.CaseResult
---@param sides bench.Sides
---@return bench.Decision
function accepted.decide(decision, past, case, sides)
  local base, head = result.named_moment(sides.base), result.named_moment(sides.head)
  local reaches = past.reaches --[[@as bench.Reaches]]
  local list = tables.filter(past.acceptances(case, decision.row.metric), function(one)
    return lies_between(one, base, head, reaches)
      or accepted.holds(one, base, head, reaches)
      or past.is_rebased ~= nil and past.is_rebased(one)
  end)
  list = without_repeats(list, reaches)
  if list[1] and accepted.is_within(decision.row, list, decision.trial.settings) then
    local note = { code = "accepted", text = list[#list].note, acceptances = tables.pluck(list, "id") }
    return decide.amend(decision, { notes = {} }, note)
  end
  return decision
end

return accepted
