-- Gives a decision to a row that was stored or exported without one, by bench 0.1. Such a row tells of a
-- limit or an acceptance only in its reason, so this is the one place that reads those words.
local decisions = require "bench.core.decision"
local tables = require "bench.util.tables"

local old_rows = {}

---@param row table
---@return bench.Note note that holds its reason
local function chief_note(row)
  local reason, is_alarm = row.reason, row.verdict == "regressed" and (row.interesting or row.known)
  if is_alarm and reason:find " is [ab].... the limit of " then
    return { code = "limit", text = reason }
  elseif is_alarm and row.method and not row.kind and not reason:find "; threshold " then
    return { code = "check", text = reason }
  elseif not row.interesting and reason:find "^accepted: " then
    return { code = "accepted", text = reason:sub(#"accepted: " + 1) }
  elseif not row.base and reason:find "^its unit changed from " then
    return { code = "unit_changed", text = reason }
  elseif not row.interesting and not row.known and row.watched and decisions.has_moved(row) then
    return { code = "no_news", text = reason }
  end
  return { code = "stored", text = reason }
end

---@param row table keeps all that it has
function old_rows.decide(row)
  local notes = { chief_note(row) }
  tables.append(notes, row.undecided and { code = "may_be_large" })
  tables.append(notes, row.known and { code = "reported_before" })
  tables.append(notes, row.suspected and { code = "suspected", verdict = row.suspected })
  tables.append(notes, row.confirmed ~= nil and { code = row.confirmed and "confirmed" or "refuted" })
  row.notes = notes
  row.basis = decisions.basis_of(row)
  row.status = row.interesting and decisions.has_moved(row) and "new" or decisions.status_of(row)
end

---@param value table decoded JSON, with rows anywhere in it
function old_rows.decide_all(value)
  if value.verdict and value.reason then
    old_rows.decide(value)
    return
  end
  for key, item in pairs(value) do
    if type(item) == "table" and key ~= "results" then -- those hold users' own tables, and no rows
      old_rows.decide_all(item)
    end
  end
end

return old_rows
