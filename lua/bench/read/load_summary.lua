-- What the summaries of load generators share: the metrics of bench's own `load`, under the same names.
local tables = require "bench.util.tables"

---@class bench.load_summary
local load_summary = {}

local BEYOND = 10

---@class bench.LoadSummary
---@field requests number that were made
---@field failed number of them
---@field per_second number of them all
---@field latencies table<number, number> seconds, by per cent; 100 is the largest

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
  for percent, seconds in tables.sorted(summary.latencies) do
    local is_judged = tables.contains({ 50, 90, 95, 99 }, percent)
      and summary.requests * (100 - percent) >= BEYOND * 100
    local name = percent == 100 and "latency_max" or ("latency_p%g"):format(percent)
    out:add(case, name, seconds, { unit = "s", explains = not is_judged })
  end
end

return load_summary
