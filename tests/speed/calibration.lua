-- Replays the product's own stopping rule and judge on recorded noise, with a fixed seed.
local report = ...
local judge = require "bench.judge"
local noise = require "support.noise"
local replay = require "support.replay"
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"

local rules = support.rules()
local traces

-- Each run is the sum of `length` recorded ones, times `stretch`.
local function reader(trace, length, stretch)
  local at = math.random(#trace)
  return function()
    local sum = 0
    for _ = 1, length or 1 do
      sum, at = sum + trace[at], at % #trace + 1
    end
    return sum * (stretch or 1)
  end
end

local function percent(share)
  return ("%.1f%%"):format(share * 100)
end

-- The share of trials on each trace that `counts` holds for, and the mean number of pairs.
local function shares(trials, counts, trial)
  local used = 0
  return tables.map(traces, function(trace)
    local hits = 0
    for _ = 1, trials do
      local row, pair_count = trial(trace)
      hits, used = hits + (counts(row) and 1 or 0), used + (pair_count or 0)
    end
    return hits / trials
  end),
    used / trials / #traces
end

local function spread(list)
  local least, most = stats.range(list)
  return ("%s to %s"):format(percent(least), percent(most)), least, most
end

local function is(...)
  local verdicts = { ... }
  return function(row)
    return tables.contains(verdicts, row.verdict)
  end
end

local function slowed(slowdown, length, stretch)
  return function(trace)
    return replay.case(reader(trace, length, stretch), slowdown, { rules = rules, confirm = true })
  end
end

local function alarms(figure)
  local is_alarm = is("regressed", "improved")
  local words, _, most = spread(shares(1000, is_alarm, slowed(0)))
  figure("no change: alarms either way, by trace", words, "at most 0.1%", most <= 0.001)
  figure("no change: suspected, by trace", (spread(shares(300, function(row)
    return row.suspected
  end, slowed(0)))))
  -- Cases of minutes get few pairs. A long run averages much noise; a stretched short one, none.
  for _, kind in ipairs { { "sums of 100 runs", 100, 200 }, { "single runs, stretched", 1, 20000 } } do
    words, _, most = spread(shares(2000, is_alarm, slowed(0, kind[2], kind[3])))
    figure(("few pairs, %s: alarms"):format(kind[1]), words, "at most 0.5%", most <= 0.005)
    for _, slowdown in ipairs { 0.25, 1 } do
      figure(
        ("few pairs, %s: %d%% found"):format(kind[1], slowdown * 100),
        (spread(shares(300, is "regressed", slowed(slowdown, kind[2], kind[3]))))
      )
    end
  end
  local worst = {}
  for runs = 3, 8 do
    tables.extend(worst, (shares(1000, is_alarm, function(trace)
      return replay.case(reader(trace), 0, { rules = rules, confirm = true, effort = { runs = runs } })
    end)))
  end
  words, _, most = spread(worst)
  figure("--runs 3 to 8: alarms, by trace and number", words, "at most 0.5%", most <= 0.005)
end

local function power(figure)
  local found, pair_count = shares(500, is "regressed", slowed(0.05))
  figure("5% slower: found, by trace", (spread(found)))
  figure("5% slower: found overall", percent(stats.mean(found)), "at least 96%", stats.mean(found) >= 0.96)
  figure("5% slower: mean pairs, with the confirmation", ("%.0f"):format(pair_count))
  found = stats.mean(shares(300, is "regressed", slowed(0.03)))
  figure("3% slower: found overall", percent(found), "at least 85%", found >= 0.85)
  found = stats.mean(shares(200, is "regressed", function(trace)
    return replay.case(reader(trace), 0.05, { rules = rules, confirm = true, suite = 50 })
  end))
  figure("5% slower in a suite of 50: found overall", percent(found))
  found = stats.mean(shares(
    100,
    is "regressed",
    slowed(function(side)
      return side == "head" and math.random(10) == 1 and 4 or 0
    end)
  ))
  figure("one run in ten five times as long: found overall", percent(found), "at least 95%", found >= 0.95)
  local undecided, used = shares(200, function(row)
    return row.status == "undecided"
  end, slowed(0))
  figure("no change: left undecided, and mean pairs", ("%s; %.0f"):format(spread(undecided), used))
end

-- 20 runs in a row, from a random place in the trace.
local function runs_apart(trace)
  local next_time, values = reader(trace), {}
  for run = 1, 20 do
    values[run] = next_time()
  end
  return values
end

local function measured_apart(figure)
  local false_shares = tables.map(traces, function(trace)
    local regressions = 0
    for _ = 1, 100 do
      regressions = regressions
        + #tables.filter(
          replay.apart(20, function()
            return runs_apart(trace)
          end, 0, { rules = rules }),
          is "regressed"
        )
    end
    return regressions / 2000
  end)
  local words, _, most = spread(false_shares)
  figure("measured apart, a suite of 20 with no history: false rows", words, "at most 5%", most <= 0.05)
  words = spread(shares(100, is "regressed", function(trace)
    -- Steady: each case has the same runs on both sides.
    local cases, at = {}, 0
    return replay.apart(20, function()
      at = at % 20 + 1
      cases[at] = cases[at] or runs_apart(trace)
      return cases[at]
    end, 0.2, { rules = rules })[1]
  end))
  figure("the same, one row 20% slower against a steady rest: found", words)
  words = spread(shares(500, is "regressed", function(trace)
    local function values()
      local centers = {}
      for index = 1, 10 do
        centers[index] = stats.median(runs_apart(trace))
      end
      return centers
    end
    local base, head =
      support.result { c = { m = runs_apart(trace) } }, support.result { c = { m = runs_apart(trace) } }
    return judge.compare(base, head, { rules = rules, past = { values = values } }).rows[1]
  end))
  figure("measured apart, 10 earlier results: false regressions", words)
end

for _, set in ipairs { { "new", noise.fresh() }, { "shared", noise.shared() } } do
  math.randomseed(1)
  traces = set[2]
  for _, part in ipairs(traces[1] and { alarms, power, measured_apart } or {}) do
    part(function(what, ...)
      report(("%s: %s"):format(set[1], what), ...)
    end)
  end
end
