-- wrk's and wrk2's summary. Percentiles need --latency. Several runs in one log are named by their paths.
local bench = require "bench"

local units = bench.units

---@param spelt string such as "812.40us" or "1.50m"
---@return number? seconds
local function seconds(spelt)
  local value, unit = units.parse((spelt:gsub("(%d)m$", "%1min")))
  return unit == "s" and value or nil
end

---@param out bench.Collection
---@param case string
---@param run table
local function add_run(out, case, run)
  local requests = run.answered + run.unanswered
  bench.load_summary.add(out, case, {
    requests = requests,
    failed = math.min(run.failed + run.unanswered + (run.late or 0), requests),
    per_second = run.per_second * requests / run.answered,
    latencies = run.latencies,
    mean = run.mean,
  })
  bench.load_summary.add_percentiles(out, case, "uncorrected_latency", run.uncorrected, 0)
end

bench.format {
  name = "wrk",
  log = true,
  detect = function(input)
    return not input.json and input.text:find "%d requests in " and input.text:find "Requests/sec:"
  end,
  read = function(input, out)
    local runs, run = {}, { failed = 0, unanswered = 0, latencies = {}, uncorrected = {} }
    for number, line in input:lines() do
      local percent, latency = line:match "^%s*([%d.]+)%%%s+([%d.]+%a+)%s*$"
      run.path = line:match "^Running .* test @ %a+://[^/]*(.*)$" or run.path
      run.load = line:match "^%s*(%d+ threads and %d+ connections)" or run.load
      run.answered = tonumber(line:match "^%s*(%d+) requests in " or "") or run.answered
      run.failed = tonumber(line:match "Non%-2xx or 3xx responses: (%d+)" or "") or run.failed
      run.latencies[100] = seconds(line:match "^%s*Latency%s+%S+%s+%S+%s+(%S+)" or "") or run.latencies[100]
      run.mean = seconds(line:match "^%s*Latency%s+(%S+)%s+%S+%s+%S+" or "") or run.mean
      if line:find "Latency Distribution" then
        -- wrk2's -U adds the latencies as they would be without the waits that a slow server caused.
        run.into = line:find "Uncorrected" and run.uncorrected or run.latencies
      elseif percent then
        (run.into or run.latencies)[tonumber(percent) or 100] = seconds(latency)
          or input:fail(number, '"%s" is not a time', latency)
      elseif line:find "^%s*Socket errors:" then
        local connect, read, write, late = line:match "connect (%d+), read (%d+), write (%d+), timeout (%d+)"
        run.unanswered, run.late = connect + read + write, tonumber(late)
      elseif line:find "^Requests/sec:" and run.answered then
        run.per_second = tonumber(line:match "[%d.]+" or "") or input:fail(number, "expected a number")
        runs[#runs + 1], run = run, { failed = 0, unanswered = 0, latencies = {}, uncorrected = {} }
      end
    end
    -- Runs with the same path, threads and connections are repeats.
    local paths = bench.tables.group(runs, function(one)
      return (one.path or "/") .. (one.load or "")
    end)
    for _, same in ipairs(paths) do
      local name = paths[2] and out:unique(same[1].path or "/") or ""
      for _, one in ipairs(same) do
        add_run(out, name, one)
      end
    end
  end,
}
