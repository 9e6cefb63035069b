-- Results and their comparisons, into and out of the database.
local errors = require "bench.util.errors"
local json = require "bench.json"
local result = require "bench.core.result"
local spans = require "bench.store.spans"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local verdicts = require "bench.store.verdicts"

local results = {}

local NONE = {}

---@param store bench.Store
---@param subject bench.Result
---@param case_name string
---@param metric string
---@return integer key
local function series_key(store, subject, case_name, metric)
  local identity = { subject.project, subject.variant, subject.environment, case_name, metric }
  return store:value(
    "SELECT key FROM series WHERE (project, variant, environment, case_name, metric) = (?, ?, ?, ?, ?)",
    table.unpack(identity)
  ) or store:value("INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?) RETURNING key", table.unpack(identity))
end

local BATCH = 1000 -- cases

---@param store bench.Store
---@param subject bench.Result
---@param key integer
---@param first integer of the cases
local function insert_cases(store, subject, key, first)
  local known = store:memo(json.encode { "series", subject.project, subject.variant, subject.environment })
  local cases, points, c, p = {}, {}, 0, 0
  for index = first, math.min(first + BATCH - 1, #subject.cases) do
    local case = subject.cases[index]
    local base_commit = case.pairing and case.pairing.base_commit or case.unaffected_since
    cases[c + 1], cases[c + 2], cases[c + 3], cases[c + 4] = key, case.name, case.status, case.fingerprint
    cases[c + 5], cases[c + 6], c = base_commit, json.encode(case), c + 6
    for name, metric in next, subject.in_history and case.metrics or NONE do
      local paired, count, low, high = metric.paired or NONE, #metric.values, nil, nil
      if count > 1 then
        low, high = stats.ranked(metric.values, count // 4 + 1, count - count // 4)
      end
      known[name] = known[name] or {}
      known[name][case.name] = known[name][case.name] or series_key(store, subject, case.name, name)
      points[p + 1], points[p + 2], points[p + 3] = known[name][case.name], key, result.center(metric)
      points[p + 4], points[p + 5], points[p + 6], points[p + 7] = low, high, metric.unit, case.fingerprint
      points[p + 8] = case.numbering and name:find("[", 1, true) and case.numbering or nil
      points[p + 9] = base_commit or case.confirmation and metric.paired and case.confirmation.base_commit or nil
      points[p + 10], points[p + 11], points[p + 12], p = paired[1], paired[2], paired[3], p + 12
    end
  end
  store:repeat_for("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?)", cases, c)
  store:repeat_for("INSERT INTO points VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", points, p)
end

---@param store bench.Store
---@param subject bench.Result
---@return boolean added false if the store has it already
function results.insert(store, subject)
  local details = tables.merge(subject)
  details.cases = nil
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
    json.encode(details)
  )
  for first = 1, key and #subject.cases or 0, BATCH do
    insert_cases(store, subject, key, first)
  end
  if key and subject.closes and subject.failure and subject.in_history then
    spans.add_failed_build(store, key, subject)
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
  verdicts.add(store, comparison)
end

---Stores all or none.
---@param store bench.Store
---@param subjects bench.Result[]
---@param comparisons? bench.Comparison[]
---@param also? fun() what else must be stored with them
function results.save(store, subjects, comparisons, also)
  store:transaction(function()
    for _, subject in ipairs(subjects) do
      results.insert(store, subject)
    end
    for _, comparison in ipairs(comparisons or {}) do
      results.insert_comparison(store, comparison)
    end
    if also then
      also()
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
---@return string? json of the result, put together without being read
function results.text(store, id)
  local row = store:query("SELECT key, details FROM results WHERE id = ?", id)[1]
  local statement =
    "SELECT coalesce(group_concat(details), '') FROM (SELECT details FROM cases WHERE result = ? ORDER BY rowid)"
  return row and ('%s,"cases":[%s]}'):format(row.details:sub(1, -2), store:value(statement, row.key))
end

---@param store bench.Store
---@param id string
---@return bench.Result?
function results.load(store, id)
  local content = results.text(store, id)
  return content and errors.must(json.decode(content))
end

---@param store bench.Store
---@return string state that differs once a result or a comparison was added
function results.state(store)
  return store:value "SELECT printf('%d %d', (SELECT max(key) FROM results), (SELECT max(rowid) FROM comparisons))"
end

---@class bench.ResultHeader: bench.Result without its cases
---@field key integer grows in the order of storing

---@param store bench.Store
---@param id string of a result that the store has
---@return bench.ResultHeader
function results.header(store, id)
  local row = store:query("SELECT key, details FROM results WHERE id = ?", id)[1]
  return tables.merge(json.decode(row.details), { key = row.key })
end

---What a chart says of a result.
---@param store bench.Store
---@param key integer
---@return table outline
function results.outline(store, key)
  local subject = json.decode(store:value("SELECT details FROM results WHERE key = ?", key))
  local info, statement =
    subject.commit_info or {}, "SELECT name FROM cases WHERE result = ? AND status IN ('failed', 'timeout')"
  return {
    title = result.title(subject),
    commit = subject.commit,
    author = info.author,
    subject = info.subject and text.shorten(info.subject, 200),
    url = subject.commit_url,
    -- true stands for the build.
    failed = subject.failure and true
      or subject.status ~= "ok" and tables.pluck(store:query(statement, key), "name")
      or nil,
  }
end

---Only the latest results are searched, since artifacts are uploaded right after theirs.
---@param store bench.Store
---@param path string
---@return boolean
function results.has_artifact(store, path)
  local statement = [[SELECT 1 FROM cases, json_each(details, '$.artifacts')
    WHERE result > (SELECT max(key) - 1000 FROM results) AND instr(details, '"artifacts"') AND value = ?
    ORDER BY result DESC LIMIT 1]]
  local of_explanations = [[SELECT 1 FROM comparisons c, json_tree(c.details, '$.explanations') item
    WHERE head > (SELECT max(r.key) - 1000 FROM results r) AND instr(c.details, '"explanations"')
      AND item.path LIKE '%.artifacts' AND item.atom = ? LIMIT 1]]
  return (store:value(statement, path) or store:value(of_explanations, path)) ~= nil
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

---@param store bench.Store
---@param id string of the head
---@return string[] ids of the results that it was compared with
function results.bases(store, id)
  local statement = [[SELECT json_extract(c.details, '$.base') base FROM comparisons c JOIN results r ON r.key = c.head
    WHERE r.id = ? AND base != r.id ORDER BY length(c.details) DESC]]
  return tables.pluck(store:query(statement, id), "base")
end

---@param store bench.Store
---@param comparison bench.Comparison that is stored, and has gained explanations
function results.update_comparison(store, comparison)
  local statement = [[UPDATE comparisons SET details = ? WHERE head = (SELECT key FROM results WHERE id = ?)
    AND json_extract(details, '$.base') IS ? AND json_extract(details, '$.rows[0].case') IS ?]]
  store:query(statement, json.encode(comparison), comparison.head, comparison.base, comparison.rows[1].case)
end

---@param store bench.Store
---@param id string of the head
---@param row bench.Row
---@return bench.Explanation?
function results.explanation(store, id, row)
  local statement = [[SELECT value FROM comparisons, json_each(details, '$.explanations')
    WHERE head = (SELECT r.key FROM results r WHERE r.id = ?) AND instr(details, '"explanations"')
      AND (json_extract(value, '$.case'), json_extract(value, '$.metric')) = (?, ?)]]
  return (json.decode(store:value(statement, id, row.case, row.metric) or ""))
end

---@class bench.ScopeFields what a query is narrowed to
---@field project? string
---@field variant? string
---@field environment? string
---@field pool? string
---@field members? string[] environments that count as well

---@alias bench.Scope bench.ScopeFields|bench.Result|bench.Listing

local IN_SCOPE = "(?1 IS NULL OR project = ?1) AND (?2 IS NULL OR variant = ?2) AND (?3 IS NULL OR environment = ?3)"
local IN_POOL = "project = ?1 AND variant = ?2 AND environment IN (SELECT value FROM json_each(?3))"

---@param store bench.Store
---@param scope bench.Scope
---@param statement string with %s for the scope's condition; its own values start at ?4
---@param ... any
---@return table[] rows
function results.in_scope(store, scope, statement, ...)
  if scope.members then
    return store:query(statement:format(IN_POOL), scope.project, scope.variant, json.encode(scope.members), ...)
  end
  return store:query(statement:format(IN_SCOPE), scope.project, scope.variant, scope.environment, ...)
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
  local statement = "SELECT id, project, variant, environment, commit_sha, label, role, status, date FROM results"
    .. " WHERE %s AND "
    .. (condition or "?4 IS NULL")
    .. " ORDER BY date DESC, key DESC"
  return results.in_scope(store, scope, statement, value)
end

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Listing[] listings the newest first
function results.list(store, scope)
  return list(store, scope)
end

---@class bench.FullListing: bench.Listing
---@field commit_date string
---@field subject? string
---@field author? string
---@field dirty? 1

---@param store bench.Store
---@param scope bench.Scope
---@return bench.FullListing[] listings the newest first
function results.list_in_full(store, scope)
  local statement = [[SELECT id, project, variant, environment, commit_sha, label, role, status, date, commit_date,
      substr(json_extract(details, '$.commit_info.subject'), 1, 200) subject,
      json_extract(details, '$.commit_info.author') author, nullif(json_extract(details, '$.dirty'), 0) dirty
    FROM results WHERE %s ORDER BY date DESC, key DESC]]
  return results.in_scope(store, scope, statement)
end

---@param store bench.Store
---@param scope bench.Scope
---@param only_history? boolean
---@return string[] ids in the order of storing
function results.ids(store, scope, only_history)
  local statement = "SELECT id FROM results WHERE %s AND in_history >= ?4 ORDER BY key"
  return tables.pluck(results.in_scope(store, scope, statement, only_history or false), "id")
end

---@param store bench.Store
---@param project string
---@param shard bench.Shard
---@return string[] ids of the heads that it measured, in the order of storing
function results.of_shard(store, project, shard)
  local statement = [[SELECT id FROM results WHERE project = ? AND role = 'head' AND NOT in_history
    AND (json_extract(details, '$.shard.work'), json_extract(details, '$.shard.index')) = (?, ?) ORDER BY key]]
  return tables.pluck(store:query(statement, project, shard.work, shard.index), "id")
end

---@param store bench.Store
---@param scope bench.Scope
---@return { project: string, variant: string, environment: string, key: integer, result: string }[] scopes with their last heads
function results.scopes(store, scope)
  local statement = [[SELECT project, variant, environment, max(key) key, id result FROM results
    WHERE %s AND (in_history OR role = 'head') GROUP BY project, variant, environment]]
  return results.in_scope(store, scope, statement)
end

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Result? result the head that was stored last
function results.latest(store, scope)
  local statement = [[SELECT id FROM results WHERE %s AND role = 'head' AND json_extract(details, '$.closes') IS NULL
    ORDER BY key DESC LIMIT 1]]
  local row = results.in_scope(store, scope, statement)[1]
  return row and results.load(store, row.id)
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@return boolean is_used it has any result
---@return string? platform of the last that names one
function results.last_platform(store, scope)
  local statement = [[SELECT json_extract(details, '$.platform') platform FROM results WHERE %s
    ORDER BY platform IS NULL, key DESC LIMIT 1]]
  local row = results.in_scope(store, scope, statement)[1]
  return row ~= nil, row and row.platform
end

---@param store bench.Store
---@param key integer of a result
---@param name string
---@return bench.Status? status nil if it has no such case
function results.case_status(store, key, name)
  return store:value("SELECT status FROM cases WHERE result = ? AND name = ?", key, name)
end

---@param store bench.Store
---@param first integer the key of a result
---@param second integer
---@return boolean
function results.share_a_case(store, first, second)
  local statement = "SELECT 1 FROM cases a JOIN cases b USING (name) WHERE a.result = ? AND b.result = ? LIMIT 1"
  return store:value(statement, first, second) ~= nil
end

---@param store bench.Store
---@param project string
---@return bench.Date[] dates of all the commits in its history, on any machine and in any variant
function results.commit_dates(store, project)
  local statement =
    [[SELECT min(commit_date) date FROM results r WHERE project = ? AND in_history AND commit_sha IS NOT NULL
      AND NOT EXISTS (SELECT 1 FROM aside a WHERE (a.project, a.commit_sha) = (r.project, r.commit_sha))
      AND NOT EXISTS (SELECT 1 FROM abandoned a WHERE (a.project, a.commit_sha) = (r.project, r.commit_sha))
    GROUP BY commit_sha]]
  return tables.pluck(store:query(statement, project), "date")
end

local COMMITTED = "coalesce(json_extract(details, '$.dirty'), 0) = 0"

---@param store bench.Store
---@param scope bench.Scope
---@param sha string
---@return bench.Listing[] listings the newest first
function results.of_commit(store, scope, sha)
  return list(store, scope, "commit_sha = ?4 AND " .. COMMITTED, sha)
end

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
    return sha and results.of_commit(store, scope, sha) or {}
  end
  local by_commit = list(store, scope, "commit_sha BETWEEN ?4 AND ?4 || 'g' AND " .. COMMITTED, name)
  local by_id = list(store, scope, "id BETWEEN ?4 AND ?4 || 'g'", name)
  local meanings = tables.extend(tables.keys(tables.index(by_commit, "commit_sha")), tables.pluck(by_id, "id"))
  if #meanings > 1 then
    errors.usage('"%s" could be %s. Give more of it', name, text.some(meanings))
  end
  return tables.extend(by_commit, by_id)
end

return results
