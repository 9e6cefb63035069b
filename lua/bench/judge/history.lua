-- Reads a series: cuts it at its breaks, and asks its detector for the steps and creep between them.
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local history = {}

---@class bench.Detector
---@field name string
---@field piecewise? boolean a long series may be given to it in two parts, and its answer for the older one cached
---@field find fun(points: bench.Point[], series: bench.DetectorSeries): any[], bench.Change[]?, number[]? steps as indexes or changes, creep, and what to draw in place of the values

---@class bench.DetectorSeries
---@field case string
---@field metric string
---@field unit string
---@field exact boolean a count with no noise
---@field relative boolean ratios are judged, not differences
---@field tolerance fun(before: number, after: number, relative: boolean): number the threshold, as a log ratio or a difference
---@field rule bench.RuleSettings

---@class bench.Change a step or a creep
---@field at integer the index of the first point at the new level; for creep, of its last point
---@field first? integer for a step, the earliest and latest point that it may be at; for creep, its stretch
---@field last? integer
---@field change? number
---@field difference number
---@field doubt? number about its size, as a share of that
---@field before? number the value that the difference starts from
---@field verdict? "regressed"|"improved"|false
---@field method? string

---@class bench.Outline
---@field steps bench.Change[]
---@field creep bench.Change[]
---@field levels table<integer, number> by point, where the detector judged another value than the point's own
---@field breaks integer[] points at which the case's definition or unit changed

---@param index any
---@param count integer
---@return integer?
local function index_within(index, count)
  index = type(index) == "number" and math.tointeger(index)
  return index and index >= 1 and index <= count and index or nil
end

---@param detector bench.Detector
---@param found any
---@param count integer of points
---@return table[] changes in order, each with `at`, `first`, `last` and `method`
local function checked(detector, found, count)
  if not tables.is_list(found) then
    plugins.reject("detector", detector, detector.find, "must return a list of indexes, not %s", check.shown(found))
  end
  local by_index = {}
  for _, item in ipairs(found) do
    local change = tables.merge({ method = detector.name }, type(item) == "table" and item or { at = item })
    for _, field in ipairs { "at", "first", "last" } do
      local given = change[field] or change.at
      change[field] = index_within(given, count)
        or plugins.reject(
          "detector",
          detector,
          detector.find,
          "returned %s, which is no index of its %d points",
          check.shown(given),
          count
        )
    end
    if type(change.difference or 0) ~= "number" or not units.is_finite(change.change or 0) then
      plugins.reject("detector", detector, detector.find, 'must give a "change" and a "difference" as numbers')
    end
    by_index[change.at] = change.at > 1 and change or nil -- the first level is no step
  end
  return tables.map(tables.keys(by_index), function(at)
    return by_index[at]
  end)
end

---A bare index gets its size from the levels around it. Below the threshold, it gets no verdict.
---@param change bench.Change
---@param before number[] the values of the old level
---@param after number[]
---@param series bench.DetectorSeries
local function add_size(change, before, after, series)
  local old, new = stats.ranked(before, (#before + 1) // 2), stats.ranked(after, (#after + 1) // 2)
  change.before = old
  change.difference, change.change = new + 0.0 - old, old > 0 and new / old - 1 or nil
  if new == old or not rules.reaches(math.abs(change.difference), series.tolerance(old, new, false)) then
    change.verdict = false
  end
end

---@param points bench.Point[] at least two, with no break among them
---@param row bench.Row
---@param settings bench.RuleSettings
---@return table[] steps
---@return table[] creep
---@return number[]? levels
local function read_stretch(points, row, settings)
  local values, detector = tables.pluck(points, "value"), settings.detector
  local series = {
    case = row.case,
    metric = row.metric,
    unit = row.unit,
    exact = row.exact == true and row.unit ~= "ratio",
    relative = settings.threshold.unit == "%" and stats.range(values) > 0,
    tolerance = function(before, after, relative)
      local rounding = rules.rounding(row)
      rounding = relative and math.log(1 + rounding / math.min(before, after)) or rounding
      return math.max(rules.tolerance(settings, before, after, relative), rounding)
    end,
    rule = settings,
  }
  local steps, creep, levels = errors.call(detector.find, points, series)
  if levels ~= nil and not (tables.is_list(levels) and #tables.filter(levels, units.is_finite) == #points) then
    plugins.reject("detector", detector, detector.find, "must give a number for each point as its levels, or none")
  end
  steps, creep = checked(detector, steps, #values), checked(detector, creep or {}, #values)
  for place, step in ipairs(steps) do
    if not step.difference then
      local from, to = (steps[place - 1] or {}).at or 1, (steps[place + 1] or {}).at or #values + 1
      add_size(step, tables.slice(values, from, step.at - 1), tables.slice(values, step.at, to - 1), series)
    end
  end
  for _, slope in ipairs(creep) do
    if not slope.difference then
      add_size(slope, { values[slope.first] }, { values[slope.last] }, series)
    end
  end
  return steps, creep, levels
end

---@param points bench.Point[]
---@param row bench.Row what kind of metric it is
---@param settings bench.RuleSettings
---@return bench.Outline
function history.read(points, row, settings)
  local reading, first = { steps = {}, creep = {}, breaks = {}, levels = {} }, 1
  for last, point in ipairs(points) do
    local following = points[last + 1]
    if
      not following
      or following.unit ~= point.unit
      or following.fingerprint ~= point.fingerprint
      or not result.same_numbering(following.numbering, point.numbering)
    then
      local steps, creep, levels = {}, {}, nil
      if last > first then
        steps, creep, levels = read_stretch(tables.slice(points, first, last), row, settings)
      end
      for offset, level in ipairs(levels or {}) do
        reading.levels[first + offset - 1] = level
      end
      for _, change in ipairs(tables.flatten(steps, creep)) do
        change.at, change.first, change.last = change.at + first - 1, change.first + first - 1, change.last + first - 1
        local is_worse = (change.difference > 0) == (row.better == "lower")
        change.verdict = row.better and change.verdict ~= false and (is_worse and "regressed" or "improved") or nil
      end
      tables.extend(reading.steps, steps)
      tables.extend(reading.creep, creep)
      tables.append(reading.breaks, following and last + 1)
      first = last + 1
    end
  end
  return reading
end

return history
