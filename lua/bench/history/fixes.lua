-- Which regressions of a series its later improvements took back.
local tables = require "bench.util.tables"
local tuning = require("default_tuning").findings

local fixes = {}

---What is left of a move counts as nothing if it is below the threshold, or within the doubt about the sizes.
---@param left number
---@param worse bench.Move
---@param better bench.Move
---@return boolean
local function is_nothing(left, worse, better)
  local doubt = math.min(math.sqrt(worse.doubt ^ 2 + better.doubt ^ 2), worse.size * tuning.most_doubt_of_a_fix)
  return left <= 0 or left < math.max(math.min(worse.tolerance, worse.size * tuning.most_left_by_a_fix), doubt)
end

---An improvement of the same size as a regression is its fix. Any other goes to the latest ones first.
---@param better bench.Move
---@param standing { move: bench.Move, left: number }[] oldest first
local function take_back(better, standing)
  local gain, order = -better.size, {}
  for index = #standing, 1, -1 do
    local one = standing[index]
    if one.left > 0 and one.move.to <= better.from then
      if is_nothing(math.abs(one.left - gain), one.move, better) then
        order = { one }
        break
      end
      order[#order + 1] = one
    end
  end
  for _, one in ipairs(order) do
    one.left, gain = one.left - gain, gain - one.left
    if not is_nothing(one.left, one.move, better) then
      return
    end
    one.left, better.is_absorbed = 0, is_nothing(gain, one.move, better)
    if one.move.within_limit_at == nil then
      one.move.fixed_by = better
    end
    if better.is_absorbed then
      return
    end
  end
end

---@param moves bench.Move[] of one series, oldest first; they gain `fixed_by` and `is_absorbed`
function fixes.mark(moves)
  local standing = {}
  for _, move in ipairs(moves) do
    move.fixed_by = move.within_limit_at and { head = move.within_limit_at } or nil
    if move.row.verdict == "regressed" then
      tables.append(standing, not move.cause and { move = move, left = math.max(move.size, 1e-300) })
    elseif not move.cause then
      take_back(move, standing)
    end
  end
end

return fixes
