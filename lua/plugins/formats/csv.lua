-- CSV with one row for each value. Only the columns `case` and `value` are required.
local bench = require "bench"

local counters, spreadsheet, tables, text = bench.counters, bench.spreadsheet, bench.tables, bench.text

local REQUIRED = { "case", "value" }

---Takes off the apostrophe that keeps a spreadsheet from running a cell as a formula.
---@param cell? string
---@return string?
local function unguarded(cell)
  return cell and (cell:find "^'+%s*[=+@-]" and cell:sub(2) or cell)
end

---@param input bench.Input
---@param row table
---@param has_column boolean
---@param out bench.Collection
---@return "lower"|"higher"|false
local function direction_of(input, row, has_column, out)
  if not has_column then
    return out.direction(row.unit or "", row.metric or "") or "lower"
  end
  local word = row.better and row.better:lower():match "^%s*(%a+)"
  local known =
    { lower = "lower", smaller = "lower", less = "lower", higher = "higher", bigger = "higher", more = "higher" }
  return row.better
      and (known[word or ""] or input:fail(row.line, 'better must be "lower" or "higher", not "%s"', row.better))
    or false
end

local TEXTS = { "commit", "case", "metric", "unit", "project", "variant", "environment" }

---bench's own counters only explain its times, as they did before they were exported.
---@param results table[]
local function mark_counters(results)
  for _, result in ipairs(results) do
    for _, case in ipairs(result.cases) do
      for _, name in tables.each(case.metrics.wall_time and case.metrics.page_faults and counters.names()) do
        (case.metrics[name] or {}).reported = nil
      end
    end
  end
end

---A commit's rows are one result, until a metric comes again with another date.
---@param input bench.Input
---@param out bench.Collection
---@param rows table[] of one commit, with their values and dates read
---@param has_better boolean
local function add_rows(input, out, rows, has_better)
  local started, dates, directions = {}, nil, {}
  for _, row in ipairs(rows) do
    for _, column in ipairs(TEXTS) do
      row[column] = unguarded(row[column])
    end
    if row.suffix and row.unit and row.suffix ~= row.unit then
      input:fail(row.line, 'the value is in "%s", but its unit is "%s"', row.suffix, row.unit)
    elseif not row.case then
      input:fail(row.line, "the case is missing")
    end
    row.unit, row.metric = row.unit or row.suffix, row.metric or "value"
    local name, kind = row.case .. "\0" .. row.metric, row.better or row.metric .. "\0" .. (row.unit or "")
    if not dates or (dates[name] or row.date) ~= row.date then
      started[#started + 1], dates = out:result(row), {}
    end
    dates[name], directions[kind] = row.date, directions[kind] or direction_of(input, row, has_better, out)
    out:add(row.case, row.metric, row.value, { unit = row.unit, better = directions[kind] })
  end
  mark_counters(started)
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
    local spool <close> = spreadsheet.spool()
    spreadsheet.each_row(input, header, function(row)
      numbers:observe(row.value or "", row.line)
      days:observe(row.date or "", row.line)
      spool:add(
        table.concat(
          { row.commit or row.date or "", row.project or "", row.variant or "", row.environment or "" },
          "\0"
        ),
        row
      )
    end)
    spool:each(function(rows)
      rows = tables.filter(rows, function(row)
        row.line = math.tointeger(row.line)
        row.value, row.suffix = numbers:read(tostring(row.value or ""), row.line)
        row.date = row.date and days:read(tostring(row.date), row.line)
        tables.append(empty, not row.value and #empty < 1000 and tostring(row.line))
        return row.value
      end)
      add_rows(input, out, rows, header.columns.better ~= nil)
      out:flush()
    end)
    if #empty > 0 then
      out:warn("left out for lack of a value: line %s", text.some(empty, 5))
    end
  end,
}
