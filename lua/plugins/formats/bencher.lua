-- Bencher Metric Format: benchmarks, their measures, and a value for each.
local bench = require "bench"

local json, result, stats, tables, text = bench.json, bench.result, bench.stats, bench.tables, bench.text

-- The format has no units. These are those of Bencher's built-in measures.
local MEASURES = {
  latency = { unit = "ns" },
  throughput = { unit = "ops/s", better = "higher" },
  ["build-time"] = { unit = "s" },
  ["file-size"] = { unit = "B" },
}

local LONGEST_BENCHMARK, LONGEST_MEASURE = 1024, 64 -- in bytes; Bencher refuses a report with a longer name

---@param name string
---@param most integer
---@return string
local function within(name, most)
  return #name <= most and name
    or name:sub(1, most - 8):gsub("[^\128-\191][\128-\191]*$", "") .. "-" .. text.sha256(name):sub(1, 8)
end

---In version 1 of the format a benchmark is a list, with its measures for each choice of parameters.
---@param given any
---@return { parameters?: table, measures: table }[]
local function choices_of(given)
  return given[1] and given or { { measures = given } }
end

bench.format {
  name = "bencher",
  json = true,
  detect = function(input)
    local found = false
    for name, given in pairs(input.json or {}) do
      for _, figures in pairs(choices_of(given)[1].measures) do
        if type(name) ~= "string" or type(figures) ~= "table" then
          return false
        end
        found = found or figures.value ~= nil or given[1] ~= nil
      end
    end
    return found
  end,
  read = function(input, out)
    for name, given in tables.sorted(input.json) do
      for _, choice in ipairs(choices_of(given)) do
        local case = out:unique(out.with_params(name, choice.parameters))
        for measure, figures in tables.sorted(choice.measures) do
          local reading = MEASURES[measure:lower()]
            or { better = out.direction("", measure) or out:unless_imported "lower" }
          -- Version 1 lets a tool name its own figures.
          local own = given[1] and (figures.typical or figures.median or figures.mean) or nil
          out:add(case, measure, figures.value or own, reading)
          out:case(case).params = next(choice.parameters or {}) and choice.parameters
        end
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
        local key = within(case.name, LONGEST_BENCHMARK)
        benchmarks[key] = benchmarks[key] or {}
        benchmarks[key][is_latency and "latency" or within(name, LONGEST_MEASURE)] = {
          value = result.center(metric) * factor,
          lower_value = least < most and least * factor or nil,
          upper_value = least < most and most * factor or nil,
        }
      end
    end
    return json.encode(benchmarks, { indent = true, order = { "value" } }) .. "\n"
  end,
}
