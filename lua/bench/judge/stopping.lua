-- When to stop running a case.
local paired = require "bench.judge.paired"

local stopping = {}

stopping.MAX_RUNS, stopping.BUDGET, stopping.FAST = 200, 30, 4

-- With nothing to compare with, a rough level is all that is needed.
local RUNS_ALONE = 10

---@class bench.Limits
---@field runs? integer exactly this many
---@field least integer whatever the time budget says
---@field most integer
---@field budget number seconds

---@param effort bench.Effort
---@param fast? boolean
---@return bench.Limits
function stopping.limits(effort, fast)
  local share = fast and stopping.FAST or 1
  local most = math.max((effort.max_runs or stopping.MAX_RUNS) // share, effort.min_runs or 1)
  return {
    runs = effort.runs,
    least = effort.min_runs or math.min(paired.FEW_FROM, most),
    most = most,
    budget = (effort.budget or stopping.BUDGET) / share,
  }
end

---@param limits bench.Limits
---@param done integer rounds so far
---@param elapsed number seconds so far
---@param standing? fun(): bench.Standing nil when there is only one side
---@return boolean go_on
function stopping.go_on(limits, done, elapsed, standing)
  if limits.runs or done < limits.least or done >= limits.most then
    return done < (limits.runs or limits.most)
  end
  local out_of_time = elapsed >= limits.budget
  if not standing then
    return not out_of_time and done < RUNS_ALONE
  end
  local now = standing()
  if done >= now.fewest then
    return not now.decided and not out_of_time
  end
  -- Few pairs are looked at only when more cannot be had.
  return not out_of_time or not now.decided and done < paired.FEW_UNTIL
end

return stopping
