-- Google Benchmark's JSON. Repetitions are samples; aggregates and complexity rows are left out.
local bench = require "bench"

local tables, text = bench.tables, bench.text

-- Any other number in a row is one of the user's counters.
local BOOKKEEPING =
  text.words "family_index per_family_instance_index repetitions repetition_index threads iterations real_time cpu_time"

---@param row table
---@return string name
---@return string? aggregate
local function identify(row)
  if row.run_type then
    return row.run_name or row.name, row.run_type == "aggregate" and (row.aggregate_name or "") or nil
  end
  local name, suffix = row.name:match "^(.*)_(%a+)$" -- before version 1.5, only the name tells
  if tables.contains({ "mean", "median", "stddev", "cv", "BigO", "RMS" }, suffix) then
    return name, suffix
  end
  return row.name
end

---@param out bench.Collection
---@param name string
---@param row table
local function add_row(out, name, row)
  local unit = row.time_unit or "ns"
  out:add(name, "wall_time", row.real_time, { unit = unit })
  out:add(name, "cpu_time", row.cpu_time or {}, { unit = unit, explains = true })
  for key, value in pairs(row) do
    if type(value) == "number" and not tables.contains(BOOKKEEPING, key) then
      local rate = key == "bytes_per_second" and "B/s" or key == "items_per_second" and "items/s" or nil
      out:add(name, key, value, { unit = rate, better = rate and "higher" or false, explains = rate ~= nil })
    end
  end
end

bench.format {
  name = "google-benchmark",
  json = true,
  detect = function(input)
    return input:get "context" and input:get "benchmarks"
  end,
  read = function(input, out)
    local plain, medians = {}, {}
    for _, row in ipairs(input.json.benchmarks) do
      local name, aggregate = identify(row)
      -- Two benchmarks can be registered under one name.
      local key = ("%s\0%s\0%s"):format(name, tostring(row.family_index), tostring(row.per_family_instance_index))
      if aggregate == "median" and not plain[key] then
        medians[#medians + 1] = row
      elseif not aggregate then
        plain[key] = plain[key] or out:unique(name)
        if row.error_occurred or row.skipped then
          (row.error_occurred and out.fail or out.skip)(out, plain[key], row.error_message or row.skip_message)
        else
          add_row(out, plain[key], row)
        end
      end
    end
    -- With --benchmark_report_aggregates_only, these are all there is.
    for _, row in ipairs(medians) do
      add_row(out, out:unique((identify(row))), row)
    end
  end,
}
