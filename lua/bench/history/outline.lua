-- The steps, creep and breaks of one series.
--
-- A long series is read in two parts that overlap. The older part changes only every 50 commits, so what
-- was found in it is cached, and a new commit costs the same however long the history is. The parts are
-- the same with and without the cache, so it never changes an answer.
local fs = require "bench.fs"
local history = require "bench.judge.history"
local json = require "bench.json"
local plugins = require "bench.core.plugins"
local series = require "bench.store.series"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tuning = require "default_tuning"

local outline = {}

-- In commits: the shortest older part, how far it grows at a time, and how much of it the newer part shares.
local LONG, STRIDE, OVERLAP = 400, 50, 150
local CONTEXT = 50 -- a step that is nearer than this to the end of the older part is left to the newer one
local DOUBT = 12 -- the two parts may place one faint step this far apart
local FEWEST_SHARED = 100 -- points in the overlap; a series with fewer is read whole

---@class bench.TrendStep
---@field commit? string the first at the new level; for creep, the last of the stretch
---@field label? string
---@field result string
---@field base? string the result of the point before
---@field index integer of that point
---@field change? number
---@field difference number
---@field verdict? "regressed"|"improved"
---@field method string
---@field from? string for a step that may lie at other commits, the first and last of them;
---@field to? string for creep, its stretch
---@field commits? integer how many lie between it and the point before, if more than its own
---@field accepted? string the note
---@field span bench.StepSpan

---What findings need to know of the points around a step, which may not be at hand.
---@class bench.StepSpan
---@field place integer of its point in the timeline
---@field start integer likewise of its first point
---@field first string that point's result
---@field count integer of its points
---@field before number the value that it starts from
---@field doubt? number about its size, as a share of that
---@field is_paired? boolean its point was
---@field results? string[] if it may lie at several points, the result before them, then theirs

---@class bench.SeriesOutline
---@field points bench.Point[] all, or only those of the newer part
---@field steps bench.TrendStep[]
---@field creep bench.TrendStep[]
---@field breaks { commit?: string, index: integer }[]
---@field older? bench.OlderPoints

---The points before the newer part of a long series.
---@class bench.OlderPoints
---@field count integer
---@field place integer the last that they can have in the timeline
---@field least number of their values
---@field sketch number[] the medians of stretches of them, to be drawn
---@field next_level? number of the point after them, as the older part has it

---@param line bench.Point[]
---@param change bench.Change
---@param is_step boolean
---@return bench.StepSpan
local function span_of(line, change, is_step)
  local point, spans = line[change.at], change.first < change.last
  local first = spans and line[change.first] or point
  return {
    place = point.place,
    start = first.place,
    first = first.result,
    count = spans and change.last - change.first + 1 or 1,
    before = change.before
      or change.change and change.change ~= 0 and change.difference / change.change
      or point.value - change.difference,
    doubt = change.doubt and change.doubt < 1 and change.doubt or nil,
    is_paired = point.paired_change and true,
    results = is_step and spans and change.first > 1 and tables.pluck(
      tables.slice(line, change.first - 1, change.last),
      "result"
    ) or nil,
  }
end

---@class bench.SeriesReading what an outline depends on, besides the points
---@field key integer of the series
---@field row bench.Row what kind of metric it is
---@field settings bench.RuleSettings

---@param points bench.Point[] they gain their levels
---@param reading bench.SeriesReading
---@param skipped integer points of the series that come before them
---@return bench.SeriesOutline
local function outline_of(points, reading, skipped)
  local line, indexes = series.line(points)
  local found = history.read(line, reading.row, reading.settings)
  for index, point in ipairs(line) do
    point.level = found.levels[index]
  end
  ---@param changes bench.Change[]
  ---@return bench.TrendStep[]
  local function named(changes)
    return tables.map(changes, function(change)
      local point, before, spans = line[change.at], line[change.at - 1] or {}, change.first < change.last
      local gap = point.position and before.position and point.position - before.position
      return {
        commit = point.commit,
        label = point.label,
        result = point.result,
        index = skipped + indexes[change.at],
        from = spans and series.point_name(line[change.first]) or nil,
        to = spans and series.point_name(line[change.last]) or nil,
        base = before.result,
        commits = gap and gap > 1 and gap or nil,
        change = change.change,
        difference = change.difference,
        verdict = change.verdict,
        method = change.method,
        span = span_of(line, change, changes == found.steps),
      }
    end)
  end
  local breaks = tables.map(found.breaks, function(index)
    return { commit = line[index].commit, index = skipped + indexes[index] }
  end)
  return { points = points, steps = named(found.steps), creep = named(found.creep), breaks = breaks }
end

---@param points bench.Point[]
---@param first integer a place in the timeline
---@param last number
---@return bench.Point[]
local function between(points, first, last)
  return tables.filter(points, function(point)
    return point.place >= first and point.place <= last
  end)
end

