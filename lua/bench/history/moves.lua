-- The moves of one series: where it got worse or better, by its comparisons and else by its history.
local compared = require "bench.history.compared"
local decisions = require "bench.core.decision"
local endings = require "bench.history.endings"
local environment = require "bench.core.environment"
local excuses = require "bench.history.excuses"
local judge_rules = require "bench.judge.rules"
local recent = require "bench.history.recent"
local results = require "bench.store.results"
local spans = require "bench.store.spans"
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
---@field acceptances bench.Acceptance[] those that excuse it
---@field branch? string a tracked one that it is on, if that is beside the line
---@field was? bench.Sides with which it was first found, before a rebase
---@field gone_at? string the point from which its series is no longer measured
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
    local first_found = (decisions.note(row, "rebased") or {}).results
    local after = row.head or trend.points[#trend.points].value
    return {
      kind = kind,
      row = row,
      is_alarm = decisions.is_own_change(row),
      acceptances = {},
      was = first_found and results.has(line.store, first_found[1]) and results.has(line.store, first_found[2]) and {
        base = line:header(first_found[1]),
        head = line:header(first_found[2]),
      } or nil,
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
---@param line bench.Line
---@param new_move bench.NewMove
---@return bench.Move? move
local function of_step(trend, step, kind, line, new_move)
  local span = step.span
  local row =
    decisions.amend(excuses.row_of(trend, step), nil, { code = kind, value = kind == "creep" and span.count or nil })
  if row.undirected then
    row = decisions.amend(
      row,
      { verdict = "inconclusive" },
      { code = "no_direction", text = step.difference > 0 and "up" or "down" }
    )
  end
  local move = new_move(kind, row, kind == "creep" and span.first or assert(step.base), step.result)
  move.is_alarm = move.is_alarm or row.undirected == true and math.abs(move.size) >= move.tolerance
  -- Where the base was run too, its verdict stands: the values alone can only show the machine or the toolchain.
  if kind == "step" and spans.ran_base(line.store, step.result, trend.case) then
    move.cause = environment.change(move.base, move.head)
    if not move.cause then
      return nil
    end
  end
  -- A step's size is an estimate from both sides of it.
  local doubt = trend.row.exact and 0 or math.min(span.doubt or 1, tuning.doubt_of_a_step)
  move.places, move.doubt = span.results, math.abs(move.size) * doubt
  move.acceptances = step.accepted and excuses.of_step(trend, step, kind == "creep") or {}
  return move
end

---@param trend bench.Trend
---@param move bench.Move that a comparison shows
local function excuse(trend, move)
  if move.row.verdict == "regressed" then
    move.acceptances = trend.acceptances[1] and excuses.of_move(trend, move) or {}
  end
  if move.row.status == "accepted" and not move.acceptances[1] then
    move.row = decisions.amend(decisions.without(move.row, "accepted"), nil, { code = "unaccepted" })
  end
end

---@param trend bench.Trend
---@param line bench.Line
---@param rules bench.Rule[]
---@return bench.Move[] moves oldest first
function moves.of(trend, line, rules)
  local new_move, relative = maker(trend, line)
  local unpaired, by_branch, found = {}, { [""] = {} }, {}
  for kind, steps in
    tables.sorted((trend.watched or trend.row.undirected) and { step = trend.steps, creep = trend.creep } or {})
  do
    for _, step in ipairs(steps) do
      local is_paired = kind == "step" and step.span.is_paired
      tables.append(
        unpaired,
        (step.verdict or trend.row.undirected) and not is_paired and of_step(trend, step, kind, line, new_move)
      )
    end
  end
  for _, verdict in ipairs(line:verdicts_on(trend.case, trend.metric)) do
    by_branch[verdict.branch or ""] = tables.extend(by_branch[verdict.branch or ""] or {}, { verdict })
  end
  for branch, verdicts in tables.sorted(by_branch) do
    for _, move in ipairs(compared.moves(verdicts, branch == "" and unpaired or {}, new_move, relative)) do
      move.branch = branch ~= "" and branch or nil
      move.was = move.was or tables.pluck(move.wider, "was")[1] -- triage has narrowed it down once more
      table.insert(found, move)
    end
  end
  tables.append(found, trend.watched and recent.move(trend, line, rules, new_move))
  for _, move in ipairs(found) do
    if move.kind == "compared" or move.kind == "recent" then
      excuse(trend, move)
    end
  end
  endings.mark(trend, line, found)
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
        or move.kind ~= "compared" and not move.row.exact and other.from <= move.to and move.from <= other.to
      -- Without a result, the one after it shows the same change as a step.
      local is_as_sure = (move.single_value or not other.single_value)
        and (move.kind ~= "compared" or other.kind == "compared")
      return is_near and is_as_sure and other.row.verdict == move.row.verdict and other.branch == move.branch
    end)[1]
    if move.fixed_by and not (old and old.fixed_by) then
      move.news = not move.fixed_by.was and "fixed" or nil
    elseif not old or old.acceptances[1] and not move.acceptances[1] then
      move.news = not move.was and "new" or nil
    elseif move.kind == "compared" and (move.from > old.from or move.to < old.to) then
      move.news = "narrowed"
    end
  end
end

return moves
