-- The interval of a change between two sittings, which differ by more than the runs within either.
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local apart = {}

---Earlier results that it takes to learn a series' spread, and the most that are used.
apart.LEAST_HISTORY, apart.MOST_HISTORY = 3, 30

---@class bench.Side one side of a comparison, on the scale of the judging
---@field center number
---@field error number the standard error of the center; 0 if unknown
---@field count integer
---@field spread number of the runs themselves; 0 if unknown

---All that two results say by themselves. The threshold has to allow for the rest.
---@param base bench.Side
---@param head bench.Side
---@param alpha number
---@return bench.Evidence
function apart.from_samples(base, head, alpha)
  local estimate, variance = head.center - base.center, base.error ^ 2 + head.error ^ 2
  local method = "measured apart with no history, so the threshold is wide"
  local is_same_data = estimate == 0 and base.error == head.error
  if is_same_data or not (variance > 0 and variance < math.huge) then
    return { estimate = estimate, low = estimate, high = estimate, method = method, point = true }
  end
  -- Welch's degrees of freedom.
  local freedom = variance ^ 2
    / (base.error ^ 4 / math.max(base.count - 1, 1) + head.error ^ 4 / math.max(head.count - 1, 1))
  local half = stats.t_critical(alpha, freedom >= 1 and math.floor(math.min(freedom, 200)) or 1) * math.sqrt(variance)
  -- More runs do not average out a sitting's luck, and a machine whose runs scatter also drifts.
  half = math.max(half, 2 * math.sqrt(base.spread ^ 2 + head.spread ^ 2))
  return { estimate = estimate, low = estimate - half, high = estimate + half, method = method }
end

---The usual size of a move from one result to the next. Real steps are capped, so that one of them
---does not blind the series for the next thirty results.
---@param values number[] oldest first, ending with the base's
---@return number spread
---@return integer moves
local function usual_move(values)
  local moves = {}
  for index = math.max(2, #values - apart.MOST_HISTORY + 1), #values do
    moves[#moves + 1] = math.abs(values[index] - values[index - 1]) + 0.0
  end
  local cap, sum = 2.5 * 1.4826 * stats.median(moves), 0
  for _, move in ipairs(moves) do
    sum = sum + math.min(move, cap) ^ 2
  end
  return math.sqrt(sum / #moves), #moves
end

---@param base bench.Side
---@param head bench.Side
---@param earlier number[] the series before the base, oldest first
---@param alpha number the allowed chance of a false regression
---@return bench.Evidence
function apart.from_history(base, head, earlier, alpha)
  local spread, moves = usual_move(tables.extend(tables.slice(earlier, #earlier - apart.MOST_HISTORY), { base.center }))
  local half = stats.t_critical(2 * alpha, moves) * math.max(spread, math.sqrt(base.error ^ 2 + head.error ^ 2))
  local estimate = head.center - base.center
  local method = "against the series' own spread over " .. text.count(moves + 1, "result")
  return { estimate = estimate, low = estimate - half, high = estimate + half, method = method }
end

---Whether the series has gone from the base's level to the head's twice before. Once is not enough:
---that may be a bug that was mended and is now back.
---@param base number
---@param head number
---@param earlier number[]
---@return boolean
function apart.is_known_flip(base, head, earlier)
  local near, visits, away = math.abs(head - base) / 4, 0, true
  for index = math.max(1, #earlier - 2 * apart.MOST_HISTORY), #earlier do
    if math.abs(earlier[index] - head) <= near then
      visits, away = visits + (away and 1 or 0), false
    elseif math.abs(earlier[index] - base) <= near then
      away = true
    end
  end
  return visits >= 2
end

return apart
