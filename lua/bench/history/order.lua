-- The order of findings, in every list of them: open ones first, and of those what matters most.
local dates = require "bench.util.dates"
local rows = require "bench.judge.rows"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").findings

local order = {}

order.STATES =
  { open = 1, suspected = 2, changed = 3, accepted = 4, fixed = 5, withdrawn = 6, environment = 7, improved = 8 }

---@alias bench.Rank (number|string)[] compared item by item. It is plain data, so it can be kept without its finding

---@param finding bench.Finding
---@return number weight a logarithm, of its size, the root of its number of rows, and how recent it is
local function weight_of(finding)
  local count = #tables.filter(finding.rows, function(row)
    return row.state == finding.state
  end)
  local days = (dates.parse(finding.moments[2].date) or 0) // 86400
  local size = math.min(rows.size(finding.rows[1]), tuning.largest)
  return math.log(size * math.sqrt(count), 2) + days / tuning.half_life
end

---@param finding bench.Finding
---@return bench.Rank
function order.rank(finding)
  local worst, moment = finding.rows[1], finding.moments[2]
  return {
    order.STATES[finding.state],
    -weight_of(finding),
    -rows.size(worst),
    worst.case,
    worst.metric or "",
    moment.position or 0,
    moment.date,
    finding.project,
    finding.id,
  }
end

---@generic T
---@param list T[] is sorted in place
---@param rank_of fun(item: T): bench.Rank
---@return T[] list
function order.sort(list, rank_of)
  local ranks = {}
  for _, item in ipairs(list) do
    ranks[item] = rank_of(item)
  end
  table.sort(list, function(a, b)
    for index, own in ipairs(ranks[a]) do
      if own ~= ranks[b][index] then
        return own < ranks[b][index]
      end
    end
    return false
  end)
  return list
end

return order
