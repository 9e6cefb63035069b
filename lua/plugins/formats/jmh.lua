-- JMH's JSON (-rf json). Modes, thread counts and parameters each make a case of their own.
local bench = require "bench"

local tables = bench.tables

---@param metric table
---@return number? standard_error JMH states half of a 99.9% interval, or "NaN"
local function error_of(metric)
  return type(metric.scoreError) == "number" and metric.scoreError > 0 and metric.scoreError / 3.29 or nil
end

bench.format {
  name = "jmh",
  json = true,
  console = { "Benchmark[^\n]* Mode +Cnt +Score", "give it -rf json" },
  detect = function(input)
    return input:get(1, "primaryMetric")
  end,
  read = function(input, out)
    local version = tostring(input:get(1, "jdkVersion")):gsub("^1%.", ""):match "^%d+"
    out:conditions { platform = { version and "JDK-" .. version } }
    for _, entry in ipairs(input.json) do
      local params =
        tables.merge({ mode = entry.mode, threads = entry.threads ~= 1 and entry.threads or nil }, entry.params)
      local name, primary = out:unique(out.with_params(out:checked(entry.benchmark), params)), entry.primaryMetric
      local better = out.direction(primary.scoreUnit or "", "") or entry.mode == "thrpt" and "higher"
      local is_rate, values = better == "higher", {}
      for _, fork in ipairs(primary.rawData or {}) do
        tables.extend(values, fork)
      end
      if primary.score == "NaN" then
        out:fail(name, "JMH has no score for it")
      else
        local reading =
          { unit = primary.scoreUnit, better = is_rate and "higher" or "lower", summary = values[1] and primary.score }
        reading.error = not values[1] and error_of(primary) or nil
        out:add(name, is_rate and "throughput" or "wall_time", values[1] and values or primary.score, reading)
      end
      for key, secondary in pairs(entry.secondaryMetrics or {}) do
        -- Of the profilers' figures, only the bytes for each operation do not follow the speed.
        local is_steady = key:find "gc%.alloc%.rate%.norm$"
        local reading = {
          unit = secondary.scoreUnit,
          better = is_steady and "lower" or false,
          explains = not is_steady,
          error = error_of(secondary),
        }
        out:add(name, (key:gsub("^·", "")), type(secondary.score) == "number" and secondary.score or {}, reading)
      end
      out:case(name).params = params
    end
  end,
}
