-- The moves of one series on several machines that share the work. What two of them measured counts once.
local result = require "bench.core.result"
local tables = require "bench.util.tables"

local pool = {}

---@param a bench.ResultHeader
---@param b bench.ResultHeader
---@return boolean
function pool.is_before(a, b)
  return result.is_before(result.moment(a), result.moment(b))
end
local is_before = pool.is_before

---@param a bench.Move
---@param b bench.Move
---@return boolean
local function go_together(a, b)
  local overlap = is_before(a.base, b.head) and is_before(b.base, a.head)
  return overlap and a.row.verdict == b.row.verdict and a.branch == b.branch
end

---@param inner bench.Move
---@param outer bench.Move
---@return boolean
local function is_within(inner, outer)
  return not is_before(inner.base, outer.base) and not is_before(outer.head, inner.head)
end

---@param inner bench.Move
---@param outer bench.Move
---@return boolean
local function is_narrower(inner, outer)
  return is_within(inner, outer) and not is_within(outer, inner)
end

---@param move bench.Move
---@param parts bench.Move[]
---@return boolean
local function is_sum(move, parts)
  local rest, doubt = move.size, move.doubt
  for _, part in ipairs(parts) do
    rest, doubt = rest - part.size, doubt + part.doubt
  end
  return math.abs(rest) < math.max(move.tolerance, doubt)
end

---@param move bench.Move
---@param other bench.Move of another machine
---@return boolean holds the other is the same change, or a part of it
local function holds(move, other)
  return go_together(move, other) and (is_within(other, move) or is_sum(move, { other }))
end

---@param move bench.Move
---@param list bench.Move[] of another machine
---@return boolean is_superseded that one compared the commits of this step, or found this range's change in its parts
local function is_superseded(move, list)
  local same = tables.filter(list, function(other)
    return other.kind == "compared" and go_together(move, other)
  end)
  if move.kind ~= "compared" then
    return same[1] ~= nil and move.kind ~= "creep"
  end
  local parts = tables.filter(same, function(other)
    return is_narrower(other, move)
  end)
  return parts[1] ~= nil and is_sum(move, parts)
end

---@param lists bench.Move[][] from each machine; they lose the moves that another has measured more closely
function pool.drop_superseded(lists)
  for _, own in ipairs(lists) do
    for _, list in ipairs(lists) do
      for index = list ~= own and #own or 0, 1, -1 do
        if is_superseded(own[index], list) then
          table.remove(own, index)
        end
      end
    end
  end
end

---What is new to one machine is no news if another has compared it before.
---@param now bench.Move[] of one machine
---@param before bench.Move[] of another, without the results that no one has been told of
function pool.unmark_known(now, before)
  for _, move in ipairs(now) do
    for _, old in tables.each(move.news == "new" and before) do
      local has_lost_excuse = old.acceptances[1] and not move.acceptances[1]
      if old.kind == "compared" and holds(old, move) and not has_lost_excuse then
        move.news = is_narrower(move, old) and "narrowed" or nil
      end
    end
  end
end

---One machine may measure a regression, and another its fix.
---@param own bench.Move[] oldest first
---@param lists bench.Move[][] from each machine
---@return bench.Move[] moves its own, and copies of those that only others saw, oldest first
function pool.as_seen_from(own, lists)
  local seen = tables.slice(own, 1)
  for _, list in ipairs(lists) do
    local unseen = tables.map(list ~= own and list or {}, function(other)
      local same = tables.filter(seen, function(move)
        return holds(move, other)
      end)
      return not same[1] and tables.merge(other) or nil
    end)
    tables.extend(seen, unseen)
  end
  if #seen > #own then
    tables.sort(seen, function(a, b)
      return is_before(a.head, b.head)
    end)
  end
  return seen
end

return pool
