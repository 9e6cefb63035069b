-- What needs a person's attention: steps that still stand, and the regressions of the last results.
local judge = require "bench.judge"
local results = require "bench.store.results"
local series = require "bench.store.series"
local tables = require "bench.util.tables"

local regressions = {}

---@class bench.OpenRegression
---@field kind "step"|"creep"|"regression"
---@field case string
---@field metric string
---@field unit string
---@field change? number
---@field difference? number
---@field result string the id of the first result that has it
---@field base? string of the one before
---@field verdict "regressed"

---A step stands until it is accepted, or later steps have taken most of it back.
---@param trend bench.Trend
---@return bench.OpenRegression[]
function regressions.of_trend(trend)
  local concerns = {}
  for kind, list in tables.sorted { step = trend.steps, creep = trend.creep } do
    for _, step in tables.each(trend.watched and list) do
      local left = step.difference
      for _, later in ipairs(trend.steps) do
        left = left + (later.index > step.index and later.difference or 0)
      end
      local is_past = trend.breaks[1] and trend.breaks[#trend.breaks].index > step.index
      if step.verdict == "regressed" and not step.accepted and not is_past and left / step.difference > 0.5 then
        local about = { kind = kind, case = trend.case, metric = trend.metric, unit = trend.unit }
        concerns[#concerns + 1] = tables.merge(step, about)
      end
    end
  end
  return concerns
end

---A change at the very last commit is not yet a step. Imported results have not been compared before.
---@param store bench.Store
---@param timeline bench.Timeline
---@param rules bench.Rule[]
---@return bench.OpenRegression[]
function regressions.of_last(store, timeline, rules)
  local line = tables.filter(timeline.places, function(stops)
    return not stops[1].aside
  end)
  if not line[1] then
    return {}
  end
  local last, before, concerns = line[#line], line[#line - 1], {}
  local id = last[#last].result
  local comparisons = results.comparisons(store, id)
  if not comparisons[1] and before then
    local base, head = assert(results.load(store, before[#before].result)), assert(results.load(store, id))
    comparisons = { (judge.compare(base, head, { rules = rules, past = series.past(store, base, head) })) }
  end
  for _, comparison in ipairs(comparisons) do
    for _, row in ipairs(comparison.rows) do
      local key = row.interesting
        and row.verdict == "regressed"
        and series.find(store, timeline.scope, row.case, row.metric)
      if key and not tables.index(series.acceptances(store, key), "point")[series.point_name(last[#last])] then
        local concern = { kind = "regression", result = id, base = comparison.base }
        for field in ("case metric unit change difference verdict reason"):gmatch "%S+" do
          concern[field] = row[field]
        end
        concerns[#concerns + 1] = concern
      end
    end
  end
  return concerns
end

return regressions
