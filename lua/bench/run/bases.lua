-- Chooses what each case of a head is compared with.
local branches = require "bench.run.branches"
local coverage = require "bench.store.coverage"
local errors = require "bench.util.errors"
local gaps = require "bench.history.gaps"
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
local function last_good(workspace, scope, head, cases)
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

---A gap that the last head left is best closed by the next one, which then keeps that head's base.
---@param workspace bench.Workspace
---@param task bench.Task the first of a run
---@param tip? string
---@return table<string, string> points by case. A harness runs all of its benchmarks at once, so one holds the others
function bases.held(workspace, task, tip)
  local survey, held = workspace:survey(task.variant, tip), {}
  local place = task.revision and survey.places[task.revision.sha] or #survey.line + 1
  for _, stretch in ipairs(survey.stretches) do
    local last = survey.last[stretch.case].to
    local is_at_end = stretch.from < last and last <= stretch.to and last < place
    -- A base that lacks the metric would only hide what the head does to it.
    local can_serve = stretch.is_one_base and not tables.index(stretch.tries, "cause").added
    if is_at_end and can_serve and (stretch.tries[1] or not task.revision) and gaps.is_due(stretch) then
      for ending in (stretch.case .. "/"):gmatch "()/" do
        local name = stretch.case:sub(1, ending - 1)
        held[name] = held[name] or survey.line[stretch.from]
      end
    end
  end
  return held
end

---@param workspace bench.Workspace
---@param scope bench.Scope
---@param task bench.Task
---@param cases bench.Case[]
---@return bench.Group[]
local function previous(workspace, scope, task, cases)
  local head = task.revision --[[@as bench.Revision]]
  if head.changes then
    return { { cases = cases, revision = workspace.source:revision(head.sha) } }
  end
  local found, nearest = last_good(workspace, scope, head, cases)
  if not nearest then
    local fork = branches.fork_point(workspace, scope, head.sha)
    local parent = fork and workspace.source:revision(fork) or workspace.source:parent(head)
    return { { cases = cases, revision = parent } }
  end
  -- A case with no history of its own goes with the others, which saves a build.
  local function base_of(case)
    return (task.held or {})[case.name] or found[case.name] or nearest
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

---One of several commits is compared with the one before it. Where a run has been there and the case failed,
---or was left out, it looks further back.
---@param workspace bench.Workspace
---@param scope bench.Scope
---@param task bench.Task
---@param cases bench.Case[]
---@return bench.Group[]
local function in_sequence(workspace, scope, task, cases)
  local store, earlier = workspace.store, task.earlier --[[@as string[] ]]
  local was_visited = earlier[1] and coverage.last_date(store, scope, earlier[1])
  local measured = was_visited and coverage.measured(store, scope, earlier[1]) or {}
  local lacking = tables.filter(was_visited and not task.closes and cases or {}, function(case)
    return not measured[case.name]
  end)
  local found = tables.merge(lacking[1] and last_good(workspace, scope, task.revision, lacking) or nil, task.held)
  local groups = tables.group(cases, function(case)
    return found[case.name] or ""
  end)
  return tables.map(groups, function(group)
    local sha = found[group[1].name]
    return chain(workspace, scope, sha and workspace.source.repository:first_parents(sha, #earlier) or earlier, group)
  end)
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
  return task.earlier and in_sequence(workspace, scope, task, cases) or previous(workspace, scope, task, cases)
end

return bases
