-- Finds open regressions, in histories and in stored comparisons, and marks them as accepted.
local cases = require "bench.recipe.cases"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local tables = require "bench.util.tables"
local trends = require "bench.history.trends"

local acceptance = {}

---@param store bench.Store
---@param ids? table<string, any>
---@param query bench.TrendQuery
---@param rules bench.Rule[]
---@return table<integer, table> found by series
local function in_histories(store, ids, query, rules)
  local found = {}
  trends.each(store, query, rules, function(trend)
    for _, step in ipairs(tables.extend(tables.slice(trend.creep, 1), trend.steps)) do
      local point = trend.points[step.index]
      if step.verdict == "regressed" and not step.accepted and (not ids or ids[point.result]) then
        local moment = { point = series.point_name(point), position = point.position, date = point.date }
        found[trend.key] = tables.merge(moment, { case = trend.case, metric = trend.metric, change = step.change })
      end
    end
  end)
  return found
end

---A regression against a fixed base, or at the last commit, is not yet a step in a history.
---@param store bench.Store
---@param head bench.Result
---@param query bench.TrendQuery
---@param found table<integer, table> gains them
local function add_compared(store, head, query, found)
  local point = head.commit or head.label or head.id
  for _, comparison in ipairs(head.dirty and {} or results.comparisons(store, head.id)) do
    for _, row in ipairs(comparison.rows) do
      local is_open = row.interesting and row.verdict == "regressed" and row.base and row.better
      if is_open and cases.is_picked(query.k or {}, row.case) and cases.is_picked(query.metric or {}, row.metric) then
        local key = results.series_key(store, head, row.case, row.metric)
        if not tables.index(series.acceptances(store, key), "point")[point] then
          found[key] = found[key]
            or tables.merge(
              result.moment(head),
              { point = point, case = row.case, metric = row.metric, change = row.change }
            )
        end
      end
    end
  end
end

---@param store bench.Store
---@param listings? bench.Listing[] the results that regressed
---@param query bench.TrendQuery|{ note: string }
---@param rules bench.Rule[]
---@return table[] accepted
function acceptance.accept(store, listings, query, rules)
  local found = in_histories(store, listings and tables.index(listings, "id"), query, rules)
  for _, head in
    ipairs(listings and tables.map(listings, function(listing)
      return results.load(store, listing.id)
    end) or { results.latest(store, query) })
  do
    add_compared(store, head, query, found)
  end
  return store:transaction(function()
    return tables.map(tables.keys(found), function(key)
      local accepted = tables.merge(found[key], { note = query.note })
      series.accept(store, key, accepted)
      return accepted
    end)
  end)
end

return acceptance
