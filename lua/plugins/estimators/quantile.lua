-- The change of a high quantile of paired runs, for a rule that names one.
--
-- Take a change off the head's runs, and cut both sides' runs at their common quantile. Were that change the
-- true one, a pair with one run above the cut would have it on either side by the toss of a coin. The
-- interval holds the changes for which those tosses look fair.
local bench = require "bench"

local stats, tables, text = bench.stats, bench.tables, bench.text

local BEYOND, HALVINGS = bench.tuning.quantile.runs_beyond, 24

---@param count integer
---@param of integer
---@return number chance of so many heads or more
local function chance_of(count, of)
  local log_chance, sum = -of * math.log(2), 0
  for tails = 0, of - count do
    sum, log_chance = sum + math.exp(log_chance), log_chance + math.log((of - tails) / (tails + 1))
  end
  return sum
end

---@param base number[]
---@param head number[]
---@param quantile number
---@param shift number
---@return integer head_above pairs in which only the head's run is above the cut
---@return integer base_above
local function count_above(base, head, quantile, shift)
  local shifted = tables.map(head, function(value)
    return value - shift
  end)
  local all, head_above, base_above = tables.flatten(base, shifted), 0, 0
  local cut, most = stats.quantile(all, quantile), select(2, stats.range(all))
  for index, value in ipairs(base) do
    -- Where many runs tie for the largest, none is above the cut, and those count instead.
    local is_head, is_base = shifted[index] > cut or shifted[index] == most, value > cut or value == most
    head_above = head_above + (is_head and not is_base and 1 or 0)
    base_above = base_above + (is_base and not is_head and 1 or 0)
  end
  return head_above, base_above
end

---@param base number[]
---@param head number[]
---@param quantile number
---@param alpha number for this end alone
---@return number shift the least that is not shown to be too small; -infinity if none is
local function lower_end(base, head, quantile, alpha)
  ---@param shift number
  ---@return boolean
  local function is_too_small(shift)
    local head_above, base_above = count_above(base, head, quantile, shift)
    return chance_of(head_above, head_above + base_above) <= alpha
  end
  local least, most = stats.range(tables.flatten(base, head))
  local low, high = least - most - 1e-9, most - least
  if not is_too_small(low) then
    return least == most and 0 or -math.huge
  end
  for _ = 1, HALVINGS do
    local middle = (low + high) / 2
    low, high = is_too_small(middle) and middle or low, is_too_small(middle) and high or middle
  end
  return low
end

bench.estimator {
  name = "quantile",
  estimate = function(evidence)
    local quantile = evidence.paired and evidence.rule.quantile
    if not quantile then
      return nil
    end
    -- It looks anew each time that there are ten more runs beyond the quantile, and shares the allowance among the looks.
    local fewest, count = math.ceil(BEYOND / (1 - quantile) - 1e-9), #evidence.head_values
    local looks = math.max((evidence.most_pairs or 0) // fewest, 1)
    local used = evidence.most_pairs and count >= fewest and count // fewest * fewest or count
    local base = tables.map(tables.slice(evidence.base_values, 1, used), evidence.scale)
    local head = tables.map(tables.slice(evidence.head_values, 1, used), evidence.scale)
    local shift, alpha = stats.quantile(head, quantile) - stats.quantile(base, quantile), evidence.alpha / 2 / looks
    local low, high = -math.huge, math.huge
    if used >= fewest then
      low, high = lower_end(base, head, quantile, alpha), -lower_end(head, base, quantile, alpha)
    end
    local words = ("paired, the %g%% quantile of %s"):format(quantile * 100, text.count(used, "pair"))
    return {
      shift = shift,
      shift_interval = low > -math.huge and high < math.huge and { math.min(low, shift), math.max(high, shift) } or nil,
      reason = used < fewest and words .. ", too few to judge" or words,
      fewest_pairs = fewest,
    }
  end,
}
