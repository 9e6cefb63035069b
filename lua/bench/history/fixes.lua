-- Which regressions of a series its later improvements took back.
local pool = require "bench.history.pool"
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

---Machines of a pool each have a line of their own.
---@param worse bench.Move
---@param better bench.Move
---@return boolean
local function precedes(worse, better)
  if worse.head.environment == better.head.environment then
    return worse.to <= better.from
  end
  return not pool.is_before(better.base, worse.head)
end

---A regression may have multiplied the value or added to it, and its revert does the opposite.
---@param one { move: bench.Move, left: number }
---@param better bench.Move
---@return number mismatch on the scale of their sizes
local function mismatch_of(one, better)
  local worse, by_ratio = one.move, math.abs(one.left + better.size)
  local added, taken = worse.row.difference, better.row.difference
  if one.left ~= worse.size or not (added and taken) or added == 0 then
    return by_ratio
  end
  return math.min(by_ratio, math.abs((added + taken) / added) * worse.size)
end

---@param better bench.Move
---@param worse bench.Move
---@return boolean reverts by the message that git gives a revert
local function names(better, worse)
  local message = (better.head.commit_info or {}).message or ""
  return worse.head.commit ~= nil and message:find("This reverts commit " .. worse.head.commit, 1, true) ~= nil
end

---An improvement fixes the regression that it reverts, or else the one that is most nearly of its size.
---One that is like none goes to the latest ones first.
---@param better bench.Move
---@param standing { move: bench.Move, left: number }[] oldest first
local function take_back(better, standing)
  local gain, order, best, least = -better.size, {}, nil, math.huge
  for index = #standing, 1, -1 do
    local one = standing[index]
    if one.left > 0 and precedes(one.move, better) then
      local mismatch = names(better, one.move) and -1 or mismatch_of(one, better)
      local is_far = better.kind == "step" and order[1] and better.to - one.move.to > tuning.reach_of_a_revert
      if mismatch < least - 1e-12 and (mismatch < 0 or not is_far) and is_nothing(mismatch, one.move, better) then
        best, least = one, mismatch
      end
      order[#order + 1] = one
    end
  end
  if best then
    -- A match can be loose enough to hide smaller regressions that went too. The sizes of steps add up exactly.
    local rest = least < 0 and 0 or gain - best.left - (better.kind == "step" and 0 or better.doubt)
    local others = order
    order, gain = { best }, best.left
    for _, one in ipairs(others) do
      if one ~= best and one.left - rest < math.min(one.move.tolerance, one.left * tuning.most_left_by_a_fix) then
        order[#order + 1], gain, rest = one, gain + one.left, rest - one.left
      elseif one ~= best then
        break
      end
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
    if better.is_absorbed and not best then
      return
    end
  end
end

---@param moves bench.Move[] of one series and branch, oldest first
local function mark_in_order(moves)
  local standing = {}
  for _, move in ipairs(moves) do
    move.fixed_by = move.within_limit_at and { head = move.within_limit_at } or nil
    if move.row.verdict == "regressed" then
      tables.append(standing, not move.cause and { move = move, left = math.max(move.size, 1e-300) })
    elseif not (move.cause or move.row.undirected or move.kind == "recent") then
      take_back(move, standing)
    end
  end
end

---@param lists bench.Move[][] of one series, from each machine, oldest first; they gain `fixed_by` and `is_absorbed`
function fixes.mark(lists)
  for _, own in ipairs(lists) do
    local by_branch = tables.group(pool.as_seen_from(own, lists), function(move)
      return move.branch or ""
    end)
    for _, moves in ipairs(by_branch) do
      mark_in_order(moves)
    end
  end
end

return fixes
