-- Changes that are no news, since an earlier run reported them.
local accepted = require "bench.judge.accepted"
local decide = require "bench.judge.decide"
local decisions = require "bench.core.decision"
local result = require "bench.core.result"
local tables = require "bench.util.tables"

local known = {}

---What an earlier run told of a row, against the same base.
---@class bench.Reported
---@field row bench.Row
---@field head bench.Result without its cases

---What an earlier run told of a commit that has been rebased since.
---@class bench.Rewritten: bench.Reported
---@field base_result? string

---@param decision bench.Decision of a change
---@param rewritten bench.Rewritten[] whose commits now lie between the two sides
---@return bench.Decision
function known.rebased(decision, rewritten)
  local row = decision.row
  local same = tables.filter(rewritten, function(old)
    return old.row.verdict == row.verdict
  end)
  -- What triage found lies within what the runs found.
  local of_runs = tables.filter(same, function(old)
    return not old.head.triage
  end)
  same = of_runs[1] and of_runs or same
  if not same[1] then
    return decision
  elseif
    row.verdict == "regressed" and not accepted.is_within(row, tables.pluck(same, "row"), decision.trial.settings)
  then
    return decision
  end
  local first = same[1]
  local note = decisions.note(first.row, "rebased")
    or {
      code = "rebased",
      text = result.title(first.head),
      results = { first.base_result or first.head.id, first.head.id },
    }
  return decide.amend(decision, nil, note)
end

---A case keeps its base while any of its rows is undecided. One that was decided and told must still show
---what later commits did to it, so its base's values are moved to the level that was told. Where that
---level has an interval, it is the point in there that makes the least of the change.
---@param decision bench.Decision
---@param reported bench.Reported of an earlier commit
---@return bench.Decision decision against that level, if it has moved from there
function known.since(decision, reported)
  local row, base = decision.row, decision.trial.base --[[@as bench.Metric]]
  local told = reported.row.from_base or tables.flatten(reported.row.change, reported.row.interval)
  if not (told[1] and row.change and row.base > 0) then
    return decision
  end
  local factor = 1 + math.min(math.max(row.change or 0, told[2] or told[1]), told[3] or told[1])
  local values = tables.map(base.values, function(value)
    return value * factor
  end)
  local moved = tables.merge(base, { values = values, summary = base.summary and base.summary * factor })
  local again = decide.measured(tables.merge(decision.trial, { base = moved }))
  if again.row.status ~= "new" then
    return decision
  end
  local fields = { since = reported.head.id, from_base = tables.flatten(row.change, row.interval) }
  return decide.amend(again, fields, { code = "since", text = result.title(reported.head) })
end

---@param row bench.Row
---@param reported? bench.Reported
---@return boolean is_repeat it says what was told already
function known.is_repeat(row, reported)
  if not reported or row.since or decisions.is_breach(row) and not decisions.is_breach(reported.row) then
    return false
  elseif not (row.change and reported.row.change) then
    return row.head == reported.row.head
  end
  return reported.row.from_base ~= nil or reported.row.verdict == row.verdict
end

return known
