-- Where a commit was paired with the one before it, that ratio is believed over the two values,
-- between which the machine may have drifted. The rest of a series is left to the detector "levels".
local bench = require "bench"

local stats, tables = bench.stats, bench.tables

---A case that was left undecided keeps its base, so two points in a row can have been paired with the same.
---@param points bench.Point[]
---@param index integer
---@return number[]? change against the point before, then its interval if it has one
local function paired_change(points, index)
  local point, before = points[index], points[index - 1]
  if not before or not point.base_commit or (point.paired_change or -1) <= -1 then
    return nil
  elseif point.base_commit == before.commit then
    return { point.paired_change, point.paired_low, point.paired_high }
  elseif point.base_commit == before.base_commit and (before.paired_change or -1) > -1 then
    local is_shown = before.paired_low and (before.paired_low > 0 or before.paired_high < 0)
    local known = 1 + (is_shown and before.paired_change or 0)
    return tables.map({ point.paired_change, point.paired_low, point.paired_high }, function(change)
      return (1 + change) / known - 1
    end)
  end
end

---@param points bench.Point[]
---@param index integer of one that was paired
---@param series bench.DetectorSeries
---@return bench.Change? step
local function paired_step(points, index, series)
  local point, change, low, high = points[index], table.unpack(assert(paired_change(points, index)))
  local before = point.value / (1 + change)
  local is_shown = low and (low > 0 or high < 0)
  if is_shown and before > 0 and math.abs(math.log(1 + change)) >= series.tolerance(before, point.value, true) then
    return { at = index, change = change, difference = point.value - before, method = "paired" }
  end
end

---@param points bench.Point[]
---@param index integer
---@return number? ratio of its value to that of the point before, by their pairs
local function paired_ratio(points, index)
  local point, before = points[index], points[index - 1]
  return paired_change(points, index)
    and (1 + point.paired_change) / (point.base_commit == before.commit and 1 or 1 + before.paired_change)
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
    local ratio = paired_ratio(points, index)
    tables.append(ratios, ratio and math.log(ratio))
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
    local ratio = paired_ratio(points, index) or point.value / points[index - 1].value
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
  piecewise = true,
  find = function(points, series)
    local shifts, slopes = bench.plugin("detector", "levels").find(points, series)
    local shift_at, steps, paired_count = {}, {}, 0
    for _, shift in ipairs(shifts) do
      shift_at[type(shift) == "table" and shift.at or shift] = shift
    end
    for index = 2, #points do
      if paired_change(points, index) then
        paired_count = paired_count + 1
        tables.append(steps, paired_step(points, index, series))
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
