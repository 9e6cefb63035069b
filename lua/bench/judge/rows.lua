-- What several readers ask of rows that have been judged.
local tables = require "bench.util.tables"
local tuning = require "default_tuning"
local units = require "bench.util.units"

local rows = {}

---@param row bench.Row
---@return number size of its change, as a log ratio or in points
function rows.size(row)
  if row.unit == "ratio" and row.difference then
    return math.abs(row.difference) + 0.0
  elseif row.change and row.change > -1 then
    return math.abs(math.log(1 + row.change))
  end
  return math.huge
end

---The order of rows in a report: regressions first, and larger changes before smaller ones.
---@param a bench.Row
---@param b bench.Row
---@return boolean
function rows.is_worse(a, b)
  if (a.verdict == "regressed") ~= (b.verdict == "regressed") then
    return a.verdict == "regressed"
  elseif rows.size(a) ~= rows.size(b) then
    return rows.size(a) > rows.size(b)
  end
  return a.case .. "\0" .. (a.metric or "") < b.case .. "\0" .. (b.metric or "")
end

---@param row bench.Row
---@return boolean
function rows.is_time(row)
  return row.unit == "s" and row.watched == true
end

---@param list bench.Row[] of one case
---@return bench.Row? row that stands for the case: its time, or else a metric of its own, or else any that is watched
function rows.leading(list)
  local watched = tables.filter(list, function(row)
    return row.watched and row.head
  end)
  local times = tables.filter(watched, rows.is_time)
  return tables.index(times, "metric").latency_p50
    or times[1]
    or tables.filter(watched, function(row)
      return row.reported
    end)[1]
    or watched[1]
end

---@param row bench.Row
---@return boolean too_wide it is inconclusive, and its interval says next to nothing
function rows.is_vague(row)
  if row.verdict ~= "inconclusive" or row.difference_interval or not row.interval then
    return false
  end
  local factor = tuning.judge.vague_factor
  return 1 + row.interval[1] < 1 / factor or 1 + row.interval[2] > factor
end

---@param row bench.Row
---@return number? bound how bad a change the evidence still allows, if that says anything
function rows.worst_case(row)
  local interval = row.difference_interval or row.interval
  if interval and not rows.is_vague(row) then
    return interval[row.better == "higher" and 1 or 2]
  end
end

---@param all bench.Row[]
---@return number? change nil for fewer than two cases
function rows.geometric_mean(all)
  local sum, count, seen = 0, 0, {}
  for _, row in ipairs(all) do
    if rows.is_time(row) and row.change and row.change > -1 and not seen[row.case] then
      sum, count, seen[row.case] = sum + math.log(1 + row.change), count + 1, true
    end
  end
  local mean = count >= 2 and math.exp(sum / count) - 1
  return units.is_finite(mean) and mean or nil
end

return rows
