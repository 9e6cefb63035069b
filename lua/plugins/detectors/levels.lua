-- Finds steps and slow creep in a series' values.
--
-- The list is cut wherever two parts have different distributions. That notices a moved edge or
-- mode too, where timings have their sharpest features. Weak cuts are then dropped, cuts that only
-- follow a slope become creep, and each one that is left is moved to its likeliest commit.
local bench = require "bench"

local stats, tables, units = bench.stats, bench.tables, bench.units

---@class bench.Shift on the scale of the values
---@field at integer the index of the first value at the new level
---@field size number
---@field first integer the earliest and latest index that it may be at
---@field last integer

---@class bench.Slope
---@field first integer
---@field last integer
---@field size number

local WORTH_A_LOOK = 2 -- a gain in log-likelihood
local PLAIN = 10 -- a step of this many deviations needs only a few values on each side
local WINDOW = 100 -- values on each side that a step is sized and placed by

---@param values number[]
---@param first integer
---@param last integer
---@return number
local function level(values, first, last)
  return stats.median(tables.slice(values, first, last))
end

---The noise of one value, from the moves between neighbours, which steps hardly affect.
---@param values number[]
---@return number
local function noise_of(values)
  local moves = {}
  for index = 2, #values do
    moves[index - 1] = math.abs(values[index] - values[index - 1])
  end
  return #moves >= 8 and stats.quantile(moves, 0.75) / 1.63 or stats.median(moves) / 0.95
end

---@class bench.Search
---@field values number[]
---@field noise number
---@field convincing number a gain in log-likelihood
---@field margin integer the fewest values at one level

---@param search bench.Search
---@param first integer
---@param last integer
---@return integer? at
---@return number strength 1 and above is convincing
local function best_cut(search, first, last)
  local values = search.values
  local at, gain = stats.best_split(values, first, last, search.margin)
  if not at then
    return nil, 0
  end
  local before_least, before_most = stats.range(tables.slice(values, math.max(first, at - search.margin), at - 1))
  local after_least, after_most = stats.range(tables.slice(values, at, math.min(last, at + search.margin - 1)))
  local gap = math.max(after_least - before_most, before_least - after_most)
  local size =
    math.abs(level(values, at, math.min(last, at + WINDOW)) - level(values, math.max(first, at - WINDOW), at - 1))
  return at, math.max(gain / search.convincing, math.min(gap * 2, size) > PLAIN * search.noise and 1 or 0)
end

