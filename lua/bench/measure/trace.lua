-- Reads the samples that the spawner wrote during a traced run.
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local trace = {}

trace.INTERVAL = 0.1
local MAX_POINTS = 3000

local RATES =
  { [4] = "read_bandwidth", [5] = "write_bandwidth", [6] = "disk_read_bandwidth", [7] = "disk_write_bandwidth" }

---@param path string
---@return table<string, number[]>? series by name; `time` is each point's seconds since the start
function trace.read(path)
  local rows = {}
  for line in (fs.read(path) or ""):gmatch "[^\n]+" do
    local row = {}
    for index, word in ipairs(text.words(line)) do
      row[index] = tonumber(word) -- nil for "nan"
    end
    tables.append(rows, row[2] and row[3] and row)
  end
  if #rows == 0 then
    return nil
  end
  local series, last, stride = {}, { 0, 0, 0, 0, 0, 0, 0 }, (#rows - 1) // MAX_POINTS + 1
  ---@param name string
  ---@param value number
  local function add(name, value)
    series[name] = series[name] or {}
    table.insert(series[name], value)
  end
  for index = stride, #rows, stride do
    local row = rows[index]
    local elapsed = row[1] - last[1]
    add("time", row[1] // 1e6 / 1e3)
    add("cpu_utilization", math.max(row[2] - last[2], 0) * 1000 // elapsed / 1e3)
    add("memory", row[3])
    for column, name in pairs(RATES) do
      if row[column] and last[column] then
        add(name, math.floor(math.max(row[column] - last[column], 0) * 1e9 / elapsed))
      end
    end
    last = row
  end
  for _, name in pairs(RATES) do
    series[name] = series[name] and #series[name] == #series.time and series[name] or nil
  end
  return series
end

return trace
