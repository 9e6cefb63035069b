-- bench.stats: plain statistics over lists of numbers.
local host = require "bench.host.stats"

---@class bench.stats
local stats = {}

---@type fun(values: number[], ...: integer): number ... the value of each rank; 1 is the smallest
stats.ranked = host.ranked

---Where a stretch is best cut in two, and the gain in log-likelihood.
---@type fun(values: number[], first: integer, last: integer, margin: integer): integer?, number
stats.best_split = host.best_split

---The rank correlation of a stretch with its order: 1 if it only rises, -1 if it only falls.
---@type fun(values: number[], first: integer, last: integer): number
stats.drift = host.drift

---The median of all differences between a value after and a value before.
---@type fun(before: number[], after: number[]): number
stats.shift = host.shift

---@type fun(points: number[], sample: number[], width: number): number[]
stats.log_density = host.log_density

---@class bench.LevelModel in steps of its grid, whose levels are 0 to levels - 1
---@field levels integer
---@field width number of the kernel that smooths the residuals into the shape of the noise
---@field gap integer the smallest jump
---@field chance number of a jump to one particular level
---@field floor number the density of an outlier

---For each value, the chance that a new level begins there, and its likeliest level.
---@type fun(values: number[], residuals: number[], model: bench.LevelModel): number[], integer[]
stats.step_chances = host.step_chances

---@param values number[] at least one
---@return number
function stats.median(values)
  local count = #values
  if count == 1 then
    return values[1]
  end
  local low, high = host.ranked(values, (count + 1) // 2, count // 2 + 1)
  local median = low == high and low or low / 2 + high / 2
  return math.type(values[1]) == "integer" and math.tointeger(median) or median
end

---@param change? number head / base - 1
---@return number log_ratio which is finite also for a fall to zero
function stats.log_ratio(change)
  return math.log(math.max(1 + (change or 0), 1e-9))
end

---@param values number[]
---@param share number from 0 to 1
---@return number
function stats.quantile(values, share)
  local position = 1 + share * (#values - 1)
  local low, high = host.ranked(values, math.floor(position), math.ceil(position))
  return low + (high - low) * (position % 1)
end

---@param values number[]
---@return number least
---@return number most
function stats.range(values)
  return host.ranked(values, 1, #values)
end

---@param values number[]
---@return number
function stats.mean(values)
  -- Around the first value, so that equal values give exactly that value.
  local first, sum = values[1] + 0.0, 0.0
  for index = 1, #values do
    sum = sum + (values[index] - first)
  end
  return first + sum / #values
end

---@param values number[]
---@return number deviation the sample's standard deviation; 0 for one value
function stats.deviation(values)
  local mean, sum = stats.mean(values), 0.0
  for index = 1, #values do
    sum = sum + (values[index] - mean) ^ 2
  end
  return #values > 1 and math.sqrt(sum / (#values - 1)) or 0
end

---The median absolute deviation, scaled to estimate a normal distribution's deviation.
---@param values number[]
---@return number
function stats.robust_deviation(values)
  local median, distances = stats.median(values), {}
  for index = 1, #values do
    distances[index] = math.abs(values[index] - median) + 0.0
  end
  return 1.4826 * stats.median(distances)
end

---The chance that Student's t lies within ±tan(angle)·√freedom. For whole degrees of freedom
---this is a finite series.
---@param angle number
---@param freedom integer
---@return number
local function t_within(angle, freedom)
  local odd, cosine = freedom % 2, math.cos(angle)
  local term, sum = odd == 1 and cosine or 1, 0
  for k = odd + 2, freedom, 2 do
    sum, term = sum + term, term * cosine * cosine * (k - 1) / k
  end
  return odd == 1 and (angle + math.sin(angle) * sum) * 2 / math.pi or math.sin(angle) * sum
end

local known_t = {}

---The value that Student's t exceeds, in either direction, with chance `alpha`.
---@param alpha number
---@param freedom integer
---@return number
function stats.t_critical(alpha, freedom)
  freedom = freedom > 40 and math.min(freedom, 200) // 20 * 20 or freedom -- a hair wider, and found sooner
  local key = alpha .. " " .. freedom
  if not known_t[key] then
    local low, high = 0, math.pi / 2
    for _ = 1, 50 do
      local middle = (low + high) / 2
      if t_within(middle, freedom) < 1 - alpha then
        low = middle
      else
        high = middle
      end
    end
    known_t[key] = math.tan(high) * math.sqrt(freedom)
  end
  return known_t[key]
end

---Thins a list out, for drawing.
---@param values number[]
---@param most integer
---@return number[] medians of at most so many stretches of the same length
function stats.medians(values, most)
  local medians, count = {}, math.min(#values, most)
  for index = 1, count do
    local first, last = (index - 1) * #values // count + 1, index * #values // count
    medians[index] = stats.median(table.move(values, first, last, 1, {}))
  end
  return medians
end

return stats