---@param points bench.Point[] all
---@param reading bench.SeriesReading
---@param seam integer the last place of the older part
---@return table older its outline, with a bench.OlderPoints in place of its points
local function older_part(points, reading, seam)
  local found = outline_of(between(points, 1, seam), reading, 0)
  local before = between(points, 1, seam - OVERLAP)
  found.older = {
    count = #before,
    place = seam - OVERLAP,
    least = stats.range(tables.pluck(found.points, "value")),
    sketch = stats.medians(series.drawn((series.line(before))), OVERLAP),
    next_level = points[#before + 1].level,
  }
  found.points = nil
  return found
end

---@param step bench.TrendStep
---@param others bench.TrendStep[]
---@return integer place at which the others have it, or else its own
local function place_among(step, others)
  local place, least = step.span.place, DOUBT + 1
  for _, other in ipairs(others) do
    local distance = math.abs(other.span.place - step.span.place)
    if distance < least and (other.difference > 0) == (step.difference > 0) then
      place, least = other.span.place, distance
    end
  end
  return place
end

---@param older bench.SeriesOutline
---@param newer bench.SeriesOutline
---@param seam integer
---@return bench.SeriesOutline
local function joined(older, newer, seam)
  local last_creep, last_break = older.creep[#older.creep], older.breaks[#older.breaks]
  return {
    points = newer.points,
    older = older.older,
    steps = tables.extend(
      tables.filter(older.steps, function(step)
        return step.span.place <= seam - CONTEXT
      end),
      tables.filter(newer.steps, function(step)
        return place_among(step, older.steps) > seam - CONTEXT
      end)
    ),
    creep = tables.extend(
      older.creep,
      tables.filter(newer.creep, function(creep)
        return not last_creep or creep.span.start > last_creep.span.place
      end)
    ),
    breaks = tables.extend(
      older.breaks,
      tables.filter(newer.breaks, function(gap)
        return not last_break or gap.index > last_break.index
      end)
    ),
  }
end

local digests = setmetatable({}, { __mode = "k" }) -- by timeline

---Results never change, so their ids stand for their points.
---@param timeline bench.Timeline
---@param seam integer
---@return string digest of the older part's results, and of the detectors' files
local function digest_of(timeline, seam)
  if not digests[timeline] then
    local parts = tables.map(plugins.list "detector", function(detector)
      return detector.name .. (fs.stat(debug.getinfo(detector.find, "S").source:sub(2)) or { modified = "" }).modified
    end)
    for place = 1, seam do
      for _, stop in ipairs(timeline.places[place]) do
        parts[#parts + 1] = stop.result .. (stop.aside or 0)
      end
    end
    digests[timeline] = text.sha256(table.concat(parts, " ") .. json.encode(tuning.levels))
  end
  return digests[timeline]
end

---@param reading bench.SeriesReading
---@return string name in the cache, which differs with the rules
local function name_of(reading)
  local row, settings = reading.row, tables.merge(reading.settings, { detector = reading.settings.detector.name })
  settings.check, settings.estimators = nil, nil
  return text.sha256(
    json.encode { reading.key, row.case, row.metric, row.better or "", row.exact or false, row.resolution or 0, settings }
  )
end

---@param store bench.Store
---@param reading bench.SeriesReading
---@param timeline bench.Timeline
---@param cache? bench.OutlineCache
---@param is_brief? boolean the older points themselves are not wanted
---@return bench.SeriesOutline
function outline.read(store, reading, timeline, cache, is_brief)
  local seam = #timeline.places // STRIDE * STRIDE
  local is_long = seam >= LONG and reading.settings.detector.piecewise
  local start = is_long and seam - OVERLAP + 1 or 1
  local points = (not is_brief or not is_long) and series.points(store, reading.key, timeline)
  local newer = is_long
    and (points and between(points, start, math.huge) or series.points(store, reading.key, timeline, start))
  if not newer or #series.line(between(newer, start, seam)) < FEWEST_SHARED then
    return outline_of(points or series.points(store, reading.key, timeline), reading, 0)
  end
  local name, state = name_of(reading), digest_of(timeline, seam)
  local older = cache and cache:get(name, state)
  -- Levels are not cached.
  if not older or points and older.older.next_level then
    older = older_part(points or series.points(store, reading.key, timeline), reading, seam)
    if cache then
      cache:put(name, state, older)
    end
  end
  local whole = joined(older, outline_of(newer, reading, older.older.count), seam)
  -- Each part sets its levels at the height of its own values, and they must meet.
  local ratio = newer[1].level and older.older.next_level and newer[1].level / older.older.next_level
  for index, level in tables.each(ratio and older.older.sketch) do
    older.older.sketch[index] = level * ratio
  end
  if points and ratio then
    for index = 1, older.older.count do
      points[index].level = points[index].level and points[index].level * ratio
    end
  end
  whole.points = points or newer
  return whole
end

---@param found bench.SeriesOutline
---@return number[] values to draw it by; in a long series, the first half of them stands for the older points
function outline.sketch(found)
  local older = found.older or { sketch = {}, place = 0 }
  local newer = series.line(between(found.points, older.place + 1, math.huge))
  return tables.extend(tables.slice(older.sketch, 1), series.drawn(newer))
end

return outline
