-- Gathers the store's series, with the steps and creep in each.
local OutlineCache = require "bench.store.outlines"
local acceptances = require "bench.store.acceptances"
local excuses = require "bench.history.excuses"
local log = require "bench.util.log"
local outline = require "bench.history.outline"
local picks = require "bench.recipe.picks"
local process = require "bench.process"
local rules = require "bench.judge.rules"
local series = require "bench.store.series"
local tables = require "bench.util.tables"
local trials = require "bench.judge.trial"

local trends = {}

---@class bench.Trend: bench.ScopeFields, bench.SeriesOutline
---@field key integer
---@field case string
---@field metric string
---@field unit string
---@field better? string
---@field watched boolean
---@field row bench.Row what kind of metric it is
---@field timeline bench.Timeline
---@field settings bench.RuleSettings
---@field acceptances bench.Acceptance[] that stand
---@field reaches bench.Reaches
---@field carried? bench.CarriedPoint[] where a command has asked for them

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
---@field visits_all? boolean for findings: those series are visited too that only have verdicts
---@field also? fun(one: bench.Series): any picks series that are wanted although they are not watched
---@field note_alarming? fun(one: bench.Series) is told of each series that the rules can make a regression of
---@field is_brief? boolean of a long series, only the newer points are wanted
---@field timeline_of? fun(scope: bench.Scope): bench.Timeline where the caller has them already

---@param store bench.Store
---@param about table the fields of a trend that are not its outline
---@param cache? bench.OutlineCache
---@param is_brief? boolean
---@return bench.Trend? trend nil if all its commits were abandoned
local function with_outline(store, about, cache, is_brief)
  local reading = { key = about.key, row = about.row, settings = about.settings }
  local trend = tables.merge(about, outline.read(store, reading, about.timeline, cache, is_brief))
  for _, steps in tables.each(about.acceptances[1] and { trend.steps, trend.creep }) do
    for index, step in ipairs(steps) do
      local excuse = step.verdict == "regressed" and excuses.of_step(trend, step, steps == trend.creep)[1]
      steps[index] = tables.merge(step, { accepted = excuse and excuse.note or nil })
    end
  end
  return trend.points[1] and trend
end

---@param store bench.Store
---@param trend bench.Trend
---@param timeline bench.Timeline with other results of its scope
---@return bench.Trend? trend
function trends.along(store, trend, timeline)
  local about = tables.merge(trend, { timeline = timeline })
  about.older = nil
  -- Its older part seldom differs. Where it does, the cache is better left with the present one.
  local cache <close> = OutlineCache.new(store, true)
  return with_outline(store, about, cache, true)
end

---One series at a time, so that memory does not grow with the store.
---@param store bench.Store
---@param query bench.TrendQuery
---@param rule_list bench.Rule[]
---@param visit fun(trend: bench.Trend)
function trends.each(store, query, rule_list, visit)
  local metrics, last_read, timelines, warned = query.metric or {}, {}, {}, {}
  local cache <close> = OutlineCache.new(store)
  for _, one in ipairs(series.list(store, query)) do
    process.check_interrupt()
    local is_picked = picks.includes(query.k or {}, one.case_name) and picks.includes(metrics, one.metric)
    local case = is_picked and (query.key or one.key) == one.key and series.last_case(store, one, last_read)
    if case then
      local row, scope = trials.describe(one.metric, nil, case, one.variant), trends.scope_name(one)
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
      row = rules.apply(settings, row)
      row.watched = row.watched and not trials.is_meaningless(case, row.unit)
      if query.note_alarming and (row.watched or not settings.ignore and (settings.limit or settings.check)) then
        query.note_alarming(one)
      end
      if row.watched or row.undirected or query.all or #metrics > 0 or query.also and query.also(one) then
        timelines =
          { [scope] = timelines[scope] or query.timeline_of and query.timeline_of(one) or series.timeline(store, one) }
        local trend = with_outline(store, {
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
          timeline = timelines[scope],
          settings = settings,
          acceptances = series.acceptances(store, one, one.case_name, one.metric),
          reaches = acceptances.along_line(store, one.project),
        }, cache, query.is_brief)
        if trend then
          visit(trend)
        end
      end
    end
  end
end

return trends
