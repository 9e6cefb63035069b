-- Watches, between rounds, how much of the machine other work wants.
local fs = require "bench.fs"
local process = require "bench.process"
local text = require "bench.util.text"

---@class bench.Load
---@field private start { cores: integer, ticks: number, stolen: number }
---@field private last number when it last looked
---@field private looks integer
---@field private others integer runnable tasks besides bench, summed over the looks
local Load = {}
Load.__index = Load

local INTERVAL, FEWEST_LOOKS = 0.1, 5

---@return { cores: integer, ticks: number, stolen: number }
local function processor_times()
  local content, ticks = fs.read "/proc/stat" or "", 0
  local fields = text.words(content:match "^cpu ([^\n]*)" or "")
  for index = 1, 8 do
    ticks = ticks + (tonumber(fields[index]) or 0)
  end
  return { cores = select(2, content:gsub("\ncpu%d", "")), ticks = ticks, stolen = tonumber(fields[8]) or 0 }
end

---@return bench.Load
function Load.new()
  return setmetatable({ start = processor_times(), last = process.now(), looks = 0, others = 0 }, Load)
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
  local start, now = self.start, self.looks >= FEWEST_LOOKS and processor_times()
  if now and now.cores > 0 and now.ticks > start.ticks then
    return self.others / self.looks / now.cores + (now.stolen - start.stolen) / (now.ticks - start.ticks)
  end
end

return Load
