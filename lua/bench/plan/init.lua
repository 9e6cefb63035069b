-- Carries out a recipe: decides what is left to measure, and holds a sitting for it.
local Sitting = require "bench.plan.sitting"
local Store = require "bench.store"
local across = require "bench.plan.across"
local bases = require "bench.plan.bases"
local builds = require "bench.measure.build"
local case_list = require "bench.recipe.cases"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local result = require "bench.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tidy = require "bench.plan.tidy"
local work = require "bench.plan.work"

local plan = {}

---@param job bench.Work
---@return bench.Revision? revision nil for a recipe without a repository
function plan.head(job)
  local ref = job.options.ref or job.recipe.project.ref
  if not job.source then
    return nil
  elseif ref then
    return job.source:resolve(ref)
  end
  local own = { job.recipe.path, job.store_dir, job.options.output_dir and fs.absolute(job.options.output_dir) }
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
function plan.variants(job)
  local project, names = job.recipe.project, {}
  for _, list in
    ipairs(job.options.variant and job.options.variant[1] and job.options.variant or job.recipe.plan.variants or {})
  do
    tables.extend(
      names,
      list == "all" and tables.keys(tables.merge({ default = true }, project.variants)) or text.split(list, ",")
    )
  end
  local reference
  if job.choice.across and job.choice.across:find "^variant=" and not job.recipe.cases[1].params.variant then
    reference, job.choice.across = builds.variant(project, select(2, across.parse(job.choice.across))), nil
    names = tables.filter(
      names[1] and names or tables.keys(tables.merge({ default = true }, project.variants)),
      function(name)
        return name ~= reference.name
      end
    )
    if #names == 0 then
      errors.usage("across variant=%s: there is no other variant to compare with it", reference.name)
    end
  end
  return tables.map(tables.group(names[1] and names or { "default" }, tostring), function(same)
    return builds.variant(project, same[1])
  end),
    reference
end

---Returns a filter for the cases that the history lacks at this commit.
---@param job bench.Work
---@param scope bench.Scope
---@param revision? bench.Revision
---@param variant bench.Variant
---@return fun(cases: bench.Case[]): bench.Case[]
local function pending(job, scope, revision, variant)
  local options = job.options
  local is_forced = not revision
    or revision.changes
    or not job.in_history
    or options.force
    or options.base
    or options.across
  local measured = revision and not is_forced and results.measured(job.store, scope, revision.sha) or {}
  local base = revision and next(measured) and bases.fixed(job, revision)
  local suites = revision and next(measured) and results.suites(job.store, scope, revision.sha) or {}
  ---@param case bench.Case
  ---@return boolean
  local function is_measured(case)
    local members = not case.suite and suites[case.name]
    local names = members
        and tables.filter(members, function(name)
          return case_list.is_picked(options.k or {}, name) or case_list.is_picked(options.k, case.name)
        end)
      or { case.name }
    for _, name in ipairs(names) do
      local known = measured[name]
      if
        not known
        or known.fingerprint ~= Sitting.fingerprint(job, case, variant)
        or base and known.base_commit ~= base.sha
      then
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
local function measure(job, cases)
  local variants, reference = plan.variants(job)
  local revision = plan.head(job)
  for _, variant in ipairs(variants) do
    local scope = { project = job.project, variant = variant.name, environment = job.environment }
    job.narrow = pending(job, scope, revision, variant)
    local left = job.narrow(cases)
    if revision and #left == 0 then
      local about = variant.name ~= "default" and " in the variant " .. variant.name or ""
      job.report:say(
        "%s: no new commit; %s is already measured%s (--force measures it again)",
        job.project,
        result.short_commit(revision.sha),
        about
      )
    else
      -- Before anything is built, so that a wrong ref costs no time.
      local fixed = revision and bases.fixed(job, revision)
      Sitting.run(job, revision, variant, left, function(runnable)
        if reference or fixed or not revision then
          return { { cases = runnable, revision = reference and revision or fixed, variant = reference } }
        end
        return bases.assign(job, scope, revision, runnable)
      end)
    end
  end
end

---@param recipe bench.Recipe
---@param options table
---@param report bench.Report
---@param task fun(job: bench.Work) called with the store locked and the source open
function plan.within(recipe, options, report, task)
  local job = work.new(recipe, options, report)
  local store <close> = Store.open(Store.locate(options.store, recipe.dir))
  job.store, job.store_dir = store, store.dir
  local _ <close> = work.take_turn(store.dir)
  local _ <close> = errors.finally(function()
    builds.prune(store.dir, recipe.project.max_build_size --[[@as number]] or builds.DEFAULT_SIZE, job.builds_in_use)
    tidy.expire(store.dir, recipe.plan)
  end)
  work.open_source(job)
  task(job)
end

---@param recipe bench.Recipe
---@param cases bench.Case[] those that were picked
---@param options table
---@param report bench.Report
function plan.execute(recipe, cases, options, report)
  plan.within(recipe, options, report, function(job)
    measure(job, cases)
    if #cases == #recipe.cases and #report.comparisons > 0 and report:status() < errors.FAILED then
      work.warn_of_unused(job.rules, job.rules_used)
    end
  end)
end

return plan
