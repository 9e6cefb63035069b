-- How soon `bench try` judges a one-line edit, beside the project's own incremental build.
local figure = ...
local json = require "bench.json"
local process = require "bench.process"
local stats = require "bench.stats"
local support = require "support"

local TRIALS = tonumber(os.getenv "BENCH_TRIALS") or 12

local function source(work, unused)
  return ([[unsigned long step(unsigned long x, long i);
volatile int unused[%d] = {1};
int main(int count, char **words) {
    unsigned long x = count + !words;
    for (long i = 0; i < %d; i++)
        x = step(x, i);
    return x == 7;
}
]]):format(unused, math.floor(work))
end

local function timed(action)
  local began = process.now()
  local outcome = action()
  return process.now() - began, outcome
end

local function project(work)
  return support.repo {
    ["main.c"] = source(work, 1),
    ["step.c"] = "unsigned long step(unsigned long x, long i) { return (x * x + i) / (i | 1); }\n",
    Makefile = "CFLAGS = -O2\nprogram: main.o step.o\n\t$(CC) -o $@ $^\n",
  }
end

local own = project(1e7)
own:sh "make"
local work = 1e7 * 0.1 / timed(function()
  return own:sh "./program"
end)
local repo = project(work)
repo:bench(0, "init -- ./program")

local function try(new_work, unused)
  repo:write { ["main.c"] = source(new_work, unused) }
  own:write { ["main.c"] = source(new_work, unused) }
  local building = timed(function()
    return own:sh "make"
  end)
  local seconds, outcome = timed(function()
    return repo:start("try --format json"):wait()
  end)
  local comparisons = json.decode(outcome.stdout).comparisons
  return seconds - building,
    support.row({ comparisons = { comparisons[#comparisons] } }, "program", "wall_time").verdict
end

try(work * 1.05, 2)
local times, right, alarms, level = {}, 0, 0, 1.05
for trial = 1, TRIALS do
  local is_slower = trial % 2 == 1
  level = level * (is_slower and 1.1 or 1 / 1.1)
  local seconds, verdict = try(work * level, trial + 2)
  times[trial], right = seconds, right + (verdict == (is_slower and "regressed" or "improved") and 1 or 0)
end
for trial = 1, TRIALS do
  local _, verdict = try(work * level, 100 + 16 * trial)
  alarms = alarms + ((verdict == "regressed" or verdict == "improved") and 1 or 0)
end
local median, slowest = stats.median(times), select(2, stats.range(times))
figure("a 10% edit: the right verdict", ("%d of %d"):format(right, TRIALS), "at least 90%", right >= 0.9 * TRIALS)
figure("  seconds beyond make's own", ("%.1f, and %.1f at most"):format(median, slowest), "5", median <= 5)
figure(
  "an edit that changes no work: called a change",
  ("%d of %d"):format(alarms, TRIALS),
  "at most 5%",
  alarms <= 0.05 * TRIALS
)
