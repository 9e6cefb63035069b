-- The moves that a series' comparisons show. Their ranges can lie within each other, as a commit lies
-- within its week. The narrower one is then believed, and the wider one keeps what that leaves unexplained.
local decisions = require "bench.core.decision"
local tables = require "bench.util.tables"

local compared = {}

---@param a bench.Move
---@param b bench.Move
---@return boolean
function compared.overlap(a, b)
  return a.from < b.to and b.from < a.to
end

---A step that the history shows adds nothing to a comparison, unless it lies within that one's range.
---@param step bench.Move
---@param all bench.Move[] comparisons
---@return boolean
local function is_covered(step, all)
  for _, move in ipairs(all) do
    local is_within = move.from <= step.from and step.to <= move.to and move.to - move.from > step.to - step.from
    if compared.overlap(step, move) and move.row.verdict == step.row.verdict and not is_within then
      return true
    end
  end
  return false
end

---Of the verdicts on one range, the first that is interesting stands, until one says that nothing changed.
---@param same bench.Move[] in the order of storing
---@return bench.Move
local function standing(same)
  local chosen = same[1]
  for _, move in ipairs(same) do
    if move.is_alarm and not chosen.is_alarm or move.row.verdict == "unchanged" then
      chosen = move
    end
  end
  chosen.evidence = tables.pluck(same, "head")
  return chosen
end

---A limit that stays breached is one regression, which lasts until a verdict is within the limit.
---@param all bench.Move[]
local function join_breaches(all)
  local crossing
  table.sort(all, function(a, b)
    return a.to < b.to or a.to == b.to and a.from < b.from
  end)
  for _, move in ipairs(all) do
    local is_breach = decisions.is_breach(move.row)
    if is_breach and not crossing and move.is_alarm then
      crossing, move.within_limit_at = move, false
    elseif is_breach and crossing and move.size - move.doubt < move.tolerance then
      local has_improved = -move.size - move.doubt >= move.tolerance
      move.is_alarm = false
      move.row = tables.merge(move.row, { verdict = has_improved and "improved" or "inconclusive" })
    elseif not is_breach and crossing and not move.head.triage then
      crossing.within_limit_at, crossing = move.head, nil
    end
  end
end

---@param wide bench.Move
---@param inner bench.Move[] oldest first
---@return boolean is_covered they reach from its one end to the other
local function trim(wide, inner)
  for _, move in ipairs(inner) do
    if move.from <= wide.from and move.to > wide.from then
      wide.from, wide.base = move.to, move.head
    end
  end
  for index = #inner, 1, -1 do
    local move = inner[index]
    if move.to >= wide.to and move.from < wide.to then
      wide.to, wide.head = move.from, move.base
    end
  end
  return wide.from >= wide.to
end

---@param move bench.Move
---@param size number
---@param relative boolean
---@return bench.Row row with that size
local function remainder_row(move, size, relative)
  local row, shift = tables.merge(move.row), move.row.better == "higher" and -size or size
  row.base = relative and row.head / math.exp(shift) or row.head - shift
  row.difference, row.change = row.head - row.base, row.base > 0 and row.head / row.base - 1 or nil
  row.interval, row.difference_interval, row.first_change = nil, nil, nil
  row.verdict, row.notes = size > 0 and "regressed" or "improved", { { code = "remainder" } }
  return decisions.complete(row)
end

---@param wide bench.Move
---@param inner bench.Move[] oldest first, each with its own share of the change
---@param relative boolean
---@return bench.Move? rest nil if they explain it all. Its size is 0 if it is no move
local function rest_of(wide, inner, relative)
  local rest, variance, is_explained = tables.merge(wide), wide.doubt ^ 2, false
  for _, move in ipairs(inner) do
    if move.size ~= 0 and not move.cause then
      rest.size, variance, is_explained = rest.size - move.size, variance + move.doubt ^ 2, true
      tables.append(move.wider, wide)
    end
  end
  if trim(rest, inner) and inner[1] then
    -- A change that is spread over its range shows in none of the parts.
    return not is_explained and wide.is_alarm and wide or nil
  end
  local counts = wide.is_alarm or wide.row.verdict == "improved"
  if is_explained then
    rest.doubt, rest.within_limit_at = math.sqrt(variance), nil
    rest.row = remainder_row(wide, rest.size, relative)
    rest.is_alarm = wide.is_alarm and rest.row.verdict == wide.row.verdict
    counts = math.abs(rest.size) >= math.max(rest.tolerance, rest.doubt) and (rest.size < 0 or rest.is_alarm)
  end
  if not counts then
    rest.size, rest.is_alarm = 0, false
  end
  return (counts or is_explained or wide.row.verdict == "unchanged") and rest or nil
end

---@param verdicts bench.StoredVerdict[] of one series
---@param steps bench.Move[] that its history shows
---@param new_move bench.NewMove
---@param relative boolean
---@return bench.Move[] moves whose sizes add up
function compared.moves(verdicts, steps, new_move, relative)
  local all = tables.map(verdicts, function(verdict)
    local move = new_move("compared", verdict.row, verdict.base_result or verdict.result, verdict.result)
    -- A limit needs no base.
    local has_range = verdict.row.base and verdict.row.head and move.from < move.to
    return (has_range or move.from <= move.to and decisions.is_breach(move.row)) and move or nil
  end)
  all = tables.map(
    tables.group(all, function(move)
      return move.from .. " " .. move.to
    end),
    standing
  )
  join_breaches(all)
  -- A range comes after all those within it.
  table.sort(all, function(a, b)
    return a.to < b.to or a.to == b.to and a.from > b.from
  end)
  local parts = tables.filter(steps, function(step)
    return not is_covered(step, all)
  end)
  for _, wide in ipairs(all) do
    local inner = tables.filter(parts, function(part)
      return part.from >= wide.from and part.to <= wide.to and part.from < part.to
    end)
    table.sort(inner, function(a, b)
      return a.from < b.from or a.from == b.from and a.to < b.to
    end)
    tables.append(parts, rest_of(wide, inner, relative))
  end
  return tables.filter(parts, function(part)
    return part.is_alarm or part.size < 0
  end)
end

return compared
