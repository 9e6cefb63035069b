-- Finds steps and slow creep in a series' values.
--
-- Plain steps are taken first. Between them, the list is cut wherever two parts have different
-- distributions. From those cuts a model learns the shape of the noise, and gives each commit its
-- chance of being a step. That notices a moved edge or mode too, where timings have their sharpest
-- features. Steps that only follow a slope become creep.
local bench = require "bench"

local stats, tables, tuning, units = bench.stats, bench.tables, bench.tuning.levels, bench.units

---@class bench.Shift on the scale of the values
---@field at integer the index of the first value at the new level
---@field size number
---@field first integer the earliest and latest index that it may be at
---@field last integer
---@field from? integer the first and the last value that it is sized by
---@field to? integer
---@field doubt? number about its size, as a share of that

---@class bench.Slope
---@field first integer
---@field last integer
---@field size number

-- The upper quartile and the median of the moves between normal values, in deviations.
local MOVE_QUARTILE, MOVE_MEDIAN, MOVES_FOR_A_QUARTILE = 1.63, 0.95, 8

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
  return #moves >= MOVES_FOR_A_QUARTILE and stats.quantile(moves, 0.75) / MOVE_QUARTILE
    or stats.median(moves) / MOVE_MEDIAN
end

---@class bench.Search
---@field values number[]
---@field noise number
---@field convincing number a gain in log-likelihood
---@field margin integer the fewest values at one level

---@param search bench.Search
---@param at integer
---@return boolean is_plain the few values on each side of it lie far apart. At the end, two are enough
local function is_plain(search, at)
  local values, margin = search.values, search.margin
  if
    math.abs(values[at] - values[at - 1]) <= tuning.plain / 2 * search.noise or #values - at + 1 < math.min(margin, 2)
  then
    return false
  end
  local before, after = tables.slice(values, at - margin, at - 1), tables.slice(values, at, at + margin - 1)
  local before_least, before_most = stats.range(before)
  local after_least, after_most = stats.range(after)
  local gap = math.max(after_least - before_most, before_least - after_most)
  return math.min(gap * 2, math.abs(stats.median(after) - stats.median(before))) > tuning.plain * search.noise
end

