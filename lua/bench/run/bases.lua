-- Chooses what each case of a head is compared with.
local coverage = require "bench.store.coverage"
local errors = require "bench.util.errors"
local log = require "bench.util.log"
local result = require "bench.core.result"
local tables = require "bench.util.tables"

local bases = {}

---Cases that share a base.
---@class bench.Group
---@field cases bench.Case[]
---@field revision? bench.Revision nil when there is no base
---@field variant? bench.Variant of the base, if it is not the head's
---@field instead? fun(case: bench.Case, is_built: boolean): bench.Group? the base to try if this one is broken

---The nearest first-parent ancestor at which each case has a good result.
---@param workspace bench.Workspace
---@param scope bench.Scope
---@param head bench.Revision
---@param cases bench.Case[]
---@return table<string, string> commits by case
---@return string? nearest of them
local function last_measured(workspace, scope, head, cases)
  local known, found, nearest = coverage.commits(workspace.store, scope), {}, nil
  known[head.sha] = nil
  local function search()
    local missing = #cases
    for _, sha in ipairs(workspace.source.repository:first_parents(head.sha)) do
      local measured = known[sha] and coverage.measured(workspace.store, scope, sha) or {}
      for _, case in tables.each(next(measured) and cases) do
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
  local is_any_good = false
  for _, is_good in pairs(known) do
    is_any_good = is_any_good or is_good
  end
  if is_any_good then
    workspace.source:with_history({ head.sha }, search)
  end
  return found, nearest
end

---@param workspace bench.Workspace
---@param scope bench.Scope
---@param head bench.Revision
---@param cases bench.Case[]
---@return bench.Group[]
local function previous(workspace, scope, head, cases)
  if head.changes then
    return { { cases = cases, revision = workspace.source:revision(head.sha) } }
  end
  local found, nearest = last_measured(workspace, scope, head, cases)
  if not nearest then
    local parent = workspace.source:parent(head)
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
    return { cases = group, revision = workspace.source:revision(base_of(group[1])) }
  end)
end

---The base that was named, if it is one commit for all cases.
---@param source bench.Source
---@param head bench.Revision
---@param base string a ref, "previous" or "none"
---@param merge_base? string
---@return bench.Revision?
function bases.named(source, head, base, merge_base)
  if not merge_base then
    return base ~= "previous" and base ~= "none" and source:resolve(base) or nil
  end
  local target = source:resolve(merge_base)
  local sha = source:with_history({ head.sha, target.sha }, function()
    return source.repository:merge_base(head.sha, target.sha)
  end)
  if not sha then
    errors.usage("%s and %s have no common ancestor in %s", result.short_commit(head.sha), merge_base, source.location)
  end
  return source:revision(sha or "")
end

-- A case that is new fails on every base, so the search for one that runs it is short.
local MOST_TRIES = 3

---The commit before, and after a broken one the last good one.
---@param workspace bench.Workspace
---@param scope bench.Scope
---@param earlier string[]
---@param cases bench.Case[]
---@return bench.Group
local function chain(workspace, scope, earlier, cases)
  local groups, tries = {}, {}
  ---@param place integer
  ---@return bench.Group
  local function group_at(place)
    groups[place] = groups[place]
      or { cases = cases, revision = earlier[place] and workspace.source:revision(earlier[place]) }
    groups[place].instead = function(case, is_built)
      tries[case] = (tries[case] or 0) + (is_built and 1 or 0)
      for later = place + 1, tries[case] <= MOST_TRIES and #earlier or 0 do
        if not coverage.has_failed(workspace.store, scope, earlier[later], case.name) then
          return group_at(later)
        end
      end
    end
    return groups[place]
  end
  return group_at(1)
end

---@param workspace bench.Workspace
---@param task bench.Task
---@param cases bench.Case[]
---@return bench.Group[]
function bases.assign(workspace, task, cases)
  if task.reference then
    return { { cases = cases, revision = task.revision, variant = task.reference } }
  elseif task.base or not task.revision or workspace.settings.base ~= "previous" then
    return { { cases = cases, revision = task.base } }
  end
  local scope = workspace:scope(task.variant)
  return task.earlier and { chain(workspace, scope, task.earlier, cases) }
    or previous(workspace, scope, task.revision, cases)
end

return bases
