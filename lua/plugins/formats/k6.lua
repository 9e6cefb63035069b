-- k6's --summary-export, and the data that its handleSummary is given. Times are milliseconds.
local bench = require "bench"

local PERCENTS = { med = 50, max = 100 }

---@param input bench.Input
---@param name string
---@return table
local function figures_of(input, name)
  return input:get("metrics", name, "values") or input:get("metrics", name) or {}
end

bench.format {
  name = "k6",
  json = true,
  console = { "http_req_duration%.%.%.", "give it --summary-export" },
  detect = function(input)
    return input:get("metrics", "http_req_duration") and input:get("metrics", "http_reqs")
  end,
  read = function(input, out)
    local requests, failures, latencies = figures_of(input, "http_reqs"), figures_of(input, "http_req_failed"), {}
    for key, milliseconds in pairs(figures_of(input, "http_req_duration")) do
      local percent = PERCENTS[key] or tonumber(key:match "^p%(([%d.]+)%)$" or "")
      if percent then
        latencies[percent] = milliseconds / 1000
      end
    end
    -- Of that rate, it is the "passes" that failed.
    local failed = (failures.rate or failures.value or 0) * requests.count
    bench.load_summary.add(
      out,
      "",
      { requests = requests.count, failed = failed, per_second = requests.rate, latencies = latencies }
    )
  end,
}
