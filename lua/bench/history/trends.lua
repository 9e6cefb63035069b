-- Gathers the store's series, with the steps and creep in each.
local cases = require "bench.recipe.cases"
local history = require "bench.judge.history"
local log = require "bench.util.log"
local rows = require "bench.judge.row"
local rules = require "bench.judge.rules"
local series = require "bench.store.series"
local tables = require "bench.util.tables"

local trends = {}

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

---@class bench.Trend: bench.ScopeFields
---@field key integer
---@field case string
---@field metric string
---@field unit string
---@field better? string
---@field watched boolean
---@field row bench.Row what kind of metric it is
---@field timeline bench.Timeline
---@field settings bench.RuleSettings
---@field points bench.Point[]
---@field steps bench.TrendStep[]
---@field creep bench.TrendStep[]
---@field breaks { commit?: string, index: integer }[]

---@param points bench.Point[] of the line
---@param indexes integer[] theirs among all points
---@param changes bench.Change[]
---@param accepted table<string, bench.Acceptance>
---@return bench.TrendStep[]
local function named(points, indexes, changes, accepted)
  return tables.map(changes, function(change)
    local point, spans = points[change.at], change.first < change.last
    local step = { commit = point.commit, label = point.label, result = point.result, index = indexes[change.at] }
    step.from = spans and series.point_name(points[change.first]) or nil
    step.to = spans and series.point_name(points[change.last]) or nil
    local before = points[change.at - 1] or {}
    step.base = before.result
    local gap = point.position and before.position and point.position - before.position
    step.commits = gap and gap > 1 and gap or nil
    -- More points can move a step a little, and it is still the one that was accepted.
    for index = change.method ~= "paired" and math.min(change.first, change.at) or change.at, change.last do
      step.accepted = step.accepted or (accepted[series.point_name(points[index])] or {}).note
    end
    return tables.merge(
      step,
      { change = change.change, difference = change.difference, verdict = change.verdict, method = change.method }
    )
  end)
end

---@param scope bench.Scope
---@return string
function trends.scope_name(scope)
  return table.concat({ scope.project, scope.variant, scope.environment }, "\0")
end

---@class bench.TrendQuery: bench.ScopeFields
---@field k? string[] globs of cases
---@field metric? string[] globs of metrics; without any, those that are watched
---@field all? boolean
---@field key? integer only this series
---@field also? fun(one: bench.Series): any picks series that are wanted although they are not watched

---@param store bench.Store
---@param one bench.Series
---@param row bench.Row
---@param settings bench.RuleSettings
---@param timeline bench.Timeline
---@return bench.Trend? trend nil if all its commits were abandoned
local function trend_of(store, one, row, settings, timeline)
  local points, accepted =
    series.points(store, one.key, timeline), tables.index(series.acceptances(store, one.key), "point")
  local line, indexes = series.line(points)
  local reading = history.read(line, row, settings)
  for index, level in pairs(reading.levels) do
    line[index].level = level
  end
  return points[1]
    and {
      key = one.key,
      project = one.project,
      variant = one.variant,
      environment = one.environment,
      case = one.case_name,
      metric = one.metric,
      unit = row.unit,
      better = row.better,
      watched = row.watched,
      row = row,
      timeline = timeline,
      settings = settings,
      points = points,
      steps = named(line, indexes, reading.steps, accepted),
      creep = named(line, indexes, reading.creep, accepted),
      breaks = tables.map(reading.breaks, function(index)
        return { commit = line[index].commit, index = indexes[index] }
      end),
    }
end

---@param store bench.Store
---@param trend bench.Trend
---@param timeline bench.Timeline with other results of its scope
---@return bench.Trend? trend
function trends.along(store, trend, timeline)
  local one = { key = trend.key, case_name = trend.case, metric = trend.metric }
  one.project, one.variant, one.environment = trend.project, trend.variant, trend.environment
  return trend_of(store, one, trend.row, trend.settings, timeline)
end

---One series at a time, so that memory does not grow with the store.
---@param store bench.Store
---@param query bench.TrendQuery
---@param rule_list bench.Rule[]
---@param visit fun(trend: bench.Trend)
function trends.each(store, query, rule_list, visit)
  local metrics, last_read, timelines, warned = query.metric or {}, {}, {}, {}
  for _, one in ipairs(series.list(store, query)) do
    local is_picked = cases.is_picked(query.k or {}, one.case_name) and cases.is_picked(metrics, one.metric)
    local case = is_picked and (query.key or one.key) == one.key and series.last_case(store, one, last_read)
    if case then
      local row, scope = rows.describe(one.metric, nil, case, one.variant), trends.scope_name(one)
      local settings, lacking = rules.with_kept(rule_list, row, case.metrics[one.metric].rule)
      if lacking and not warned[lacking] then
        warned[lacking] = true
        log.alert(
          '%s asks for the detector "%s". Name its recipe, or --load its file; "%s" is used in its place',
          one.case_name,
          lacking,
          settings.detector.name
        )
      end
      row.better, row.watched =
        settings.better or row.better, rows.is_watched(row, settings) and not rows.is_meaningless(case, row.unit)
      if row.watched or query.all or #metrics > 0 or query.also and query.also(one) then
        timelines = { [scope] = timelines[scope] or series.timeline(store, one) }
        local trend = trend_of(store, one, row, settings, timelines[scope])
        if trend then
          visit(trend)
        end
      end
    end
  end
end

return trends
