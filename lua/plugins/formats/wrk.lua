-- wrk's and wrk2's summary. Percentiles need --latency. Several runs in one log are named by their paths.
local bench = require "bench"

local units = bench.units

---@param spelt string such as "812.40us" or "1.50m"
---@return number? seconds
local function seconds(spelt)
  local value, unit = units.parse((spelt:gsub("(%d)m$", "%1min")))
  return unit == "s" and value or nil
end

bench.format {
  name = "wrk",
  log = true,
  detect = function(input)
    return not input.json and input.text:find "%d requests in " and input.text:find "Requests/sec:"
  end,
  read = function(input, out)
    local runs, run = {}, { failed = 0, unanswered = 0, latencies = {} }
    for number, copied in input:lines() do
      local line = copied:gsub("\u{a0}", " ")
      local percent, latency = line:match "^%s*([%d.]+)%%%s+([%d.]+%a+)%s*$"
      run.path = line:match "^Running .* test @ %a+://[^/]*(.*)$" or run.path
      run.answered = tonumber(line:match "^%s*(%d+) requests in " or "") or run.answered
      run.failed = tonumber(line:match "Non%-2xx or 3xx responses: (%d+)" or "") or run.failed
      run.latencies[100] = seconds(line:match "^%s*Latency%s+%S+%s+%S+%s+(%S+)" or "") or run.latencies[100]
      if percent then
        run.latencies[tonumber(percent) or 100] = seconds(latency) or input:fail(number, '"%s" is not a time', latency)
      elseif line:find "^%s*Socket errors:" then
        local connect, read, write, late = line:match "connect (%d+), read (%d+), write (%d+), timeout (%d+)"
        run.unanswered, run.late = connect + read + write, tonumber(late)
      elseif line:find "^Requests/sec:" and run.answered then
        run.per_second = tonumber(line:match "[%d.]+" or "") or input:fail(number, "expected a number")
        runs[#runs + 1], run = run, { failed = 0, unanswered = 0, latencies = {} }
      end
    end
    for _, one in ipairs(runs) do
      local requests = one.answered + one.unanswered
      bench.load_summary.add(out, runs[2] and out:unique(one.path or "/") or "", {
        requests = requests,
        failed = math.min(one.failed + one.unanswered + (one.late or 0), requests),
        per_second = one.per_second * requests / one.answered,
        latencies = one.latencies,
      })
    end
  end,
}
