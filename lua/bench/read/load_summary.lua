-- What the summaries of load generators share: the metrics of bench's own `load`, under the same names.
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.load_summary
local load_summary = {}

local BEYOND = 10

---@class bench.LoadSummary
---@field requests number that were made
---@field failed number of them
---@field per_second number of them all
---@field latencies table<number, number> seconds, by per cent; 100 is the largest
---@field resolution? number of those, where they were printed with few digits
---@field mean? number seconds, for a summary that may have no percentiles

---These tools leave failed requests out of their latencies, or count them as fast. So the throughput is
---only of those that succeeded, and `error_rate` has the rest.
---@param out bench.Collection
---@param case string
---@param summary bench.LoadSummary
function load_summary.add(out, case, summary)
  local share = summary.failed / summary.requests
  if share ~= share or share >= 1 then
    out:fail(case, "every request failed")
    return
  end
  out:add(case, "throughput", summary.per_second * (1 - share), { unit = "ops/s" })
  out:add(case, "error_rate", share, { unit = "ratio" })
  load_summary.add_percentiles(out, case, "latency", summary.latencies, summary.requests, summary.resolution)
  if summary.mean and summary.mean > 0 then
    out:add(case, "latency_mean", summary.mean, { unit = "s", explains = out:case(case).metrics.latency_p50 ~= nil })
  end
end

---No request takes no time. A tool writes 0 where it has no figure.
---@param out bench.Collection
---@param case string
---@param name string what the metrics' names begin with
---@param latencies table<number, number> seconds, by per cent
---@param count number of the samples behind them
---@param resolution? number
function load_summary.add_percentiles(out, case, name, latencies, count, resolution)
  for percent, seconds in tables.sorted(latencies) do
    local is_judged = tables.contains({ 50, 90, 95, 99 }, percent) and count * (100 - percent) >= BEYOND * 100
    local metric = percent == 100 and name .. "_max" or ("%s_p%g"):format(name, percent)
    if seconds == 0 then
      out:warn("%s is left out, since 0 stands for no figure", text.trim(case .. " " .. metric))
    else
      out:add(case, metric, seconds, { unit = "s", explains = not is_judged, resolution = resolution })
    end
  end
end

return load_summary
