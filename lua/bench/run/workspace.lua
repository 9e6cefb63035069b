-- What a run works in: the store, the project's repository, and the builds and results at hand.
-- Only this file writes to a workspace.
local Source = require "bench.build.source"
local Store = require "bench.store"
local Survey = require "bench.run.survey"
local TimeLimit = require "bench.run.time_limit"
local Turns = require "bench.run.turns"
local build_cache = require "bench.build.cache"
local builds = require "bench.build"
local case_list = require "bench.recipe.cases"
local check = require "bench.core.check"
local coverage = require "bench.store.coverage"
local errors = require "bench.util.errors"
local expiry = require "bench.store.expiry"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local git = require "bench.git"
local isolation = require "bench.run.isolation"
local layouts = require "bench.run.layouts"
local lock = require "bench.core.lock"
local log = require "bench.util.log"
local result = require "bench.core.result"
local results = require "bench.store.results"
local sandbox = require "bench.sandbox"
local side_by_side = require "bench.measure.side_by_side"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"
local workers = require "bench.measure.workers"

---@class bench.Workspace
---@field settings bench.Settings
---@field run_id string
---@field time_limit bench.TimeLimit
---@field dir string for builds, datasets and logs
---@field store bench.Store absent only from a `bench time` that keeps nothing
---@field source bench.Source absent for a recipe without a repository
---@field kept_fingerprints table<string, string|false> the older one that a series goes on with, if any
---@field working_tree? bench.Revision with its changes, once that has been built
---@field private turns? bench.Turns
---@field private members? string[] the environments of its pool
---@field private surveys table<string, { state: string, survey: bench.Survey }> by variant
---@field private builds_in_use table<string, boolean>
---@field private without_overlay table<string, boolean> the builds of which that has been said
---@field private listings table<string, table> what suites were found to hold, in the builds in use
---@field private heads table<string, bench.Result> those measured in this run, by variant and commit
---@field private loaded table<string, bench.Result> stored results, by id
local Workspace = {}
Workspace.__index = Workspace

---@param settings bench.Settings
---@param dir string
---@param store? bench.Store
---@param source? bench.Source
---@return bench.Workspace
function Workspace.new(settings, dir, store, source)
  local fields = { settings = settings, run_id = result.new_id(), dir = dir, store = store, source = source }
  return setmetatable(
    tables.merge(fields, {
      time_limit = TimeLimit.of(settings),
      surveys = {},
      builds_in_use = {},
      listings = {},
      without_overlay = {},
      heads = {},
      loaded = {},
      kept_fingerprints = tables.merge(settings.kept_fingerprints),
    }),
    Workspace
  )
end

---@param settings bench.Settings
---@param dir string
---@return bench.Source?
local function open_source(settings, dir)
  local project = settings.recipe.project
  local where = project.where or { path = settings.recipe.path, line = 1 }
  if settings.repo then
    local source, problem = Source.open(settings.repo, dir)
    if not source and git.is_url(settings.repo) then
      errors.raise(errors.FAILED, "%s", problem)
    end
    return source
      or errors.usage("%s: %s", settings.repo_is_flag and "--repo" or check.position(where, "repo"), problem)
  end
  local field = tables.keys({
    ref = settings.ref,
    base = settings.base ~= "previous" and settings.base ~= "none" or nil,
    merge_base = settings.merge_base,
    build = project.build,
    pr = settings.request,
  })[1]
  if field then
    check.fail(where, field, '"%s" needs a repository. Give the project a "repo", such as "."', field)
  end
end

---@param settings bench.Settings
---@param source bench.Source
---@return bench.Revision revision the working tree. Untracked files that are there for bench leave it clean
function Workspace.tree_of(settings, source)
  local own =
    { settings.recipe.path, source.store_dir, settings.output_dir and fs.absolute(settings.output_dir) or nil }
  return source:working_tree(tables.extend(own, case_list.files_beside(settings.recipe)))
end

