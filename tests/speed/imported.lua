-- Alarms on real release logs and weekly statistics, and the speed of comparing beside pyperf.
local figure = ...
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local race = require "support.race"
local support = require "support"
local tables = require "bench.util.tables"

local samples, scratch = support.shared .. "/samples", support.folder()
if not fs.is_folder(samples) then
  return figure("skipped", "no samples in " .. samples .. "; set BENCH_SHARED")
end

local function rows_of(folder, old, new)
  local command =
    tables.extend({ process.bench, "compare", old, new, "--format", "json", "--history" }, fs.list(folder))
  return json.decode(process.run(command, { cwd = folder }).stdout).comparisons[1].rows
end

local function alarms(rows)
  return tables.filter(rows, function(row)
    return row.interesting and row.verdict == "regressed"
  end)
end

local function told(rows)
  return tables.filter(rows, function(row)
    return alarms({ row })[1] or row.suspected == "regressed"
  end)
end

-- A copy of a release in which every latency is 50% higher, and every throughput as much lower.
local function worsened(release)
  local copy = scratch.path .. "/" .. release
  fs.copy(samples .. "/ray/" .. release, copy)
  fs.walk(copy, function(path)
    local log = path:find "%.json$" and json.decode(fs.read(path))
    for _, metric in ipairs(log and log.perf_metrics or {}) do
      metric.perf_metric_value = metric.perf_metric_value * (metric.perf_metric_type == "LATENCY" and 1.5 or 1 / 1.5)
    end
    return not log or fs.write(path, json.encode(log))
  end)
  return copy
end

local all, worse = {}, {}
for old, new in
  ("2.6.0 2.6.1 2.6.1 2.6.2 2.6.2 2.6.3 2.7.0 2.7.1 2.9.0 2.9.1 2.9.1 2.9.2 2.9.2 2.9.3"):gmatch "(%S+) (%S+)"
do
  tables.extend(all, rows_of(samples .. "/ray", old, new))
  tables.extend(worse, rows_of(samples .. "/ray", old, worsened(new)))
end
local count, planted = #tables.pluck(all, "difference"), #tables.pluck(worse, "difference")
local share = #told(worse) / planted
figure("Ray's patch releases: regressions", ("%d of %d"):format(#alarms(all), count), "at most 9", #alarms(all) <= 9)
figure("  with a 50% worsening put in: regressed", ("%.1f%%"):format(#alarms(worse) / planted * 100))
figure("  regressed or suspected", ("%.1f%%"):format(share * 100), "at least 70%", share >= 0.7)

local TRIALS, SERIES, RELEASES = 100, 300, 12
local failed = 0
math.randomseed(1)
for _ = 1, TRIALS do
  local names = support.series_of(RELEASES, function(release)
    local lines = support.series_of(SERIES, function(number)
      local normal = math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
      return ("c%d,%f,s\n"):format(number, math.exp(0.03 * normal))
    end)
    scratch:write { [release .. ".csv"] = "case,value,unit\n" .. table.concat(lines) }
    return release .. ".csv"
  end)
  local command = tables.flatten(process.bench, "compare", names[RELEASES - 1], names[RELEASES], "--history", names)
  failed = failed + process.run(command, { cwd = scratch.path }).code
end
figure(
  "300 unchanged series with a history: exit status 1",
  ("%d of %d"):format(failed, TRIALS),
  "at most 5",
  failed <= 5
)

local weeks, found = fs.list(samples .. "/pystats/weekly"), {}
for index = 2, #weeks do
  tables.extend(found, told(rows_of(samples .. "/pystats/weekly", weeks[index - 1], weeks[index])))
end
local function times(opcode)
  return #tables.filter(found, function(row)
    return row.metric == ("opcode[%d].hit_rate"):format(opcode)
  end)
end
figure("CPython's weekly runs: regressed or suspected", #found, "at most 12", #found <= 12)
figure("  the dip of opcode[25]", times(25), "at least once", times(25) >= 1)
figure("  the flip of opcode[123]", times(123), "at most twice", times(123) <= 2)

local old, new = samples .. "/pyperf/cpython-3.10.11.json.gz", samples .. "/pyperf/cpython-3.11.3.json.gz"
local ratio, words = race({ process.bench, "compare", old, new }, { "pyperf", "compare_to", old, new }, 7)
figure("comparing two pyperformance runs, times as fast as pyperf", words, "at least 5", ratio >= 5)