---@param search bench.Search
---@return integer[] edges each part's first index, then one past the last value
local function plain_edges(search)
  local edges, values = { 1 }, search.values
  for at = 2, #values do
    -- A level may be brief if the next step goes on in the same direction. Otherwise it is an outlier.
    local last = edges[#edges]
    local goes_on = last > 1 and (values[at] > values[at - 1]) == (values[last] > values[last - 1])
    tables.append(edges, (at - last >= search.margin or goes_on) and is_plain(search, at) and at)
  end
  return tables.extend(edges, { #search.values + 1 })
end

---@param search bench.Search
---@param first integer
---@param last integer
---@return integer? at
---@return number strength 1 and above is convincing
local function best_cut(search, first, last)
  local at, gain = stats.best_split(search.values, first, last, search.margin)
  return at, at and gain / search.convincing or 0
end

---@param search bench.Search
---@return integer[] edges
local function cut(search)
  local edges, waiting = { 1, #search.values + 1 }, { { 1, #search.values } }
  while #waiting > 0 do
    local first, last = table.unpack(table.remove(waiting))
    local at, strength = best_cut(search, first, last)
    if at and strength >= math.min(tuning.worth_a_look / search.convincing, 1) then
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

---@param search bench.Search
---@param edges integer[] a first guess
---@return number[]? chances for each value, that a new level begins there; nil if there is no noise to model
local function step_chances(search, edges)
  local values, medians = search.values, {}
  for first = 1, #values, 5 do
    medians[#medians + 1] = level(values, math.min(first, #values - 4), first + 4)
  end
  local noise, low, high = noise_of(values), stats.range(medians)
  local step = math.max(noise / tuning.fineness, (high - low + 2 * noise) / tuning.most_levels)
  if step >= noise / 3 or step == math.huge or #values > 20000 then
    return nil
  end
  local deviation, scaled, residuals = noise / step, {}, {}
  local chances, levels
  for part = 1, #edges - 1 do
    local height = level(values, edges[part], edges[part + 1] - 1)
    for index = edges[part], edges[part + 1] - 1 do
      scaled[index], residuals[index] = (values[index] - low + noise) / step, (values[index] - height) / step
    end
  end
  -- The shape of the noise gets sharper as the levels become known.
  for _, width in ipairs(#values >= tuning.enough and tuning.widths or { tuning.widths[1] }) do
    chances, levels = stats.step_chances(scaled, residuals, {
      levels = math.ceil((high - low + 2 * noise) / step),
      width = deviation * width * math.max(1, tuning.values_for_width / #values) ^ (1 / 3),
      gap = math.ceil(deviation * tuning.least_jump),
      chance = math.exp(-math.max(search.convincing, 0)) / (tuning.jump_reach * deviation),
      floor = tuning.outlier_density / deviation,
    })
    for index, value in ipairs(scaled) do
      residuals[index] = value - levels[index]
    end
  end
  return chances
end

---@param chances number[]
---@param at integer
---@param reach integer
---@return number chance of a step within so many values of one
local function chance_near(chances, at, reach)
  local sum = 0
  for index = at - reach, at + reach do
    sum = sum + (chances[index] or 0)
  end
  return sum
end

---@param chances number[]
---@param at integer
---@param reach integer
---@return bench.Shift shift with the values around it at which it is about as likely, and no size yet
local function spread_of(chances, at, reach)
  local shift = { at = at, first = at, last = at, size = 0 }
  for index = at - reach, at + reach do
    if (chances[index] or 0) * tuning.as_likely > chances[at] then
      shift.first, shift.last = math.min(shift.first, index), math.max(shift.last, index)
    end
  end
  return shift
end

---@param chances number[]
---@param margin integer
---@return integer? at the likeliest place of a step that is likely enough
local function likeliest(chances, margin)
  for _, enough in ipairs { { tuning.near, tuning.chance_near }, { tuning.far, tuning.chance_far } } do
    local best, most = nil, 0
    for at = margin + 1, #chances - margin + 1 do
      local is_likely = chances[at] > tuning.least_chance and chance_near(chances, at, enough[1]) >= enough[2]
      local merit = is_likely and math.min(chance_near(chances, at, tuning.near), 1) + chances[at] or 0
      best, most = merit > most and at or best, math.max(merit, most)
    end
    if best then
      return best
    end
  end
end

---@param chances number[] they are used up
---@param margin integer
---@return bench.Shift[] shifts in order
local function likely_steps(chances, margin)
  local found, at = {}, likeliest(chances, margin)
  while at do
    -- A sure step has no chance left beside it, so what is there belongs to another.
    local own = tuning.far
    if chances[at] > tuning.sure then
      own = 0
    elseif chance_near(chances, at, tuning.near) > tuning.sure then
      own = tuning.near
    end
    own = math.max(own, margin - 1)
    found[at] = spread_of(chances, at, own)
    for index = math.max(at - own, 1), math.min(at + own, #chances) do
      chances[index] = 0
    end
    at = likeliest(chances, margin)
  end
  return tables.map(tables.keys(found), function(index)
    return found[index]
  end)
end

---@param search bench.Search of values with no plain step among them
---@return bench.Shift[] shifts in order, with no size yet
local function faint_steps(search)
  local edges = cut(search)
  local is_worth_a_look = #edges > 2
  prune(search, edges)
  local is_long = #search.values >= tuning.enough
  local chances = (#edges > 2 or is_long and is_worth_a_look) and step_chances(search, edges)
  if chances and is_long then
    return likely_steps(chances, search.margin)
  end
  return tables.map(tables.slice(edges, 2, #edges - 1), function(at)
    return spread_of(chances or { [at] = 1 }, at, tuning.near)
  end)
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
  -- Each further step is one more thing fitted, and must earn its place. So must a slope, against a lone step.
  return best < stairs * (1 + tuning.cost_of_a_step * (to - from - 3) / (last - first + 1))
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

---@param search bench.Search
---@return bench.Shift[]
local function steps_of(search)
  local values, plain, all = search.values, plain_edges(search), {}
  for part = 1, #plain - 1 do
    local first, before = plain[part], plain[part] - 1
    tables.append(all, first > 1 and { at = first, first = first, last = first })
    for _, shift in
      ipairs(faint_steps(tables.merge(search, { values = tables.slice(values, first, plain[part + 1] - 1) })))
    do
      all[#all + 1] = { at = before + shift.at, first = before + math.max(shift.first, 2), last = before + shift.last }
    end
  end
  local edges = tables.flatten(1, tables.pluck(all, "at"), #values + 1)
  return tables.map(without_slopes(search, edges), function(index)
    local at = edges[index]
    local from, to = math.max(edges[index - 1], at - tuning.window), math.min(edges[index + 1], at + tuning.window) - 1
    local size = stats.shift(tables.slice(values, from, at - 1), tables.slice(values, at, to))
    local doubt = search.noise * (1 + tuning.errors_of_a_size * math.sqrt(1 / (at - from) + 1 / (to - at + 1)))
    return tables.merge(all[index - 1], { size = size, from = from, to = to, doubt = doubt / math.abs(size) })
  end)
end

---@param count integer of a slope's values
---@return integer count of those that stand for each of its ends
local function end_of_a_slope(count)
  return math.max(count // tuning.fewest_for_creep, 1)
end

---@param values number[]
---@param first integer
---@param last integer
---@return number? size of a steady trend, if the order of the values shows one beyond doubt
local function trend(values, first, last)
  local count = last - first + 1
  local correlation = count >= tuning.fewest_for_creep and math.abs(stats.drift(values, first, last)) or 0
  if correlation < tuning.creep_correlation and correlation * math.sqrt(count - 1) < tuning.creep_errors then
    return nil
  end
  local part = end_of_a_slope(count)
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
    shifts = steps_of(search)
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
      size
        and math.abs(size) >= tuning.creep_thresholds * tolerance(first)
        and { first = first, last = at - 1, size = size }
    )
    first = at
  end
  return shifts, slopes
end

---@param values number[]
---@param found bench.Shift|bench.Slope
---@return number[] before the values that it starts from
---@return number[] after
local function sides_of(values, found)
  if found.at then
    return tables.slice(values, found.from or found.at - 1, found.at - 1),
      tables.slice(values, found.at, found.to or found.at)
  end
  local part = end_of_a_slope(found.last - found.first + 1)
  return tables.slice(values, found.first, found.first + part - 1),
    tables.slice(values, found.last - part + 1, found.last)
end

---A change is shown between two values that were measured.
---@param values number[]
---@param wanted number
---@return number
local function nearest(values, wanted)
  local best = values[1]
  for _, value in ipairs(values) do
    best = math.abs(value - wanted) < math.abs(best - wanted) and value or best
  end
  return best
end

bench.detector {
  name = "levels",
  piecewise = true,
  find = function(points, series)
    local values, relative = tables.pluck(points, "value"), series.relative
    local function tolerance(at)
      return series.tolerance(values[math.max(at - 1, 1)], values[at], relative)
    end
    ---@param found bench.Shift|bench.Slope
    ---@return bench.Change
    local function as_change(found)
      local old, new = sides_of(values, found)
      local before = stats.ranked(old, (#old + 1) // 2)
      local after = nearest(new, relative and before * math.exp(found.size) or before + found.size)
      local change, difference = before > 0 and after / before - 1 or nil, after - before
      return {
        at = found.at or found.last,
        first = found.first,
        last = found.last,
        change = units.is_finite(change) and change or nil,
        difference = difference,
        before = before,
        doubt = found.doubt,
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