---@param settings bench.Settings
---@param dir string
---@return bench.Lane? lane nil for a run whose work no other would repeat
local function lane_of(settings, dir)
  if settings.commits then
    return "commits"
  elseif not settings.in_history or settings.measures_again then
    return nil
  end
  local source = settings.repo and not (settings.ref or git.is_url(settings.repo)) and Source.open(settings.repo, dir)
  local has_edits = source and source.repository:resolve "HEAD" and Workspace.tree_of(settings, source).changes
  return not has_edits and "tip" or nil
end

---Calls `work` with the store locked and the repository open, and tidies the store afterwards.
---@param settings bench.Settings
---@param work fun(workspace: bench.Workspace)
function Workspace.within(settings, work)
  local in_memory = settings.in_memory or settings.dry_run and not Store.exists(settings.store_dir)
  local store <close> = Store.open(settings.store_dir, in_memory, lock.patience)
  local turns <close> = Turns.join(store, settings.project, lane_of(settings, store.dir))
  local workspace = Workspace.new(settings, store.dir, store, open_source(settings, store.dir))
  workspace.turns = turns
  -- A run that only hands its work to a cluster leaves this to the nodes.
  local _ <close> = settings.isolate and not (settings.dry_run or settings.slurm) and isolation.enter(workspace) or nil
  local _ <close> = errors.finally(function()
    workers.release()
    if not settings.dry_run and turns:is_mine() then
      workspace:prune_builds()
      expiry.expire(store.dir, settings.recipe.plan)
    end
  end)
  work(workspace)
end

---Call it between cases. Another isolated run would clear an isolated one's folders, so that keeps its turn.
function Workspace:give_way()
  if self.turns and not self.settings.isolate then
    self.turns:give_way(self.builds_in_use)
  end
end

---@return boolean has_company another run is adding to the project's history, and will deal with what is owed
function Workspace:has_company()
  return self.turns ~= nil and self.turns:has_company()
end

---@param revision? bench.Revision nil for a recipe without a repository
---@param variant bench.Variant
---@param overlay_from? bench.Revision
---@param relinkable? boolean a second build, whose layout can be varied
---@return bench.Build build which stays as it is until release_builds
function Workspace:build(revision, variant, overlay_from, relinkable)
  local recipe = self.settings.recipe
  if not revision then
    return builds.in_place(recipe, variant)
  end
  local order =
    { recipe = recipe, source = self.source, variant = variant, revision = revision, overlay_from = overlay_from }
  order.relinkable = relinkable
  self.working_tree = revision.changes and revision or self.working_tree
  local build = builds.obtain(order, self.builds_in_use)
  -- A commit that adds a function often adds a benchmark of it, which its base cannot compile.
  if build.failure and build.is_overlaid then
    order.overlay_from = nil
    local plain = builds.obtain(order, self.builds_in_use)
    if not plain.failure and not self.without_overlay[plain.dir] then
      self.without_overlay[plain.dir] = true
      local message = "%s does not build with the head's overlay, so it runs its own benchmarks (see %s)"
      log.alert(message, result.short_commit(revision.sha), build.failure.log)
    end
    return plain
  end
  return build
end

---Builds a revision once more, for the next incremental build to take over.
---@param revision bench.Revision
---@param variant bench.Variant
---@param relinkable? boolean
function Workspace:build_spare(revision, variant, relinkable)
  local order = { recipe = self.settings.recipe, source = self.source, variant = variant, revision = revision }
  builds.obtain(tables.merge(order, { relinkable = relinkable, is_spare = true }), self.builds_in_use)
end

---Lets the builds so far be pruned, or be built over.
function Workspace:release_builds()
  workers.release()
  self.builds_in_use, self.listings = {}, {}
end

---@param case bench.Case a suite
---@param build bench.Build that is in use
---@return bench.Case[]? cases
---@return bench.Failure? failure
function Workspace:discover(case, build)
  local key = table.concat({ build.dir, build.variant, case.name }, "\0")
  self.listings[key] = self.listings[key] or { suite.discover(case, build, self.dir) }
  return self.listings[key][1], self.listings[key][2]