---@param search bench.Search
---@return integer[] edges each part's first index, then one past the last value
local function cut(search)
  local edges, waiting = { 1, #search.values + 1 }, { { 1, #search.values } }
  while #waiting > 0 do
    local first, last = table.unpack(table.remove(waiting))
    local at, strength = best_cut(search, first, last)
    if at and strength >= math.min(WORTH_A_LOOK / search.convincing, 1) then
      edges[#edges + 1] = at
      tables.extend(waiting, { { first, at - 1 }, { at, last } })
    end
  end
  table.sort(edges)
  return edges
end

---Settles each cut between its neighbours, and drops the weakest until all are convincing.
---@param search bench.Search
---@param edges integer[]
local function prune(search, edges)
  local strengths = { math.huge }
  ---@param index integer
  local function settle(index)
    if index > 1 and index < #edges then
      local at, strength = best_cut(search, edges[index - 1], edges[index + 1] - 1)
      edges[index], strengths[index] = at or edges[index], strength
    end
  end
  for index = 2, #edges - 1 do
    settle(index)
  end
  while #edges > 2 do
    local weakest = 2
    for index = 3, #edges - 1 do
      weakest = strengths[index] < strengths[weakest] and index or weakest
    end
    if strengths[weakest] >= 1 then
      break
    end
    table.remove(edges, weakest)
    table.remove(strengths, weakest)
    settle(weakest - 1)
    settle(weakest)
  end
end

---Places a step where the values fit best, given the shape of the noise around the two levels.
---@param search bench.Search
---@param first integer
---@param at integer
---@param last integer
---@return bench.Shift
local function place(search, first, at, last)
  first, last = math.max(first, at - WINDOW), math.min(last, at + WINDOW - 1)
  local values, split = tables.slice(search.values, first, last), at - first + 1
  local size, fits = 0, {}
  for _ = 1, 2 do
    size = stats.shift(tables.slice(values, 1, split - 1), tables.slice(values, split))
    local lowered, residuals = {}, {}
    for index, value in ipairs(values) do
      lowered[index], residuals[index] = value - size, index >= split and value - size or value
    end
    local width = math.max(stats.robust_deviation(residuals) / 4, math.abs(size) / 100, 1e-300)
    local as_before, as_after =
      stats.log_density(values, residuals, width), stats.log_density(lowered, residuals, width)
    local sum = 0
    for index = 2, #values - search.margin + 1 do
      sum = sum + as_before[index - 1] - as_after[index - 1]
      fits[index] = index > search.margin and sum or nil
    end
    for index = search.margin + 1, #values - search.margin + 1 do
      split = fits[index] > fits[split] and index or split
    end
  end
  local shift = { at = first + split - 1, size = size, first = math.maxinteger, last = 0 }
  for index, fit in pairs(fits) do
    if fit > fits[split] - math.log(20) then
      shift.first, shift.last = math.min(shift.first, first + index - 1), math.max(shift.last, first + index - 1)
    end
  end
  return shift
end

---@param search bench.Search
---@param first integer
---@param last integer
---@param model fun(index: integer): number
---@return number misfit the sum of the distances from the model
local function misfit(search, first, last, model)
  local sum = 0
  for index = first, last do
    sum = sum + math.abs(search.values[index] - model(index))
  end
  return sum
end

---Whether a slope explains the values around some cuts, all in one direction, better than they do.
---@param search bench.Search
---@param edges integer[]
---@param from integer the first cut
---@param to integer the last cut
---@return boolean
local function is_slope(search, edges, from, to)
  local values, first, last = search.values, edges[from - 1], edges[to + 1] - 1
  local stairs = 0
  for part = from - 1, to do
    local height = level(values, edges[part], edges[part + 1] - 1)
    stairs = stairs + misfit(search, edges[part], edges[part + 1] - 1, function()
      return height
    end)
  end
  local low, high = level(values, first, edges[from] - 1), level(values, edges[to], last)
  local start, finish = (first + edges[from] - 1) / 2, (edges[to] + last) / 2
  local best = misfit(search, first, last, function(index)
    return low + (high - low) * (index - start) / (finish - start)
  end)
  if to > from then -- a slope between two flat stretches
    local tread = (edges[to] - edges[from]) / (to - from)
    best = math.min(
      best,
      misfit(search, first, last, function(index)
        return low
          + (high - low)
            * math.min(math.max((index + 0.5 - edges[from] + tread / 2) / (edges[to] - edges[from] + tread), 0), 1)
      end)
    )
  end
  -- Each further step is one more thing fitted, and must earn its place.
  return best < stairs * (1 + 1.5 * (to - from - 1) / (last - first + 1))
end

---@param search bench.Search
---@param edges integer[]
---@return integer[] cuts the indexes in `edges` of those that are steps
local function without_slopes(search, edges)
  local rises, kept = {}, {}
  for index = 2, #edges - 1 do
    rises[index] = level(search.values, edges[index], edges[index + 1] - 1)
      - level(search.values, edges[index - 1], edges[index] - 1)
  end
  local function sift(from, to)
    if from <= to and not is_slope(search, edges, from, to) then
      local largest = from
      for index = from, to do
        largest = math.abs(rises[index]) > math.abs(rises[largest]) and index or largest
      end
      sift(from, largest - 1)
      kept[#kept + 1] = largest
      sift(largest + 1, to)
    end
  end
  local from = 2
  for to = 2, #edges - 1 do
    if to == #edges - 1 or (rises[to + 1] > 0) ~= (rises[to] > 0) then
      sift(from, to)
      from = to + 1
    end
  end
  return kept
end

---@param values number[]
---@param first integer
---@param last integer
---@return number? size of a steady trend, if the order of the values shows one beyond doubt
local function trend(values, first, last)
  local count = last - first + 1
  local correlation = count >= 8 and math.abs(stats.drift(values, first, last)) or 0
  if correlation < 0.95 and correlation * math.sqrt(count - 1) < 4.5 then
    return nil
  end
  local part = math.max(count // 8, 1)
  local rise = level(values, last - part + 1, last) - level(values, first, first + part - 1)
  return rise * (count - 1) / (count - part)
end

---@param values number[] oldest first
---@param tolerance fun(at: integer): number the smallest change worth telling
---@param series bench.DetectorSeries
---@return bench.Shift[] shifts
---@return bench.Slope[] slopes
local function shifts_and_slopes(values, tolerance, series)
  local shifts, slopes = {}, {}
  local search = {
    values = values,
    noise = noise_of(values),
    margin = series.rule.step_points,
    convincing = series.rule.step_evidence,
  }
  if series.exact then -- there is no noise, so every move is real
    for index = 2, #values do
      shifts[index - 1] = { at = index, first = index, last = index, size = values[index] - values[index - 1] }
    end
  else
    local edges = cut(search)
    prune(search, edges)
    shifts = tables.map(without_slopes(search, edges), function(index)
      return place(search, edges[index - 1], edges[index], edges[index + 1] - 1)
    end)
  end
  local first = 1
  shifts = tables.filter(shifts, function(shift)
    local counts = shift.size ~= 0 and math.abs(shift.size) >= tolerance(shift.at) * (1 - 1e-9) and shift.at > first
    first = counts and shift.at or first
    return counts
  end)
  first = 1
  for _, at in ipairs(tables.extend(tables.pluck(shifts, "at"), { #values + 1 })) do
    local size = trend(values, first, at - 1)
    tables.append(
      slopes,
      size and math.abs(size) >= 2 * tolerance(first) and { first = first, last = at - 1, size = size }
    )
    first = at
  end
  return shifts, slopes
end

bench.detector {
  name = "levels",
  find = function(points, series)
    local values, relative = tables.pluck(points, "value"), series.relative
    local function tolerance(at)
      return series.tolerance(values[math.max(at - 1, 1)], values[at], relative)
    end
    ---@param found bench.Shift|bench.Slope
    ---@return bench.Change
    local function as_change(found)
      local from = found.at and found.at - 1 or found.first
      local before = level(values, from - 2, from)
      local change = relative and math.exp(found.size) - 1 or before > 0 and found.size / before or nil
      local difference = relative and before * (units.is_finite(change) and change or 0) or found.size
      return {
        at = found.at or found.last,
        first = found.first,
        last = found.last,
        change = units.is_finite(change) and change or nil,
        difference = difference,
        method = "levels",
      }
    end
    local scaled = tables.map(values, function(value)
      return relative and math.log(value) or value + 0.0
    end)
    local shifts, slopes = shifts_and_slopes(scaled, tolerance, series)
    return tables.map(shifts, as_change), tables.map(slopes, as_change)
  end,
}
