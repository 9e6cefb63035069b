-- The data of the pages that show one thing as it is stored: a timeline, a series or a result.
local finding_words = require "bench.report.findings"
local json = require "bench.json"
local names = require "bench.dashboard.names"
local results = require "bench.store.results"
local series = require "bench.store.series"
local stored_gaps = require "bench.store.gaps"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local trend_words = require "bench.report.trend"

local data = {}

---A page that was opened from disk may load scripts, but not JSON.
---@param name string
---@param content string JSON
---@return string
function data.script(name, content)
  return ('receive("%s",%s);\n'):format(name, content)
end

local digests = setmetatable({}, { __mode = "k" })

---A series names its commits by their places, so a page must know that it has the timeline that goes with it.
---@param timeline bench.Timeline
---@return string
local function digest_of(timeline)
  digests[timeline] = digests[timeline]
    or text
      .sha256(table.concat(
        tables.map(timeline.places, function(stops)
          return stops[#stops].result
        end),
        " "
      ))
      :sub(1, 12)
  return digests[timeline]
end

---@param store bench.Store
---@param timeline bench.Timeline
---@return string json
function data.timeline(store, timeline)
  local commits = tables.map(timeline.places, function(stops)
    local last = stops[#stops]
    return tables.merge(results.outline(store, last.key), {
      result = names.result(last.result),
      side = names.side(timeline.scope, series.point_name(last)),
      date = last.date,
      position = last.position,
      aside = last.aside,
    })
  end)
  return json.encode { digest = digest_of(timeline), commits = commits }
end

local gaps_by_timeline = setmetatable({}, { __mode = "k" })

---@param store bench.Store
---@param trend bench.Trend
---@return table[] gaps of the series, with the points that they lie between
local function gaps_of(store, trend)
  local by_case = gaps_by_timeline[trend.timeline]
  if not by_case then
    by_case = {}
    for _, gap in ipairs(stored_gaps.list(store, trend.timeline.scope)) do
      by_case[gap.case] = tables.extend(by_case[gap.case] or {}, { gap })
    end
    gaps_by_timeline[trend.timeline] = by_case
  end
  return tables.map(by_case[trend.case] or {}, function(gap)
    return (gap.metric or trend.metric) == trend.metric
        and { range = gap.range, words = finding_words.gaps({ gap })[1] }
      or nil
  end)
end

---In columns, which are far smaller than a record for each point.
---@param store bench.Store
---@param trend bench.Trend
---@return string json
function data.series(store, trend)
  local places, values, low, high, has_spread, has_levels = {}, {}, {}, {}, false, false
  for index, point in ipairs(trend.points) do
    places[index], values[index] = point.place - 1, point.value
    low[index], high[index] = point.low or false, point.high or false
    has_spread = has_spread or point.low ~= nil
    has_levels = has_levels or point.level ~= nil
  end
  local steps = {}
  for _, list in ipairs { trend.steps, trend.creep } do
    for _, step in ipairs(list) do
      steps[#steps + 1] = {
        place = step.span.place - 1,
        start = step.span.start - 1,
        count = step.span.count,
        is_creep = list == trend.creep,
        is_rise = step.difference > 0,
        words = trend_words.step_words(trend, step, list == trend.creep),
      }
    end
  end
  return json.encode {
    timeline = digest_of(trend.timeline),
    places = places,
    values = values,
    levels = has_levels and series.drawn(trend.points) or nil,
    low = has_spread and low or nil,
    high = has_spread and high or nil,
    steps = steps,
    carried = tables.map(series.carried(store, trend.case, trend.timeline, trend.points), function(point)
      return { place = point.place - 1, since = point.since }
    end),
    gaps = gaps_of(store, trend),
    breaks = tables.map(trend.breaks, function(gap)
      return places[gap.index]
    end),
  }
end

---@param store bench.Store
---@param id string
---@return string? json
function data.result(store, id)
  local content, shares = results.text(store, id), json.object()
  for _, case in tables.each(content and content:find('"limits":', 1, true) and json.decode(content).cases) do
    shares[case.name] = summary.disk_share(case)
  end
  local bases = json.encode(tables.map(results.bases(store, id), names.result))
  return content and ('{"result":%s,"bases":%s,"disk_shares":%s}'):format(content, bases, json.encode(shares))
end

return data
