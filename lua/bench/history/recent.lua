-- A move among the last values of an imported series. They are too few to be a step, and no run has
-- compared them, so the judge is asked as `bench compare` would ask it.
local cases = require "bench.judge.case"
local contexts = require "bench.judge.context"
local decisions = require "bench.core.decision"
local judge_rules = require "bench.judge.rules"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local tables = require "bench.util.tables"

local recent = {}

local loaded = setmetatable({}, { __mode = "k" }) -- by line: its series all ask for the same few results

---@param trend bench.Trend
---@param line bench.Line
---@param rules bench.Rule[]
---@param before bench.Point
---@param after bench.Point
---@return bench.Row? row if it is an interesting regression, or is suspected of that
local function regression(trend, line, rules, before, after)
  loaded[line] = loaded[line] or {}
  local own, name = loaded[line], before.result .. " " .. after.result
  for _, id in ipairs { before.result, after.result } do
    own[id] = own[id] or results.load(line.store, id)
  end
  local base, head = own[before.result], own[after.result]
  if not own[name] then
    local past = { values = series.past(line.store, base, head).values }
    own[name] = { context = contexts.new(base, head, { rules = rules, past = past, is_final = true }), by_case = {} }
  end
  local by_case, context = own[name].by_case, own[name].context
  by_case[trend.case] = by_case[trend.case]
    or cases.judge(context, result.case(base, trend.case), result.case(head, trend.case))
  return tables.filter(tables.pluck(by_case[trend.case], "row"), function(row)
    return row.metric == trend.metric and (decisions.is_new_regression(row) or decisions.suspects_regression(row))
  end)[1]
end

---@param trend bench.Trend
---@param line bench.Line
---@param rules bench.Rule[]
---@param new_move bench.NewMove
---@return bench.Move? move after which every value is a regression against the one before it
function recent.move(trend, line, rules, new_move)
  local points, places = series.line(trend.points), line.timeline.places
  local last, step = points[#points], trend.steps[#trend.steps]
  if not last or last.place < #places and not places[#places][1].aside or line:header(last.result).role then
    return nil
  end
  local sign, least, suspected = trend.better == "higher" and -1 or 1, nil, nil
  for first = #points, math.max(#points - 2 * trend.settings.step_points + 2, 2), -1 do
    local before = points[first - 1]
    if step and points[first].result == step.result or before.fingerprint ~= last.fingerprint then
      break
    end
    least = least and sign * least.value < sign * points[first].value and least or points[first]
    local tolerance = judge_rules.tolerance(trend.settings, before.value, least.value, false)
    -- The value that is nearest to the base decides, so one that is back to normal ends it.
    local row = judge_rules.reaches(sign * (least.value - before.value), tolerance)
      and regression(trend, line, rules, before, least)
    if row then
      local move = new_move("recent", row, before.result, points[first].result)
      move.is_alarm, move.single_value = true, first == #points or nil
      if row.status ~= "suspected" then
        return move
      end
      suspected = suspected or move
    end
  end
  return suspected
end

return recent
