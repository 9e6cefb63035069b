-- A commit after which one run in ten, at random, does five times the work. The settings are the defaults.
local figure = ...
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

local TRIALS = math.min(20, tonumber(os.getenv "BENCH_TRIALS" or "") or 20)
local PROGRAM = [[#include <sys/random.h>
int main(void) {
  unsigned long state = 0, lot = 0;
  getrandom(&lot, sizeof lot, 0);
  for (long step = 0, steps = 20000000L * (lot % 10 == 0 ? FACTOR : 1); step < steps; step++) state = state * state + step;
  return state == 7;
}
]]

local repo = support.repo { ["p.c"] = PROGRAM, factor = "1" }
repo:commit { factor = "5" }
repo:recipe [[bench.project { repo = ".", ref = "main", build = "cc -O2 -DFACTOR=$(cat factor) p.c -o program" }
  bench.workload { name = "run", command = { "./program" } }
  bench.plan { duet = "auto" }]]

local rows = support.series_of(TRIALS, function()
  repo:write { [".bench"] = false }
  return support.row(json.decode(repo:start("bench.lua --format json"):wait().stdout), "run", "wall_time")
end)
local found = #tables.filter(rows, function(row)
  return row.verdict == "regressed" and row.confirmed
end)
figure(
  "one run in ten takes five times as long: found",
  ("%d of %d"):format(found, TRIALS),
  "19 of 20",
  found * 20 >= 19 * TRIALS
)
