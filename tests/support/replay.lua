-- Runs the product's own stopping rule and judge on values that are given, not measured.
local judge = require "bench.judge"
local result = require "bench.core.result"
local rounds = require "bench.measure.rounds"
local stopping = require "bench.judge.stopping"

local replay = {}

-- `next_time` gives the seconds of the next run of unchanged code. Returns the row and the pairs used.
function replay.case(next_time, slowdown, options)
  local limits = stopping.limits(options.effort or {}, options.fast)
  local pairing = { id = "replay", suite = options.suite or 1, most = not limits.runs and limits.most or nil }
  local sides = {}
  for index = 1, 2 do
    sides[index] = result.new_case "case"
    sides[index].pairing = pairing
    sides[index].metrics.wall_time = { unit = "s", better = "lower", values = {} }
    -- A real case has its memory watched too, which takes a share of the suite's allowance.
    sides[index].metrics.peak_rss = { unit = "B", better = "lower", values = {} }
  end
  local context, done, elapsed = { rules = options.rules }, 0, 0
  local function standing()
    return judge.standing(sides[1], sides[2], context)
  end
  while stopping.go_on(limits, { case = "case", pairs = done, elapsed = elapsed }, standing) do
    for _, side in ipairs(rounds.shuffle { 1, 2 }) do
      local seconds = next_time() * (side == 2 and 1 + slowdown or 1)
      table.insert(sides[side].metrics.wall_time.values, seconds)
      table.insert(sides[side].metrics.peak_rss.values, 1 << 24)
      elapsed = elapsed + seconds
    end
    done = done + 1
  end
  return judge.case(sides[1], sides[2], context)[2], done
end

function replay.gaussian()
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end

-- Made-up noise of the kind that fools simple tests: slow drift, with bursts.
function replay.drifting(seconds)
  local drift = 0
  return function()
    drift = 0.98 * drift + 0.03 * replay.gaussian()
    return seconds * math.exp(drift + 0.01 * replay.gaussian() + (math.random() < 0.1 and math.random() or 0))
  end
end

return replay