end

---Each commit runs a benchmark as its own settings say, such as with its own variables for Cargo.
---@param build bench.Build
---@param case bench.Case perhaps from another build's listing
---@return bench.Case
function Workspace:as_listed_by(build, case)
  local found = case.whole_suite and not build.failure and self:discover(case.whole_suite, build)
  for _, own in tables.each(found) do
    if own.name == case.name then
      return own
    end
  end
  return case
end

function Workspace:prune_builds()
  build_cache.prune(
    sandbox.work_dir(self.dir),
    self.settings.recipe.project.max_build_size --[[@as number]],
    self.builds_in_use
  )
end

---@param variant { name: string }
---@return bench.Scope scope of the results that the run measures in the variant, with those of its pool
function Workspace:scope(variant)
  local project, name, pool = self.settings.project, self.settings.environment, self.settings.pool
  if not self.members then
    self.members =
      tables.flatten(name, pool ~= name and self.store and coverage.members(self.store, project, pool) or nil)
  end
  return { project = project, variant = variant.name, environment = name, pool = pool, members = self.members }
end

---@param variant bench.Variant
---@param tip? string nil for a recipe without a repository
---@return bench.Survey survey of the store as it is now
function Workspace:survey(variant, tip)
  local state, known = results.state(self.store) .. (tip or ""), self.surveys[variant.name]
  if not known or known.state ~= state then
    self.surveys[variant.name] = { state = state, survey = Survey.new(self, variant, tip) }
  end
  return self.surveys[variant.name].survey
end

---@param case bench.Case
---@param variant bench.Variant
---@return string name of its series, for `kept_fingerprints`
local function series_name(case, variant)
  return table.concat({ variant.name, case.fingerprint, case.suite or case.name }, "\n")
end

---bench 0.1 took other digests of code. A series that it began is linked to the definition that the next
---run finds, and keeps its fingerprint until that changes. Each result notes the link, so it needs no store.
---@param case bench.Case
---@param variant bench.Variant
---@return string fingerprint of its series
---@return string definition a digest of all that shapes the case's numbers, apart from the commit
function Workspace:fingerprint(case, variant)
  local definition = fingerprints.of {
    case.fingerprint,
    variant = variant.digest,
    duet = side_by_side.effort(self.settings, case.workload).duet == true or nil,
    layouts = case.workload.timing ~= false and layouts.mode(self.settings, variant) == "always" or nil,
    simulate = case.workload.simulate or nil,
  }
  local name, kept = series_name(case, variant), self.kept_fingerprints
  if kept[name] == nil then
    local is_suite = case.workload.discover ~= nil
    local last = self.store
      and coverage.last_definition(self.store, self:scope(variant), case.suite or case.name, is_suite)
    local may_link = case.has_code or not variant.is_plain
    kept[name] = last and (last.definition == definition or last.is_old == 1 and may_link) and last.fingerprint or false
  end
  return kept[name] or definition, definition
end

---For a case that turns out to be another than the one that began its series.
---@param case bench.Case
---@param variant bench.Variant
function Workspace:unlink(case, variant)
  self.kept_fingerprints[series_name(case, variant)] = false
end

---A shard's results are not in the history, so the run itself keeps its heads.
---@param head bench.Result
function Workspace:remember(head)
  self.heads[head.variant .. (head.commit or "")] = not head.dirty and head or nil
end

---@param variant bench.Variant
---@param sha string
---@return bench.Result? head if this run has measured it
function Workspace:measured(variant, sha)
  return self.heads[variant.name .. sha]
end

---@param id string
---@return bench.Result? result the same table each time
function Workspace:stored(id)
  self.loaded[id] = self.loaded[id] or results.load(self.store, id)
  return self.loaded[id]
end

return Workspace
