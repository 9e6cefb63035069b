-- Series: one project, case, metric, variant and environment, over commits.
local acceptances = require "bench.store.acceptances"
local coverage = require "bench.store.coverage"
local json = require "bench.json"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local series = {}

---@class bench.Series: bench.ScopeFields
---@field key integer
---@field case_name string
---@field metric string

---A result's place in a history.
---@class bench.Stop: bench.Moment
---@field key integer
---@field result string its id
---@field commit? string
---@field label? string
---@field measured string when
---@field aside? 1 its commit is on another branch than the series follows
---@field place integer in its timeline; the same for all results of one commit

---@class bench.Point: bench.Stop
---@field value number
---@field low? number the quartiles of its runs
---@field high? number
---@field unit string
---@field fingerprint? string
---@field numbering? string
---@field base_commit? string
---@field level? number what its detector judged, if that is not its value
---@field paired_change? number
---@field paired_low? number
---@field paired_high? number

---@class bench.Timeline
---@field places bench.Stop[][] each commit's results, oldest commit and oldest result first
---@field scope bench.Scope
---@field keys table<string, integer> by id
---@field by_key table<integer, table> for each result, the metatable of its points

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Series[]
function series.list(store, scope)
  local statement = "SELECT * FROM series WHERE %s ORDER BY project, variant, environment, case_name, metric"
  return results.in_scope(store, scope, statement)
end

---@param store bench.Store
---@return bench.Scope[] scopes that have any series
function series.scopes(store)
  return store:query "SELECT DISTINCT project, variant, environment FROM series"
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param case_name string
---@param metric string
---@return integer? key
function series.find(store, scope, case_name, metric)
  local statement = "SELECT key FROM series WHERE (project, variant, environment, case_name, metric) = (?, ?, ?, ?, ?)"
  return store:value(statement, scope.project, scope.variant, scope.environment, case_name, metric)
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@return table<string, string|false> full_names by case; false if its last result has none
function series.full_names(store, scope)
  local statement = [[SELECT name, json_extract(details, '$.full_name') full_name FROM series CROSS JOIN cases
    ON name = case_name AND result = (SELECT max(p.result) FROM points p WHERE p.series = series.key) WHERE %s]]
  local full_names = {}
  for _, row in ipairs(results.in_scope(store, scope, statement)) do
    full_names[row.name] = row.full_name or full_names[row.name] or false
  end
  return full_names
end

---@param point bench.Stop
---@return string name the same for all results of one commit
function series.point_name(point)
  return point.commit or point.label or point.result
end

local STOPS = [[SELECT key, id result, commit_sha "commit", label, commit_date date, position, date measured,
    (SELECT 1 FROM aside a WHERE (a.project, a.commit_sha) = (r.project, r.commit_sha)) aside
  FROM results r WHERE (project, variant, environment) = (?, ?, ?) AND in_history
    AND NOT EXISTS (SELECT 1 FROM abandoned a WHERE (a.project, a.commit_sha) = (r.project, r.commit_sha)) ]]

