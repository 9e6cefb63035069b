-- Replays the product's own stopping rule, judge and step finder on recorded noise, with a fixed seed.
local figure = ...
local fs = require "bench.fs"
local history = require "bench.judge.history"
local json = require "bench.json"
local judge = require "bench.judge"
local replay = require "support.replay"
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local TIME = { case = "c", metric = "wall_time", unit = "s", better = "lower" }
local TIME_SETTINGS = require("bench.judge.rules").settings(support.rules(), TIME)

local folder, rules = support.shared .. "/noise", support.rules()
if not fs.is_folder(folder) then
  return figure("skipped", "no recorded noise in " .. folder .. "; set BENCH_SHARED")
end
math.randomseed(1)

local traces = tables.map(fs.list(folder), function(name)
  return name:find "%.txt$"
      and tables.map(text.words(fs.read(folder .. "/" .. name)), function(word)
        return tonumber(word) / 1e6
      end)
    or nil
end)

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
    return replay.case(reader(trace, length, stretch), slowdown, { rules = rules })
  end
end

local words, _, most = spread(shares(1000, is("regressed", "improved"), slowed(0)))
figure("no change: alarms either way, by trace", words, "at most 1%", most <= 0.01)
figure("no change: shown to be unchanged, by trace", (spread(shares(200, is "unchanged", slowed(0)))))

local suites = stats.mean(shares(40, is "regressed", function(trace)
  local next_time = reader(trace)
  for _ = 1, 50 do
    local row = replay.case(next_time, 0, { rules = rules, suite = 50 })
    if row.verdict == "regressed" then
      return row
    end
  end
  return {}
end))
figure("no change: suites of 50 cases that exit 1", percent(suites), "at most 5%", suites <= 0.05)

local found, pair_count = shares(500, is "regressed", slowed(0.05))
local range, least = spread(found)
figure("5% slower: found, by trace", range, "at least 90%", least >= 0.9)
figure("5% slower: found overall", percent(stats.mean(found)), "at least 96%", stats.mean(found) >= 0.96)
figure("5% slower: mean pairs", ("%.0f"):format(pair_count), "at most 60", pair_count <= 60)
found = stats.mean(shares(500, is "regressed", slowed(0.03)))
figure("3% slower: found overall", percent(found), "at least 85%", found >= 0.85)
figure(
  "5% slower in a suite of 50: found overall",
  percent(stats.mean(shares(200, is "regressed", function(trace)
    return replay.case(reader(trace), 0.05, { rules = rules, suite = 50 })
  end)))
)

-- Cases of minutes get 3 to 5 pairs. A long run averages much noise; a stretched short one, none.
for _, kind in ipairs { { "sums of 100 runs", 100, 200 }, { "single runs, stretched", 1, 20000 } } do
  words, _, most = spread(shares(2000, is("regressed", "improved"), slowed(0, kind[2], kind[3])))
  figure(("3 to 5 pairs, %s: alarms"):format(kind[1]), words, "at most 1%", most <= 0.01)
  for _, slowdown in ipairs { 0.25, 1 } do
    figure(
      ("3 to 5 pairs, %s: %d%% found"):format(kind[1], slowdown * 100),
      (spread(shares(500, is "regressed", slowed(slowdown, kind[2], kind[3]))))
    )
  end
end

local worst = {}
for runs = 3, 8 do
  tables.extend(worst, (shares(2000, is("regressed", "improved"), function(trace)
    return replay.case(reader(trace), 0, { rules = rules, effort = { runs = runs } })
  end)))
end
words, _, most = spread(worst)
figure("--runs 3 to 8: alarms, by trace and number", words, "at most 1%", most <= 0.01)

-- Results of 20 runs, each from a random place in the trace.
for _, earlier in ipairs { 0, 10 } do
  words = spread(shares(500, is "regressed", function(trace)
    local function runs_apart()
      local next_time, values = reader(trace), {}
      for run = 1, 20 do
        values[run] = next_time()
      end
      return values
    end
    local function values()
      local centers = {}
      for index = 1, earlier do
        centers[index] = stats.median(runs_apart())
      end
      return centers
    end
    local context = { rules = rules, past = { values = values } }
    return judge.compare(
      support.result { c = { m = runs_apart() } },
      support.result { c = { m = runs_apart() } },
      context
    ).rows[1]
  end))
  figure(("measured apart, %d earlier results: false regressions"):format(earlier), words)
end

local real, reported, planted = 0, 0, 0
for _, one in ipairs(json.decode(fs.read(folder .. "/steps.json") or "[]")) do
  local points = tables.map(one.values, function(value)
    return { value = value, unit = "s" }
  end)
  local steps = history.read(points, TIME, TIME_SETTINGS).steps
  reported, planted = reported + #steps, planted + #one.steps
  for _, position in ipairs(one.steps) do
    real = real
      + math.min(1, #tables.filter(steps, function(step)
        return math.abs(step.at - 1 - position) <= 3
      end))
  end
end
local f1 = 2 * real / (reported + planted)
figure(
  ("steps: F1, with %d of %d found and %d false"):format(real, planted, reported - real),
  ("%.2f"):format(f1),
  "at least 0.65",
  f1 >= 0.65
)
figure("steps: reported ones that are real", percent(real / reported), "at least 85%", real / reported >= 0.85)
