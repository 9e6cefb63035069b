-- The rows of comparisons that matter later: those that are interesting or undecided, and what follows them up.
local decisions = require "bench.core.decision"
local json = require "bench.json"
local tables = require "bench.util.tables"

local verdicts = {}

---@class bench.StoredVerdict
---@field key integer
---@field result string the head's id
---@field commit? string the head's
---@field case_name string
---@field metric? string
---@field base_result? string
---@field base_point? string the base's commit, label or id
---@field undecided boolean
---@field row bench.Row

local OUTLINE = [[SELECT key, id, project, variant, environment, in_history, commit_sha,
  coalesce(commit_sha, label, id) point, json_extract(details, '$.triage') triage,
  json_extract(details, '$.failure') IS NOT NULL failed FROM results WHERE id = ?]]
local IN_SCOPE = "(r.project, r.variant, r.environment) = (?1, ?2, ?3)"
local SELECT = [[SELECT v.*, r.id result_id, r.commit_sha FROM verdicts v CROSS JOIN results r ON r.key = v.result
  WHERE ]] .. IN_SCOPE

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param rest string SQL, whose values start at ?4
---@param ... any
---@return bench.StoredVerdict[]
local function select_where(store, scope, rest, ...)
  local found = store:query(SELECT .. rest, scope.project, scope.variant, scope.environment, ...)
  return tables.map(found, function(one)
    one.result, one.commit, one.row, one.undecided =
      one.result_id, one.commit_sha, json.decode(one.details), one.undecided == 1
    return one
  end)
end

---The rows whose next verdict counts, whatever it is: it may end a series of tries, or take a regression back.
---@param store bench.Store
---@param head table its outline
---@param base_point? string
---@return table<string, boolean> followed by case and metric
local function followed_rows(store, head, base_point)
  local last_breach = [[ AND breach AND NOT EXISTS (SELECT 1 FROM verdicts w CROSS JOIN results r ON r.key = w.result
    WHERE (w.case_name, w.metric) = (v.case_name, v.metric) AND w.key > v.key AND in_history AND ]] .. IN_SCOPE .. ")"
  local followed, found = {}, select_where(store, head, " AND base_point = ?4", base_point)
  for _, one in ipairs(tables.extend(found, select_where(store, head, last_breach))) do
    followed[one.case_name .. "\0" .. (one.metric or "")] = true
  end
  return followed
end

---@param store bench.Store
---@param head table its outline
---@param base table likewise
---@return string[] cases that the head ran and the base did not, although its commit once could
local function lost_cases(store, head, base)
  local statement = [[SELECT name FROM cases c WHERE result = ?4 AND status = 'ok'
    AND (?6 OR name IN (SELECT name FROM cases WHERE result = ?5 AND status IN ('failed', 'timeout')))
    AND EXISTS (SELECT 1 FROM results r CROSS JOIN cases old ON old.result = r.key WHERE r.commit_sha = ?7 AND r.in_history
      AND (old.name, old.status) = (c.name, 'ok') AND old.fingerprint IS c.fingerprint AND ]] .. IN_SCOPE .. ")"
  local found = store:query(
    statement,
    head.project,
    head.variant,
    head.environment,
    head.key,
    base.key,
    base.failed,
    base.commit_sha
  )
  return tables.pluck(found, "name")
end

---No test gives a verdict on fewer than three pairs. A recipe that asks for so few wants none, and more
---tries would only hold its exact metrics back.
---@param store bench.Store
---@param head table its outline
---@return table<string, any> cases
local function too_short(store, head)
  local statement = "SELECT name FROM cases WHERE result = ? AND json_extract(details, '$.runs') < 3"
  return tables.index(store:query(statement, head.key), "name")
end

---Call it when a comparison is stored. One of two cases or variants, or of a pull request, leaves nothing here.
---@param store bench.Store
---@param comparison bench.Comparison
function verdicts.add(store, comparison)
  local head, base = store:query(OUTLINE, comparison.head)[1], store:query(OUTLINE, comparison.base)[1]
  if not head or head.in_history == 0 and not head.triage then
    return
  elseif base and (base.key == head.key or base.variant ~= head.variant) then
    return
  end
  local base_point = base and base.point
  ---@param row bench.Row
  ---@param is_undecided? boolean
  local function insert(row, is_undecided)
    store:query(
      "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
      head.key,
      row.case,
      row.metric,
      row.since and store:query(OUTLINE, row.since)[1] and row.since or base and base.id,
      base_point,
      is_undecided or false,
      decisions.is_breach(row),
      json.encode(row)
    )
  end
  local followed, is_compared = followed_rows(store, head, base_point), tables.index(comparison.rows, "case")
  local is_short = tables.index(comparison.rows, "status").undecided and too_short(store, head) or {}
  for _, row in ipairs(comparison.rows) do
    local is_hopeless = row.status == "undecided" and row.method == "paired" and is_short[row.case]
    local is_undecided = base and decisions.is_open(row) and not is_hopeless
    local is_followed = followed[row.case .. "\0" .. (row.metric or "")]
      or (followed[row.case .. "\0"] or head.triage) and row.watched
    if row.metric and (row.status == "new" or is_undecided or is_followed or decisions.is_breach(row)) then
      insert(row, is_undecided)
    end
  end
  for _, name in ipairs(base and lost_cases(store, head, base) or {}) do
    if is_compared[name] then
      insert(
        decisions.complete { case = name, unit = "", verdict = "inconclusive", notes = { { code = "base_lost" } } },
        true
      )
    end
  end
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@return bench.StoredVerdict[] verdicts that may be part of a finding, in the order of storing
function verdicts.of_scope(store, scope)
  return select_where(store, scope, " AND metric IS NOT NULL AND NOT undecided ORDER BY v.key")
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param id string of a head
---@return bench.StoredVerdict[]
function verdicts.undecided(store, scope, id)
  local rest = " AND undecided AND v.result = (SELECT key FROM results WHERE id = ?4) ORDER BY v.key"
  return select_where(store, scope, rest, id)
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param case_name string
---@param base_point string
---@return bench.StoredVerdict[] verdicts of the history's heads against that base, in the order of storing
function verdicts.against(store, scope, case_name, base_point)
  local rest = " AND (base_point, case_name) = (?4, ?5) AND in_history ORDER BY v.key"
  return select_where(store, scope, rest, base_point, case_name)
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param case_name string
---@param metric string
---@return bench.StoredVerdict? verdict the last of a series
function verdicts.last(store, scope, case_name, metric)
  local rest = " AND (case_name, metric) = (?4, ?5) AND in_history ORDER BY v.key DESC LIMIT 1"
  return select_where(store, scope, rest, case_name, metric)[1]
end

return verdicts
