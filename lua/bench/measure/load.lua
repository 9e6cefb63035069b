-- Watches, between rounds, how much of the machine other work wants.
local fs = require "bench.fs"
local machine = require "bench.measure.machine"
local process = require "bench.process"

---@class bench.Load
---@field private start bench.ProcessorTimes
---@field private last number when it last looked
---@field private looks integer
---@field private others integer runnable tasks besides bench, summed over the looks
local Load = {}
Load.__index = Load

local INTERVAL, FEWEST_LOOKS = 0.1, 5

---@return bench.Load
function Load.new()
  return setmetatable({ start = machine.processor_times(), last = process.now(), looks = 0, others = 0 }, Load)
end

---To be called while no workload runs.
function Load:look()
  if process.now() - self.last >= INTERVAL then
    local runnable = tonumber((fs.read "/proc/loadavg" or ""):match "(%d+)/") or 1
    self.last, self.looks, self.others = process.now(), self.looks + 1, self.others + math.max(runnable - 1, 0)
  end
end

---@return number? share of the cores that other tasks and other virtual machines wanted; nil if it is not known
function Load:share()
  local start, now = self.start, self.looks >= FEWEST_LOOKS and machine.processor_times()
  if now and now.cores > 0 and now.ticks > start.ticks then
    return self.others / self.looks / now.cores + (now.stolen - start.stolen) / (now.ticks - start.ticks)
  end
end

return Load
