-- Criterion's terminal output. Of the three figures in brackets, the middle one is the estimate.
local bench = require "bench"
local text = require "bench.util.text"
local units = require "bench.util.units"

local TIME = "^(.-)%s*time:%s+%[([%d.]+ %S+) ([%d.]+ %S+) ([%d.]+ [^%s%]]+)%]"

bench.format {
  name = "criterion",
  detect = function(input)
    return not input.json and input.text:find "time:%s+%[[%d.]+ %S+ [%d.]+ %S+ [%d.]+ %S+%]"
  end,
  read = function(input, out)
    local above, started = "", nil
    for number, line in input:lines() do
      local name, low, middle, high = (line:find("time:", 1, true) and line or ""):match(TIME)
      if name then
        -- A long name has a line to itself.
        name = text.trim(name) ~= "" and text.trim(name) or above
        local value, unit = units.parse(middle)
        if unit ~= "s" or name == "" then
          input:fail(number, "expected a benchmark's name and a time")
        end
        local error = ((units.parse(high) or 0) - (units.parse(low) or 0)) / (2 * 1.96)
        out:add(out:unique(name), "wall_time", value, { unit = "s", error = error })
        started = nil
      elseif started and line:find "panicked at" then
        out:fail(out:unique(started), text.trim(line))
        started = nil
      end
      started = line:match "^Benchmarking (.*): Warming up" or started
      above = line:find "%S" and text.trim(line) or above
    end
  end,
}
