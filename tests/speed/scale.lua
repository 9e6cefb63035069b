-- 1,000 series over 1,000 commits, and over ten times as many. It takes 4 GB of disk.
local figure = ...
local process = require "bench.process"
local race = require "support.race"
local support = require "support"
local text = require "bench.util.text"
local units = require "bench.util.units"

local SERIES, SIZES = 1000, { 1000, 10000 }
local folders, costs = {}, { import = {}, history = {} }
for index, commits in ipairs(SIZES) do
  folders[index] = support.folder({}, "scale")
  require "support.history"(folders[index].path .. "/h.csv", SERIES, commits)
  for _, command in ipairs { "import h.csv", "history" } do
    local outcome = folders[index]:start(command, { timeout = 7200 }):wait()
    assert(outcome.ok, outcome.stderr)
    costs[command:match "%a+"][index] = outcome.counts
  end
  folders[index]:write { ["h.csv"] = false }
end

for _, name in ipairs { "import", "history" } do
  local small, large = costs[name][1], costs[name][2]
  local growth, memory = large.elapsed_ns / small.elapsed_ns, math.max(small.peak_rss, large.peak_rss)
  local words = ("%.1f (%.1f s, %.1f s)"):format(growth, small.elapsed_ns / 1e9, large.elapsed_ns / 1e9)
  figure(name .. ": time with ten times the data", words, "at most 10", growth <= 10)
  figure(name .. ": memory", units.format(memory, "B"), "under 300 MB", memory < 300e6)
end

local function in_store(index, ...)
  return { process.bench, "--store", folders[index].path .. "/.bench", ... }
end
local function last_two(index)
  return in_store(
    index,
    "compare",
    text.sha256(tostring(SIZES[index] - 1)):sub(1, 40),
    text.sha256(tostring(SIZES[index])):sub(1, 40)
  )
end
local ratio, words = race(last_two(1), last_two(2), 9)
figure("comparing two results: time in the larger store", words, "at most 2", ratio <= 2)
ratio, words = race(in_store(1, "history", "-k", "time_500"), in_store(2, "history", "-k", "time_500"), 9)
figure("showing one series, with its steps: time in the larger store", words, "at most 2", ratio <= 2)
