-- The fixed results behind tests/golden/: one of each kind of row, and a history.
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

local state = 1

-- A generator of its own, so that the values do not depend on the version of Lua.
local function runs(count, level, spread, kind)
  local values = tables.merge(kind)
  for index = 1, count do
    state = (state * 1103515245 + 12345) % (1 << 31)
    values[index] = math.floor(level * (1 + spread * (state / (1 << 30) - 1)) * 1e6) / 1e6
  end
  return values
end

local BYTES, COUNT = { unit = "B" }, { unit = "count", exact = true }

-- `slower` is 0 for the base and 1 for the head.
local function side(slower, fields)
  local cases = {
    parse = {
      wall_time = runs(24, 0.1 + 0.02 * slower, 0.03),
      cpu_time = runs(24, 0.09 + 0.02 * slower, 0.03),
      peak_memory = runs(24, 5e7, 0.001, BYTES),
    },
    faster = { wall_time = runs(12, 2 - slower, 0.05) },
    steady = { wall_time = runs(40, 0.003, 0.005) },
    noisy = { wall_time = runs(15, 1, 0.4), opcodes = runs(15, 1000 + 5 * slower, 0, COUNT) },
    three = { wall_time = runs(3, 60 + 90 * slower, 0.02) },
    seven = { wall_time = runs(7, 30 + 9 * slower, 0.02) },
    apart = { wall_time = runs(10, 0.5 + 0.2 * slower, 0.04) },
    zero = { errors = runs(2, 4 * slower, 0, COUNT) },
    cache = { hit_rate = { 0.95 - 0.1 * slower, unit = "ratio", better = "higher", exact = true, events = 1e5 } },
    ['=a|b <i> "日本"'] = { size = runs(1, 4096 + 1024 * slower, 0, { unit = "B", exact = true }) },
    [slower == 1 and "fresh" or "gone"] = { wall_time = runs(4, 0.25, 0.1) },
    broken = { wall_time = runs(4, 1, 0.1) },
    mended = { wall_time = runs(4, 1, 0.1) },
  }
  local made = support.result(cases, tables.merge({ date = "2026-01-04T03:00:00Z" }, fields))
  for _, case in ipairs(made.cases) do
    case.pairing = case.name ~= "apart" and { id = case.name, suite = 3, most = 200 } or nil
    if case.name == (slower == 1 and "broken" or "mended") then
      case.status, case.metrics, case.failure = "failed", json.object(), { message = "exit status 1", output = "oops" }
    elseif case.name == "parse" then
      case.metrics.cpu_time.reported = nil
    end
  end
  return json.encode { schema = 1, results = { made } }
end

local function commit(digit, subject)
  local sha = digit:rep(40)
  local info = { sha = sha, subject = subject, author = "Spec", date = "2026-01-03T00:00:00Z" }
  return { id = digit:rep(32), commit = sha, commit_info = info, invocation = "bench bench.lua" }
end

local function pystats(hits, misses)
  local lines = [[
opcode[LOAD_ATTR].specializable : 1
opcode[LOAD_ATTR].execution_count : 100
opcode[LOAD_ATTR].specialization.hit : %d
opcode[LOAD_ATTR].specialization.miss : %d
opcode[LOAD_ATTR].specialization.failure_kinds[3] : %d
opcode[LOAD_FAST].execution_count : 20000
Calls to PyEval_EvalDefault : %d
Calls to Python functions inlined : 9000
]]
  return lines:format(hits, misses, misses // 10, misses)
end

local function ray(throughput, latency)
  local entry = '{"perf_metric_name": "%s", "perf_metric_value": %s, "perf_metric_type": "%s"}'
  return ('{"perf_metrics": [%s, %s]}'):format(
    entry:format("tasks_per_second", throughput, "THROUGHPUT"),
    entry:format("p99", latency, "LATENCY")
  )
end

local files = {
  ["base.json"] = side(0, commit("a", "Read files whole")),
  ["head.json"] = side(1, commit("b", "Check every `byte`")),
  ["stats/old"] = pystats(9000, 100),
  ["stats/new"] = pystats(6000, 3000),
  ["ray/1.9/only.json"] = ray(1, 1),
}
for minor, throughput in ipairs { 100, 101, 99.5, 100.4, 98.9, 100.1, 100.7, 99.8, 90.5 } do
  files[("ray/1.%d/core.json"):format(minor)] = ray(throughput, 10 + minor % 2 * 4)
end

local lines = { "commit,date,case,metric,value,unit" }
for day = 1, 28 do
  for case, level in tables.sorted { step = day < 12 and 1 or 1.3, creep = 1.01 ^ day, flat = 1 } do
    lines[#lines + 1] = ("c%d,2026-02-%02d,%s,wall_time,%s,s"):format(day, day, case, runs(1, level, 0.005)[1])
  end
end
files["history.csv"] = table.concat(lines, "\n")

return files
