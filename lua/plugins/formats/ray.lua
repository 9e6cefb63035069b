-- Ray's release logs: JSON with a list `perf_metrics`. The case is the file.
local bench = require "bench"

local json, result, tables = bench.json, bench.result, bench.tables

local DIRECTIONS = { THROUGHPUT = "higher", LATENCY = "lower" }

bench.format {
  name = "ray",
  json = true,
  detect = function(input)
    return input:get "perf_metrics"
  end,
  read = function(input, out)
    local case = out:case ""
    for index, entry in ipairs(input.json.perf_metrics or {}) do
      local name = entry.perf_metric_name
        or input:fail(("perf_metrics[%d]"):format(index - 1), "it has no perf_metric_name")
      local better = DIRECTIONS[entry.perf_metric_type or ""]
        or input:fail(name, 'the type "%s" is neither THROUGHPUT nor LATENCY', tostring(entry.perf_metric_type))
      case.metrics[name] = nil -- as in Ray's own script, the last of one name counts
      out:add("", name, entry.perf_metric_value or {}, { better = better })
    end
  end,
  write = function(subject)
    local entries = {}
    for _, case in ipairs(subject.cases) do
      for name, metric in tables.sorted(case.metrics) do
        tables.append(entries, metric.better and {
          perf_metric_name = #subject.cases == 1 and name or case.name .. "/" .. name,
          perf_metric_type = metric.better == "higher" and "THROUGHPUT" or "LATENCY",
          perf_metric_value = result.center(metric),
        })
      end
    end
    return json.encode({ perf_metrics = entries }, { indent = true }) .. "\n"
  end,
}
