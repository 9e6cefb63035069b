-- Series: one project, case, metric, variant and environment, over commits.
local json = require "bench.json"
local result = require "bench.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local series = {}

---@class bench.Series: bench.Scope
---@field key integer
---@field case_name string
---@field metric string

---@class bench.Point: bench.Moment
---@field result string its result's id
---@field commit? string
---@field label? string
---@field value number
---@field low? number the quartiles of its runs
---@field high? number
---@field unit string
---@field fingerprint? string
---@field numbering? string
---@field base_commit? string
---@field paired_change? number
---@field paired_low? number
---@field paired_high? number
---@field package number integer its place in the order of storing

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Series[]
function series.list(store, scope)
  local statement = "SELECT * FROM series WHERE %s ORDER BY project, variant, environment, case_name, metric"
  return results.in_scope(store, scope, statement)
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

---@param point bench.Point
---@return string name the same for all results of one commit
function series.point_name(point)
  return point.commit or point.label or point.result
end

---Positions give the true order. Dates, which can be equal or wrong, serve where some are unknown.
---@param points bench.Point[]
local function sort(points)
  local by_position = true
  for _, point in ipairs(points) do
    by_position = by_position and point.position ~= nil
  end
  table.sort(points, function(a, b)
    if by_position and a.position ~= b.position then
      return a.position < b.position
    elseif a.date ~= b.date then
      return a.date < b.date
    end
    return a.number < b.number
  end)
end

local POINTS = [[SELECT r.key number, r.id result, commit_sha "commit", label, commit_date date, position, center value,
    low, high, unit, fingerprint, CASE WHEN instr(s.metric, '[') THEN numbering END numbering,
    base_commit, paired_change, paired_low, paired_high
  FROM measurements m JOIN results r ON r.key = m.result JOIN series s ON s.key = m.series
    JOIN cases c ON c.result = m.result AND c.name = s.case_name
  WHERE m.series = ? AND in_history ORDER BY r.date, r.key]]

---Each commit's point comes from its latest result as head.
---@param store bench.Store
---@param key integer
---@return bench.Point[] points in the order of their commits
function series.points(store, key)
  local points, place_of = {}, {}
  for _, point in ipairs(store:query(POINTS, key)) do
    local name = series.point_name(point)
    local place = place_of[name] or #points + 1
    point.number = points[place] and points[place].number or point.number
    points[place], place_of[name] = point, place
  end
  sort(points)
  return points
end

---@param store bench.Store
---@param one bench.Series
---@return bench.CaseResult? case from its last result, with no values and only the kinds of metrics
function series.last_case(store, one)
  local row = store:query(
    [[SELECT c.result, c.details FROM measurements m JOIN results r ON r.key = m.result
      JOIN cases c ON c.result = m.result AND c.name = ? WHERE m.series = ? AND in_history ORDER BY m.rowid DESC LIMIT 1]],
    one.case_name,
    one.key
  )[1]
  if not row then
    return nil
  end
  local case = json.decode(row.details)
  case.metrics = {}
  local statement =
    [[SELECT metric, json_remove(details, '$.values') kind FROM series CROSS JOIN measurements ON series = key
    WHERE (project, variant, environment, case_name) = (?, ?, ?, ?) AND metric IN (?, 'peak_memory') AND result = ?]]
  for _, found in
    ipairs(store:query(statement, one.project, one.variant, one.environment, one.case_name, one.metric, row.result))
  do
    case.metrics[found.metric] = json.decode(found.kind)
  end
  return case
end

---@class bench.Acceptance: bench.Moment
---@field point string the commit, label or result at which the level changed
---@field change? number
---@field note string

---@param store bench.Store
---@param key integer
---@return bench.Acceptance[]
function series.acceptances(store, key)
  return tables.map(store:query("SELECT details FROM acceptances WHERE series = ?", key), function(row)
    return json.decode(row.details)
  end)
end

---@param store bench.Store
---@param key integer
---@param acceptance bench.Acceptance
function series.accept(store, key, acceptance)
  store:query("INSERT OR REPLACE INTO acceptances VALUES (?, ?, ?)", key, acceptance.point, json.encode(acceptance))
end

---@param store bench.Store
---@param scope bench.Scope
---@return table[] acceptances each with the series that it belongs to
function series.all_acceptances(store, scope)
  local statement = [[SELECT project, variant, environment, case_name "case", metric, details
    FROM acceptances JOIN series ON key = series WHERE %s ORDER BY key, point]]
  return tables.map(
    results.in_scope(store, scope, statement),
    function(row)
      local acceptance = tables.merge(json.decode(row.details), row)
      acceptance.details = nil
      return acceptance
    end
  )
end

---What the judge may want to know of the time before a base.
---@param store bench.Store
---@param base bench.Result
---@param head bench.Result
---@return bench.Past
function series.past(store, base, head)
  local moment = result.moment(base)
  return {
    values = function(case, metric)
      local key, values, own = series.find(store, base, case.name, metric), {}, base.commit or base.label or base.id
      for _, point in ipairs(key and series.points(store, key) or {}) do
        if series.point_name(point) == own or result.is_before(moment, point) then
          break
        elseif
          point.unit == case.metrics[metric].unit
          and point.fingerprint == case.fingerprint
          and (not point.numbering or result.same_numbering(point.numbering, case.numbering))
          and point.result ~= head.id
        then
          values[#values + 1] = point.value
        end
      end
      return values
    end,
    acceptances = function(case, metric)
      local key = series.find(store, head, case.name, metric)
      return key and series.acceptances(store, key) or {}
    end,
  }
end

return series
