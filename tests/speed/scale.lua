-- An import beside sqlite3; then 1,000 series over 1,000 commits, and over ten times as many. It takes 4 GB of disk.
local figure = ...
local process = require "bench.process"
local race = require "support.race"
local stats = require "bench.stats"
local support = require "support"
local text = require "bench.util.text"
local units = require "bench.util.units"

local SERIES, SIZES = 1000, { 1000, 10000 }
local folders = {}
for index, commits in ipairs(SIZES) do
  folders[index] = support.folder({}, "scale")
  require "support.history"(folders[index].path .. "/h.csv", SERIES, commits)
end

local peer = 'CREATE TABLE points("commit", date, "case", metric, value REAL, unit, PRIMARY KEY ("case", metric, "commit"))'
  .. " WITHOUT ROWID"
local csv, ratios = support.folder({}, "csv"), {}
require "support.history"(csv.path .. "/h.csv", SERIES, 300)
for round = 1, 7 do
  csv:write { [".bench"] = false, ["peer.db"] = false }
  local own = csv:start("import h.csv"):wait()
  local other = process.run({ "sqlite3", "peer.db", peer, ".import --csv --skip 1 h.csv points" }, { cwd = csv.path })
  assert(own.ok and other.ok, own.stderr .. other.stderr)
  ratios[round] = own.counts.elapsed_ns / other.counts.elapsed_ns
end
local over_peer = stats.median(ratios)
figure("importing 300,000 values, over sqlite3's .import", ("%.2f"):format(over_peer), "at most 2", over_peer <= 2)

-- The large run takes minutes, in which the machine drifts. So small ones come before and after it.
local STEPS = {
  { name = "import", command = "import h.csv", removes = ".bench" },
  { name = "history", command = "history", removes = ".bench/results.db.outlines" },
  { name = "history again, from its cache", command = "history" },
}
for _, step in ipairs(STEPS) do
  local name, command, seconds, memory = step.name, step.command, { {}, {} }, 0
  for _, index in ipairs { 1, 1, 2, 1, 1 } do
    folders[index]:write(step.removes and { [step.removes] = false } or {})
    local outcome = folders[index]:start(command, { timeout = 7200 }):wait()
    assert(outcome.ok, outcome.stderr)
    table.insert(seconds[index], outcome.counts.elapsed_ns / 1e9)
    memory = math.max(memory, outcome.counts.peak_rss)
  end
  local small, large = stats.mean(seconds[1]), seconds[2][1]
  local least, most = stats.range(seconds[1])
  local words = ("%.1f (%.1f s, from %.1f to %.1f; %.1f s)"):format(large / small, small, least, most, large)
  figure(name .. ": time with ten times the data", words, "at most 10", large / small <= 10)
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
