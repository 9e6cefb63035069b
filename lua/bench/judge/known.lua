-- Regressions that are no news: those that were accepted, and those that an earlier run reported.
local result = require "bench.core.result"
local rows = require "bench.judge.row"

local known = {}

---@param trial bench.Trial that regressed
---@param allowed number a log ratio
---@return boolean
local function is_no_worse(trial, allowed)
  local row = trial.row
  if not (row.change and row.change > -1 and row.base > 0 and row.head > 0) then
    return true
  end
  -- The end of the interval that is nearest to no change.
  local at_least = (row.interval or { row.change, row.change })[row.better == "lower" and 1 or 2]
  local beyond = (math.log(math.max(1 + at_least, 1e-9)) - allowed) * (row.better == "lower" and 1 or -1)
  return beyond < rows.tolerance(trial.settings, row.base, row.head, true)
end

---@param change number
---@return number
local function log_ratio(change)
  return math.log(math.max(1 + change, 1e-9))
end

---A regression is not news again if it is no worse than what was accepted between the two sides.
---@param trial bench.Trial
---@param acceptances bench.Acceptance[]
---@param base bench.Result
---@param head bench.Result
function known.apply_acceptances(trial, acceptances, base, head)
  local row, allowed, note = trial.row, 0, nil
  for _, acceptance in ipairs(acceptances) do
    local is_own = acceptance.point == result.point(head) and not head.dirty
    if
      is_own
      or result.is_before(result.moment(base), acceptance) and not result.is_before(result.moment(head), acceptance)
    then
      allowed, note = allowed + log_ratio(acceptance.change or is_own and row.change or 0), acceptance.note
    end
  end
  if note and is_no_worse(trial, allowed) then
    row.interesting, row.reason = false, "accepted: " .. note
  end
end

---@param trial bench.Trial
---@param reported bench.Row what an earlier run found against the same base
---@return boolean
function known.is_repeat(trial, reported)
  local row = trial.row
  if reported.verdict ~= row.verdict or result.breaches_limit(reported) ~= result.breaches_limit(row) then
    return false
  elseif not (row.change and reported.change) then
    return row.head == reported.head
  end
  return row.verdict == "improved" or is_no_worse(trial, log_ratio(reported.change))
end

return known
