-- oha's JSON. Times are seconds.
local bench = require "bench"

bench.format {
  name = "oha",
  json = true,
  detect = function(input)
    return input:get("summary", "requestsPerSec") and input:get "latencyPercentiles"
  end,
  read = function(input, out)
    local summary = { requests = 0, failed = 0, latencies = { [100] = input:get("summary", "slowest") } }
    summary.per_second = input.json.summary.requestsPerSec
    for key, seconds in pairs(input.json.latencyPercentiles) do
      summary.latencies[tonumber(key:sub(2))] = seconds
    end
    for status, count in pairs(input.json.statusCodeDistribution) do
      summary.requests, summary.failed =
        summary.requests + count, summary.failed + (tonumber(status) >= 400 and count or 0)
    end
    for problem, count in pairs(input.json.errorDistribution) do
      -- Those that were under way when the time was up did not fail.
      count = problem == "aborted due to deadline" and 0 or count
      summary.requests, summary.failed = summary.requests + count, summary.failed + count
    end
    bench.load_summary.add(out, "", summary)
  end,
}
