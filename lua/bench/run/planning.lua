-- Works out the tasks of a run: each commit in each variant, less what is measured already.
local Workspace = require "bench.run.workspace"
local bases = require "bench.run.bases"
local case_list = require "bench.recipe.cases"
local commits = require "bench.run.commits"
local coverage = require "bench.store.coverage"
local log = require "bench.util.log"
local pull_request = require "bench.run.pull_request"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local planning = {}

---One commit in one variant.
---@class bench.Task
---@field revision? bench.Revision nil for a recipe without a repository
---@field variant bench.Variant
---@field cases bench.Case[] those that are left to measure
---@field limits? bench.Limits in place of the recipe's
---@field narrow? fun(cases: bench.Case[]): bench.Case[] picks them, also from a suite's benchmarks
---@field base? bench.Revision the one that was named
---@field earlier? string[] else the bases to try, where it is one of several commits
---@field reference? bench.Variant the variant that it is compared with
---@field against_first? boolean all cases run side by side, and are compared with the first
---@field shard? bench.Shard
---@field closes? bench.Closing the gap that it is for
---@field held? table<string, string> the bases that cases keep, since their last verdict was not clear
---@field measures_all? boolean also the cases that look unaffected
---@field commits_left? integer the tasks that share the time from here on
---@field builds_once? boolean the build that can be relinked also stands for the plain one
---@field is_try? boolean its revision is a snapshot of the working tree, and more will follow
---@field triage? string the commit at which the regression was found that it narrows down

---@param workspace bench.Workspace
---@return bench.Revision
local function working_tree(workspace)
  local revision = Workspace.tree_of(workspace.settings, workspace.source)
  if revision.changes then
    log.info(
      "the working tree has uncommitted changes (%s), so this result stays out of the history",
      text.some(revision.changes)
    )
  end
  return revision
end

---@param workspace bench.Workspace that has a repository
---@return bench.Revision revision that the recipe's `ref` names, or else the working tree
function planning.head(workspace)
  local ref = workspace.settings.ref
  return ref and workspace.source:latest(ref) or working_tree(workspace)
end

---@param workspace bench.Workspace
---@return { revision?: bench.Revision } head
---@return string? merge_base
local function single_head(workspace)
  local settings, source = workspace.settings, workspace.source
  if not source then
    return {}
  end
  local request, merge_base = settings.request, settings.merge_base
  local proposed = request and pull_request.head(source, request)
  if request and request.against_target then
    merge_base = pull_request.target(source, merge_base, proposed)
  end
  return { revision = proposed or planning.head(workspace) }, merge_base
end

---Returns a filter for the cases that the history lacks at a task's commit.
---@param workspace bench.Workspace
---@param task table its revision, variant and base
---@param skips_failed? boolean a case that failed there counts as measured
---@return fun(cases: bench.Case[]): bench.Case[]
local function pending(workspace, task, skips_failed)
  local settings, revision, scope = workspace.settings, task.revision, workspace:scope(task.variant)
  local can_be_done = revision and not revision.changes and settings.in_history and not settings.measures_again
  local measured = can_be_done and coverage.measured(workspace.store, scope, revision.sha) or {}
  if can_be_done and settings.selects then
    measured = tables.merge(coverage.unaffected(workspace.store, scope, revision.sha), measured)
  end
  local suites = next(measured) and coverage.suites(workspace.store, scope, revision.sha) or {}
  ---@param case bench.Case
  ---@return boolean
  local function is_measured(case)
    local benchmarks = not case.suite and suites[case.name]
    local names = tables.filter(benchmarks or { case.name }, function(name)
      return not benchmarks or case_list.is_benchmark_picked(settings.globs, name, case.name)
    end)
    for _, name in ipairs(names) do
      local known = measured[name]
      local is_same = known and known.fingerprint == workspace:fingerprint(case, task.variant)
      if not is_same or task.base and known.base_commit ~= task.base.sha then
        return false
      end
    end
    return #names > 0
  end
  return function(cases)
    local left = tables.filter(cases, function(case)
      return not is_measured(case)
        and not (skips_failed and coverage.has_failed(workspace.store, scope, revision.sha, case.name))
    end)
    return (#tables.pluck(left, "skip") < #left or not next(measured)) and left or {}
  end
end

---@param workspace bench.Workspace
---@param cases bench.Case[] those that were picked
---@return bench.Task[] tasks oldest commit first
---@return string? sought words on which commits were looked for, unless it is a single head
---@return string? tip the newest commit that the run is about, unless that has uncommitted changes
function planning.tasks(workspace, cases)
  local settings, source = workspace.settings, workspace.source
  local visits, sought, tip = commits.select(workspace)
  local head, merge_base, lists = nil, settings.merge_base, {}
  if not visits then
    head, merge_base = single_head(workspace)
    tip = head.revision and not head.revision.changes and head.revision.sha or nil
  end
  for index, variant in ipairs(settings.variants) do
    lists[index] = tables.map(visits and visits[index] or { head }, function(visit)
      local revision = visit.revision or visit.sha and source:revision(visit.sha)
      local task = { revision = revision, earlier = visit.earlier, variant = variant, reference = settings.reference }
      task.base = revision and bases.named(source, revision, settings.base, merge_base)
      task.narrow = pending(workspace, task, visit.is_repeat)
      task.cases = task.narrow(cases)
      return (task.cases[1] or not visit.is_repeat) and task or nil
    end)
    local first = tables.filter(lists[index], planning.is_left)[1]
    if first and settings.closes_gaps and (tip or not source) then
      first.held = bases.held(workspace, first, tip)
    end
  end
  -- Commit by commit. With --new a variant's list can be shorter, but all end at the tip.
  local tasks, longest = {}, 0
  for _, list in ipairs(lists) do
    longest = math.max(longest, #list)
  end
  for from_end = longest - 1, 0, -1 do
    for _, list in ipairs(lists) do
      tables.append(tasks, list[#list - from_end])
    end
  end
  return tasks, sought, tip
end

---@param task bench.Task
---@return boolean
function planning.is_left(task)
  return #task.cases > 0
end

---@param task bench.Task
---@return string
function planning.title(task)
  local commit = task.revision and task.revision.commit
  local name = commit and ('%s "%s"'):format(commit.sha:sub(1, 9), text.shorten(commit.subject, 60)) or "this folder"
  return name .. (task.variant.name ~= "default" and ", " .. task.variant.name or "")
end

---@param tasks bench.Task[]
---@return bench.Task[][]
function planning.by_commit(tasks)
  return tables.group(tasks, function(task)
    return task.revision and task.revision.sha or ""
  end)
end

return planning
