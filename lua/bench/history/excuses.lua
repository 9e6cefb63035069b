-- Which acceptances excuse a change in a series.
local accepted = require "bench.judge.accepted"
local decisions = require "bench.core.decision"
local result = require "bench.core.result"
local series = require "bench.store.series"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").findings

local excuses = {}

---@param stop bench.Stop
---@return bench.NamedMoment
local function moment_of(stop)
  return { point = series.point_name(stop), position = stop.position, date = stop.date }
end

---@param trend bench.Trend
---@param row bench.Row
---@param list bench.Acceptance[]
---@param doubt number
---@return bench.Acceptance[] those that each allow for the row
local function large_enough(trend, row, list, doubt)
  return tables.filter(list, function(one)
    return accepted.is_within(row, { one }, trend.settings, doubt)
  end)
end

---@param trend bench.Trend
---@param step bench.TrendStep
---@return bench.Row row without a decision
function excuses.row_of(trend, step)
  local before = step.span.before
  local fields = { base = before, head = before + step.difference, change = step.change, difference = step.difference }
  return tables.merge(trend.row, fields, { verdict = step.verdict })
end

---More points can move a step a little, and it is still the one that was accepted.
---@param trend bench.Trend
---@param step bench.TrendStep
---@param is_creep boolean
---@return bench.Acceptance[]
function excuses.of_step(trend, step, is_creep)
  local places, is_possible = trend.timeline.places, {}
  local first, last = math.min(step.span.start, step.span.place), step.span.place
  for place = last, step.to and #places or 0 do
    last = series.point_name(places[place][1]) == step.to and place or last
  end
  for place = first, last do
    is_possible[series.point_name(places[place][1])] = not places[place][1].aside
  end
  local base, head = moment_of(places[math.max(first - 1, 1)][1]), moment_of(places[step.span.place][1])
  local list = tables.filter(trend.acceptances, function(one)
    local is_same_kind = not one.from or (one.creep == true) == is_creep
    return is_same_kind and is_possible[one.point]
      or accepted.holds(one, is_creep and moment_of(places[first][1]) or base, head, trend.reaches)
  end)
  return large_enough(trend, excuses.row_of(trend, step), list, trend.row.exact and 0 or tuning.doubt_of_a_step)
end

---@param trend bench.Trend
---@param move bench.Move that a comparison shows
---@return bench.Acceptance[]
function excuses.of_move(trend, move)
  local ids = (decisions.note(move.row, "accepted") or {}).acceptances or {}
  local named = tables.filter(trend.acceptances, function(one)
    return tables.contains(ids, one.id)
  end)
  if named[1] and #named == #ids then -- the judge had the repository to ask
    return named
  end
  local base, head = result.named_moment(move.base), result.named_moment(move.head)
  local list = tables.filter(trend.acceptances, function(one)
    return one.point == head.point and not one.creep or accepted.holds(one, base, head, trend.reaches)
  end)
  return large_enough(
    trend,
    move.row,
    list,
    move.size ~= 0 and math.min(move.doubt / math.abs(move.size), tuning.doubt_of_a_step) or 0
  )
end

return excuses
