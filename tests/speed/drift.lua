-- Bisection of a 10% slowdown among 32 commits, on replayed noise whose speed also swings by 40%.
local figure = ...
local noise = require "support.noise"
local support = require "support"
local tables = require "bench.util.tables"

local TRIES, COMMITS = 20, 32
local traces, right = noise.fresh(), 0
math.randomseed(1)

for try = 1, TRIES do
  local repo, culprit, commits = support.repo { work = "100" }, math.random(COMMITS), {}
  for index = 1, COMMITS do
    commits[index] = repo:commit { work = index >= culprit and "110" or "100", number = tostring(index) }
  end
  local trace = tables.map(traces[try % #traces + 1], tostring)
  repo:write { [".git/trace"] = table.concat(trace, " ") }
  repo:recipe(([[bench.project { repo = ".", ref = "main" }
    local trace, at = bench.text.words(bench.fs.read(".git/trace")), %d
    bench.workload { name = "c", command = { "cat", "work" }, parse = function(work)
      at = at %% #trace + 1
      local speed = at // 25 %% 2 == 0 and 1 or 1.4
      return { time = { value = tonumber(work) * tonumber(trace[at]) * speed, unit = "s", better = "lower" } }
    end }
    bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]):format(math.random(#trace)))
  local output = repo:start(("bisect bench.lua HEAD~%d..HEAD --format json"):format(COMMITS)):wait().stdout
  right = right + (require("bench.json").decode(output).commit == commits[culprit] and 1 or 0)
end
figure("bisect names the right commit", ("%d of %d"):format(right, TRIES), "19 of 20", right >= 19)
