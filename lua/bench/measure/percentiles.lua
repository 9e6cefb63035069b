-- Turns the distributions of runs into percentiles. Neighbouring runs are pooled until a percentile has
-- enough samples beyond it, and all sides close their pools in the same round, so that these stay paired.
local Distribution = require "bench.measure.distribution"
local samples = require "bench.measure.sample"
local tables = require "bench.util.tables"

---@class bench.Percentiles of one side
---@field private measured bench.CaseResult
---@field private pools table<string, { percent: integer, pool: bench.Distribution, runs: integer }> by metric
---@field private wholes table<string, bench.Distribution> of all runs, by name
local Percentiles = {}
Percentiles.__index = Percentiles

local PERCENTS, BEYOND = { 50, 90, 99 }, 10
local MOST_POOLED = 20 -- runs, for a percentile that is worth waiting for

---@param percent integer
---@return integer count of samples
local function needed(percent)
  return BEYOND * 100 // (100 - percent)
end

---@param measured bench.CaseResult
---@return bench.Percentiles
function Percentiles.new(measured)
  return setmetatable({ measured = measured, pools = {}, wholes = {} }, Percentiles)
end

---@param distributions table<string, bench.Distribution> of one run
function Percentiles:add(distributions)
  for name, distribution in pairs(distributions) do
    local whole = self.wholes[name] or Distribution.new(distribution.kind)
    whole:absorb(distribution)
    if whole.count > 0 then
      self.wholes[name] = whole
      self.measured.distributions = tables.merge(self.measured.distributions, { [name] = whole:outline() })
    end
    for _, percent in ipairs(PERCENTS) do
      local metric = ("%s_p%d"):format(name, percent)
      local open = self.pools[metric] or { percent = percent, pool = Distribution.new(distribution.kind), runs = 0 }
      open.pool:absorb(distribution)
      self.pools[metric], open.runs = open, open.runs + 1
    end
  end
end

---@param sides bench.Percentiles[]
---@param number integer of the round that has just ended
function Percentiles.close_round(sides, number)
  local is_short = {}
  for _, side in ipairs(sides) do
    for metric, open in pairs(side.pools) do
      is_short[metric] = is_short[metric] or open.pool.count < needed(open.percent)
    end
  end
  for _, side in ipairs(sides) do
    for metric, open in pairs(side.pools) do
      if not is_short[metric] then
        samples.add_value(side.measured, metric, open.pool.kind, number, open.pool:percentile(open.percent))
        side.pools[metric] = nil
      end
    end
  end
end

---@return boolean awaited a percentile has no value yet, but will have some
function Percentiles:is_awaited()
  for metric, open in pairs(self.pools) do
    if not self.measured.metrics[metric] and open.pool.count / open.runs * MOST_POOLED >= needed(open.percent) then
      return true
    end
  end
  return false
end

---@return table<string, string> reasons for the percentiles that may have no value
function Percentiles:absent()
  local reasons = {}
  for metric, open in tables.sorted(self.pools) do
    reasons[metric] = ("it takes %d samples on each side, and there were %d"):format(
      needed(open.percent),
      open.pool.count
    )
  end
  return reasons
end

return Percentiles
