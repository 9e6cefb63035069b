-- Google Benchmark's JSON, CSV and console table. Repetitions are samples; aggregates and complexity rows
-- are left out.
local bench = require "bench"

local dates, spreadsheet, tables, text = bench.dates, bench.spreadsheet, bench.tables, bench.text

-- Any other number in a row is one of the user's counters.
local BOOKKEEPING =
  text.words "family_index per_family_instance_index repetitions repetition_index threads iterations real_time cpu_time"

local COUNTERS = {
  bytes_per_second = { unit = "B/s", explains = true },
  items_per_second = { unit = "items/s", explains = true },
  -- These come from a memory manager. The last two grow with the iterations.
  allocs_per_iter = {},
  max_bytes_used = { unit = "B" },
  total_allocated_bytes = { better = false, explains = true },
  net_heap_growth = { better = false, explains = true },
}
local CSV_COLUMNS = { "name", "iterations", "real_time", "cpu_time", "time_unit" }
local CONSOLE_HEADER = "Benchmark +Time%S* +CPU%S* +Iterations"
local POWERS = { k = 1, K = 1, M = 2, G = 3, T = 4, m = -1, u = -2, n = -3, p = -4, [""] = 0 }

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
  out:add(name, "wall_time", row.real_time, { unit = unit, resolution = row.printed and out.resolution(row.printed) })
  out:add(name, "cpu_time", row.cpu_time or {}, { unit = unit, explains = true })
  for key, value in pairs(row) do
    if type(value) == "number" and not tables.contains(BOOKKEEPING, key) then
      out:add(name, key, value, COUNTERS[key] or row.rates and row.rates[key] or { better = false })
    end
  end
end

---@param row table gains the counter
---@param key string
---@param spelt string such as "1.5Gi/s"
local function add_counter(row, key, spelt)
  local digits, letter, binary, rest = spelt:match "^(-?[%d.]+[eE]?[+-]?%d*)([kKMGTmunp]?)(i?)(.*)$"
  local base = (binary == "i" or key == "bytes_per_second") and 1024 or 1000
  row[key] = digits and tonumber(digits) and tonumber(digits) * base ^ POWERS[letter] / (rest == "%" and 100 or 1)
  row.rates[key] = rest == "/s" and { unit = "count/s", explains = true } or nil
end

---@param input bench.Input
---@param out bench.Collection
---@return table[] rows as in the JSON
local function console_rows(input, out)
  local rows, columns = {}, nil
  for number, line in input:lines() do
    local name, real, unit, cpu, rest = (columns and line or ""):match "^(%S.-) +([%d.e+]+) (%a?s) +([%d.e+]+) %a?s +%d+(.*)$"
    local failed, outcome, message = (columns and line or ""):match "^(%S.-) +(%u[%u ]+): '(.*)'"
    if line:find(CONSOLE_HEADER) then
      columns = text.words((line:match("Iterations(.*)$"):gsub("UserCounters%.*", "")))
    elseif columns and name then
      local row = { name = name, real_time = tonumber(real), cpu_time = tonumber(cpu), time_unit = unit, rates = {} }
      row.printed = real .. unit
      for index, word in ipairs(text.words(rest)) do
        local key, spelt = word:match "^(.+)=(.*)$"
        if key or columns[index] then
          add_counter(row, key or columns[index], spelt or word)
        end
      end
      rows[#rows + 1] = row
    elseif outcome == "ERROR OCCURRED" or outcome == "SKIPPED" then
      local is_error = outcome ~= "SKIPPED"
      rows[#rows + 1] = { name = failed, error_occurred = is_error, skipped = not is_error, error_message = message }
    elseif columns and line:find "%d %a?s +%S+ %a?s +%d" then
      out:leave_out(number, line)
    end
  end
  return rows
end

---@param input bench.Input
---@return table[]? rows as in the JSON
local function csv_rows(input)
  local rows, header = {}, spreadsheet.header(input.text, CSV_COLUMNS)
  if not header then
    return nil
  end
  spreadsheet.each_row(input, header, function(cells)
    local row = { name = cells.name, time_unit = cells.time_unit, error_message = cells.error_message }
    for key, cell in pairs(cells) do
      row[key] = row[key] or key ~= "line" and key ~= "label" and tonumber(cell) or nil
    end
    row.error_occurred = (cells.error_occurred or ""):lower() == "true"
    row.skipped = not row.error_occurred and not row.real_time and cells.error_message ~= nil
    input.place = cells.line
    tables.append(rows, (row.real_time or cells.error_message or row.error_occurred) and row)
  end)
  return rows
end

bench.format {
  name = "google-benchmark",
  log = true,
  detect = function(input)
    return input:get "context" and input:get "benchmarks"
      or not input.json and (input.text:find(CONSOLE_HEADER) or spreadsheet.header(input.text, CSV_COLUMNS))
  end,
  read = function(input, out)
    local rows = input.json and input.json.benchmarks
      or input.text:find(CONSOLE_HEADER) and console_rows(input, out)
      or csv_rows(input)
      or input:fail(nil, "not valid as google-benchmark: %s", input.json_problem or "it has no table of benchmarks")
    local date = dates.parse(tostring(input:get("context", "date")))
    out:conditions { date = date, cores = input:get("context", "num_cpus") }
    local plain, medians = {}, {}
    for _, row in ipairs(rows) do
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
