-- The interval of a change, from pairs that were run in random order.
--
-- Were the two sides the same, the coin that chose each pair's order would also choose the sign of
-- its difference, whatever the machine's noise. So a sign test is exact, and its interval is a pair
-- of the sorted differences.
local bench = require "bench"

local stats, text, tuning = bench.stats, bench.text, bench.tuning.sign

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
      local allowed = alpha / 2 * (tuning.early_share + tuning.later_share * math.min(n / most, 1))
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
local function fewest(alpha, most)
  local count = math.max(math.floor(-math.log(alpha, 2)), 1)
  while rank_of(alpha, count, most) == 0 do
    count = count + 1
  end
  return count
end

---@param values number[]
---@return boolean
local function is_constant(values)
  local least, most = stats.range(values)
  return least == most
end

---@param log_ratios number[]
---@return boolean
local function is_plain(log_ratios)
  local least, most = stats.range(log_ratios)
  return math.max(least, -most) >= math.log(tuning.plain_in_each)
    and math.abs(stats.median(log_ratios)) >= math.log(tuning.plain_in_most)
end

---@param values number[]
---@param scale fun(value: number): number
---@return number
local function deviation_of(values, scale)
  return stats.deviation(bench.tables.map(values, scale))
end

---@param evidence bench.Evidence
---@param count integer
---@param shift number
---@return number margin the least half-width of an interval from so few pairs, on the scale of the judging
local function margin_of(evidence, count, shift)
  local base, head, scale = evidence.base_values, evidence.head_values, evidence.scale
  local function at_count(list)
    return list[math.min(count - tuning.fewest_for_t + 1, #list)]
  end
  local function on_scale(share)
    return math.log(1 + share) * (evidence.relative and 1 or math.abs(evidence.base / 2 + evidence.head / 2))
  end
  -- A value that never moves does not follow the machine's speed, unless it is from a coarse clock.
  local is_steady, is_timed =
    is_constant(base) and is_constant(head), evidence.unit == "s" or (evidence.unit or ""):find "/s$"
  local most_luck = on_scale(at_count(tuning.most_luck))
  if is_steady and (shift == 0 or not is_timed) then
    return 0
  elseif evidence.rule.few_pairs_margin then
    return on_scale(at_count(evidence.rule.few_pairs_margin))
  elseif evidence.duet or evidence.slices or evidence.unit == "B" or evidence.unit == "ratio" then
    return 0 -- the machine's speed is the same for both sides, or does not matter
  elseif is_steady or count < math.min(evidence.most_pairs or 0, bench.tuning.stopping.few_pairs) then
    return most_luck -- nothing shows that it is not luck, or the next pairs will
  end
  return math.min(
    at_count(tuning.deviations) * math.max(deviation_of(base, scale), deviation_of(head, scale)),
    most_luck
  )
end

bench.estimator {
  name = "sign",
  estimate = function(evidence)
    if not evidence.paired then
      return nil
    end
    local differences, scale, alpha = {}, evidence.scale, evidence.alpha
    for index, value in ipairs(evidence.head_values) do
      differences[index] = scale(value) - scale(evidence.base_values[index])
    end
    local count, shift = #differences, stats.median(differences)
    local rank, pairs_text = rank_of(alpha, count, evidence.most_pairs), text.count(count, "pair")
    local interval, reason = nil, pairs_text .. ", too few to judge"
    if rank > 0 then
      interval, reason = { stats.ranked(differences, rank, count + 1 - rank) }, "sign test on " .. pairs_text
    elseif count >= tuning.fewest_for_t then
      -- Student's t needs fewer pairs, but trusts their spread, and a few can agree by luck.
      -- Even a single look gets only a share of the allowance, since timings are far from normal.
      local half = stats.t_critical(alpha / tuning.looks_of_t, count - 1)
        * stats.deviation(differences)
        / math.sqrt(count)
      local mean, reach = stats.mean(differences), math.max(half, margin_of(evidence, count, shift))
      interval = { math.min(mean - reach, shift), math.max(mean + reach, shift) }
      reason = "t-test on only " .. pairs_text
      if interval[1] <= 0 and interval[2] >= 0 and evidence.relative and is_plain(differences) then
        interval, reason = { stats.range(differences) }, ("plain in each of only %s"):format(pairs_text)
      end
    end
    return {
      shift = shift,
      shift_interval = interval,
      reason = (evidence.duet and "duet, " or evidence.slices and "slices, " or "paired, ") .. reason,
      fewest_pairs = fewest(alpha, evidence.most_pairs),
    }
  end,
}
