-- What is measured for one commit: its result, those of its bases, and which cases are to be compared.
local Confirmer = require "bench.run.confirmation"
local FollowUp = require "bench.run.follow_up"
local Progress = require "bench.measure.progress"
local builds = require "bench.build"
local case_list = require "bench.recipe.cases"
local contexts = require "bench.judge.context"
local layouts = require "bench.run.layouts"
local machine = require "bench.measure.machine"
local past_of = require "bench.run.past"
local result = require "bench.core.result"
local side_by_side = require "bench.measure.side_by_side"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").time_limit

---The cases that one base, or none, is to be compared on.
---@class bench.Match
---@field base? bench.Result
---@field cases table<string, boolean>
---@field across? string
---@field base_names? table<string, string>

---@class bench.Measurement
---@field head bench.Result
---@field bases bench.Result[] those that were measured beside it
---@field matches bench.Match[]
---@field workspace bench.Workspace
---@field task bench.Task
---@field build bench.Build the head's
---@field overlay? string
---@field case_count integer of the whole result, also in a shard
---@field progress bench.Progress
---@field follow_up bench.FollowUp
---@field time_limit bench.TimeLimit
---@field private unscreened integer cases
---@field private screens boolean
---@field listings { case: bench.Case, names: table }[] what the head's suites hold
---@field private finished table<string, bench.Runner>
---@field private kept table<bench.Result, table<string, string>> the case that gave each name
---@field private contexts table<any, bench.JudgeContext> by base
local Measurement = {}
Measurement.__index = Measurement

---@param workspace bench.Workspace
---@param task bench.Task
---@param finished? table<string, bench.Runner> untimed runs that were made in advance, by case
---@return bench.Measurement
function Measurement.new(workspace, task, finished)
  local fields = { workspace = workspace, task = task, finished = finished or {} }
  return setmetatable(
    tables.merge(fields, { bases = {}, matches = {}, listings = {}, contexts = {}, kept = {} }),
    Measurement
  )
end

---@param revision? bench.Revision
---@param variant bench.Variant
---@param relinkable? boolean
---@return bench.Build
function Measurement:obtain(revision, variant, relinkable)
  local overlay_from = revision ~= self.task.revision and self.task.revision or nil
  return self.workspace:build(revision, variant, overlay_from, relinkable or self.task.builds_once)
end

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
    closes = role == "head" and self.task.closes or nil,
    branch = role == "head" and revision and not build.dirty and settings.branch or nil,
    toolchain = build.toolchain,
    inputs = build.inputs,
    isolated = settings.isolate or nil,
    invocation = revision and role == "head" and settings.invocation or nil,
    commit_url = revision and source:commit_url(settings.recipe.project.commit_url, revision.sha),
    build_log = revision and not build.failure and build.dir .. ".log" or nil,
    machine = machine.describe(),
    bench_version = system.version,
    metadata = build.metadata,
    failure = build.failure,
    status = build.status,
  }
end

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
    case = self.workspace:as_listed_by(build, case),
    role = role,
    finished = role == "head" and self.finished[case.name] or nil,
    build = build,
    in_variant = function(name)
      return self:obtain(revision, builds.variant(self.workspace.settings.recipe.project, name))
    end,
  }
end

---@param count integer of the cases that the head has
function Measurement:start_clock(count)
  self.time_limit = self.workspace.time_limit:for_commit(self.task.commits_left or 1, count)
  self.follow_up = FollowUp.new(self.time_limit, self.workspace)
end

---@param count integer of the cases that are about to get their first rounds
function Measurement:expect(count)
  self.progress, self.unscreened = Progress.new(count, self.workspace.time_limit.ends), count
  self.screens = self.time_limit:is_set() or count >= tuning.screened_from
end

---@param cases bench.Case[] for which there is no time
function Measurement:leave(cases)
  self.head.left = tables.extend(self.head.left or {}, tables.pluck(cases, "name"))
end

---@param cases bench.Case[] that are measured together
---@return boolean may_begin if not, they are noted as left
---@return bench.Pause? pause at which their first rounds are to end
function Measurement:admit(cases)
  self.workspace:give_way()
  local pause = self.screens and self.time_limit:screen(math.max(self.unscreened, 1)) or nil
  self.unscreened = self.unscreened - 1
  if self.screens and (not pause or self.workspace.time_limit:left() == 0) then
    self:leave(cases)
    return false
  end
  local effort = side_by_side.effort(self.workspace.settings, cases[1].workload)
  -- Without a limit, screening is only worth a second set-up where it can end early.
  return true, (self.time_limit:is_set() or not (effort.runs or effort.stop)) and pause or nil
end

---@param sides bench.Side[]
---@param pause? bench.Pause
---@param base_commit? string
---@return bench.FirstLook look without confirmers
function Measurement:run(sides, pause, base_commit)
  local conditions = {
    pause = pause,
    settings = self.workspace.settings,
    store_dir = self.workspace.dir,
    progress = self.progress,
    limits = self.task.limits,
    pairing = { suite = self.case_count, base_commit = base_commit },
  }
  return { session = layouts.first_look(conditions, sides), confirmers = {} }
end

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
  if base_runner then
    for _, pair in ipairs(runner:results_with(base_runner)) do
      partners[pair[2].name] = pair[1]
    end
  elseif base then
    for _, case in ipairs(runner:results()) do
      partners[case.name] = result.case(base, case.name)
    end
    -- Times that were measured apart are judged by how all the cases moved.
    look.needs_all_cases = runner.case.workload.timing ~= false
  end
  local workspace, key = self.workspace, base or "none"
  self.contexts[key] = self.contexts[key]
    or contexts.new(base, self.head, { rules = workspace.settings.rules, past = past_of(workspace, base, self.head) })
  local fields =
    { session = look.session, runner = runner, context = self.contexts[key], base_cases = partners, sides = sides }
  table.insert(look.confirmers, Confirmer.new(fields))
end

---@param subject bench.Result
---@param runner bench.Runner
---@param match? bench.Match gains the names of the cases
function Measurement:keep(subject, runner, match)
  local settings = self.workspace.settings
  local fingerprint, definition =
    self.workspace:fingerprint(runner.case, builds.variant(settings.recipe.project, subject.variant))
  self.kept[subject] = self.kept[subject] or {}
  local kept = self.kept[subject]
  for _, measured in ipairs(tables.slice(runner:results(), 2)) do
    if kept[measured.name] then
      runner:fail(("it reports the benchmark %s, and so does %s"):format(measured.name, kept[measured.name]))
      runner:close_result()
    end
  end
  for index, measured in ipairs(runner:results()) do
    kept[measured.name] = runner.case.name
    measured.fingerprint, measured.overlay = fingerprint, self.overlay
    measured.definition = definition ~= fingerprint and definition or nil
    table.insert(subject.cases, measured)
    -- A harness runs all of its benchmarks, whichever were asked for.
    local is_picked = case_list.is_benchmark_picked(settings.globs, measured.name, runner.case.name)
    local closes = self.task.closes
    if closes then
      local is_whole = closes.whole and closes.whole[runner.case.suite or runner.case.name]
      is_picked = is_picked and is_whole or closes.cases[measured.name] ~= nil
    end
    if match and (index == 1 or is_picked) then
      match.cases[measured.name] = true
    end
  end
end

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

return Measurement
