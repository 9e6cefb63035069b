-- Chooses what each case of a head is compared with.
local coverage = require "bench.store.coverage"
local errors = require "bench.util.errors"
local log = require "bench.util.log"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local work = require "bench.run.workspace"

local bases = {}

---Cases that share a base.
---@class bench.Group
---@field cases bench.Case[]
---@field revision? bench.Revision nil when there is no base
---@field variant? bench.Variant of the base, if it is not the head's
---@field instead? fun(case: bench.Case, is_built: boolean): bench.Group? the base to try if this one is broken

---The nearest first-parent ancestor at which each case has a good result.
---@param job bench.Work
---@param scope bench.Scope
---@param head bench.Revision
---@param cases bench.Case[]
---@return table<string, string> commits by case
---@return string? nearest of them
local function last_measured(job, scope, head, cases)
  local known, found, nearest = coverage.commits(job.store, scope), {}, nil
  known[head.sha] = nil
  local function search()
    local missing = #cases
    for _, sha in ipairs(job.source.repository:first_parents(head.sha)) do
      local measured = known[sha] and coverage.measured(job.store, scope, sha) or {}
      for _, case in ipairs(next(measured) and cases or {}) do
        if measured[case.name] and not found[case.name] then
          found[case.name], nearest, missing = sha, nearest or sha, missing - 1
        end
      end
      if missing == 0 then
        break
      end
    end
    return nearest
  end
  if
    tables.contains(
      tables.map(tables.keys(known), function(sha)
        return known[sha]
      end),
      true
    )
  then
    job.source:with_history({ head.sha }, search)
  end
  return found, nearest
end

---@param job bench.Work
---@param scope bench.Scope
---@param head bench.Revision
---@param cases bench.Case[]
---@return bench.Group[]
local function previous(job, scope, head, cases)
  if head.changes then
    return { { cases = cases, revision = job.source:revision(head.sha) } }
  end
  local found, nearest = last_measured(job, scope, head, cases)
  if not nearest then
    local parent = job.source:parent(head)
    if not parent and head.commit.parents[1] then
      log.warn(
        "this shallow clone lacks the parent of %s, so there is nothing to compare with",
        result.short_commit(head.sha)
      )
    end
    return { { cases = cases, revision = parent } }
  end
  -- A case with no history of its own goes with the others, which saves a build.
  local function base_of(case)
    return found[case.name] or nearest
  end
  return tables.map(tables.group(cases, base_of), function(group)
    return { cases = group, revision = job.source:revision(base_of(group[1])) }
  end)
end

---The base that was named, if it is one commit for all cases.
---@param job bench.Work
---@param head bench.Revision
---@return bench.Revision?
function bases.fixed(job, head)
  local source, choice = job.source, job.choice
  if not choice.merge_base then
    return choice.base ~= "previous" and choice.base ~= "none" and source:resolve(choice.base) or nil
  end
  local target = source:resolve(choice.merge_base)
  local sha = source:with_history({ head.sha, target.sha }, function()
    return source.repository:merge_base(head.sha, target.sha)
  end)
  if not sha then
    errors.usage(
      "%s and %s have no common ancestor in %s",
      result.short_commit(head.sha),
      choice.merge_base,
      source.location
    )
  end
  return source:revision(sha or "")
end

-- A case that is new fails on every base, so the search for one that runs it is short.
local MOST_TRIES = 3

---The commit before, and after a broken one the last good one.
---@param job bench.Work
---@param scope bench.Scope
---@param earlier string[]
---@param cases bench.Case[]
---@return bench.Group
local function chain(job, scope, earlier, cases)
  local groups, tries = {}, {}
  ---@param place integer
  ---@return bench.Group
  local function group_at(place)
    groups[place] = groups[place]
      or { cases = cases, revision = earlier[place] and job.source:revision(earlier[place]) }
    groups[place].instead = function(case, is_built)
      tries[case] = (tries[case] or 0) + (is_built and 1 or 0)
      for later = place + 1, tries[case] <= MOST_TRIES and #earlier or 0 do
        if not coverage.has_failed(job.store, scope, earlier[later], case.name) then
          return group_at(later)
        end
      end
    end
    return groups[place]
  end
  return group_at(1)
end

---@param job bench.Work
---@param task bench.Task
---@param cases bench.Case[]
---@return bench.Group[]
function bases.assign(job, task, cases)
  local head = task.revision --[[@as bench.Revision]]
  local scope = work.scope(job, task.variant)
  if job.choice.base ~= "previous" then
    return { { cases = cases, revision = bases.fixed(job, head) } }
  end
  return task.earlier and { chain(job, scope, task.earlier, cases) } or previous(job, scope, head, cases)
end

return bases
