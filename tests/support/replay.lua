-- Runs the product's own stopping rule and judge on values that are given, not measured.
local cases = require "bench.judge.case"
local confirmations = require "bench.judge.confirmation"
local contexts = require "bench.judge.context"
local judge = require "bench.judge"
local result = require "bench.core.result"
local round = require "bench.measure.round"
local standings = require "bench.judge.standing"
local stopping = require "bench.judge.stopping"
local support = require "support"
local tables = require "bench.util.tables"

local replay = {}

local function measure(next_time, slowdown, limits, pairing, standing_of)
  local sides = {}
  for index = 1, 2 do
    sides[index] = result.new_case "case"
    sides[index].pairing = tables.merge(pairing, { most = not limits.runs and limits.most or nil })
    sides[index].metrics.wall_time = { unit = "s", better = "lower", values = {} }
    -- A real case has its memory watched too, which takes a share of the suite's allowance.
    sides[index].metrics.peak_rss = { unit = "B", better = "lower", values = {} }
  end
  local done, elapsed = 0, 0
  local function standing()
    return standing_of(sides[1], sides[2])
  end
  while stopping.go_on(limits, { case = "case", pairs = done, elapsed = elapsed }, standing) do
    for _, side in ipairs(round.shuffle { 1, 2 }) do
      local more = side == 2 and slowdown or 0
      if type(slowdown) == "function" then
        more = slowdown(side == 2 and "head" or "base")
      end
      local seconds = next_time() * (1 + more)
      table.insert(sides[side].metrics.wall_time.values, seconds)
      table.insert(sides[side].metrics.peak_rss.values, 1 << 24)
      elapsed = elapsed + seconds
    end
    done = done + 1
  end
  return sides[1], sides[2], done, elapsed
end

-- `next_time` gives the seconds of the next run of unchanged code. `slowdown` is the head's, or a function that
-- gives each side's for its next run. Returns the row and the pairs used.
function replay.case(next_time, slowdown, options)
  local limits, suspects = stopping.limits(options.effort or {}, options.fast), nil
  local context = contexts.new(nil, nil, { rules = options.rules })
  local function standing(base, head)
    return standings.add(standings.new(), context, base, head, suspects)
  end
  local base, head, done, elapsed =
    measure(next_time, slowdown, limits, { id = "first", suite = options.suite or 1 }, standing)
  suspects = {}
  for _, decision in ipairs(options.confirm and cases.first_look(context, base, head) or {}) do
    suspects[decision.row.metric] = confirmations.is_due(decision.row) and decision.row.verdict or nil
  end
  if next(suspects) then
    local before, after, more =
      measure(next_time, slowdown, stopping.more_than(limits, elapsed), { id = "second", suite = 1 }, standing)
    head.confirmation, done = { base = before.metrics, head = after.metrics, pairing = after.pairing }, done + more
    head.confirmation.base_case = base.name
  end
  return cases.judge(context, base, head)[2].row, done
end

-- Two results of a suite, whose cases each take 20 runs from `next_runs`. The first case is slower.
function replay.apart(count, next_runs, slowdown, context)
  local sides = {}
  for side = 1, 2 do
    local metrics = {}
    for index = 1, count do
      metrics[("c%02d"):format(index)] = {
        wall_time = tables.map(next_runs(), function(seconds)
          return seconds * (side == 2 and index == 1 and 1 + slowdown or 1)
        end),
      }
    end
    sides[side] = support.result(metrics)
  end
  return judge.compare(sides[1], sides[2], context).rows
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
