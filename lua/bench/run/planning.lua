-- Works out the sittings that a run needs: each commit in each variant, less what is measured already.
local Sitting = require "bench.run.measure_commit"
local across = require "bench.run.across"
local bases = require "bench.run.bases"
local builds = require "bench.build"
local case_list = require "bench.recipe.cases"
local commits = require "bench.run.commits"
local coverage = require "bench.store.coverage"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local pull_request = require "bench.run.pull_request"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local work = require "bench.run.workspace"

local planning = {}

---One commit in one variant.
---@class bench.Task
---@field revision? bench.Revision nil for a recipe without a repository
---@field variant bench.Variant
---@field reference? bench.Variant the variant that it is compared with
---@field earlier? string[] the bases to try, where it is one of several commits
---@field cases bench.Case[] those that are left to measure
---@field narrow fun(cases: bench.Case[]): bench.Case[] picks them, also from a suite's benchmarks
---@field head? bench.Result once it is measured

---@class bench.Agenda
---@field tasks bench.Task[] oldest commit first
---@field commits? string which were looked for, unless it is a single head

---@param job bench.Work
---@return bench.Revision? revision nil for a recipe without a repository
local function head_of(job)
  local ref = job.options.ref or job.recipe.project.ref
  local proposed = job.source and pull_request.head(job)
  if not job.source or proposed then
    return proposed
  elseif ref then
    return job.source:latest(ref)
  end
  local own = { job.recipe.path, job.store_dir, job.output_dir and fs.absolute(job.output_dir) }
  local revision = job.source:working_tree(own)
  if revision.changes then
    log.info(
      "the working tree has uncommitted changes (%s), so this result stays out of the history",
      text.some(revision.changes)
    )
  end
  return revision
end

---@param job bench.Work
---@return bench.Variant[] variants to measure
---@return bench.Variant? reference the one that they are compared with, for --across variant=NAME
function planning.variants(job)
  local project, names, reference = job.recipe.project, {}, nil
  local all = tables.keys(tables.merge({ default = true }, project.variants))
  for _, list in ipairs((job.options.variant or {})[1] and job.options.variant or job.recipe.plan.variants or {}) do
    tables.extend(names, list == "all" and all or text.split(list, ","))
  end
  if job.choice.across and job.choice.across:find "^variant=" and not job.recipe.cases[1].params.variant then
    reference, job.choice.across = builds.variant(project, select(2, across.parse(job.choice.across))), nil
    names = tables.filter(names[1] and names or all, function(name)
      return name ~= reference.name
    end)
    if #names == 0 then
      errors.usage("across variant=%s: there is no other variant to compare with it", reference.name)
    end
  end
  local variants = tables.map(tables.group(names[1] and names or { "default" }, tostring), function(same)
    return builds.variant(project, same[1])
  end)
  return variants, reference
end

---Returns a filter for the cases that the history lacks at this commit.
---@param job bench.Work
---@param revision? bench.Revision
---@param variant bench.Variant
---@return fun(cases: bench.Case[]): bench.Case[]
local function pending(job, revision, variant)
  local options, scope = job.options, work.scope(job, variant)
  local is_named = options.base and options.base ~= "none" and options.base ~= "previous" or options.across
  local is_forced = not revision or revision.changes or not job.in_history or options.force or is_named
  -- Of many commits, those that are done stay done, so that a backfill resumes.
  is_forced = is_forced or options.base and not (options.date or options.range or options.new)
  local measured = revision and not is_forced and coverage.measured(job.store, scope, revision.sha) or {}
  local base = revision and next(measured) and bases.fixed(job, revision)
  local suites = revision and next(measured) and coverage.suites(job.store, scope, revision.sha) or {}
  ---@param case bench.Case
  ---@return boolean
  local function is_measured(case)
    local members = not case.suite and suites[case.name]
    local names = tables.filter(members or { case.name }, function(name)
      return not members or case_list.is_member_picked(options.k, name, case.name)
    end)
    for _, name in ipairs(names) do
      local known = measured[name]
      local is_same = known and known.fingerprint == Sitting.fingerprint(job, case, variant)
      if not is_same or base and known.base_commit ~= base.sha then
        return false
      end
    end
    return #names > 0
  end
  return function(cases)
    local left = tables.filter(cases, function(case)
      return not is_measured(case)
    end)
    return (#tables.pluck(left, "skip") < #left or not next(measured)) and left or {}
  end
end

---@param job bench.Work
---@param cases bench.Case[]
---@param fields table the task's revision and variant, and perhaps more
---@return bench.Task
function planning.task(job, cases, fields)
  fields.narrow = pending(job, fields.revision, fields.variant)
  fields.cases = fields.narrow(cases)
  return fields
end

---@param job bench.Work
---@param cases bench.Case[]
---@return bench.Agenda
function planning.make(job, cases)
  local variants, reference = planning.variants(job)
  local visits, words = commits.select(job, variants)
  local head, lists = not visits and { revision = head_of(job) }, {}
  for index, variant in ipairs(variants) do
    lists[index] = tables.map(visits and visits[index] or { head }, function(visit)
      local revision = visit.revision or visit.sha and job.source:revision(visit.sha)
      local fields = { revision = revision, earlier = visit.earlier, variant = variant, reference = reference }
      return planning.task(job, cases, fields)
    end)
  end
  -- Commit by commit. With --new a variant's list can be shorter, but all end at the tip.
  local tasks, longest = {}, 0
  for _, list in ipairs(lists) do
    longest = math.max(longest, #list)
  end
  for from_end = longest - 1, 0, -1 do
    for _, list in ipairs(lists) do
      tasks[#tasks + 1] = list[#list - from_end]
    end
  end
  return { tasks = tasks, commits = words }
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
