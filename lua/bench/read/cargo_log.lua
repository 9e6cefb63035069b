-- What the formats of `cargo bench` share: one log holds several targets, and a panic ends one.
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.CargoBenchmark
---@field name string
---@field target? string
---@field failure? string
---@field seconds? number
---@field error? number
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

---@param line string
function CargoLog:follow(line)
  local target = line:match "^%s*Running .*deps[/\\]([%w_]+)%-%x+"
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
    local has_result_elsewhere = not (benchmark.seconds or benchmark.failure)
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
    local case = out:unique(prefix .. benchmark.name)
    if benchmark.seconds then
      out:add(case, "wall_time", benchmark.seconds, { unit = "s", error = benchmark.error })
      local reading = { unit = "MB/s", better = "higher", explains = true }
      out:add(case, "bandwidth", benchmark.megabytes_per_second or {}, reading)
    else
      out:fail(case, benchmark.failure or "it did not finish")
    end
  end
  if self.panic and #tables.pluck(benchmarks, "seconds") == #benchmarks then
    out:warn("benchmarks may be missing: %s", self.panic)
  end
end

return CargoLog
