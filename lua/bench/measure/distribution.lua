-- Any number of samples in bounded memory: buckets that are each 0.5% wider than the last.
local tables = require "bench.util.tables"

---@class bench.Distribution
---@field count integer
---@field most number
---@field kind table the unit and direction of its percentiles
---@field private counts table<integer, integer> by bucket
---@field private means table<integer, number>
local Distribution = {}
Distribution.__index = Distribution

local GROWTH = math.log(1.005)
local ZERO = 200000 -- beyond the bucket of any number

---@param kind table
---@return bench.Distribution
function Distribution.new(kind)
  return setmetatable({ kind = kind, count = 0, most = -math.huge, counts = {}, means = {} }, Distribution)
end

---@param value number finite
---@param count? integer 1 by default
function Distribution:add(value, count)
  count = count or 1
  local bucket = value == 0 and 0 or (ZERO + math.floor(math.log(math.abs(value)) / GROWTH)) * (value < 0 and -1 or 1)
  local total, mean = (self.counts[bucket] or 0) + count, self.means[bucket] or value
  self.counts[bucket], self.means[bucket] = total, mean == value and value or mean + (value - mean) * (count / total)
  self.count, self.most = self.count + count, math.max(self.most, value)
end

---@param other bench.Distribution
function Distribution:absorb(other)
  for bucket, count in pairs(other.counts) do
    self:add(other.means[bucket], count)
  end
  self.most = math.max(self.most, other.most)
end

---@param percent integer
---@return number value that so many per cent of the samples do not exceed
function Distribution:percentile(percent)
  local left, buckets = (self.count * percent + 99) // 100, tables.keys(self.counts)
  for _, bucket in ipairs(buckets) do
    left = left - self.counts[bucket]
    if left <= 0 then
      return self.means[bucket]
    end
  end
  return self.most
end

-- In tenths of a per cent, closer together in the tail.
local STOPS = { 1, 100, 200, 300, 400, 500, 600, 700, 750, 800, 850, 900, 925, 950, 960, 970, 980, 990, 995, 998, 999 }

---@return bench.SampleDistribution outline as a result keeps it
function Distribution:outline()
  local outline, seen, at = { unit = self.kind.unit, count = self.count, percents = {}, values = {} }, 0, 1
  for _, bucket in ipairs(tables.keys(self.counts)) do
    seen = seen + self.counts[bucket]
    while STOPS[at] and seen * 1000 >= self.count * STOPS[at] do
      outline.percents[at], outline.values[at], at = STOPS[at] / 10, self.means[bucket], at + 1
    end
  end
  outline.percents[at], outline.values[at] = 100, self.most
  return outline
end

return Distribution
