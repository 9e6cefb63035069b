-- Bencher Metric Format: benchmarks, their measures, and a value for each.
local bench = require "bench"

local json, result, stats, tables = bench.json, bench.result, bench.stats, bench.tables

-- The format has no units. These are those of Bencher's built-in measures.
local MEASURES = {
  latency = { unit = "ns" },
  throughput = { unit = "ops/s", better = "higher" },
  ["build-time"] = { unit = "s" },
  ["file-size"] = { unit = "B" },
}

bench.format {
  name = "bencher",
  json = true,
  detect = function(input)
    local found = false
    for name, measures in pairs(input.json or {}) do
      for _, figures in pairs(measures) do
        found = type(name) == "string" and figures.value ~= nil
        if not found then
          return false
        end
      end
    end
    return found
  end,
  read = function(input, out)
    for name, measures in tables.sorted(input.json) do
      for measure, figures in pairs(measures) do
        out:add(
          name,
          measure,
          figures.value,
          MEASURES[measure:lower()] or { better = out.direction("", measure) or "lower" }
        )
      end
    end
  end,
  write = function(subject)
    local benchmarks = json.object()
    for _, case in ipairs(subject.cases) do
      for name, metric in pairs(case.metrics) do
        local is_latency = metric.unit == "s"
          and (name == "latency" or name == "wall_time" and not case.metrics.latency)
        local factor, least, most = is_latency and 1e9 or 1, stats.range(metric.values)
        benchmarks[case.name] = benchmarks[case.name] or {}
        benchmarks[case.name][is_latency and "latency" or name] = {
          value = result.center(metric) * factor,
          lower_value = least < most and least * factor or nil,
          upper_value = least < most and most * factor or nil,
        }
      end
    end
    return json.encode(benchmarks, { indent = true, order = { "value" } }) .. "\n"
  end,
}
