-- What has been measured already, and how it went.
local environments = require "bench.core.environment"
local json = require "bench.json"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local coverage = {}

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
function coverage.measured(store, scope, sha)
  local statement = [[SELECT name, id, fingerprint, base_commit FROM results JOIN cases c ON c.result = key
    WHERE commit_sha = ?4 AND in_history AND (c.status = 'ok' OR c.status = 'skipped'
      AND json_extract(c.details, '$.suite') IS NOT NULL AND json_extract(c.details, '$.unaffected_since') IS NULL) AND %s ORDER BY date, key]]
  return tables.index(results.in_scope(store, scope, statement, sha), "name")
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param sha string
---@return table<string, bench.MeasuredCase> cases that were found unaffected there, each since its base_commit
function coverage.unaffected(store, scope, sha)
  local statement = [[SELECT name, id, fingerprint, base_commit FROM results JOIN cases c ON c.result = key
    WHERE commit_sha = ?4 AND in_history AND c.status = 'skipped'
      AND json_extract(c.details, '$.unaffected_since') IS NOT NULL AND %s ORDER BY date, key]]
  return tables.index(results.in_scope(store, scope, statement, sha), "name")
end

---@class bench.Cost
---@field seconds number
---@field suite? string

local RESULTS_FOR_COSTS = 60 -- more than a case is ever skipped for

---@param store bench.Store
---@param scope bench.Scope
---@param before? string a date
---@return table<string, bench.Cost> costs of measuring each case, when that was last done in the history
function coverage.costs(store, scope, before)
  local statement = [[SELECT name, max(result), json_extract(details, '$.seconds') seconds,
      json_extract(details, '$.suite') suite FROM cases
    WHERE result IN (SELECT key FROM results WHERE in_history AND %s AND date < ?5 ORDER BY key DESC LIMIT ?4)
      AND status = 'ok' AND seconds IS NOT NULL GROUP BY name]]
  return tables.index(results.in_scope(store, scope, statement, RESULTS_FOR_COSTS, before or "9"), "name")
end

---@param store bench.Store
---@param scope bench.Scope
---@param id string of a result
---@return integer count of the commits that have entered the history since
function coverage.commits_since(store, scope, id)
  local statement = [[SELECT count(DISTINCT commit_sha) count FROM results
    WHERE key > (SELECT key FROM results WHERE id = ?4) AND in_history AND %s]]
  return results.in_scope(store, scope, statement, id)[1].count
end

---@param store bench.Store
---@param scope bench.Scope
---@param sha string
---@return table<string, string[]> suites the cases that each was found to have at the commit
function coverage.suites(store, scope, sha)
  local statement = "SELECT details FROM results WHERE commit_sha = ?4 AND in_history AND %s ORDER BY date, key"
  local suites = {}
  for _, row in ipairs(results.in_scope(store, scope, statement, sha)) do
    suites = tables.merge(suites, json.decode(row.details).suites)
  end
  return suites
end

---@param store bench.Store
---@param scope bench.Scope
---@param condition string SQL
---@return table<string, boolean> commits those in the history, and whether it holds for any of their results
local function commits_where(store, scope, condition)
  local statement = "SELECT commit_sha, max("
    .. condition
    .. [[) holds
    FROM results WHERE in_history AND commit_sha IS NOT NULL AND %s GROUP BY commit_sha]]
  local commits = {}
  for _, row in ipairs(results.in_scope(store, scope, statement)) do
    commits[row.commit_sha] = row.holds == 1
  end
  return commits
end

---@param store bench.Store
---@param scope bench.Scope
---@return table<string, boolean> commits those in the history; true if any case of theirs is good
function coverage.commits(store, scope)
  return commits_where(store, scope, "EXISTS (SELECT 1 FROM cases c WHERE c.result = key AND c.status = 'ok')")
end

