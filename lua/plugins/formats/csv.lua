-- CSV with one row for each value. Only the columns `case` and `value` are required.
local bench = require "bench"

local counters, spreadsheet, text = bench.counters, bench.spreadsheet, bench.text

local REQUIRED = { "case", "value" }

local TEXTS = { "commit", "case", "metric", "unit", "project", "variant", "environment" }

---Takes off the apostrophe that keeps a spreadsheet from running a cell as a formula.
---@param row table
local function unguard(row)
  for _, column in ipairs(TEXTS) do
    local cell = row[column]
    row[column] = cell and (cell:find "^'+%s*[=+@-]" and cell:sub(2) or cell)
  end
end

---@param input bench.Input
---@param row table
---@param has_column boolean
---@param out bench.Collection
---@return "lower"|"higher"|"unknown"|false
local function direction_of(input, row, has_column, out)
  if not has_column then
    local better, is_open = out.direction(row.unit or "", row.metric == "value" and row.case or row.metric)
    -- This is bench's own format, in which a bare number is a cost.
    return better or (is_open or row.unit and row.unit ~= "count") and out:unless_imported "lower" or "lower"
  end
  local word = row.better and row.better:lower():match "^%s*(%a+)"
  local known =
    { lower = "lower", smaller = "lower", less = "lower", higher = "higher", bigger = "higher", more = "higher" }
  return row.better
      and (known[word or ""] or input:fail(row.line, 'better must be "lower" or "higher", not "%s"', row.better))
    or false
end

---bench's own counters only explain its times, as they did before they were exported.
---@param results table[]
local function mark_counters(results)
  for _, result in ipairs(results) do
    for _, case in ipairs(result.cases) do
      if case.metrics.wall_time and case.metrics.page_faults then
        for _, name in ipairs(counters.names()) do
          (case.metrics[name] or {}).reported = nil
        end
      end
    end
  end
end

---@param unit? string
---@return boolean tells which way is better, whatever the case is called
local function unit_tells(unit)
  local base = bench.units.base(unit or "")
  return base == "s" or base == "B"
end

---A commit's rows are one result, until a metric comes again with another date.
---@param input bench.Input
---@param out bench.Collection
---@param rows table[] of one commit, with their values and dates read
---@param has_better boolean
local function add_rows(input, out, rows, has_better)
  local started, dates, readings = {}, nil, {}
  for _, row in ipairs(rows) do
    local unit, metric = row.unit or row.suffix, row.metric or "value"
    if row.suffix and row.suffix ~= unit then
      input:fail(row.line, 'the value is in "%s", but its unit is "%s"', row.suffix, unit)
    elseif not row.case then
      input:fail(row.line, "the case is missing")
    end
    if not dates or (dates[metric] and dates[metric][row.case] or row.date) ~= row.date then
      started[#started + 1], dates = out:result(row), {}
    end
    dates[metric] = dates[metric] or {}
    dates[metric][row.case] = row.date
    local reading = readings[metric]
    if
      not reading
      or reading.unit ~= unit
      or reading.said ~= row.better
      or metric == "value" and not unit_tells(unit)
    then
      row.unit, row.metric = unit, metric
      reading = { unit = unit, said = row.better, better = direction_of(input, row, has_better, out) }
      readings[metric] = reading
    end
    out:add(row.case, metric, row.value, reading)
  end
  mark_counters(started)
end

---Rows come by the million, so a key is made only when it is another than the last.
---@return fun(row: table): string key_of the same for the rows of one commit
local function commit_keys()
  local last, key
  return function(row)
    if
      not last
      or (row.commit or row.date) ~= (last.commit or last.date)
      or row.project ~= last.project
      or row.variant ~= last.variant
      or row.environment ~= last.environment
    then
      local parts = { row.commit or row.date or "", row.project or "", row.variant or "", row.environment or "" }
      last, key = row, table.concat(parts, "\0")
    end
    return key
  end
end

bench.format {
  name = "csv",
  streams = true,
  detect = function(input)
    return not input.json and spreadsheet.header(input.text, REQUIRED)
  end,
  read = function(input, out)
    local header = spreadsheet.header(input.text, REQUIRED)
      or input:fail(1, 'no header names the columns "case" and "value"')
    if header.twice then
      input:fail(header.line, 'two columns are called "%s"', header.twice)
    end
    local numbers, days, empty = spreadsheet.numbers(input), spreadsheet.dates(input), {}
    local key_of = commit_keys()
    spreadsheet.each_group(input, header, function(row)
      numbers:observe(row.value or "", row.line)
      days:observe(row.date or "", row.line)
      return key_of(row)
    end, function(rows, has_apostrophe)
      local with_values = {}
      for _, row in ipairs(rows) do
        ---@cast row table<string, any>
        if has_apostrophe then
          unguard(row)
        end
        row.value, row.suffix = numbers:read(row.value or "", row.line)
        row.date = row.date and days:read(row.date, row.line)
        if row.value then
          with_values[#with_values + 1] = row
        elseif #empty < 1000 then
          empty[#empty + 1] = tostring(row.line)
        end
      end
      add_rows(input, out, with_values, header.columns.better ~= nil)
      out:flush()
    end)
    if #empty > 0 then
      out:warn("left out for lack of a value: line %s", text.some(empty, 5))
    end
  end,
}
