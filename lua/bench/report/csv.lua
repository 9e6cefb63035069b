-- CSV, one row for each value.
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.csv
local csv = {}

csv.HEADER = "commit,date,case,metric,value,unit,better,project,variant,environment\n"

---An apostrophe keeps a spreadsheet from running a cell as a formula. Import takes it off again.
---@param value? string|number
---@return string
local function cell(value)
  if type(value) ~= "string" then
    return value and text.spell(value) or ""
  end
  value = value:find "^'*%s*[=+@-]" and "'" .. value or value
  return (value:find '[",;\t\r\n]' or value:find "^%s" or value:find "%s$") and '"' .. value:gsub('"', '""') .. '"'
    or value
end

---@param fields any[] in the order of the header
---@return string
function csv.line(fields)
  local cells = {}
  for index = 1, 10 do
    cells[index] = cell(fields[index])
  end
  return table.concat(cells, ",") .. "\n"
end

---@param subject bench.Result
---@param picked? table<string, boolean> only these cases
---@return string
function csv.rows(subject, picked)
  local lines = {}
  for _, case in ipairs(subject.cases) do
    for name, metric in tables.sorted((not picked or picked[case.name]) and case.metrics or {}) do
      for _, value in ipairs(metric.values) do
        lines[#lines + 1] = csv.line {
          subject.commit,
          subject.date,
          case.name,
          name,
          value,
          metric.unit,
          metric.better,
          subject.project,
          subject.variant,
          subject.environment,
        }
      end
    end
  end
  return table.concat(lines)
end

return csv
