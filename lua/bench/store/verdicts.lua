-- The rows of comparisons that matter later: the changes, and what follows them up.
local decisions = require "bench.core.decision"
local json = require "bench.json"
local spans = require "bench.store.spans"
local tables = require "bench.util.tables"

local verdicts = {}

---@class bench.StoredVerdict
---@field key integer
---@field result string the head's id
---@field commit? string the head's
---@field case_name string
---@field metric string
---@field base_result? string
---@field base_point? string the base's commit, label or id
---@field branch? string a tracked one that its head is on, if that is beside the line
---@field row bench.Row

local OUTLINE = [[SELECT key, id, project, variant, environment, in_history, commit_sha,
  coalesce(commit_sha, label, id) point, json_extract(details, '$.triage') triage,
  json_extract(details, '$.closes') closes FROM results WHERE id = ?]]
local IN_SCOPE = "(r.project, r.variant) = (?1, ?2) AND r.environment IN (SELECT value FROM json_each(?3))"
local SELECT = [[SELECT v.*, r.id result_id, r.commit_sha FROM verdicts v CROSS JOIN results r ON r.key = v.result
  WHERE ]] .. IN_SCOPE

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param rest string SQL, whose values start at ?4
---@param ... any
---@return bench.StoredVerdict[]
local function select_where(store, scope, rest, ...)
  local environments = json.encode(scope.members or { scope.environment })
  return tables.map(store:query(SELECT .. rest, scope.project, scope.variant, environments, ...), function(one)
    one.result, one.commit, one.row = one.result_id, one.commit_sha, json.decode(one.details)
    return one
  end)
end

---The rows whose next verdict counts, whatever it is: it may take a regression back.
---@param store bench.Store
---@param head table its outline
---@param base_point? string
---@return table<string, boolean> followed by case and metric
local function followed_rows(store, head, base_point)
  local last_breach = [[ AND breach AND NOT EXISTS (SELECT 1 FROM verdicts w CROSS JOIN results r ON r.key = w.result
    WHERE (w.case_name, w.metric) = (v.case_name, v.metric) AND w.key > v.key AND in_history AND ]] .. IN_SCOPE .. ")"
  local followed, found = {}, select_where(store, head, " AND base_point = ?4", base_point)
  for _, one in ipairs(tables.extend(found, select_where(store, head, last_breach))) do
    followed[one.case_name .. "\0" .. one.metric] = true
  end
  return followed
end

---@param store bench.Store
---@param comparison bench.Comparison
---@return table? head its outline, unless it is of a pull request or a working tree
---@return table? base likewise
---@return boolean? is_across the two are cases or variants of one commit
local function sides_of(store, comparison)
  local head, base = store:query(OUTLINE, comparison.head)[1], store:query(OUTLINE, comparison.base)[1]
  if head and (head.in_history == 1 or head.triage) then
    return head, base, base and (base.key == head.key or base.variant ~= head.variant)
  end
end

---@param store bench.Store
---@param comparison bench.Comparison
function verdicts.add_span(store, comparison)
  local head, base, is_across = sides_of(store, comparison)
  if head and not head.triage then
    spans.add(store, head, not is_across and base or nil, comparison.rows)
  end
end

---Call it when a comparison is stored.
---@param store bench.Store
---@param comparison bench.Comparison
function verdicts.add(store, comparison)
  verdicts.add_span(store, comparison)
  local head, base, is_across = sides_of(store, comparison)
  if not head or is_across then
    return
  end
  local followed = followed_rows(store, head, base and base.point)
  for _, row in ipairs(comparison.rows) do
    local is_followed = row.metric and followed[row.case .. "\0" .. row.metric] or head.triage and row.watched
    local matters = is_followed or decisions.is_own_change(row) or decisions.is_breach(row)
    if row.metric and matters and not (base and decisions.is_open(row)) then
      store:query(
        "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        head.key,
        row.case,
        row.metric,
        row.since and store:query(OUTLINE, row.since)[1] and row.since or base and base.id,
        base and base.point,
        decisions.is_breach(row),
        json.encode(row)
      )
    end
  end
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@return bench.StoredVerdict[] verdicts in the order of storing
function verdicts.of_scope(store, scope)
  return select_where(store, scope, " ORDER BY v.key")
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param case_name string
---@param metric string
---@return bench.StoredVerdict[] verdicts in the order of storing
function verdicts.of_series(store, scope, case_name, metric)
  return select_where(store, scope, " AND (case_name, metric) = (?4, ?5) ORDER BY v.key", case_name, metric)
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
