-- CSV with one row for each value. Only the columns `case` and `value` are required.
local bench = require "bench"
local counters = require "bench.counters"
local tables = require "bench.util.tables"
local tabular = require "bench.intake.table"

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

---A commit's rows are one result, until a metric comes again with another date.
---@param out bench.Collection
---@param open table<string, table>
---@param row table
local function enter_result(out, open, row)
  local key =
    table.concat({ row.commit or row.date or "", row.project or "", row.variant or "", row.environment or "" }, "\0")
  local sitting, metric = open[key], row.case .. "\0" .. row.metric
  if not sitting or (sitting.dates[metric] or row.date) ~= row.date then
    sitting = { result = out:result(row), dates = {} }
  end
  open[key], sitting.dates[metric] = sitting, row.date
  out:resume(sitting.result)
end

---bench's own counters only explain its times, as they did before they were exported.
---@param out bench.Collection
local function mark_counters(out)
  for _, result in ipairs(out.results) do
    for _, case in ipairs(result.cases) do
      for _, name in ipairs(case.metrics.wall_time and case.metrics.page_faults and counters.names() or {}) do
        (case.metrics[name] or {}).reported = nil
      end
    end
  end
end

bench.format {
  name = "csv",
  detect = function(input)
    return not input.json and tabular.header(input.text, REQUIRED)
  end,
  read = function(input, out)
    local header = tabular.header(input.text, REQUIRED)
      or input:fail(1, 'no header names the columns "case" and "value"')
    if header.twice then
      input:fail(header.line, 'two columns are called "%s"', header.twice)
    end
    local rows, open, empty = tabular.rows(input, header), {}, {}
    tabular.numbers(input, rows, "value")
    tabular.dates(input, rows, "date")
    for _, row in ipairs(rows) do
      for _, column in ipairs { "commit", "case", "metric", "unit", "project", "variant", "environment" } do
        row[column] = unguarded(row[column])
      end
      if row.suffix and row.unit and row.suffix ~= row.unit then
        input:fail(row.line, 'the value is in "%s", but its unit is "%s"', row.suffix, row.unit)
      elseif row.value and not row.case then
        input:fail(row.line, "the case is missing")
      elseif row.value then
        row.unit, row.metric = row.unit or row.suffix, row.metric or "value"
        enter_result(out, open, row)
        out:add(
          row.case,
          row.metric,
          row.value,
          { unit = row.unit, better = direction_of(input, row, header.columns.better ~= nil, out) }
        )
      else
        empty[#empty + 1] = row.line
      end
    end
    if #empty > 0 then
      out:warn("left out for lack of a value: line %s", require("bench.util.text").some(tables.map(empty, tostring), 5))
    end
    mark_counters(out)
  end,
}
