-- What a command knows while it works through one recipe.
local build_cache = require "bench.build.cache"
local builds = require "bench.build"
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local git = require "bench.git"
local lock = require "bench.core.lock"
local machine = require "bench.measure.machine"
local result = require "bench.core.result"
local rule_lists = require "bench.recipe.rules"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local work = {}

---What the head is compared with.
---@class bench.Choice
---@field base string a ref, "previous" or "none"
---@field merge_base? string
---@field across? string
---@field contests? fun(cases: bench.Case[]): bench.Case[][]

---@class bench.Work
---@field id string
---@field recipe bench.Recipe
---@field options table the command line's
---@field report bench.Report
---@field project string
---@field environment string
---@field choice bench.Choice
---@field in_history boolean
---@field rules bench.Rule[]
---@field rules_used table<bench.Rule, boolean>
---@field store bench.Store
---@field store_dir string
---@field source bench.Source
---@field progress bench.Progress
---@field narrow? fun(cases: bench.Case[]): bench.Case[] leaves out some, once suites are expanded
---@field output_dir? string
---@field mistake? bench.Error the first of the recipe's, raised once the other commits are done
---@field shard? bench.Shard
---@field is_request? boolean it measures a proposed change against its merge base
---@field pull_request? integer
---@field fork? string the repository that has the proposed change, if that is not the recipe's
---@field done_ahead table<string, bench.Runner> untimed runs, by build and case
---@field heads table<string, bench.Result> those measured in this run, by variant and commit
---@field builds_in_use table<string, boolean>
---@field loaded table<string, bench.Result> stored results, by id

---@param recipe bench.Recipe
---@param options table
---@return string? location an absolute path or a URL
function work.repo(recipe, options)
  local repo = options.repo or recipe.project.repo
  if repo and not git.is_url(repo) then
    return fs.absolute(repo, not options.repo and recipe.dir or nil)
  end
  return repo
end

---@param recipe bench.Recipe
---@param options table
---@return string
local function project_name(recipe, options)
  local repo = work.repo(recipe, {}) or work.repo(recipe, options)
  local name = repo and fs.name(not git.is_url(repo) and git.top(repo) or repo):gsub("%.git$", "")
  return recipe.project.name or name or (fs.name(recipe.path):gsub("%.%w+$", ""))
end

---Any flag that says what to compare with beats all that the plan says of it.
---@param plan bench.Plan
---@param options table
---@return bench.Choice
local function choice_of(plan, options)
  local given = (options.base or options.merge_base or options.across) and options or plan
  if #tables.keys { a = given.base ~= "none" and given.base or nil, b = given.merge_base, c = given.across } > 1 then
    errors.usage "base, merge_base and across each say what to compare with. Give one of them"
  end
  local base = (given.merge_base or given.across) and "none" or given.base or "previous"
  return { base = base, merge_base = given.merge_base, across = given.across }
end

---@param recipe bench.Recipe
---@param options table
---@param report bench.Report
---@return bench.Work work with no store or source yet
function work.new(recipe, options, report)
  local choice = choice_of(recipe.plan, options)
  return {
    id = result.new_id(),
    recipe = recipe,
    options = options,
    report = report,
    project = project_name(recipe, options),
    environment = options.environment or recipe.plan.environment or machine.environment(machine.describe()),
    choice = choice,
    in_history = not choice.merge_base,
    rules = rule_lists.of(recipe, options),
    rules_used = {},
    output_dir = options.output_dir or recipe.plan.output_dir and fs.absolute(recipe.plan.output_dir, recipe.dir),
    is_request = options.pr ~= nil or recipe.plan.pull_request,
    done_ahead = {},
    heads = {},
    builds_in_use = {},
    loaded = {},
  }
end

---Waits until no other bench works in the store, then clears what a killed one left.
---@param store_dir string
---@return file*? lock
function work.take_turn(store_dir)
  local held = lock.take(store_dir .. "/lock", "the store")
  if held then
    fs.remove(store_dir .. "/tmp")
  end
  return held
end

---@param job bench.Work
function work.open_source(job)
  local project, location = job.recipe.project, work.repo(job.recipe, job.options)
  local where = project.where or { path = job.recipe.path, line = 1 }
  local own = work.repo(job.recipe, {})
  -- A fork's branch is fetched into the recipe's repository, which has the target as it is now.
  if job.is_request and job.options.ref and own and location ~= own then
    job.fork, location = location, own
  end
  if location then
    local source, problem = require("bench.build.source").open(location, job.store_dir)
    if not source and git.is_url(location) then
      errors.raise(errors.FAILED, "%s", problem)
    elseif not source then
      errors.usage("%s: %s", job.options.repo and "--repo" or check.position(where, "repo"), problem)
    end
    job.source = source --[[@as bench.Source]]
    return
  end
  local base = job.choice.base ~= "previous" and job.choice.base ~= "none" and job.choice.base or nil
  for field, value in
    tables.sorted {
      ref = job.options.ref or project.ref,
      base = base,
      merge_base = job.choice.merge_base,
      build = project.build,
      pr = job.options.pr,
    }
  do
    if value then
      check.fail(where, field, '"%s" needs a repository. Give the project a "repo", such as "."', field)
    end
  end
end

---@param job bench.Work
---@param revision? bench.Revision nil for a recipe without a repository
---@param variant bench.Variant
---@param overlay_from? bench.Revision
---@return bench.Build
function work.build(job, revision, variant, overlay_from)
  if not revision then
    return builds.in_place(job.recipe, variant)
  end
  local order =
    { recipe = job.recipe, source = job.source, variant = variant, revision = revision, overlay_from = overlay_from }
  return builds.obtain(order, job.builds_in_use)
end

---@param job bench.Work
---@return string command that measures the same cases, less the commits
function work.invocation(job)
  local options, top = job.options, git.top(job.recipe.dir)
  local words = { "bench", top and job.recipe.path:sub(#top + 2) or fs.name(job.recipe.path) }
  tables.extend(words, options.repo and git.is_url(options.repo) and { "--repo", options.repo } or nil)
  for _, glob in ipairs(options.k or {}) do
    tables.extend(words, { "-k", glob })
  end
  for key, value in tables.sorted(job.recipe.options) do
    tables.extend(words, { "--set", key .. "=" .. value })
  end
  tables.extend(words, { options.duet and "--duet" or nil })
  return table.concat(tables.map(tables.map(words, text.redact), text.shell_quote), " ")
end

---@param job bench.Work
---@param variant bench.Variant
---@return bench.Scope scope of the results that the job measures in the variant
function work.scope(job, variant)
  return { project = job.project, variant = variant.name, environment = job.environment }
end

---@param job bench.Work
function work.prune_builds(job)
  build_cache.prune(job.store_dir, job.recipe.project.max_build_size --[[@as number]], job.builds_in_use)
end

return work
