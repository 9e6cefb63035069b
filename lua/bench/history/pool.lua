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

---A step between one machine's values adds nothing to another's comparison of those commits.
---@param lists bench.Move[][] from each machine; they lose such steps
function pool.drop_compared_steps(lists)
  for _, own in tables.each(lists[2] and lists) do
    local compared = tables.filter(tables.flatten(table.unpack(lists)), function(move)
      return move.kind == "compared" and not tables.contains(own, move)
    end)
    for index = #own, 1, -1 do
      local same = tables.filter(compared, function(move)
        return go_together(move, own[index])
      end)
      if same[1] and own[index].kind ~= "compared" and own[index].kind ~= "creep" then
        table.remove(own, index)
      end
    end
  end
end

---@param move bench.Move
---@param other bench.Move of another machine
---@return boolean holds the other is the same change, or a part of it
local function holds(move, other)
  if not go_together(move, other) then
    return false
  end
  local is_within = not is_before(other.base, move.base) and not is_before(move.head, other.head)
  return is_within or math.abs(move.size - other.size) < math.max(move.tolerance, move.doubt + other.doubt)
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
