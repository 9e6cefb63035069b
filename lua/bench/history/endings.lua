-- Where an imported series has ended, so that nothing can fix its regressions. A run notes that as a gap.
local results = require "bench.store.results"
local series = require "bench.store.series"
local tuning = require("default_tuning").findings

local endings = {}

---@param trend bench.Trend
---@param line bench.Line
---@return string? point from which the benchmarks beside it have gone on without it
local function removed_at(trend, line)
  local points, places, longest = trend.points, line.timeline.places, 1
  local last = points[#points]
  for index = 2, #points do
    longest = math.max(longest, points[index].place - points[index - 1].place)
  end
  if #places - last.place < tuning.absences * longest then
    return nil
  end
  local is_outlived = false
  for _, stop in ipairs(places[#places]) do
    local status = results.case_status(line.store, stop.key, trend.case)
    if status and status ~= "ok" then
      return nil -- it is there, and may work again
    end
    is_outlived = is_outlived or results.share_a_case(line.store, last.key, stop.key)
  end
  return is_outlived and series.point_name(places[last.place + 1][1]) or nil
end

---@param trend bench.Trend
---@param line bench.Line
---@param moves bench.Move[] of that series; they gain `gone_at`
function endings.mark(trend, line, moves)
  if not moves[1] or line:header(trend.points[#trend.points].result).role then
    return
  end
  local removed = removed_at(trend, line)
  for _, move in ipairs(moves) do
    -- After a break it is another benchmark under the same name.
    for _, gap in ipairs(trend.breaks) do
      local place = gap.commit and line:place_of(gap.commit)
      move.gone_at = move.gone_at or place and place > move.to and gap.commit or nil
    end
    move.gone_at = move.gone_at or removed
  end
end

return endings
