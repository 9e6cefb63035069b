-- A few runs that take several times as long do not move the median. This adds what they cost to the mean.
--
-- Take the pairs in which one run took some factor as long as the other. Were the two sides the same, the coin
-- that chose the order would also choose which side that was, whatever the machine's other work did. The odds
-- against a fair coin are those of a bet on one side, so they hold however often one looks.
local bench = require "bench"

local stats, tables, tuning = bench.stats, bench.tables, bench.tuning.stalls

---@class bench.Stalls of one side
---@field count integer
---@field log_odds number that they are no chance
---@field excess number what they add to its mean, as a share, less what the other side's add

---@param own number[] seconds
---@param other number[]
---@param factor number
---@return bench.Stalls
local function stalls_beyond(own, other, factor)
  local count, against, sum, whole = 0, 0, 0, 0
  -- A run that was unusually fast does not make a stall of its partner.
  local own_slow, other_slow = stats.median(own) * factor ^ 0.5, stats.median(other) * factor ^ 0.5
  for index, seconds in ipairs(own) do
    whole = whole + seconds - other[index]
    if seconds >= math.max(factor * other[index], own_slow) then
      count, sum = count + 1, sum + seconds - other[index]
    elseif other[index] >= math.max(factor * seconds, other_slow) then
      against, sum = against + 1, sum + seconds - other[index]
    end
  end
  return {
    count = count,
    log_odds = count * math.log(2 * tuning.bet) + against * math.log(2 * (1 - tuning.bet)),
    excess = math.min(sum, whole) / #own / stats.median(other), -- its other runs may make up for them
  }
end

---@param own number[] seconds
---@param other number[]
---@param least number the excess from which they matter
---@return bench.Stalls? stalls by the factor that shows them best
local function stalls_of(own, other, least)
  local best
  for _, factor in ipairs(tuning.factors) do
    local stalls = stalls_beyond(own, other, factor)
    if stalls.excess >= least and stalls.log_odds > (best and best.log_odds or 0) then
      best = stalls
    end
  end
  return best
end

---@param usual bench.Estimate
---@param stalls bench.Stalls
---@param direction 1|-1 in which they move the metric
---@param alpha number
---@return bench.Estimate estimate of the mean
local function with_stalls(usual, stalls, direction, alpha)
  -- Their number is as uncertain as any count of rare events.
  local doubt = math.exp(stats.t_critical(alpha, math.max(stalls.count - 1, tuning.least_freedom)) / stalls.count ^ 0.5)
  local function shifted(excess)
    return usual.shift + direction * math.log(1 + excess)
  end
  local ends = { stats.range { shifted(stalls.excess / doubt), shifted(stalls.excess * doubt) } }
  return tables.merge(usual, { shift = shifted(stalls.excess), shift_interval = ends })
end

bench.estimator {
  name = "stalls",
  estimate = function(evidence)
    local is_rate, base, head = evidence.unit:find "/s$", evidence.base_values, evidence.head_values
    local usual = evidence.paired and evidence.relative and (is_rate or evidence.unit == "s") and evidence.otherwise()
    if not usual then
      return nil
    end
    local least, slower = evidence.rule.large_change * tuning.of_a_large_change, is_rate and -1 or 1
    base = tables.map(base, function(value)
      return (value * math.exp(usual.shift)) ^ slower -- in seconds, and less what the median shows already
    end)
    head = tables.map(head, function(value)
      return value ^ slower
    end)
    local sure = math.log(2 * #tuning.factors / evidence.alpha)
    local gained, lost = stalls_of(head, base, least), stalls_of(base, head, least)
    if gained and gained.log_odds >= sure or lost and lost.log_odds >= sure then
      local is_gained = gained ~= nil and gained.log_odds >= sure
      local stalls = is_gained and gained or lost --[[@as bench.Stalls]]
      local estimate = with_stalls(usual, stalls, is_gained and slower or -slower, evidence.alpha)
      local words = "the mean of %d pairs, since %d runs of the %s stalled"
      estimate.reason = words:format(#head, stalls.count, is_gained and "head" or "base")
      return estimate
    elseif not gained then
      return usual
    end
    local estimate = tables.merge(usual, { is_wary = true })
    if gained.count >= tuning.fewest_to_doubt and usual.shift_interval then
      local possible = with_stalls(usual, gained, slower, evidence.alpha).shift_interval
      estimate.shift_interval = { stats.range(tables.flatten(usual.shift_interval, possible)) }
      estimate.reason = ("%s, in which %d runs of the head stalled"):format(usual.reason, gained.count)
    end
    return estimate
  end,
}
