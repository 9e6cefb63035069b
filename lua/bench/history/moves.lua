-- The moves of one series: where it got worse or better, by its comparisons and else by its history.
local compared = require "bench.history.compared"
local recent = require "bench.history.recent"
local result = require "bench.core.result"
local rows = require "bench.judge.row"
local series = require "bench.store.series"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local moves = {}

---@class bench.Move
---@field kind "compared"|"step"|"creep"|"recent"
---@field row bench.Row
---@field base bench.ResultHeader of the good point
---@field head bench.ResultHeader of the bad one
---@field from number the rank of the good point
---@field to number
---@field size number a log ratio or a difference; worse is positive
---@field doubt number half the width of its interval
---@field tolerance number the threshold, on the same scale
---@field evidence bench.ResultHeader[] the heads that show it
---@field wider bench.Move[] the comparisons of wider ranges that hold it, narrowest first
---@field places? string[] for a step that may lie at several points, the result before them, then theirs
---@field single_value? boolean
---@field within_limit_at? bench.ResultHeader|false it breached a limit; where that ended
---@field note? string it is accepted
---@field cause? string the environment changed with it
---@field fixed_by? bench.Move|{ head: bench.ResultHeader }
---@field is_absorbed? boolean an improvement that only took a regression back
---@field news? "new"|"narrowed"|"fixed"

---@alias bench.NewMove fun(kind: string, row: bench.Row, base: string, head: string): bench.Move

---@param trend bench.Trend
---@param line bench.Line
---@return bench.NewMove new_move
---@return boolean relative sizes are log ratios
local function maker(trend, line)
  local values, sign = tables.pluck(trend.points, "value"), trend.better == "higher" and -1 or 1
  for _, verdict in ipairs(line:verdicts_on(trend.case, trend.metric)) do
    tables.extend(values, tables.flatten(verdict.row.base, verdict.row.head))
  end
  tables.append(values, trend.older and trend.older.least)
  local relative = trend.settings.threshold.unit == "%" and stats.range(values) > 0
  ---@param change? number
  ---@return number
  local function log_ratio(change)
    return math.log(math.max(1 + (change or 0), 1e-9))
  end
  return function(kind, row, base_id, head_id)
    local base, head = line:header(base_id), line:header(head_id)
    local low, high = table.unpack(relative and row.interval or row.difference_interval or { 0, 0 })
    local after = row.head or trend.points[#trend.points].value
    return {
      kind = kind,
      row = row,
      base = base,
      head = head,
      from = line:rank(base),
      to = line:rank(head),
      size = sign * (relative and log_ratio(row.change) or row.difference or 0),
      doubt = (relative and row.interval and log_ratio(high) - log_ratio(low) or not relative and high - low or 0) / 2,
      tolerance = rows.tolerance(trend.settings, row.base or after, after, relative) * (1 - 1e-9),
      evidence = { head },
      wider = {},
    }
  end,
    relative
end

---@param trend bench.Trend
---@param step bench.TrendStep
---@param kind "step"|"creep"
---@param new_move bench.NewMove
---@return bench.Move
local function of_step(trend, step, kind, new_move)
  local span = step.span
  local before = step.change and step.change ~= 0 and step.difference / step.change or span.value - step.difference
  local reason = kind == "creep" and "creep over " .. text.count(span.count, "result") or "a step in the history"
  local row = tables.merge(trend.row, {
    base = before,
    head = before + step.difference,
    change = step.change,
    difference = step.difference,
    verdict = step.verdict,
    interesting = true,
    reason = reason,
  })
  local move = new_move(kind, row, kind == "creep" and span.first or assert(step.base), step.result)
  move.places = span.results
  -- A step's size is an estimate from both sides of it.
  move.note, move.doubt = step.accepted, trend.row.exact and 0 or math.abs(move.size) / 4
  return move
end

---@param trend bench.Trend
---@param line bench.Line
---@param rules bench.Rule[]
---@return bench.Move[] moves oldest first
function moves.of(trend, line, rules)
  local new_move, relative = maker(trend, line)
  local unpaired = {}
  for kind, steps in tables.sorted(trend.watched and { step = trend.steps, creep = trend.creep } or {}) do
    for _, step in ipairs(steps) do
      -- Where there are pairs, their verdict stands: the values alone may only show the machine.
      local is_paired = kind == "step" and step.span.is_paired
      tables.append(unpaired, step.verdict and not is_paired and of_step(trend, step, kind, new_move))
    end
  end
  local found = compared.moves(line:verdicts_on(trend.case, trend.metric), unpaired, new_move, relative)
  tables.append(found, trend.watched and recent.move(trend, line, rules, new_move))
  local accepted = found[1] and tables.index(series.acceptances(line.store, trend.key), "point") or {}
  for _, move in ipairs(found) do
    move.note = move.note or (accepted[result.point(move.head)] or {}).note
  end
  table.sort(found, function(a, b)
    return a.to < b.to or a.to == b.to and (a.from < b.from or a.from == b.from and a.kind < b.kind)
  end)
  return found
end

---Notes what is news about the moves of a series.
---@param now bench.Move[]
---@param before bench.Move[] without the results that no one has been told of
function moves.mark_news(now, before)
  for _, move in ipairs(now) do
    local old = tables.filter(before, function(other)
      local is_near = compared.overlap(other, move)
        or other.to == move.to
        -- More points can move a step a little.
        or move.kind ~= "compared" and other.from <= move.to and move.from <= other.to
      -- Without a result, the one after it shows the same change as a step.
      local is_as_sure = (move.single_value or not other.single_value)
        and (move.kind ~= "compared" or other.kind == "compared")
      return is_near and is_as_sure and other.row.verdict == move.row.verdict
    end)[1]
    if move.fixed_by and not (old and old.fixed_by) then
      move.news = "fixed"
    elseif not old then
      move.news = "new"
    elseif move.kind == "compared" and (move.from > old.from or move.to < old.to) then
      move.news = "narrowed"
    end
  end
end

return moves
