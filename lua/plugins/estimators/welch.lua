-- Two results that were measured apart, by Welch's t-test. They differ by more than the runs within
-- either, and the threshold has to allow for that.
local bench = require "bench"

local REASON = "measured apart with no history, so the threshold is wide"

local tuning = bench.tuning.welch

---Drift is as likely to go one way as the other. So a change must pass the largest that any case made the
---other way, unless most cases were steady, or its own runs are far too steady for such a machine.
---@param evidence bench.Evidence
---@param shift number
---@param spread number of its runs
---@return number reach of the drift
local function drift_of(evidence, shift, spread)
  local drift = evidence.drift --[[@as bench.Drift]]
  local is_slower = (shift > 0) == (evidence.unit == "s")
  return math.min(
    tuning.opposite * (is_slower and drift.down or drift.up),
    tuning.usual * drift.usual,
    tuning.spreads * spread
  )
end

bench.estimator {
  name = "welch",
  estimate = function(evidence)
    local base, head = evidence.sides()
    local shift, variance = head.center - base.center, base.error ^ 2 + head.error ^ 2
    local is_same_data = shift == 0 and base.error == head.error
    if is_same_data or not (variance > 0 and variance < math.huge) then
      return { shift = shift, no_spread = true, reason = REASON }
    end
    local freedom = variance ^ 2
      / (base.error ^ 4 / math.max(base.count - 1, 1) + head.error ^ 4 / math.max(head.count - 1, 1))
    freedom = freedom >= 1 and math.floor(math.min(freedom, 200)) or 1
    local half = bench.stats.t_critical(evidence.alpha, freedom) * math.sqrt(variance)
    -- More runs do not average out the luck of the hour, and a machine whose runs scatter also drifts.
    local spread = math.sqrt(base.spread ^ 2 + head.spread ^ 2)
    local least = evidence.rule.apart_spreads * spread
    if evidence.drift then
      -- A steady suite shows that this time it drifted little.
      least =
        math.max(math.min(least, tuning.usual * evidence.drift.usual), least / 2, drift_of(evidence, shift, spread))
    end
    half = math.max(half, least)
    return { shift = shift, shift_interval = { shift - half, shift + half }, reason = REASON }
  end,
}