---@param store bench.Store
---@param scope bench.Scope
---@return table<string, boolean> commits those in the history; false if measuring was only interrupted
function coverage.visited(store, scope)
  return commits_where(store, scope, "json_extract(details, '$.interrupted') IS NULL")
end

---@param store bench.Store
---@param scope bench.Scope
---@return string? sha of the last head in the history that was measured from a repository
function coverage.last_commit(store, scope)
  local statement = [[SELECT commit_sha FROM results
    WHERE %s AND in_history AND json_extract(details, '$.invocation') IS NOT NULL
      AND json_extract(details, '$.closes') IS NULL ORDER BY key DESC LIMIT 1]]
  return (results.in_scope(store, scope, statement)[1] or {}).commit_sha
end

---@param store bench.Store
---@param scope bench.Scope
---@return table<string, any> commits the parents and the bases of those in the history
function coverage.earlier_commits(store, scope)
  local statement = [[WITH heads AS (SELECT key, details FROM results WHERE %s AND in_history)
    SELECT coalesce(json_extract(details, '$.commit_info.parents[0]'), '') sha FROM heads
    UNION SELECT base_commit FROM heads CROSS JOIN cases ON result = key WHERE base_commit IS NOT NULL]]
  return tables.index(results.in_scope(store, scope, statement), "sha")
end

---@param store bench.Store
---@param project string
---@return string[] branches that recipes have tracked
function coverage.branches(store, project)
  local statement =
    [[SELECT DISTINCT json_extract(details, '$.branch') branch FROM results WHERE project = ? AND in_history]]
  return tables.pluck(store:query(statement, project), "branch")
end

---@param store bench.Store
---@param scope bench.Scope
---@param sha string
---@param case_name string
---@return boolean failed the last time that it was tried, the build or the case failed
function coverage.has_failed(store, scope, sha, case_name)
  local statement = [[SELECT coalesce(c.status, r.status) IN ('failed', 'timeout') failed
    FROM results r LEFT JOIN cases c ON c.result = key AND name = ?5
    WHERE commit_sha = ?4 AND role = 'head' AND %s AND (c.status IS NOT NULL OR json_extract(r.details, '$.failure') IS NOT NULL)
    ORDER BY key DESC LIMIT 1]]
  return (results.in_scope(store, scope, statement, sha, case_name)[1] or {}).failed == 1
end

---@param store bench.Store
---@param environment string
---@return table? machine of the last result that was measured there
function coverage.last_machine(store, environment)
  local statement = [[SELECT json_extract(details, '$.machine') machine FROM results
    WHERE environment = ? AND machine IS NOT NULL ORDER BY key DESC LIMIT 1]]
  return json.decode(store:value(statement, environment) or "")
end

---@param store bench.Store
---@param name string of an environment
---@return string pool
function coverage.pool(store, name)
  return environments.pool(name, coverage.last_machine(store, name))
end

---@param store bench.Store
---@param project string
---@param pool string
---@return string[] environments of the pool that have measured the project
function coverage.members(store, project, pool)
  local names =
    tables.pluck(store:query("SELECT DISTINCT environment FROM results WHERE project = ?", project), "environment")
  return tables.filter(names, function(name)
    return coverage.pool(store, name) == pool
  end)
end

---@param store bench.Store
---@param id string of a result
---@return table<string, bench.Status> statuses by case
function coverage.statuses(store, id)
  local statuses = {}
  for _, row in ipairs(store:query("SELECT name, c.status FROM results JOIN cases c ON result = key WHERE id = ?", id)) do
    statuses[row.name] = row.status
  end
  return statuses
end

---@class bench.Placed
---@field sha string
---@field position integer
---@field abandoned 0|1

---@param store bench.Store
---@param project string
---@return bench.Placed[] commits in the history that were measured from a repository, ancestors first
function coverage.placed(store, project)
  local statement = [[SELECT commit_sha sha, position, (project, commit_sha) IN abandoned abandoned FROM results
    WHERE project = ? AND in_history AND position IS NOT NULL AND sha IS NOT NULL GROUP BY sha ORDER BY position, max(key)]]
  return store:query(statement, project)
