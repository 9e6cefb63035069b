-- When to stop running a case.
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").stopping

local stopping = {}

---@class bench.Limits
---@field runs? integer exactly this many
---@field least integer whatever the time budget says
---@field most integer
---@field budget number seconds
---@field is_default_budget? boolean nobody chose it, so cases may share it
---@field overtime? number seconds up to which a case that may be worse goes on
---@field pairs_to_clear? integer before which no time is cleared, while the budget lasts
---@field precision? number a change that is ruled out is enough to stop, if none shows
---@field stop? fun(progress: bench.StopProgress): boolean?

---What a plan's `stop` sees after each pair.
---@class bench.StopProgress
---@field case string
---@field pairs integer so far; runs, if there is no base
---@field elapsed number seconds
---@field decided boolean bench itself would stop
---@field rows bench.Row[] the watched ones that have noise, as they stand

---@param effort bench.Effort
---@param fast? boolean
---@return bench.Limits
function stopping.limits(effort, fast)
  local share = fast and tuning.fast or 1
  local most = math.max((effort.max_runs or tuning.max_runs) // share, effort.min_runs or 1)
  local is_default_budget = not (effort.budget or effort.runs or effort.stop or fast)
  return {
    runs = effort.runs,
    least = effort.min_runs or math.min(effort.stop and 1 or tuning.min_runs, most),
    most = most,
    budget = (effort.budget or effort.stop and math.huge or tuning.budget) / share,
    is_default_budget = is_default_budget,
    overtime = is_default_budget and tuning.overtime * tuning.budget or nil,
    pairs_to_clear = not effort.precision and tuning.pairs_to_clear // share or nil,
    stop = effort.stop,
    precision = effort.precision --[[@as number?]],
  }
end

---For a measurement that is to settle what an earlier one found, or left open.
---@param first bench.Limits
---@param elapsed number seconds that the first took
---@param times? number how much more it may take; twice by default
---@return bench.Limits
function stopping.more_than(first, elapsed, times)
  -- A short budget is meant for quiet commits. An alarm that stays open costs more than a minute does.
  local budget = first.budget < math.huge and math.max(first.budget, tuning.budget) or tuning.budget
  times = times or tuning.confirmation_times
  return {
    least = tuning.min_runs,
    most = times * math.max(first.most, first.runs or 0, tuning.runs_to_settle),
    budget = times * math.max(budget, elapsed),
    overtime = first.overtime,
    pairs_to_clear = tuning.pairs_to_refute,
  }
end

---@param standing? bench.Standing
---@param precision? number
---@return bench.Standing? standing which counts as decided once every open row is known that precisely
function stopping.within(standing, precision)
  if not (standing and precision) then
    return standing
  end
  for _, row in ipairs(standing.undecided) do
    local low, high = table.unpack(row.interval or { -1, 1 })
    if math.max(-low, high, math.abs(row.change or 1) * tuning.precision_over_change) > precision then
      return standing
    end
  end
  return tables.merge(standing, { decided = true })
end

---@param stop function
---@param progress { case: string, pairs: integer, elapsed: number }
---@param standing? bench.Standing
---@return boolean
local function says_stop(stop, progress, standing)
  local decided = progress.pairs >= (standing and standing.fewest or tuning.runs_alone)
    and (not standing or standing.decided)
  local answer = errors.call(stop, {
    case = progress.case,
    pairs = progress.pairs,
    elapsed = progress.elapsed,
    decided = decided,
    rows = standing and standing.rows or {},
  })
  if answer ~= nil and type(answer) ~= "boolean" then
    errors.usage("%s: stop must return true or false, not %s", errors.place_of(stop), check.shown(answer))
  end
  return answer == true
end

---@param limits bench.Limits
---@param progress { pairs: integer, elapsed: number } beyond the budget
---@param standing bench.Standing
---@return boolean
local function needs_overtime(limits, progress, standing)
  if not standing.decided and progress.pairs < math.min(tuning.few_pairs, standing.fewest) then
    return true
  elseif progress.elapsed >= (limits.overtime or 0) then
    return false
  end
  return standing.is_wary
    or not standing.decided and standing.may_be_worse and progress.pairs < tuning.overtime_pairs
    or false
end

---@param limits bench.Limits
---@param progress { case: string, pairs: integer, elapsed: number } rounds and seconds so far
---@param standing? fun(): bench.Standing? nil when there is only one side
---@return boolean go_on
---@return boolean? overruled a limit ends it, although the plan's `stop` would go on
function stopping.go_on(limits, progress, standing)
  local done, out_of_time = progress.pairs, progress.elapsed >= limits.budget
  if limits.runs or done < limits.least then
    return done < (limits.runs or limits.most)
  elseif limits.stop then
    local wants_more, may_go_on =
      not says_stop(limits.stop, progress, standing and standing()), done < limits.most and not out_of_time
    return wants_more and may_go_on, wants_more and not may_go_on
  elseif done >= limits.most then
    return false
  end
  local now = standing and standing()
  if not now then
    return not out_of_time and done < tuning.runs_alone
  elseif out_of_time then
    return needs_overtime(limits, progress, now)
  elseif done < now.fewest and progress.elapsed < tuning.budget then
    return true -- few pairs are looked at only where more are costly
  end
  return not now.decided or now.is_wary or now.clears_time and done < (limits.pairs_to_clear or 0) or false
end

---@param pause bench.Pause
---@param done integer pairs
---@param each number seconds that one takes
---@param now number
---@param standing? bench.Standing
---@return boolean
function stopping.must_pause(pause, done, each, now, standing)
  if pause.pairs and (done >= pause.pairs or each < tuning.cheap_pair) then
    return done >= pause.pairs
  end
  return now + each > math.min(pause.ends, pause.ends_for and pause.ends_for(standing) or math.huge)
end

return stopping
