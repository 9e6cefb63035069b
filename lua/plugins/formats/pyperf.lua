-- pyperf and pyperformance. Warm-ups and calibration runs have no `values`.
local bench = require "bench"

local dates, stats, tables = bench.dates, bench.stats, bench.tables

local KINDS = { second = { "wall_time", "s" }, byte = { "peak_memory", "B" }, integer = { "count", "count" } }

bench.format {
  name = "pyperf",
  json = true,
  console = { ": Mean %+%- std dev: ", "give it --output" },
  detect = function(input)
    return input:get("benchmarks", 1, "runs")
  end,
  read = function(input, out)
    local common = input.json.metadata or {}
    out:result { commit = common.commit_id, date = dates.parse(tostring(common.commit_date or common.date)) }
    local first = input:get("benchmarks", 1, "runs", 1, "metadata", "date")
    local date = dates.parse((tostring(first):gsub("%.%d+$", "")))
    -- With a commit, it is Python itself that is measured, and its version comes and goes.
    local version = not common.commit_id and tostring(common.python_version):match "^%d+%.%d+"
    out:conditions {
      cpu = common.cpu_model_name,
      cores = common.cpu_count,
      system = common.platform,
      date = date,
      platform = { tostring(common.platform or ""):match "^%a*", common.python_implementation, version },
    }
    for _, benchmark in ipairs(input.json.benchmarks) do
      -- What runs or benchmarks share is kept one level up.
      local about, values = tables.merge(common, benchmark.metadata, (benchmark.runs[1] or {}).metadata), {}
      for _, run in ipairs(benchmark.runs) do
        tables.extend(values, run.values or run.samples)
      end
      local kind = KINDS[bench.text.trim(about.unit or "second"):lower()] or { "value", about.unit }
      if #values > 0 then
        local name = out:unique(about.name)
        out:add(name, kind[1], values, { unit = kind[2] })
        local metric = out:case(name).metrics[kind[1]]
        metric.summary = stats.mean(metric.values) -- pyperf's own figure
      end
    end
  end,
}
