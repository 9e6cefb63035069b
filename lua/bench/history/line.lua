-- The commits of one project, variant and environment in their order, with the verdicts on them.
local dates = require "bench.util.dates"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local tables = require "bench.util.tables"
local verdicts = require "bench.store.verdicts"

---@class bench.Line
---@field store bench.Store
---@field timeline bench.Timeline
---@field private whole? bench.Line
---@field private headers table<string, bench.ResultHeader> by id
---@field private stops table<string, bench.Stop> by the name of their point
---@field private ranks table<string, number> of the points that the timeline lacks
---@field private verdicts table<string, bench.StoredVerdict[]> by case and metric
local Line = {}
Line.__index = Line

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param without? table<string, any> ids of results to leave out
---@return bench.Line
function Line.new(store, scope, without)
  local timeline = series.timeline(store, scope, without)
  local self =
    setmetatable({ store = store, timeline = timeline, headers = {}, stops = {}, ranks = {}, verdicts = {} }, Line)
  for _, place in ipairs(timeline.places) do
    self.stops[series.point_name(place[1])] = place[#place]
  end
  for _, verdict in ipairs(verdicts.of_scope(store, scope)) do
    local head = self:header(verdict.result)
    local stop = self.stops[head.triage or result.point(head)]
    verdict.branch = stop and stop.aside and self:branch_at(stop.place)
    if stop and (not stop.aside or verdict.branch) and not (without and without[head.id]) then
      local name = verdict.case_name .. "\0" .. verdict.metric
      self.verdicts[name] = tables.extend(self.verdicts[name] or {}, { verdict })
    end
  end
  return self
end

---@private
---@param place integer
---@return string? branch that a recipe tracked the commit as part of
function Line:branch_at(place)
  for _, stop in ipairs(self.timeline.places[place]) do
    if self:header(stop.result).branch then
      return self:header(stop.result).branch
    end
  end
end

---@param ids table<string, any> of results
---@return bench.Line line as it was without them, whose ranks are this one's
function Line:without(ids)
  local line = Line.new(self.store, self.timeline.scope, ids)
  line.whole = self
  return line
end

---@param id string
---@return bench.ResultHeader
function Line:header(id)
  self.headers[id] = self.headers[id] or results.header(self.store, id)
  return self.headers[id]
end

---@param case_name string
---@param metric string
---@return bench.StoredVerdict[] verdicts in the order of storing
function Line:verdicts_on(case_name, metric)
  return self.verdicts[case_name .. "\0" .. metric] or {}
end

---@param name string of a point
---@return integer? place in the timeline
function Line:place_of(name)
  return self.stops[name] and self.stops[name].place
end

---A commit that was measured only as a base, or by triage, lies between two places of the timeline.
---@param subject bench.Result
---@return number rank that grows from older commits to newer ones
function Line:rank(subject)
  if self.whole then
    return self.whole:rank(subject)
  end
  local name, places = result.point(subject), self.timeline.places
  if not self.stops[name] and not self.ranks[name] then
    local moment, before = result.moment(subject), 0
    for index, place in ipairs(places) do
      before = result.is_before(place[#place], moment) and index or before
    end
    local order = moment.position or math.max(dates.parse(moment.date) or 0, 0) / 1000
    self.ranks[name] = before + (order + 1) / (order + 1e7)
  end
  return self.ranks[name] or self.stops[name].place
end

return Line
