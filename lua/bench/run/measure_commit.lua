-- Measures one commit: builds it and its bases, and runs each case beside its base.
-- save_and_judge.lua then stores and judges what this has measured.
local Confirmer = require "bench.run.confirmation"
local FollowUp = require "bench.run.follow_up"
local Progress = require "bench.measure.progress"
local Report = require "bench.report"
local Runner = require "bench.measure.runner"
local across = require "bench.run.across"
local bases = require "bench.run.bases"
local builds = require "bench.build"
local case_list = require "bench.recipe.cases"
local coverage = require "bench.store.coverage"
local environment = require "bench.core.environment"
local errors = require "bench.util.errors"
local layouts = require "bench.run.layouts"
local log = require "bench.util.log"
local machine = require "bench.measure.machine"
local result = require "bench.core.result"
local retries = require "bench.run.retries"
local save_and_judge = require "bench.run.save_and_judge"
local side_by_side = require "bench.measure.side_by_side"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"

local LARGE_HEAP = 200 << 10 -- KiB; garbage must not double what so many cases keep

---The cases that one base, or none, is to be compared on.
---@class bench.Match
---@field base? bench.Result
---@field cases table<string, boolean>
---@field base_names? table<string, string>

---@class bench.Measurement
---@field head bench.Result
---@field bases bench.Result[] those that were measured beside it
---@field matches bench.Match[]
---@field private workspace bench.Workspace
---@field private task bench.Task
---@field private finished table<string, bench.Runner>
---@field private build bench.Build
---@field private overlay? string
---@field private case_count integer of the whole result, also in a shard
---@field private progress bench.Progress
---@field private follow_up bench.FollowUp
---@field private group_bases table<bench.Group, table>
---@field private measured_at table<string, table<string, bench.MeasuredCase>> what the store has of each commit
---@field private held_at table<string, table<string, bench.StoredVerdict>> what each stored result left undecided
---@field private listings { case: bench.Case, names: table }[] what the head's suites hold
local Measurement = {}
Measurement.__index = Measurement

---@private
---@param revision? bench.Revision
---@param variant bench.Variant
---@param relinkable? boolean
---@return bench.Build
function Measurement:obtain(revision, variant, relinkable)
  return self.workspace:build(
    revision,
    variant,
    revision ~= self.task.revision and self.task.revision or nil,
    relinkable
  )
end

---@private
---@param role "head"|"base"
---@param revision? bench.Revision
---@param build bench.Build
---@return bench.Result
function Measurement:new_result(role, revision, build)
  local source, settings, shard = self.workspace.source, self.workspace.settings, self.task.shard
  local in_history = role == "head" and settings.in_history and not build.dirty and not self.task.triage
  return result.new {
    project = settings.project,
    variant = build.variant,
    environment = settings.environment,
    role = role,
    commit = revision and revision.sha,
    commit_info = revision and revision.commit,
    position = revision and source.repository:position(revision.sha),
    dirty = build.dirty,
    in_history = in_history and not shard,
    shard = shard and tables.merge(shard, { in_history = in_history }),
    pull_request = settings.request and settings.request.number or nil,
    triage = role == "head" and self.task.triage or nil,
    toolchain = build.toolchain,
    invocation = revision and role == "head" and settings.invocation or nil,
    commit_url = revision and source:commit_url(settings.recipe.project.commit_url, revision.sha),
    build_log = revision and not build.failure and build.dir .. ".log" or nil,
    machine = machine.describe(),
    metadata = build.metadata,
    failure = build.failure,
    status = build.status,
  }
end

---@private
---@param case bench.Case
---@param role "base"|"head"
---@param revision? bench.Revision
---@param build bench.Build
---@return bench.Side
function Measurement:side(case, role, revision, build)
  local variant = builds.variant(self.workspace.settings.recipe.project, build.variant)
  return {
    variant = variant,
    relinkable = revision and function()
      return self:obtain(revision, variant, true)
    end,
    case = case,
    role = role,
    finished = role == "head" and self.finished[case.name] or nil,
    build = build,
    in_variant = function(name)
      return self:obtain(revision, builds.variant(self.workspace.settings.recipe.project, name))
    end,
  }
end

