-- Acceptances. Each is an event with an id, and so is its withdrawal, so stores can exchange them in any order.
local json = require "bench.json"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local acceptances = {}

---@param store bench.Store
---@param statement string
---@param ... any
---@return bench.Acceptance[]
local function selected(store, statement, ...)
  return tables.map(
    store:query("SELECT details FROM acceptances WHERE " .. statement .. " ORDER BY rowid", ...),
    function(row)
      return json.decode(row.details)
    end
  )
end

---bench 0.1 noted no id and no values. Every store gives such an acceptance the same id.
---@param store bench.Store
---@param old bench.Acceptance
---@return bench.Acceptance
local function completed(store, old)
  local names = { old.project, old.variant, old.environment, old.case, old.metric, old.point }
  local statement =
    [[SELECT value FROM series s CROSS JOIN points ON series = s.key CROSS JOIN results r ON r.key = result
    WHERE (s.project, s.variant, s.environment, case_name, metric, coalesce(commit_sha, label, id)) = (?, ?, ?, ?, ?, ?)
    ORDER BY result DESC]]
  local head = store:value(statement, table.unpack(names))
  return tables.merge(old, {
    id = text.sha256(json.encode(names) .. old.note):sub(1, 32),
    head = head,
    difference = head and (old.change and head - head / math.max(1 + old.change, 1e-9) or head),
  })
end

---Call it within a transaction. Once an acceptance is withdrawn, no copy brings it back.
---@param store bench.Store
---@param acceptance bench.Acceptance
function acceptances.add(store, acceptance)
  local one = acceptance.id and acceptance or completed(store, acceptance)
  local statement = [[INSERT INTO acceptances VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id)
    DO UPDATE SET stands = 0, details = excluded.details WHERE stands AND NOT excluded.stands]]
  store:query(statement, one.id, one.project, one.variant, one.case, one.metric, not one.withdrawal, json.encode(one))
end

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Acceptance[] acceptances also those that were withdrawn
function acceptances.all(store, scope)
  local found =
    selected(store, "(?1 IS NULL OR project = ?1) AND (?2 IS NULL OR variant = ?2)", scope.project, scope.variant)
  return tables.filter(found, function(one)
    return (scope.environment or one.environment) == one.environment
  end)
end

---@param store bench.Store
---@param scope bench.Scope with all its fields
---@param case_name string
---@param metric string
---@param pool_of fun(): string of the scope's environment
---@return bench.Acceptance[] acceptances of a series that are not withdrawn
function acceptances.standing(store, scope, case_name, metric, pool_of)
  local statement = "(project, variant, case_name, metric) = (?, ?, ?, ?) AND stands"
  return tables.filter(selected(store, statement, scope.project, scope.variant, case_name, metric), function(one)
    return one.environment == scope.environment or one.pool == pool_of()
  end)
end

---@alias bench.Reaches fun(a: bench.NamedMoment, b: bench.NamedMoment): boolean whether a is b, or an ancestor of it

---Without the repository, ancestry is known only along the line that the series follow.
---@param store bench.Store
---@param project string
---@return bench.Reaches
function acceptances.along_line(store, project)
  local statement =
    [[SELECT coalesce(max(in_history OR json_extract(details, '$.triage') IS NOT NULL), 0) OR min(role = 'base')
    FROM results WHERE (commit_sha = ?2 OR label = ?2 OR id = ?2) AND +project = ?1
      AND (?1, coalesce(json_extract(details, '$.triage'), ?2)) NOT IN (SELECT * FROM aside UNION SELECT * FROM abandoned)]]
  local is_on_line = setmetatable({}, {
    __index = function(known, point)
      known[point] = store:value(statement, project, point) == 1
      return known[point]
    end,
  })
  return function(a, b)
    return a.point == b.point or not result.is_before(b, a) and is_on_line[a.point] and is_on_line[b.point]
  end
end

return acceptances
