-- The moves of one series: where it got worse or better, by its comparisons and else by its history.
local compared = require "bench.history.compared"
local decisions = require "bench.core.decision"
local judge_rules = require "bench.judge.rules"
local recent = require "bench.history.recent"
local result = require "bench.core.result"
local series = require "bench.store.series"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").findings

local moves = {}

---@class bench.Move
---@field kind "compared"|"step"|"creep"|"recent"
---@field row bench.Row
---@field is_alarm boolean it belongs in a finding, and is not only there to account for other moves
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
  return function(kind, row, base_id, head_id)
    local base, head = line:header(base_id), line:header(head_id)
    local size, ends = row.difference or 0, row.difference_interval or { 0, 0 }
    if relative then
      size, ends = stats.log_ratio(row.change), tables.map(row.interval or { 0, 0 }, stats.log_ratio)
    end
    local after = row.head or trend.points[#trend.points].value
    return {
      kind = kind,
      row = row,
      is_alarm = row.status == "new",
      base = base,
      head = head,
      from = line:rank(base),
      to = line:rank(head),
      size = sign * size,
      doubt = (ends[2] - ends[1]) / 2,
      tolerance = judge_rules.tolerance(trend.settings, row.base or after, after, relative) * (1 - 1e-9),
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
  local row = decisions.amend(trend.row, {
    base = before,
    head = before + step.difference,
    change = step.change,
    difference = step.difference,
    verdict = step.verdict,
  }, { code = kind, value = kind == "creep" and span.count or nil })
  local move = new_move(kind, row, kind == "creep" and span.first or assert(step.base), step.result)
  move.places = span.results
  -- A step's size is an estimate from both sides of it.
  move.note, move.doubt = step.accepted, trend.row.exact and 0 or math.abs(move.size) * tuning.doubt_of_a_step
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