---Positions give the true order. Dates, which can be equal or wrong, serve where some are unknown.
---@param scope bench.Scope
---@param stops bench.Stop[]
---@return bench.Timeline
local function timeline_of(scope, stops)
  tables.sort(stops, function(a, b)
    return a.measured < b.measured or a.measured == b.measured and a.key < b.key
  end)
  local places, by_key, keys, by_position = tables.group(stops, series.point_name), {}, {}, true
  for _, place in ipairs(places) do
    by_position = by_position and place[#place].position ~= nil
  end
  tables.sort(places, function(first, second)
    local a, b = first[#first], second[#second]
    if by_position and a.position ~= b.position then
      return a.position < b.position
    end
    return a.date < b.date or a.date == b.date and first[1].key < second[1].key
  end)
  for index, place in ipairs(places) do
    for order, stop in ipairs(place) do
      stop.place, by_key[stop.key], keys[stop.result] = index, { __index = stop, order = order }, stop.key
    end
  end
  return { scope = scope, places = places, by_key = by_key, keys = keys }
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param without? table<string, any> ids of results to leave out
---@return bench.Timeline
function series.timeline(store, scope, without)
  local stops = store:query(STOPS .. "ORDER BY commit_date", scope.project, scope.variant, scope.environment)
  return timeline_of(scope, without and tables.filter(stops, function(stop)
    return not without[stop.result]
  end) or stops)
end

local POINTS = [[SELECT result key, value, low, high, unit, fingerprint, numbering, base_commit, paired_change,
  paired_low, paired_high FROM points WHERE series = ? ]]

---Each commit's point comes from its latest result as head.
---@param rows table[]
---@param timeline bench.Timeline
---@param first? integer the first place that is wanted
---@return bench.Point[]
local function points_of(rows, timeline, first)
  local by_place, points = {}, {}
  for _, row in ipairs(rows) do
    local stop = timeline.by_key[row.key] -- nil for a result that was stored a moment ago
    local place = stop and stop.__index.place
    if stop and (not by_place[place] or getmetatable(by_place[place]).order < stop.order) then
      by_place[place] = setmetatable(row, stop)
    end
  end
  for place = first or 1, #timeline.places do
    points[#points + 1] = by_place[place]
  end
  return points
end

---@param points bench.Point[]
---@return bench.Point[] points without those of other branches
---@return integer[] indexes which of the given points they are
function series.line(points)
  local line, indexes = {}, {}
  for index, point in ipairs(points) do
    if not point.aside then
      line[#line + 1], indexes[#line + 1] = point, index
    end
  end
  return line, indexes
end

---@param points bench.Point[]
---@return number[] values as they are drawn
function series.drawn(points)
  return tables.map(points, function(point)
    return point.level or point.value
  end)
end

---@param store bench.Store
---@param key integer
---@param timeline bench.Timeline of its scope
---@param first? integer only those from this place on
---@return bench.Point[] points in the order of their commits
function series.points(store, key, timeline, first)
  local least = first and math.maxinteger or 0
  for place = first or 1, first and #timeline.places or 0 do
    for _, stop in ipairs(timeline.places[place]) do
      least = stop.key < least and stop.key or least
    end
  end
  return points_of(store:query(POINTS .. "AND result >= ?", key, least), timeline, first)
end

---@class bench.CarriedPoint a commit at which a case was unaffected, so that an earlier value stands
---@field commit string
---@field place integer in its timeline
---@field date string
---@field since string the commit whose value that is
---@field value number

---@param store bench.Store
---@param case_name string
---@param timeline bench.Timeline
---@param points bench.Point[] of one of its series
---@return bench.CarriedPoint[] carried oldest first
function series.carried(store, case_name, timeline, points)
  local statement =
    "SELECT result, base_commit FROM cases WHERE name = ? AND status = 'skipped' AND base_commit IS NOT NULL"
  local rows, by_place = store:query(statement, case_name), {}
  local by_commit = rows[1]
    and tables.index(
      tables.filter(points, function(point)
        return point.commit
      end),
      "commit"
    )
  for _, row in ipairs(rows) do
    local stop, point = (timeline.by_key[row.result] or {}).__index, by_commit[row.base_commit]
    if stop and point and not by_commit[stop.commit] then
      by_place[stop.place] =
        { commit = stop.commit, place = stop.place, date = stop.date, since = point.commit, value = point.value }
    end
  end
  return tables.map(tables.keys(by_place), function(place)
    return by_place[place]
  end)
end

local MOST_KEPT = 64

---@param store bench.Store
---@param one bench.Series
---@param known table keeps the cases that were read, which the next series are likely to want
---@return bench.CaseResult? case from the series' last result
function series.last_case(store, one, known)
  local key = store:value("SELECT max(result) FROM points WHERE series = ?", one.key)
  if known.name ~= one.case_name or known.count > MOST_KEPT then
    known.name, known.by_result, known.count = one.case_name, {}, 0
  end
  if key and not known.by_result[key] then
    local details = store:value("SELECT details FROM cases WHERE result = ? AND name = ?", key, one.case_name)
    known.by_result[key], known.count = json.decode(details), known.count + 1
  end
  return key and known.by_result[key]
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param case_name string
---@param metric string
---@return bench.Acceptance[] acceptances that stand, also those from other machines of the pool
function series.acceptances(store, scope, case_name, metric)
  return acceptances.standing(store, scope, case_name, metric, function()
    return coverage.pool(store, scope.environment)
  end)
end

-- More results than the judge looks at, and few enough that a long history costs nothing.
local RECENT = 128

---@param store bench.Store
---@param base bench.Result
---@param head bench.Result
---@return bench.Timeline timeline of the last results before the base
local function before(store, base, head)
  local moment, own = result.moment(base), result.point(base)
  local statement =
    "SELECT coalesce(min(key), 1 << 62) FROM results WHERE (commit_sha = ?1 OR label = ?1 OR id = ?1) AND +in_history"
  ---@param condition string
  ---@param ... any
  ---@return bench.Stop[]
  local function last(condition, ...)
    return store:query(STOPS .. condition .. " LIMIT " .. RECENT, base.project, base.variant, base.environment, ...)
  end
  local by_date = "AND (commit_date, key) < (?, ?) ORDER BY commit_date DESC, key DESC"
  local stops = tables.filter(last(by_date, moment.date, store:value(statement, own)), function(stop)
    return not (stop.position and moment.position)
  end)
  tables.extend(stops, moment.position and last("AND position < ? ORDER BY position DESC", moment.position))
  return timeline_of(
    base,
    tables.filter(stops, function(stop)
      return series.point_name(stop) ~= own and stop.result ~= head.id and not stop.aside
    end)
  )
end

local PAST_POINTS = [[SELECT result key, value, unit, fingerprint, numbering FROM points
  WHERE series = ? AND result IN (SELECT value FROM json_each(?))]]

---What the judge may want to know of the time before a base.
---@param store bench.Store
---@param base bench.Result
---@param head bench.Result
---@return bench.Past
function series.past(store, base, head)
  local timeline, keys
  return {
    values = function(case, metric)
      timeline = timeline or before(store, base, head)
      keys = keys or json.encode(tables.keys(timeline.by_key))
      local key = series.find(store, base, case.name, metric)
      local rows = key and store:query(PAST_POINTS, key, keys) or {}
      return tables.map(points_of(rows, timeline), function(point)
        local is_same = point.unit == case.metrics[metric].unit
          and point.fingerprint == case.fingerprint
          and (not point.numbering or result.same_numbering(point.numbering, case.numbering))
        return is_same and point.value or nil
      end)
    end,
    acceptances = function(case, metric)
      return series.acceptances(store, head, case.name, metric)
    end,
    reaches = acceptances.along_line(store, head.project),
  }
end

return series
