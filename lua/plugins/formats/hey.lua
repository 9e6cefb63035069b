-- hey's summary, and oha's, which has the same layout. Several runs in one log are numbered.
local bench = require "bench"

local units = bench.units

---@param input bench.Input
---@param number integer
---@param spelt string
---@return number? seconds nil for NaN, which stands where nothing was answered
local function seconds(input, number, spelt)
  local value, unit = units.parse(spelt)
  return unit == "s" and value or not spelt:find "NaN" and input:fail(number, '"%s" is not a time', spelt) or nil
end

bench.format {
  name = "hey",
  log = true,
  detect = function(input)
    return not input.json and input.text:find "\n%s*Slowest:%s" and input.text:find "\n%s*Requests/sec:"
  end,
  read = function(input, out)
    local runs, run, section = {}, nil, nil
    for number, line in input:lines() do
      section = line:match "^(%u[%a ]+).*:%s*$" or section
      local percent, latency = line:match "^%s*([%d.]+)%%+ in (.-)%s*$"
      local bracketed, count = line:match "^%s*%[(%d+)%]%s+(%d*)"
      if line:find "^Summary:" then
        run = { requests = 0, failed = 0, latencies = {} }
        runs[#runs + 1] = run
      elseif run and line:find "^%s*Slowest:" then
        run.latencies[100] = seconds(input, number, line:match ":%s*(.-)%s*$")
      elseif run and line:find "^%s+Requests/sec:" then
        run.per_second = tonumber(line:match "[%d.]+" or "") or input:fail(number, "expected a number")
      elseif run and percent and tonumber(percent) ~= 0 then -- hey writes 0% for one that it has too few for
        run.latencies[tonumber(percent) or 100] = seconds(input, number, latency)
        run.resolution = out.resolution(latency)
      elseif run and bracketed and section == "Status code distribution" then
        run.requests, run.failed = run.requests + count, run.failed + (tonumber(bracketed) >= 400 and count or 0)
      elseif run and bracketed and section == "Error distribution" and not line:find "aborted due to deadline" then
        run.requests, run.failed = run.requests + bracketed, run.failed + bracketed
      end
    end
    for index, one in ipairs(runs) do
      if one.per_second then
        bench.load_summary.add(out, runs[2] and "run " .. index or "", one)
      end
    end
  end,
}
