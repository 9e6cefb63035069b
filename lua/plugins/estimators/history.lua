-- Two results that were measured apart, against how far their series usually moves.
local bench = require "bench"

local stats, tables, tuning = bench.stats, bench.tables, bench.tuning.history

local DEVIATION_OVER_MEDIAN = 1.4826 -- of the sizes of normal moves

---The usual size of a move from one result to the next. Real steps are capped, so that one of them
---does not blind the series for as long as it is remembered.
---@param values number[] oldest first, ending with the base's
---@return number spread
local function usual_move(values)
  local moves = {}
  for index = 2, #values do
    moves[#moves + 1] = math.abs(values[index] - values[index - 1]) + 0.0
  end
  local cap, sum = tuning.cap * DEVIATION_OVER_MEDIAN * stats.median(moves), 0
  for _, move in ipairs(moves) do
    sum = sum + math.min(move, cap) ^ 2
  end
  return math.sqrt(sum / #moves)
end

---@param base number
---@param head number
---@param earlier number[]
---@return integer visits how often the series has gone from the base's level to the head's
local function visits_of(base, head, earlier)
  local near, visits, away = math.abs(head - base) * tuning.near, 0, true
  for _, value in ipairs(earlier) do
    if math.abs(value - head) <= near then
      visits, away = visits + (away and 1 or 0), false
    elseif math.abs(value - base) <= near then
      away = true
    end
  end
  return visits
end

bench.estimator {
  name = "history",
  estimate = function(evidence)
    local rule, scale = evidence.rule, evidence.scale
    local earlier = tables.map(evidence.earlier, function(value)
      return (not evidence.relative or value > 0) and scale(value) or nil
    end)
    if #earlier < rule.min_history then
      return nil
    end
    local base, head = evidence.sides()
    local recent = tables.extend(tables.slice(earlier, #earlier - rule.max_history + 1), { base.center })
    local spread = math.max(usual_move(recent), math.sqrt(base.error ^ 2 + head.error ^ 2))
    -- Only a regression is an alarm, so all of the allowance goes to one side.
    local worth = evidence.alpha < tuning.far_tail and tuning.freedom_of_a_move or 1
    local freedom = math.max(math.floor((#recent - 1) * worth + 0.5), 1)
    local shift, half = head.center - base.center, stats.t_critical(2 * evidence.alpha, freedom) * spread
    local visits = visits_of(base.center, head.center, tables.slice(earlier, #earlier - 2 * rule.max_history))
    return {
      shift = shift,
      shift_interval = { shift - half, shift + half },
      reason = "against the series' own spread over " .. bench.text.count(#recent, "result"),
      known = visits >= rule.known_flips and "the series has flipped between these two levels before" or nil,
    }
  end,
}
