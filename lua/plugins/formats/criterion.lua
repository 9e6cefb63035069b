-- Criterion's terminal output. Of the three figures in brackets, the middle one is the estimate.
local bench = require "bench"

local text, units = bench.text, bench.units

local TIME = "^(.-)%s*time:%s+%[([%d.]+ %S+) ([%d.]+ %S+) ([%d.]+ [^%s%]]+)%]"

bench.format {
  name = "criterion",
  detect = function(input)
    return not input.json and input.text:find "time:%s+%[[%d.]+ %S+ [%d.]+ %S+ [%d.]+ %S+%]"
  end,
  read = function(input, out)
    local cargo, above = bench.cargo_log.new(), ""
    for number, line in input:lines() do
      local name, low, middle, high = (line:find("time:", 1, true) and line or ""):match(TIME)
      local started = line:match "^Benchmarking (.*): Warming up"
      if started then
        cargo:start(started)
      elseif name then
        -- A long name has a line to itself.
        name = text.trim(name) ~= "" and text.trim(name) or above
        local value, unit = units.parse(middle)
        if unit ~= "s" or name == "" then
          input:fail(number, "expected a benchmark's name and a time")
        end
        local error = ((units.parse(high) or 0) - (units.parse(low) or 0)) / (2 * 1.96)
        cargo:finish { name = name, seconds = value, error = error }
      end
      cargo:follow(line)
      above = line:find "%S" and text.trim(line) or above
    end
    cargo:add_to(out)
  end,
}
