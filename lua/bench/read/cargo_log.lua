-- What the formats of `cargo bench` share: one log holds several targets, and a panic ends one.
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.CargoBenchmark
---@field name string
---@field target? string
---@field failure? string
---@field seconds? number
---@field value? number in place of that, where it measures something else
---@field unit? string of the value
---@field more? table<string, table> further metrics: each a reading, with its value first
---@field error? number
---@field resolution? number of the value
---@field megabytes_per_second? number

---@class bench.CargoLog
---@field private benchmarks bench.CargoBenchmark[]
---@field private unannounced table<string, integer> results, by name, that did not follow their start
---@field private target? string
---@field private running? bench.CargoBenchmark
---@field private panic? string
local CargoLog = {}
CargoLog.__index = CargoLog

---@return bench.CargoLog
function CargoLog.new()
  return setmetatable({ benchmarks = {}, unannounced = {} }, CargoLog)
end

---Cargo keeps a target's program in deps/, or with its new layout in a folder of the package's.
---@param line string
---@return string? target that the line starts
local function target_of(line)
  return line:find "^%s*Running " and line:match "[/\\]([%w_]+)%-%x+[.%a]*%)?%s*$" or nil
end

---@param content string
---@return { name: string, output: string }[] targets
function CargoLog.targets(content)
  local targets, from = {}, 1
  for first, line, after in ("\n" .. content):gmatch "()\n( *Running [^\n]*)()" do
    if target_of(line) then
      (targets[#targets] or {}).output = content:sub(from, first - 1)
      targets[#targets + 1], from = { name = target_of(line) }, after
    end
  end
  (targets[#targets] or {}).output = content:sub(from)
  return targets
end

---@param benchmark bench.CargoBenchmark
---@return boolean
local function has_result(benchmark)
  return (benchmark.seconds or benchmark.value) ~= nil
end

---@param out bench.Collection
---@param case string
---@param benchmark bench.CargoBenchmark
local function add_metrics(out, case, benchmark)
  local unit = benchmark.seconds and "s" or benchmark.unit or ""
  local name = unit == "s" and "wall_time" or unit:match "^%a+$" and unit ~= "B" and unit:lower() or "value"
  out:add(
    case,
    name,
    benchmark.seconds or benchmark.value,
    { unit = unit, error = benchmark.error, resolution = benchmark.resolution }
  )
  local rate = benchmark.megabytes_per_second
  if rate then
    -- libtest divides by the whole nanoseconds, whatever digits it prints.
    local step = math.max(rate / math.max(math.floor(benchmark.value * 1e9 + 1e-6), 1), 1) * 1e6
    out:add(case, "bandwidth", rate, { unit = "MB/s", explains = true, resolution = step })
  end
  for other, reading in tables.sorted(benchmark.more or {}) do
    out:add(case, other, reading[1], reading)
  end
end

---@param line string
function CargoLog:follow(line)
  local target = target_of(line)
  if target then
    self.target, self.running = target, nil
  elseif line:find("panicked at", 1, true) then
    self.panic = text.trim(line)
    if self.running then
      self.running.failure = self.panic
    end
  end
end

---@param name string
function CargoLog:start(name)
  self.running = { name = name, target = self.target }
  table.insert(self.benchmarks, self.running)
end

---Starts and results can come on different streams, and so out of order.
---@param outcome bench.CargoBenchmark
function CargoLog:finish(outcome)
  if self.running and self.running.name == outcome.name then
    table.remove(self.benchmarks)
  else
    self.unannounced[outcome.name] = (self.unannounced[outcome.name] or 0) + 1
  end
  outcome.target, self.running = self.target, nil
  table.insert(self.benchmarks, outcome)
end

---Equal names of different targets get the target's name in front.
---@param out bench.Collection
function CargoLog:add_to(out)
  local benchmarks = tables.filter(self.benchmarks, function(benchmark)
    local has_result_elsewhere = not (has_result(benchmark) or benchmark.failure)
      and (self.unannounced[benchmark.name] or 0) > 0
    if has_result_elsewhere then
      self.unannounced[benchmark.name] = self.unannounced[benchmark.name] - 1
    end
    return not has_result_elsewhere
  end)
  local is_shared, by_name = {}, tables.index(benchmarks, "name")
  for _, benchmark in ipairs(benchmarks) do
    is_shared[benchmark.name] = is_shared[benchmark.name] or benchmark.target ~= by_name[benchmark.name].target
  end
  for _, benchmark in ipairs(benchmarks) do
    local prefix = is_shared[benchmark.name] and benchmark.target and benchmark.target .. "/" or ""
    local name = prefix .. out:checked(benchmark.name)
    -- Without its target, a name that comes twice may be a repeat or another benchmark.
    local case = benchmark.target and out:identify(benchmark.target .. "/" .. benchmark.name, name) or out:unique(name)
    if has_result(benchmark) then
      add_metrics(out, case, benchmark)
    else
      out:fail(case, benchmark.failure or "it did not finish")
    end
  end
  if self.panic and #tables.filter(benchmarks, has_result) == #benchmarks then
    out:warn("benchmarks may be missing: %s", self.panic)
  end
end

return CargoLog
