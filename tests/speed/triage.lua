-- A week of 50 commits with one 10% slowdown, left to one unattended run, on replayed noise.
local figure = ...
local noise = require "support.noise"
local support = require "support"
local tables = require "bench.util.tables"

local TRIES, COMMITS = 20, 50
local traces, right, runs = noise.fresh(), 0, 0
math.randomseed(1)

for try = 1, TRIES do
  local repo, culprit, commits = support.repo { work = "100" }, math.random(COMMITS), {}
  local trace = tables.map(traces[try % #traces + 1], tostring)
  repo:write { [".git/trace"] = table.concat(trace, " "), [".git/info/exclude"] = "bench.lua" }
  repo:recipe(([[bench.project { repo = ".", ref = "main" }
    local trace, at = bench.text.words(bench.fs.read(".git/trace")), %d
    bench.workload { name = "c", command = { "cat", "work" }, parse = function(work)
      at = at %% #trace + 1
      bench.fs.append(".git/runs", ".")
      return { time = { value = tonumber(work) * tonumber(trace[at]), unit = "s", better = "lower" } }
    end }
    bench.rule { metric = { "*_time", "peak_*" }, ignore = true }
    bench.plan { triage = true }]]):format(math.random(#trace)))
  repo:bench(0, "bench.lua")
  for index = 1, COMMITS do
    commits[index] = repo:commit { work = index >= culprit and "110" or "100", number = tostring(index) }
  end
  repo:write({ [".git/runs"] = "" }):start("bench.lua"):wait()
  local findings = repo:json(0, "findings").findings
  right, runs =
    right + (#findings == 1 and findings[1].commit == commits[culprit] and 1 or 0), runs + #repo:read ".git/runs"
end
figure("the only open finding names the right commit", ("%d of %d"):format(right, TRIES), "19 of 20", right >= 19)
figure("runs of the workload in a week, with its triage", ("%.0f"):format(runs / TRIES))
