-- What `bench time` exports, in hyperfine's shapes, so that scripts written for those keep working.
local json = require "bench.json"
local markup = require "bench.report.markup"
local result = require "bench.core.result"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local hyperfine = {}

local STYLE = { indent = true, order = text.words "results command mean stddev median user system min max times" }

---@param subject bench.Result
---@return bench.CaseResult[]
local function measured(subject)
  return tables.filter(subject.cases, function(case)
    return case.status == "ok"
  end)
end

---@param case bench.CaseResult
---@return bench.Metric
local function time_of(case)
  return case.metrics.wall_time or case.metrics.cpu_time
end

---@param subject bench.Result
---@return string
function hyperfine.json(subject)
  local entries = tables.map(measured(subject), function(case)
    local times, metrics = time_of(case).values, case.metrics
    local least, most = stats.range(times)
    return {
      command = case.name,
      mean = stats.mean(times),
      stddev = #times > 1 and stats.deviation(times) or json.null,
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
  end)
  return json.encode({ results = entries }, STYLE) .. "\n"
end

---@param subject bench.Result
---@return string
function hyperfine.markdown(subject)
  local cases = measured(subject)
  return markup.table(
    { "Command", "Median", "Min", "Max", "Peak RSS", "Relative" },
    "lrrrrr",
    tables.map(cases, function(case)
      local center, least, most = result.center(time_of(case)), stats.range(time_of(case).values)
      return {
        markup.code(case.name, true),
        units.format(center, "s"),
        units.format(least, "s"),
        units.format(most, "s"),
        units.format(result.center(case.metrics.peak_rss), "B"),
        ("%.2f"):format(center / math.max(result.center(time_of(cases[1])), 1e-9)),
      }
    end)
  )
end

return hyperfine
