-- Regressions that are no news: those that were accepted, and those that an earlier run reported.
local result = require "bench.core.result"
local rows = require "bench.judge.row"
local tables = require "bench.util.tables"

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

---What an earlier run told of a row, against the same base.
---@class bench.Reported
---@field row bench.Row
---@field head bench.Result without its cases

---A case keeps its base while any of its rows is undecided. One that was decided and told must still show
---what later commits did to it, so its base's values are moved to the level that was told. Where that
---level has an interval, it is the point in there that makes the least of the change.
---@param trial bench.Trial weighed
---@param base bench.CaseResult
---@param reported bench.Row
---@return bench.CaseResult? base nil if the changes are no ratios
function known.base_since(trial, base, reported)
  local told, row = reported.from_base or tables.flatten(reported.change, reported.interval), trial.row
  if not (told[1] and row.change and row.base > 0) then
    return nil
  end
  local factor = 1 + math.min(math.max(row.change or 0, told[2] or told[1]), told[3] or told[1])
  local metric = tables.merge(trial.base, {
    values = tables.map(trial.base.values, function(value)
      return value * factor
    end),
    summary = trial.base.summary and trial.base.summary * factor,
  })
  return tables.merge(base, { metrics = tables.merge(base.metrics, { [row.metric] = metric }) })
end

---@param row bench.Row that has not moved since
---@param reported bench.Row
---@return boolean
function known.is_repeat(row, reported)
  if result.breaches_limit(row) and not result.breaches_limit(reported) then
    return false
  elseif not (row.change and reported.change) then
    return row.head == reported.head
  end
  return reported.from_base ~= nil or reported.verdict == row.verdict
end

return known
