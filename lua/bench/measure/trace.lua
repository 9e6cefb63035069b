-- Reads the samples that the spawner wrote during a traced run.
local fs = require "bench.fs"
local tables = require "bench.util.tables"

local trace = {}

trace.INTERVAL = 0.1
local MAX_POINTS = 3000

local RATES = {
  read_bytes = "read_bandwidth",
  write_bytes = "write_bandwidth",
  disk_read_bytes = "disk_read_bandwidth",
  disk_write_bytes = "disk_write_bandwidth",
}
local AT_START =
  { elapsed_ns = 0, cpu_ns = 0, read_bytes = 0, write_bytes = 0, disk_read_bytes = 0, disk_write_bytes = 0 }

---@param path string
---@return table<string, number[]>? series by name; `time` is each point's seconds since the start
function trace.read(path)
  local rows = {}
  for line in (fs.read(path) or ""):gmatch "[^\n]+" do
    local row = {}
    for name, word in line:gmatch "(%S+)=(%S+)" do
      row[name] = tonumber(word) -- nil for "nan"
    end
    tables.append(rows, row.cpu_ns and row.memory and row)
  end
  if #rows == 0 then
    return nil
  end
  local series, last, stride = {}, AT_START, (#rows - 1) // MAX_POINTS + 1
  ---@param name string
  ---@param value number
  local function add(name, value)
    series[name] = series[name] or {}
    table.insert(series[name], value)
  end
  for index = stride, #rows, stride do
    local row = rows[index]
    local elapsed = row.elapsed_ns - last.elapsed_ns
    add("time", row.elapsed_ns // 1e6 / 1e3)
    add("cpu_utilization", math.max(row.cpu_ns - last.cpu_ns, 0) * 1000 // elapsed / 1e3)
    add("memory", row.memory)
    for counter, name in pairs(RATES) do
      if row[counter] and last[counter] then
        add(name, math.floor(math.max(row[counter] - last[counter], 0) * 1e9 / elapsed))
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