---@private
---@param sides bench.Side[]
---@param base_commit? string
---@return bench.FirstLook look without confirmers
function Measurement:run(sides, base_commit)
  local settings, head = self.workspace.settings, sides[#sides]
  local conditions = {
    settings = settings,
    store_dir = self.workspace.dir,
    progress = self.progress,
    limits = self.task.limits,
    pairing = { suite = self.case_count, base_commit = base_commit },
  }
  local is_one_build = #sides > 1 and sides[1].build.dir == head.build.dir
  if layouts.mode(settings, head.variant) ~= "always" or head.case.workload.timing == false or is_one_build then
    return { session = side_by_side.run(conditions, sides), confirmers = {} }
  end
  local session, problem = layouts.run(conditions, sides)
  if problem and session.runners[#sides]:is_ok() then
    log.alert("the layout of %s is not varied: %s", head.case.name, problem)
  end
  return { session = session, confirmers = {} }
end

---@private
---@param look bench.FirstLook gains a confirmer, unless the case is to have none
---@param runner bench.Runner of the head
---@param base? bench.Result
---@param base_runner? bench.Runner if the base was run beside it
---@param sides fun(): bench.Side[]
function Measurement:add_confirmer(look, runner, base, base_runner, sides)
  if not runner:is_ok() or not side_by_side.effort(self.workspace.settings, runner.case.workload).confirm then
    return
  end
  local partners = {}
  for _, case in tables.each(base and not base_runner and runner:results()) do
    partners[case.name] = result.case(base --[[@as bench.Result]], case.name)
  end
  for _, pair in tables.each(base_runner and runner:results_with(base_runner)) do
    partners[pair[2].name] = pair[1]
  end
  local fields = {
    workspace = self.workspace,
    session = look.session,
    runner = runner,
    head = self.head,
    base = base,
    base_cases = partners,
    sides = sides,
  }
  table.insert(look.confirmers, Confirmer.new(fields))
end

---@private
---@param subject bench.Result
---@param runner bench.Runner
---@param match? bench.Match gains the names of the cases
function Measurement:keep(subject, runner, match)
  local settings = self.workspace.settings
  local fingerprint, definition =
    self.workspace:fingerprint(runner.case, builds.variant(settings.recipe.project, subject.variant))
  for index, measured in ipairs(runner:results()) do
    measured.fingerprint, measured.definition, measured.overlay = fingerprint, definition, self.overlay
    table.insert(subject.cases, measured)
    -- A harness runs all of its benchmarks, whichever were asked for.
    if match and (index == 1 or case_list.is_benchmark_picked(settings.globs, measured.name, runner.case.name)) then
      match.cases[measured.name] = true
    end
  end
end

---@private
---@param base? bench.Result
---@return bench.Match
function Measurement:match_for(base)
  for _, match in ipairs(self.matches) do
    if (match.base and match.base.id) == (base and base.id) and not match.base_names then
      return match
    end
  end
  table.insert(self.matches, { base = base, cases = {} })
  return self.matches[#self.matches]
end

---A stored result serves as the base where nothing is timed, or where there is no other commit
---to run beside.
---@private
---@param case bench.Case
---@param group bench.Group
---@return bench.Result?
function Measurement:stored_base(case, group)
  local workspace, id, recent = self.workspace, nil, nil
  local wanted = { name = case.name, fingerprint = workspace:fingerprint(case, self.task.variant) }
  if not self.task.revision and workspace.settings.base == "previous" then
    id = coverage.last_good(workspace.store, self.head, wanted)
    if id then
      self.held_at[id] = self.held_at[id] or retries.held_at(workspace.store, self.head, id)
    end
    local held = id and self.held_at[id][case.name]
    id = held and held.base_result or id
  elseif group.revision and not group.variant and case.workload.timing == false then
    local sha = group.revision.sha
    self.measured_at[sha] = self.measured_at[sha] or coverage.measured(workspace.store, self.head, sha)
    local stored = self.measured_at[sha][case.name]
    recent = workspace:measured(self.task.variant, sha)
    local own = recent and result.case(recent, case.name)
    local known = recent and own and own.status == "ok" and { id = recent.id, fingerprint = own.fingerprint } or stored
    id = known and known.fingerprint == wanted.fingerprint and known.id or nil
  end
  local base = id and (recent and recent.id == id and recent or workspace:stored(id))
  -- Another compiler or machine is not the commit's doing, so the base is measured anew.
  if base and self.task.revision and environment.change(base, self.head) then
    return nil
  end
  return base and result.case(base, case.name).overlay == self.overlay and base or nil
end

---A benchmark that only the base's suite has is not run. Its empty result makes it `removed`.
---@private
---@param base bench.Result
---@param build bench.Build
---@return table<string, boolean> lacks the benchmarks that only the head's suites have
function Measurement:compare_listings(base, build)
  local lacks = {}
  for _, listing in ipairs(build.failure and {} or self.listings) do
    local found = self.workspace:discover(listing.case, build)
    local has = found and tables.index(found, "name")
    for name in pairs(listing.names) do
      lacks[name] = has and not has[name]
    end
    for _, case in ipairs(found or {}) do
      if not listing.names[case.name] and case_list.is_picked(self.workspace.settings.globs, case.name) then
        table.insert(base.cases, Runner.blank_result(case))
        self:match_for(base).cases[case.name] = true
      end
    end
  end
  self.listings = {}
  return lacks
end

---Builds a group's base when its first case needs it.
---@private
---@param group bench.Group
---@return { result: bench.Result, build: bench.Build, lacks: table<string, boolean> }
function Measurement:base_of(group)
  if not self.group_bases[group] then
    local build = self:obtain(group.revision, group.variant or self.task.variant)
    local base = self:new_result("base", group.revision, build)
    table.insert(self.bases, base)
    self.group_bases[group] = { result = base, build = build, lacks = self:compare_listings(base, build) }
  end
  return self.group_bases[group]
end

---@private
---@param case bench.Case
---@param group bench.Group
---@return bench.Group? instead the base to try next, if this one is broken
function Measurement:measure_case(case, group)
  local stored = self:stored_base(case, group)
  local base = group.revision and not stored and self:base_of(group) or nil
  local instead = base and base.build.failure and group.instead and group.instead(case, false)
  if instead then
    return instead
  end
  local sides = { self:side(case, "head", self.task.revision, self.build) }
  if base and not base.build.failure and not base.lacks[case.name] then
    table.insert(sides, 1, self:side(case, "base", group.revision, base.build))
  end
  local base_commit = base and not group.variant and base.result.commit or nil
  local look = self:run(sides, base_commit)
  local runners = look.session.runners
  local only_head_runs = #runners == 2 and runners[2]:is_ok() and not runners[1]:is_ok() and runners[1].result.runs == 0
  instead = only_head_runs and group.instead and group.instead(case, true) or nil
  if instead then
    return instead
  end
  local match = self:match_for(stored or base and base.result)
  self:keep(self.head, runners[#runners], match)
  if base and #runners == 2 then
    self:keep(base.result, runners[1], runners[2]:is_ok() and match or nil)
  end
  self:add_confirmer(look, runners[#runners], match.base, runners[2] and runners[1], function()
    local head, beside = tables.merge(sides[#sides]), runners[2] and runners[1]:is_ok() and sides[1]
    head.finished = nil
    return tables.flatten({ stored and self:stored_side(case, group) or beside or nil }, { head })
  end)
  self.follow_up:add(look)
end

---A base whose stored result served is built only now.
---@private
---@param case bench.Case
---@param group bench.Group
---@return bench.Side? side nil if it cannot be run
function Measurement:stored_side(case, group)
  local build = group.revision and self:obtain(group.revision, self.task.variant)
  return build and not build.failure and self:side(case, "base", group.revision, build) or nil
end

---Turns a suite into a case for each of its benchmarks that was asked for.
---@private
---@param case bench.Case
---@return bench.Case[]
function Measurement:expand(case)
  local workspace, blank = self.workspace, Runner.blank_result(case)
  if case.skip then
    table.insert(self.head.cases, tables.merge(blank, { status = "skipped", reason = case.skip }))
    return {}
  elseif not case.workload.discover or case.suite then
    return { case }
  end
  local found, failure = workspace:discover(case, self.build)
  if not found then
    table.insert(self.head.cases, tables.merge(blank, { status = "failed", failure = failure }))
    self:match_for(nil).cases[case.name] = true
    return {}
  end
  table.insert(self.listings, { case = case, names = tables.index(found, "name") })
  self.head.suites = tables.merge(self.head.suites, { [case.name] = tables.pluck(found, "name") })
  return suite.pick(found, workspace.settings.globs)
end

---@private
---@param groups bench.Case[][]
function Measurement:measure_across(groups)
  local match = { base = self.head, cases = {}, base_names = {} }
  table.insert(self.matches, match)
  for _, cases in ipairs(groups) do
    local sides = tables.map(cases, function(case)
      return self:side(case, "head", self.task.revision, self.build)
    end)
    local look = self:run(sides)
    local runners = look.session.runners
    for index, runner in ipairs(runners) do
      local is_alone = #runners == 1 or not runners[1]:is_ok()
      self:keep(self.head, runner, is_alone and self:match_for(nil) or index > 1 and match or nil)
      for _, pair in tables.each(index > 1 and runner:results_with(runners[1])) do
        match.base_names[pair[2].name] = pair[1].name
      end
      if is_alone or index > 1 then
        self:add_confirmer(
          look,
          runner,
          not is_alone and self.head or nil,
          not is_alone and runners[1] or nil,
          function()
            return tables.flatten({ not is_alone and sides[1] or nil }, { sides[index] })
          end
        )
      end
    end
    self.follow_up:add(look)
  end
end

---@return bench.Case[] cases to run, with each suite's benchmarks in its place
---@private
function Measurement:cases_to_run()
  local runnable, task = {}, self.task
  for _, case in ipairs(task.cases) do
    tables.extend(runnable, self:expand(case))
  end
  if #runnable + #self.head.cases == 0 then
    errors.usage('no benchmark matches "%s"', table.concat(self.workspace.settings.globs, ", "))
  end
  -- A shard is as careful as the whole run, whose chance of a false alarm is what counts.
  self.case_count = #runnable
  if self.head.shard then
    self.head.shard.order = tables.extend(tables.pluck(runnable, "name"), tables.pluck(self.head.cases, "name"))
  end
  return task.narrow and task.narrow(runnable) or runnable
end

function Measurement:measure()
  local workspace, task = self.workspace, self.task
  self.build = self:obtain(task.revision, task.variant)
  self.overlay = task.revision and builds.overlay_digest(workspace.settings.recipe, workspace.source, task.revision)
  self.head = self:new_result("head", task.revision, self.build)
  if self.build.failure then
    return
  end
  local cases = self:cases_to_run()
  self.progress = Progress.new(#cases)
  if task.against_first or workspace.settings.across then
    self:measure_across(task.against_first and { cases } or across.groups(cases, workspace.settings.across))
    cases = {}
  end
  for _, group in tables.each(cases[1] and bases.assign(workspace, task, cases)) do
    for _, case in ipairs(group.cases) do
      local next_try = self:measure_case(case, group)
      while next_try do
        next_try = self:measure_case(case, next_try)
      end
      if collectgarbage "count" > LARGE_HEAP then
        collectgarbage("incremental", 125)
      end
    end
  end
  self.follow_up:finish()
end

---@class bench.CommitOutcome
---@field report bench.Report of all that was stored
---@field head? bench.Result unless an error cut it short
---@field used table<bench.Rule, boolean> the rules that applied to a row
---@field raised? bench.Error

---Whatever stops it, the cases that it finished are kept. The caller deals with the error.
---@param workspace bench.Workspace
---@param task bench.Task
---@param finished? table<string, bench.Runner> untimed runs that were made in advance, by case
---@return bench.CommitOutcome
local function measure_commit(workspace, task, finished)
  local fields = {
    bases = {},
    matches = {},
    listings = {},
    group_bases = {},
    measured_at = {},
    held_at = {},
    follow_up = FollowUp.new(),
  }
  local self =
    setmetatable(tables.merge(fields, { workspace = workspace, task = task, finished = finished or {} }), Measurement)
  local outcome = { report = Report.new(), used = {} }
  local ok, raised = errors.catch(self.measure, self)
  if self.head and (self.head.failure or #self.head.cases > 0) then
    self.head.interrupted = not ok or nil
    local is_judged, used = errors.catch(save_and_judge.both, workspace, self, outcome.report)
    if is_judged then
      outcome.used = used
    else
      ok, raised = false, used
    end
  end
  outcome.head, outcome.raised = ok and self.head or nil, not ok and raised or nil
  return outcome
end

return measure_commit
