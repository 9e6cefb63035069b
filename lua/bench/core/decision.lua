-- A row's decision is its verdict, its basis and its notes. Its status, its documented flags and its
-- reason follow from those, and only here. bench itself never reads the flags or the reason.
local reasons = require "bench.core.reasons"
local tables = require "bench.util.tables"

local decisions = {}

local NOT_COMPARED = { added = true, removed = true, failed = true }

---@param row bench.Row
---@param code string
---@return bench.Note?
function decisions.note(row, code)
  for _, note in ipairs(row.notes) do
    if note.code == code then
      return note
    end
  end
end
local note = decisions.note

---@param row bench.Row
---@return boolean
function decisions.has_moved(row)
  return row.verdict == "regressed" or row.verdict == "improved"
end

---@param row bench.Row
---@return bench.Basis
function decisions.basis_of(row)
  local rule = note(row, "limit") or note(row, "check") or note(row, "unaffected")
  return rule and rule.code or "measured"
end

---@param row bench.Row
---@return bench.RowStatus
function decisions.status_of(row)
  local suspicion, may_be_large = note(row, "suspected"), note(row, "may_be_large")
  if suspicion and (suspicion.verdict == "regressed" or not may_be_large) then
    return "suspected"
  elseif may_be_large then
    return "undecided"
  elseif note(row, "refuted") then
    return "refuted"
  elseif NOT_COMPARED[row.verdict] or note(row, "unit_changed") or note(row, "base_lost") then
    return "unmeasured"
  elseif not (row.watched and decisions.has_moved(row)) then
    return "settled"
  elseif note(row, "accepted") then
    return "accepted"
  elseif note(row, "reported_before") or note(row, "rebased") or note(row, "no_news") then
    return "known"
  end
  return "new"
end

---@param row table a new one, with its verdict and notes
---@return bench.Row row with all that follows from them
function decisions.complete(row)
  row.basis, row.status, row.reason = decisions.basis_of(row), decisions.status_of(row), reasons.of(row)
  row.interesting = row.status == "new"
  row.undecided = note(row, "may_be_large") and true
  row.known = (note(row, "reported_before") or note(row, "rebased")) and true
  row.suspected = (note(row, "suspected") or {}).verdict
  if note(row, "refuted") then
    row.confirmed = false
  else
    row.confirmed = note(row, "confirmed") and true
  end
  return row
end

---@param row bench.Row
---@param fields? table to change
---@param ... bench.Note to add
---@return bench.Row row a new one
function decisions.amend(row, fields, ...)
  local amended = tables.merge(row, fields)
  amended.notes = tables.flatten(amended.notes, { ... })
  return decisions.complete(amended)
end

---@param row bench.Row
---@return boolean
function decisions.is_new_regression(row)
  return row.status == "new" and row.verdict == "regressed"
end

---@param row bench.Row
---@return boolean is_change one that no other row of its line stands for, so that it belongs in a finding
function decisions.is_own_change(row)
  return row.status == "new" or row.status == "accepted" or note(row, "rebased") ~= nil
end

---@param row bench.Row
---@param code string
---@return bench.Row row a new one, without that note
function decisions.without(row, code)
  local notes = tables.filter(row.notes, function(one)
    return one.code ~= code
  end)
  return decisions.amend(row, { notes = notes })
end

---@param row bench.Row
---@return boolean
function decisions.suspects_regression(row)
  return row.status == "suspected" and (note(row, "suspected") or {}).verdict == "regressed"
end

---@param row bench.Row
---@return boolean is_open more measuring could show a regression that matters
function decisions.is_open(row)
  return row.status == "undecided" or decisions.suspects_regression(row)
end

---@param row bench.Row
---@return boolean is_breach of a rule, and one that lasts until the values change
function decisions.is_breach(row)
  return row.verdict == "regressed" and (row.basis == "limit" or (note(row, "check") or {}).lasts == true)
end

return decisions
