-- Where a commit was paired with the one before it, that ratio is believed over the two values,
-- between which the machine may have drifted. The rest of a series is left to the detector "levels".
local bench = require "bench"

local stats, tables = bench.stats, bench.tables

---@param points bench.Point[]
---@param index integer
---@return boolean
local function is_paired(points, index)
  local point, before = points[index], points[index - 1]
  return before ~= nil
    and (point.paired_change or -1) > -1
    and point.base_commit ~= nil
    and point.base_commit == before.commit
end

---@param point bench.Point one that was paired
---@param index integer
---@param series bench.DetectorSeries
---@return bench.Change? step
local function paired_step(point, index, series)
  local change = point.paired_change --[[@as number]]
  local before = point.value / (1 + change)
  local is_shown = point.paired_low and (point.paired_low > 0 or point.paired_high < 0)
  if is_shown and before > 0 and math.abs(math.log(1 + change)) >= series.tolerance(before, point.value, true) then
    return { at = index, change = change, difference = point.value - before, method = "paired" }
  end
end

---Changes that each pass unnoticed, but keep the same sign too often for chance.
---@param points bench.Point[]
---@param first integer
---@param last integer
---@param series bench.DetectorSeries
---@return bench.Change?
local function paired_creep(points, first, last, series)
  local ratios = {}
  for index = first + 1, last do
    tables.append(ratios, is_paired(points, index) and math.log(1 + points[index].paired_change))
  end
  local count = #ratios
  if count < 3 then
    return nil
  end
  local total, alpha = stats.mean(ratios) * count, 1 - series.rule.creep_confidence
  local chance = stats.t_critical(alpha, count - 1) * stats.deviation(ratios) * math.sqrt(count)
  local tolerance = series.tolerance(points[math.max(first - 1, 1)].value, points[first].value, true)
  if total ~= 0 and math.abs(total) >= math.max(tolerance, chance) then
    local change = math.exp(total) - 1
    return { at = last, first = first, change = change, difference = change * points[first].value, method = "paired" }
  end
end

---The series as its pairs tell it, which is without the machine's drift, at the height of its values.
---@param points bench.Point[]
---@return number[]? levels
local function levels_of(points)
  local levels, offsets = { 0 }, { math.log(points[1].value) }
  for index = 2, #points do
    local point = points[index]
    local ratio = is_paired(points, index) and 1 + point.paired_change or point.value / points[index - 1].value
    levels[index] = levels[index - 1] + math.log(ratio)
    offsets[index] = math.log(point.value) - levels[index]
  end
  local height = stats.median(offsets)
  levels = tables.map(levels, function(level)
    return math.exp(level + height)
  end)
  return #tables.filter(levels, bench.units.is_finite) == #levels and levels or nil
end

bench.detector {
  name = "pairs",
  find = function(points, series)
    local shifts, slopes = bench.plugin("detector", "levels").find(points, series)
    local shift_at, steps, paired_count = {}, {}, 0
    for _, shift in ipairs(shifts) do
      shift_at[type(shift) == "table" and shift.at or shift] = shift
    end
    for index = 2, #points do
      if is_paired(points, index) then
        paired_count = paired_count + 1
        tables.append(steps, paired_step(points[index], index, series))
      else
        tables.append(steps, shift_at[index])
      end
    end
    local levels = paired_count > 0 and series.relative and not series.exact and levels_of(points) or nil
    if paired_count * 2 < #points or not series.relative then
      return steps, slopes, levels
    end
    local creep, first = {}, 1
    for _, step in ipairs(tables.extend(tables.slice(steps, 1), { #points + 1 })) do
      local at = type(step) == "table" and step.at or step --[[@as integer]]
      tables.append(creep, paired_creep(points, first, at - 1, series))
      first = at
    end
    return steps, creep, levels
  end,
}
