-- Regressions that are no news: those that were accepted, and those that an earlier run reported.
local decide = require "bench.judge.decide"
local decisions = require "bench.core.decision"
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"

local known = {}

---What an earlier run told of a row, against the same base.
---@class bench.Reported
---@field row bench.Row
---@field head bench.Result without its cases

---@param decision bench.Decision of a regression
---@param allowed number a log ratio
---@return boolean
local function is_no_worse(decision, allowed)
  local row = decision.row
  if not (row.change and row.change > -1 and row.base > 0 and row.head > 0) then
    return true
  end
  -- The end of the interval that is nearest to no change.
  local at_least = (row.interval or { row.change, row.change })[row.better == "lower" and 1 or 2]
  local beyond = (stats.log_ratio(at_least) - allowed) * (row.better == "lower" and 1 or -1)
  return beyond < rules.tolerance(decision.trial.settings, row.base, row.head, true)
end

---A regression is not news again if it is no worse than what was accepted between the two sides.
---@param decision bench.Decision
---@param acceptances bench.Acceptance[]
---@param base bench.Result
---@param head bench.Result
---@return bench.Decision
function known.accepted(decision, acceptances, base, head)
  local allowed, why = 0, nil
  for _, acceptance in ipairs(acceptances) do
    if acceptance.point == result.point(head) and not head.dirty then
      allowed, why = allowed + stats.log_ratio(acceptance.change or decision.row.change), acceptance.note
    elseif
      result.is_before(result.moment(base), acceptance) and not result.is_before(result.moment(head), acceptance)
    then
      allowed, why = allowed + stats.log_ratio(acceptance.change), acceptance.note
    end
  end
  if why and is_no_worse(decision, allowed) then
    return decide.amend(decision, { notes = {} }, { code = "accepted", text = why })
  end
  return decision
end

---A case keeps its base while any of its rows is undecided. One that was decided and told must still show
---what later commits did to it, so its base's values are moved to the level that was told. Where that
---level has an interval, it is the point in there that makes the least of the change.
---@param decision bench.Decision
---@param reported bench.Reported of an earlier commit
---@return bench.Decision decision against that level, if it has moved from there
function known.since(decision, reported)
  local row, base = decision.row, decision.trial.base --[[@as bench.Metric]]
  local told = reported.row.from_base or tables.flatten(reported.row.change, reported.row.interval)
  if not (told[1] and row.change and row.base > 0) then
    return decision
  end
  local factor = 1 + math.min(math.max(row.change or 0, told[2] or told[1]), told[3] or told[1])
  local values = tables.map(base.values, function(value)
    return value * factor
  end)
  local moved = tables.merge(base, { values = values, summary = base.summary and base.summary * factor })
  local again = decide.measured(tables.merge(decision.trial, { base = moved }))
  if again.row.status ~= "new" then
    return decision
  end
  local fields = { since = reported.head.id, from_base = tables.flatten(row.change, row.interval) }
  return decide.amend(again, fields, { code = "since", text = result.title(reported.head) })
end

---@param row bench.Row
---@param reported? bench.Reported
---@return boolean is_repeat it says what was told already
function known.is_repeat(row, reported)
  if not reported or row.since or decisions.is_breach(row) and not decisions.is_breach(reported.row) then
    return false
  elseif not (row.change and reported.row.change) then
    return row.head == reported.row.head
  end
  return reported.row.from_base ~= nil or reported.row.verdict == row.verdict
end

return known
