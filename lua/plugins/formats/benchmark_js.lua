-- Benchmark.js's lines. The margin is half of a 95% interval.
local bench = require "bench"

local RESULT = "^%s*(.+) x ([%d,.]+) ops/sec ±([%d.]+)%% %(%d+ runs? sampled%)"

bench.format {
  name = "benchmark-js",
  log = true,
  detect = function(input)
    return not input.json and input.text:find "ops/sec[ \u{a0}]+±[%d.]+%%[ \u{a0}]+%(%d+[ \u{a0}]+runs?"
  end,
  read = function(input, out)
    for number, line in input:lines() do
      local name, spelt, margin = (line:find("ops/sec", 1, true) and line or ""):match(RESULT)
      if name then
        local rate = tonumber((spelt:gsub(",", ""))) or input:fail(number, '"%s" is not a number', spelt)
        local error = rate * (tonumber(margin) or 0) / 100 / 1.96
        out:add(out:unique(name), "throughput", rate, { unit = "ops/s", error = error })
      elseif line:find "%d ops/sec" then
        out:leave_out(number, line)
      end
    end
  end,
}
