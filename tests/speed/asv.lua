-- An asv suite of 20 benchmarks, of which one is 10% slower, beside `asv continuous`. Both have their defaults,
-- take turns, and start each trial with the environment made but with two commits that they have not built.
local figure = ...
local json = require "bench.json"
local process = require "bench.process"
local stats = require "bench.stats"
local suites = require "support.suites"
local tables = require "bench.util.tables"

local TRIALS = tonumber(os.getenv "BENCH_TRIALS") or 10
local BENCHMARKS = [[
import json, re, lib
def time_first(): lib.first()
def time_second(): lib.second()
def time_third(): lib.third()
def time_pattern(): re.findall(r"\w+@\w+", "some text with a@b in it " * 100)
class Sized:
    params = [10, 100, 1000, 10000]
    def setup(self, size):
        self.items = [str(index * 7919 % size) for index in range(size)]
        self.text = json.dumps(self.items)
    def time_sort(self, size): sorted(self.items)
    def time_set(self, size): set(self.items)
    def time_dumps(self, size): json.dumps(self.items)
    def time_loads(self, size): json.loads(self.text)
]]

local more = { ["benchmarks/of_lib.py"] = BENCHMARKS }
local repo = suites.repo("asv", 1100, more)
local options = { env = tables.merge(suites.offline(), { HOME = repo.path .. ".home" }) }
assert(require("bench.fs").mkdir(options.env.HOME))
repo:sh("asv machine --yes && asv check", options.env)
repo:bench(0, "list asv.conf.json", options)

local tools = {
  bench = function()
    local printed = repo:start("asv.conf.json --base HEAD~1 --no-explain --format json", options):wait().stdout
    return tables.map(json.decode(printed).comparisons[1].rows, function(row)
      return (row.interesting or row.verdict == "failed") and row.case .. " " .. row.verdict or nil
    end)
  end,
  asv = function()
    local printed = process.run("asv continuous HEAD~1 HEAD", tables.merge(options, { cwd = repo.path })).stdout
    assert(printed:find "BENCHMARKS NOT SIGNIFICANTLY CHANGED" or printed:find "HAVE CHANGED SIGNIFICANTLY", printed)
    local flagged = {}
    for mark, name in printed:gmatch "\n| ([+-]) +|[^\n]*| (%S+) *|" do
      flagged[#flagged + 1] = name .. (mark == "+" and " regressed" or " improved")
    end
    return flagged
  end,
}

local found, alarms, seconds = { bench = 0, asv = 0 }, { bench = 0, asv = 0 }, { bench = {}, asv = {} }
for trial = 1, TRIALS do
  for _, size in ipairs { 1000, 1100 } do
    repo:commit(tables.merge(suites.files("asv", size), more, { trial = tostring(trial) }))
  end
  for _, tool in ipairs(trial % 2 == 0 and { "bench", "asv" } or { "asv", "bench" }) do
    local began = process.now()
    local flagged = tools[tool]()
    local hit = tables.contains(flagged, "of_lib.time_first regressed") and 1 or 0
    found[tool], alarms[tool], seconds[tool][trial] =
      found[tool] + hit, alarms[tool] + #flagged - hit, process.now() - began
  end
end
figure(
  "found, and by asv",
  ("%d and %d of %d"):format(found.bench, found.asv, TRIALS),
  "90%",
  found.bench >= 0.9 * TRIALS
)
figure("false alarms, and asv's", ("%d and %d"):format(alarms.bench, alarms.asv), "fewer", alarms.bench < alarms.asv)
local own, peer = stats.median(seconds.bench), stats.median(seconds.asv)
figure("the median time, over asv's", ("%.2f (%.0f s, %.0f s)"):format(own / peer, own, peer), "at most 1", own <= peer)