end

---@param store bench.Store
---@param project string
---@param commits string[] all that are aside now
function coverage.set_aside(store, project, commits)
  local listed = json.encode(commits)
  store:query(
    "DELETE FROM aside WHERE project = ? AND commit_sha NOT IN (SELECT value FROM json_each(?))",
    project,
    listed
  )
  store:query("INSERT OR IGNORE INTO aside SELECT ?, value FROM json_each(?)", project, listed)
end

---@param store bench.Store
---@param project string
---@param commits string[] that are on no branch now
---@param is_back fun(sha: string): boolean for any other that was abandoned before
function coverage.abandon(store, project, commits, is_back)
  for _, row in ipairs(store:query("SELECT commit_sha FROM abandoned WHERE project = ?", project)) do
    if not tables.contains(commits, row.commit_sha) and is_back(row.commit_sha) then
      store:query("DELETE FROM abandoned WHERE (project, commit_sha) = (?, ?)", project, row.commit_sha)
    end
  end
  store:query("INSERT OR IGNORE INTO abandoned SELECT ?, value FROM json_each(?)", project, json.encode(commits))
end

---@param store bench.Store
---@param project string
---@param mark "aside"|"abandoned"
---@return string[] commits that have it
function coverage.marked(store, project, mark)
  return tables.pluck(store:query(("SELECT commit_sha FROM %s WHERE project = ?"):format(mark), project), "commit_sha")
end

---@param store bench.Store
---@param project string
---@return table<string, string> parents the first one of each commit in the history
function coverage.parents(store, project)
  local statement = [[SELECT commit_sha, json_extract(details, '$.commit_info.parents[0]') parent FROM results
    WHERE project = ? AND in_history AND commit_sha IS NOT NULL]]
  local parents = {}
  for _, row in ipairs(store:query(statement, project)) do
    parents[row.commit_sha] = row.parent
  end
  return parents
end

---A clock that was set back must not make a new result count as the older one.
---@param store bench.Store
---@param scope bench.Scope
---@param sha? string
---@return string? date of the commit's latest result
function coverage.last_date(store, scope, sha)
  local statement = "SELECT max(date) date FROM results WHERE commit_sha = ?4 AND in_history AND %s"
  return results.in_scope(store, scope, statement, sha)[1].date
end

---@param store bench.Store
---@param scope bench.Scope
---@param name string of a case, or of a suite
---@param is_suite boolean
---@return { fingerprint: string, definition?: string, is_old: 0|1 }? last how it was defined when it was last measured
function coverage.last_definition(store, scope, name, is_suite)
  local statement = [[SELECT fingerprint, json_extract(c.details, '$.definition') definition,
      json_extract(r.details, '$.role') IS NOT NULL AND json_extract(r.details, '$.bench_version') IS NULL is_old
    FROM results r CROSS JOIN cases c ON c.result = key WHERE %s AND in_history AND c.status = 'ok' AND ]]
  local column = is_suite and "json_extract(c.details, '$.suite')" or "name"
  return results.in_scope(store, scope, statement .. column .. " = ?4 ORDER BY key DESC LIMIT 1", name)[1]
end

---For a project without commits.
---@param store bench.Store
---@param scope bench.Scope
---@param case bench.CaseResult
---@return string? id of the last result in which the same case was good
function coverage.last_good(store, scope, case)
  local statement = [[SELECT id FROM results JOIN cases c ON c.result = key WHERE %s AND commit_sha IS NULL
    AND in_history AND name = ?4 AND fingerprint = ?5 AND c.status = 'ok' ORDER BY key DESC LIMIT 1]]
  return (results.in_scope(store, scope, statement, case.name, case.fingerprint)[1] or {}).id
end

return coverage
