-- Three benchmarks of each harness, of which one is 15% slower, with the recipe of `bench init`.
-- $BENCH_CRATES can name a folder with another Criterion than Debian's.
local figure = ...
local json = require "bench.json"
local process = require "bench.process"
local suites = require "support.suites"
local tables = require "bench.util.tables"

local TRIALS = 3

for _, name in ipairs { "pytest_benchmark", "google_benchmark", "go_benchmarks", "cargo_bench" } do
  local repo, options = suites.repo(name, 1150), { env = suites.offline() }
  repo:bench(0, "init")
  local right, seconds = 0, {}
  for trial = 1, TRIALS + 1 do
    local began = process.now()
    local report = json.decode(repo:start("bench.lua --base HEAD~1 --no-explain --format json", options):wait().stdout)
    local flagged = tables.filter(report.comparisons[1].rows, function(row)
      return row.interesting or row.verdict == "failed"
    end)
    local is_right = #flagged == 1 and flagged[1].verdict == "regressed" and flagged[1].case:lower():find "first"
    right, seconds[trial] = right + (is_right and 1 or 0), process.now() - began
  end
  figure(name .. ": found, and no other flagged", ("%d of %d"):format(right, TRIALS + 1), "all", right > TRIALS)
  local longest = math.max(table.unpack(seconds, 2))
  figure(
    name .. ": seconds with the builds, and at most without",
    ("%.0f, %.0f"):format(seconds[1], longest),
    "under 45",
    math.max(seconds[1], longest) < 45
  )
end
