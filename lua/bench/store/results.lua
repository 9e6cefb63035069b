-- Results and their comparisons, into and out of the database.
local errors = require "bench.util.errors"
local json = require "bench.json"
local result = require "bench.result"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local results = {}

local NOT_PAIRED = {}

---@param fields table
---@param left_out string
---@return string
local function details(fields, left_out)
  local copy = tables.merge(fields)
  copy[left_out] = nil
  return json.encode(copy)
end

---@param store bench.Store
---@param subject bench.Result
---@param case_name string
---@param metric string
---@return integer key
function results.series_key(store, subject, case_name, metric)
  local identity = { subject.project, subject.variant, subject.environment, case_name, metric }
  return store:value(
    "SELECT key FROM series WHERE (project, variant, environment, case_name, metric) = (?, ?, ?, ?, ?)",
    table.unpack(identity)
  ) or store:value("INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?) RETURNING key", table.unpack(identity))
end

---@param store bench.Store
---@param subject bench.Result
---@return boolean added false if the store has it already
function results.insert(store, subject)
  local key = store:value(
    "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING RETURNING key",
    subject.id,
    subject.project,
    subject.variant,
    subject.environment,
    subject.commit,
    subject.label,
    subject.role or "head",
    subject.in_history,
    subject.status,
    subject.date,
    result.moment(subject).date,
    subject.position,
    details(subject, "cases")
  )
  for number, case in ipairs(key and subject.cases or {}) do
    local base_commit = case.pairing and case.pairing.base_commit
    local row =
      { key, case.name, number, case.status, case.fingerprint, case.numbering, base_commit, details(case, "metrics") }
    store:query("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?)", table.unpack(row, 1, 8))
    for name, metric in pairs(case.metrics) do
      local paired, count, low, high = metric.paired or NOT_PAIRED, #metric.values, nil, nil
      if count > 1 then
        low, high = stats.ranked(metric.values, count // 4 + 1, count - count // 4)
      end
      store:query(
        "INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        key,
        results.series_key(store, subject, case.name, name),
        result.center(metric),
        low,
        high,
        metric.unit,
        paired[1],
        paired[2],
        paired[3],
        json.encode(metric)
      )
    end
  end
  return key ~= nil
end

---@param store bench.Store
---@param comparison bench.Comparison
function results.insert_comparison(store, comparison)
  store:query(
    "INSERT INTO comparisons SELECT key, ? FROM results WHERE id = ?",
    json.encode(comparison),
    comparison.head
  )
end

---Stores all or none.
---@param store bench.Store
---@param subjects bench.Result[]
---@param comparisons? bench.Comparison[]
function results.save(store, subjects, comparisons)
  store:transaction(function()
    for _, subject in ipairs(subjects) do
      results.insert(store, subject)
    end
    for _, comparison in ipairs(comparisons or {}) do
      results.insert_comparison(store, comparison)
    end
  end)
end

---@param store bench.Store
---@param id string
---@return boolean
function results.has(store, id)
  return store:value("SELECT 1 FROM results WHERE id = ?", id) ~= nil
end

---@param store bench.Store
---@param id string
---@return bench.Result?
function results.load(store, id)
  local row = store:query("SELECT key, details FROM results WHERE id = ?", id)[1]
  if not row then
    return nil
  end
  local subject = json.decode(row.details)
  subject.cases = tables.map(
    store:query("SELECT details FROM cases WHERE result = ? ORDER BY number", row.key),
    function(case)
      return tables.merge(json.decode(case.details), { metrics = json.object() })
    end
  )
  local by_name = tables.index(subject.cases, "name")
  local statement = "SELECT case_name, metric, details FROM measurements JOIN series ON key = series WHERE result = ?"
  for _, measurement in ipairs(store:query(statement, row.key)) do
    by_name[measurement.case_name].metrics[measurement.metric] = json.decode(measurement.details)
  end
  return subject
end

---@param store bench.Store
---@param id string of the head
---@return bench.Comparison[] comparisons as they were judged when it was measured
function results.comparisons(store, id)
  local statement =
    "SELECT c.details FROM comparisons c JOIN results r ON r.key = c.head WHERE r.id = ? ORDER BY c.rowid"
  return tables.map(store:query(statement, id), function(row)
    return json.decode(row.details)
  end)
end

---@class bench.Scope what a query is narrowed to
---@field project? string
---@field variant? string
---@field environment? string

results.IN_SCOPE = "(?1 IS NULL OR project = ?1) AND (?2 IS NULL OR variant = ?2) AND (?3 IS NULL OR environment = ?3)"

---@param store bench.Store
---@param scope bench.Scope
---@param statement string with %s for the scope's condition; its own values start at ?4
---@param ... any
---@return table[] rows
function results.in_scope(store, scope, statement, ...)
  return store:query(statement:format(results.IN_SCOPE), scope.project, scope.variant, scope.environment, ...)
end

---@class bench.Listing
---@field id string
---@field project string
---@field variant string
---@field environment string
---@field commit_sha? string
---@field label? string
---@field role string
---@field status bench.Status
---@field date string

---@param store bench.Store
---@param scope bench.Scope
---@param condition? string SQL that may use ?4
---@param value? any
---@return bench.Listing[] listings the last stored first
local function list(store, scope, condition, value)
  local statement =
    "SELECT id, project, variant, environment, commit_sha, label, role, status, date FROM results WHERE %s AND %s ORDER BY date DESC, key DESC"
  return store:query(
    statement:format(results.IN_SCOPE, condition or "?4 IS NULL"),
    scope.project,
    scope.variant,
    scope.environment,
    value
  )
end

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Listing[] listings the newest first
function results.list(store, scope)
  return list(store, scope)
end

---@param store bench.Store
---@param scope bench.Scope
---@param only_history? boolean
---@return string[] ids in the order of storing
function results.ids(store, scope, only_history)
  local statement = ("SELECT id FROM results WHERE %s AND in_history >= ?4 ORDER BY key"):format(results.IN_SCOPE)
  return tables.pluck(
    store:query(statement, scope.project, scope.variant, scope.environment, only_history or false),
    "id"
  )
end

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Result? result the head that was stored last
function results.latest(store, scope)
  local statement = ("SELECT id FROM results WHERE %s AND role = 'head' ORDER BY key DESC LIMIT 1"):format(
    results.IN_SCOPE
  )
  local id = store:value(statement, scope.project, scope.variant, scope.environment)
  return id and results.load(store, id)
end

local COMMITTED = "coalesce(json_extract(details, '$.dirty'), 0) = 0"

---The results that a name stands for: an id, a label, a commit, or the start of an id or commit.
---@param store bench.Store
---@param name string
---@param scope bench.Scope
---@param resolve? fun(ref: string): string? gives a git ref's commit
---@return bench.Listing[] listings the newest first
function results.named(store, name, scope, resolve)
  for _, condition in ipairs { "id = ?4", "label = ?4", "commit_sha = ?4 AND " .. COMMITTED } do
    local found = list(store, scope, condition, name)
    if #found > 0 then
      return found
    end
  end
  local sha = resolve and resolve(name)
  if sha or #name < 4 or not name:find "^%x+$" then
    return sha and list(store, scope, "commit_sha = ?4 AND " .. COMMITTED, sha) or {}
  end
  local by_commit = list(store, scope, "commit_sha BETWEEN ?4 AND ?4 || 'g' AND " .. COMMITTED, name)
  local by_id = list(store, scope, "id BETWEEN ?4 AND ?4 || 'g'", name)
  local meanings = tables.extend(tables.keys(tables.index(by_commit, "commit_sha")), tables.pluck(by_id, "id"))
  if #meanings > 1 then
    errors.usage('"%s" could be %s. Give more of it', name, text.some(meanings))
  end
  return tables.extend(by_commit, by_id)
end

---@class bench.MeasuredCase
---@field name string
---@field id string of its result
---@field fingerprint? string
---@field base_commit? string

---A commit's good cases in a history, each from its latest result.
---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param sha string
---@return table<string, bench.MeasuredCase>
function results.measured(store, scope, sha)
  local statement = [[SELECT name, id, fingerprint, base_commit FROM results JOIN cases c ON c.result = key
    WHERE commit_sha = ?4 AND in_history AND (c.status = 'ok' OR json_extract(c.details, '$.suite') IS NOT NULL AND c.status = 'skipped') AND %s ORDER BY date, key]]
  return tables.index(
    results.in_scope(store, scope, statement, sha),
    "name"
  )
end

---@param store bench.Store
---@param scope bench.Scope
---@param sha string
---@return table<string, string[]> suites the cases that each was found to have at the commit
function results.suites(store, scope, sha)
  local statement = "SELECT details FROM results WHERE commit_sha = ?4 AND in_history AND %s ORDER BY date, key"
  local suites = {}
  for _, row in
    ipairs(results.in_scope(store, scope, statement, sha))
  do
    suites = tables.merge(suites, json.decode(row.details).suites)
  end
  return suites
end

---@param store bench.Store
---@param scope bench.Scope
---@return table<string, boolean> commits those in the history; true if any case of theirs is good
function results.commits(store, scope)
  local statement =
    [[SELECT commit_sha, max(EXISTS (SELECT 1 FROM cases c WHERE c.result = key AND c.status = 'ok')) good
    FROM results WHERE in_history AND commit_sha IS NOT NULL AND %s GROUP BY commit_sha]]
  local commits = {}
  for _, row in ipairs(results.in_scope(store, scope, statement)) do
    commits[row.commit_sha] = row.good == 1
  end
  return commits
end

---@param store bench.Store
---@param scope bench.Scope
---@return table<string, boolean> commits those in the history; false if measuring was only interrupted
function results.visited(store, scope)
  local statement = [[SELECT commit_sha, max(json_extract(details, '$.interrupted') IS NULL) whole
    FROM results WHERE in_history AND commit_sha IS NOT NULL AND %s GROUP BY commit_sha]]
  local commits = {}
  for _, row in ipairs(results.in_scope(store, scope, statement)) do
    commits[row.commit_sha] = row.whole == 1
  end
  return commits
end

---@param store bench.Store
---@param scope bench.Scope
---@param sha string
---@param case_name string
---@return boolean failed the last time that it was tried, the build or the case failed
function results.has_failed(store, scope, sha, case_name)
  local statement = [[SELECT coalesce(c.status, r.status) IN ('failed', 'timeout') failed
    FROM results r LEFT JOIN cases c ON c.result = key AND name = ?5
    WHERE commit_sha = ?4 AND role = 'head' AND %s AND (c.status IS NOT NULL OR json_extract(r.details, '$.failure') IS NOT NULL)
    ORDER BY key DESC LIMIT 1]]
  return (results.in_scope(store, scope, statement, sha, case_name)[1] or {}).failed == 1
end

---@param store bench.Store
---@param environment string
---@return table? machine of the last result that was measured there
function results.last_machine(store, environment)
  local statement = [[SELECT json_extract(details, '$.machine') machine FROM results
    WHERE environment = ? AND machine IS NOT NULL ORDER BY key DESC LIMIT 1]]
  return json.decode(store:value(statement, environment) or "")
end

---For a project without commits.
---@param store bench.Store
---@param scope bench.Scope
---@param case bench.CaseResult
---@return string? id of the last result in which the same case was good
function results.last_good(store, scope, case)
  local statement = [[SELECT id FROM results JOIN cases c ON c.result = key WHERE %s AND commit_sha IS NULL
    AND in_history AND name = ?4 AND fingerprint = ?5 AND c.status = 'ok' ORDER BY key DESC LIMIT 1]]
  return store:value(
    statement:format(results.IN_SCOPE),
    scope.project,
    scope.variant,
    scope.environment,
    case.name,
    case.fingerprint
  )
end

return results
