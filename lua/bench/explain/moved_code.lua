-- Code that was renamed, split or inlined has only moved from one function to another. Such functions are
-- joined, so that they do not show as a large gain beside a large loss.
local tables = require "bench.util.tables"

local moved_code = {}

---@class bench.Totals of one function
---@field base number its own weight
---@field head number
---@field in_base? boolean it is on some stack there
---@field in_head? boolean
---@field callers table<integer, boolean> the nearest that both sides have; 0 for none

---@param base bench.Profile
---@param head bench.Profile
---@return table<integer, bench.Totals>
local function totals_of(base, head)
  local totals = {}
  for side, profile in pairs { base = base, head = head } do
    for stack, weight in pairs(profile) do
      for _, number in ipairs(stack) do
        totals[number] = totals[number] or { base = 0, head = 0, callers = {} }
        totals[number]["in_" .. side] = true
      end
      totals[stack[#stack]][side] = totals[stack[#stack]][side] + weight
    end
  end
  for stack in pairs(tables.merge(base, head)) do
    local caller = 0
    for _, number in ipairs(stack) do
      totals[number].callers[caller] = true
      caller = totals[number].in_base and totals[number].in_head and number or caller
    end
  end
  return totals
end

---@param a bench.Totals
---@param b bench.Totals
---@return boolean
local function share_a_caller(a, b)
  for caller in pairs(a.callers) do
    if b.callers[caller] then
      return true
    end
  end
  return false
end

---@param totals table<integer, bench.Totals>
---@param loser integer
---@param gainer integer
---@return boolean
local function has_moved(totals, loser, gainer)
  local from, to = totals[loser], totals[gainer]
  local loss, gain = from.base - from.head, to.head - to.base
  if not from.in_head and not to.in_base then -- renamed
    return share_a_caller(from, to) and loss >= gain / 4
  elseif not from.in_head or not to.in_base then -- inlined into its caller, or split off from it
    local is_related = not from.in_head and from.callers[gainer] or not to.in_base and to.callers[loser]
    return is_related and loss >= gain / 4 and (from.in_head or gain >= loss / 20) or false
  end
  -- inlined at only some of its calls
  return (from.callers[gainer] or to.callers[loser]) and math.min(loss, gain) >= 0.7 * math.max(loss, gain) or false
end

---@param base bench.Profile
---@param head bench.Profile
---@param least number a smaller difference is not looked at
---@return table<integer, integer> leaders for each function that is joined with others, the one that names them
function moved_code.join(base, head, least)
  local totals, losers, gainers, group_of = totals_of(base, head), {}, {}, {}
  for number, own in tables.sorted(totals) do
    -- Between functions that both sides have, a small loss beside a small gain is only noise.
    local floor = own.in_base and own.in_head and math.max(least, math.max(own.base, own.head) / 10) or least
    tables.append(own.head > own.base and gainers or losers, math.abs(own.head - own.base) >= floor and number)
  end
  for _, loser in ipairs(losers) do
    for _, gainer in ipairs(gainers) do
      local first, second = group_of[loser] or { loser }, group_of[gainer] or { gainer }
      for _, number in
        tables.each(first ~= second and has_moved(totals, loser, gainer) and tables.extend(first, second))
      do
        group_of[number] = first
      end
    end
  end
  ---@param number integer
  ---@return number rank a function that both sides have is the one that a reader knows
  local function rank(number)
    local own = totals[number]
    return own.in_head and (own.in_base and 2 or 1) + own.head / (own.head + least) or 0
  end
  local leaders = {}
  for number, group in pairs(group_of) do
    for _, other in ipairs(group) do
      leaders[number] = (not leaders[number] or rank(other) > rank(leaders[number])) and other or leaders[number]
    end
  end
  return leaders
end

return moved_code
