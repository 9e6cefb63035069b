-- `bench time --export-json`, in hyperfine's shape, so that scripts written for that keep working.
local bench = require "bench"

local stats, tables = bench.stats, bench.tables

local ORDER = bench.text.words "results command mean stddev median user system min max times"

---@param case bench.CaseResult
---@return table? entry
local function entry_of(case)
  if case.status ~= "ok" then
    return nil
  end
  local metrics = case.metrics
  local times = (metrics.wall_time or metrics.cpu_time).values
  local least, most = stats.range(times)
  return {
    command = case.name,
    mean = stats.mean(times),
    stddev = #times > 1 and stats.deviation(times) or bench.json.null,
    median = stats.median(times),
    user = stats.mean(metrics.user_time.values),
    system = stats.mean(metrics.system_time.values),
    min = least,
    max = most,
    times = times,
    memory_usage_byte = metrics.peak_rss.values,
    exit_codes = case.exit_codes or tables.map(times, function()
      return 0
    end),
    parameters = case.params,
  }
end

bench.reporter {
  name = "hyperfine-json",
  only_for = "time",
  render = function(report)
    local entries = tables.map(report.results[1].cases, entry_of)
    return bench.json.encode({ results = entries }, { indent = true, order = ORDER }) .. "\n"
  end,
}
