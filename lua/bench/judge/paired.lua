-- The interval of a change, from pairs that were run in random order.
--
-- Were the two sides the same, the coin that chose each pair's order would also choose the sign of
-- its difference, whatever the machine's noise. So a sign test is exact, and its interval is a pair
-- of the sorted differences.
local stats = require "bench.stats"
local text = require "bench.util.text"

local paired = {}

---@class bench.Evidence on the scale of the differences that it was made from
---@field estimate number
---@field low? number
---@field high? number
---@field method string in words
---@field point? boolean the interval is a single point
---@field flips? boolean the series is known to move between these two levels

-- Of the allowed chance of error, this much may go on the earliest looks; the rest is spread evenly
-- up to the last pair. A fifth is never spent, as a margin.
local EARLY_SHARE, LATER_SHARE = 0.2, 0.6

---Follows the chances of each number of minority signs as pairs come in, and rejects at each look as
---much as the error spent so far allows. This is exact however often one looks.
---@param alpha number
---@param most integer
---@return fun(count: integer): integer rank_at
local function sequential_ranks(alpha, most)
  local chances, ranks, spent = { [0] = 1.0 }, { [0] = 0 }, 0
  return function(count)
    for n = #ranks + 1, count do
      local rank = ranks[n - 1]
      for k = n, rank, -1 do
        chances[k] = ((chances[k] or 0) + (chances[k - 1] or 0)) / 2
      end
      local allowed = alpha / 2 * (EARLY_SHARE + LATER_SHARE * math.min(n / most, 1))
      while spent + chances[rank] <= allowed do
        spent, chances[rank], rank = spent + chances[rank], 0, rank + 1
      end
      ranks[n] = rank
    end
    return ranks[count]
  end
end

---@param alpha number
---@param count integer
---@return integer rank for a single look
local function fixed_rank(alpha, count)
  local log_chance, sum, rank = -count * math.log(2), 0, 0
  while sum + math.exp(log_chance) <= alpha / 2 do
    sum, rank = sum + math.exp(log_chance), rank + 1
    log_chance = log_chance + math.log((count - rank + 1) / rank)
  end
  return rank
end

local known = {}

---@param alpha number
---@param count integer
---@param most? integer
---@return integer rank of the interval's ends, from either end; 0 if the pairs are too few
local function rank_of(alpha, count, most)
  if not most then
    return fixed_rank(alpha, count)
  end
  known[most] = known[most] or {}
  known[most][alpha] = known[most][alpha] or sequential_ranks(alpha, most)
  return known[most][alpha](count)
end

---@param alpha number
---@param most? integer
---@return integer count of pairs from which the sign test can speak
function paired.fewest(alpha, most)
  local count = math.max(math.floor(-math.log(alpha, 2)), 1)
  while rank_of(alpha, count, most) == 0 do
    count = count + 1
  end
  return count
end

paired.FEW_FROM, paired.FEW_UNTIL = 3, 5

---A machine that flips between two speeds can make a few pairs agree closely by luck. So a change in
---time must also be plain. Below five pairs that luck is common, and the change must pass what a busy
---neighbour does to a core, about 50%. Five pairs need about 20%, and seven or more 10%.
---@param count integer
---@return number margin as a log ratio
function paired.few_margin(count)
  return count < paired.FEW_UNTIL and math.log(1.6) or math.log(1.1) * 2 ^ (math.max(7 - count, 0) / 2)
end

---@param differences number[]
---@param alpha number the allowed chance that the interval misses
---@param most? integer the most pairs allowed, if measuring could stop at any pair
---@param margin number the least half-width of an interval from few pairs
---@return bench.Evidence
function paired.evidence(differences, alpha, most, margin)
  local count = #differences
  local rank, pairs_text = rank_of(alpha, count, most), text.count(count, "pair")
  local evidence = { estimate = stats.median(differences), method = "sign test on " .. pairs_text }
  if rank > 0 then
    evidence.low, evidence.high = stats.ranked(differences, rank, count + 1 - rank)
  elseif count >= paired.FEW_FROM then
    -- Student's t needs fewer pairs, but trusts their spread, and a few can agree by luck.
    -- Even a single look gets only a share of the allowance, since timings are far from normal.
    local looks = paired.FEW_UNTIL - paired.FEW_FROM + 1
    local half = stats.t_critical(alpha / looks, count - 1) * stats.deviation(differences) / math.sqrt(count)
    local mean = stats.mean(differences)
    evidence.low = math.min(mean - math.max(half, margin), evidence.estimate)
    evidence.high = math.max(mean + math.max(half, margin), evidence.estimate)
    evidence.method = "t-test on only " .. pairs_text
  else
    evidence.method = pairs_text .. ", too few to judge"
  end
  return evidence
end

return paired
