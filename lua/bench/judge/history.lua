-- Reads a series: its breaks, steps and creep. Where a commit was paired with the one before it,
-- that ratio is believed over the two values, between which the machine may have drifted.
local result = require "bench.core.result"
local rows = require "bench.judge.row"
local stats = require "bench.stats"
local steps = require "bench.judge.steps"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local history = {}

---@class bench.Change a step or a creep
---@field at integer the index of the first point at the new level; for creep, of its last point
---@field first integer for a step, the earliest and latest point that it may be at
---@field last integer
---@field change? number
---@field difference number
---@field verdict? "regressed"|"improved"
---@field method "paired"|"levels"

---@class bench.Outline
---@field steps bench.Change[]
---@field creep bench.Change[]
---@field breaks integer[] points at which the case's definition or unit changed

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

---Changes that each pass unnoticed, but keep the same sign too often for chance.
---@param points bench.Point[]
---@param first integer
---@param last integer
---@param tolerance number
---@return bench.Change?
local function paired_creep(points, first, last, tolerance)
  local ratios = {}
  for index = first + 1, last do
    ratios[#ratios + 1] = is_paired(points, index) and math.log(1 + points[index].paired_change) or nil
  end
  local count = #ratios
  local total = count >= 3 and stats.mean(ratios) * count or 0
  if
    count >= 3
    and math.abs(total)
      >= math.max(tolerance, stats.t_critical(0.002, count - 1) * stats.deviation(ratios) * math.sqrt(count))
  then
    local change = math.exp(total) - 1
    return total ~= 0
        and {
          at = last,
          first = first,
          last = last,
          change = change,
          difference = change * points[first].value,
          method = "paired",
        }
      or nil
  end
end

---@param points bench.Point[] with no break among them
---@param row bench.Row
---@param settings bench.Settings
---@return bench.Change[] steps
---@return bench.Change[] creep
local function read_stretch(points, row, settings)
  local values = tables.pluck(points, "value")
  local logarithmic = settings.threshold.unit == "%" and stats.range(values) > 0
  local scaled = tables.map(values, function(value)
    return logarithmic and math.log(value) or value + 0.0
  end)
  ---@param at integer
  ---@return number
  local function tolerance(at)
    return rows.tolerance(settings, values[math.max(at - 1, 1)], values[at], logarithmic)
  end
  ---@param found bench.Shift|bench.Slope
  ---@param from integer a point at the old level
  ---@return bench.Change
  local function as_change(found, from)
    local level = stats.median(tables.slice(values, from - 2, from))
    local change = logarithmic and math.exp(found.size) - 1 or level > 0 and found.size / level or nil
    change = units.is_finite(change) and change or nil
    local difference = logarithmic and level * (change or 0) or found.size
    return {
      at = found.at or found.last,
      first = found.first,
      last = found.last,
      change = change,
      difference = difference,
      method = "levels",
    }
  end
  local shifts, slopes = steps.find(scaled, tolerance, row.exact and row.unit ~= "ratio")
  local shift_at, found, paired_count = tables.index(shifts, "at"), {}, 0
  for index = 2, #points do
    local point = points[index]
    if is_paired(points, index) then
      paired_count = paired_count + 1
      local change, before = point.paired_change, point.value / (1 + point.paired_change)
      local is_shown = point.paired_low and (point.paired_low > 0 or point.paired_high < 0)
      if
        is_shown
        and before > 0
        and math.abs(math.log(1 + change)) >= rows.tolerance(settings, before, point.value, true)
      then
        found[#found + 1] = {
          at = index,
          first = index,
          last = index,
          change = change,
          difference = point.value - before,
          method = "paired",
        }
      end
    elseif shift_at[index] then
      found[#found + 1] = as_change(shift_at[index], index - 1)
    end
  end
  if paired_count * 2 < #points or not logarithmic then
    return found, tables.map(slopes, function(slope)
      return as_change(slope, slope.first)
    end)
  end
  local creep, first = {}, 1
  for _, at in ipairs(tables.extend(tables.pluck(found, "at"), { #points + 1 })) do
    creep[#creep + 1], first = paired_creep(points, first, at - 1, tolerance(first)), at
  end
  return found, creep
end

---@param points bench.Point[]
---@param row bench.Row what kind of metric it is
---@param settings bench.Settings
---@return bench.Outline
function history.read(points, row, settings)
  local reading, first = { steps = {}, creep = {}, breaks = {} }, 1
  for last, point in ipairs(points) do
    local following = points[last + 1]
    if
      not following
      or following.unit ~= point.unit
      or following.fingerprint ~= point.fingerprint
      or not result.same_numbering(following.numbering, point.numbering)
    then
      local found, creep = read_stretch(tables.slice(points, first, last), row, settings)
      for _, change in ipairs(tables.extend(tables.slice(found, 1), creep)) do
        change.at, change.first, change.last = change.at + first - 1, change.first + first - 1, change.last + first - 1
        change.verdict = row.better
          and ((change.difference > 0) == (row.better == "lower") and "regressed" or "improved")
      end
      tables.extend(reading.steps, found)
      tables.extend(reading.creep, creep)
      reading.breaks[#reading.breaks + 1], first = following and last + 1, last + 1
    end
  end
  return reading
end

return history
