-- Measures each case of a commit against its base: beside it, or against what the store has of it.
local Runner = require "bench.measure.runner"
local Selection = require "bench.run.selection"
local bases = require "bench.run.bases"
local contexts = require "bench.judge.context"
local coverage = require "bench.store.coverage"
local environment = require "bench.core.environment"
local errors = require "bench.util.errors"
local judged_cases = require "bench.judge.case"
local log = require "bench.util.log"
local picks = require "bench.recipe.picks"
local result = require "bench.core.result"
local screening = require "bench.run.screening"
local skipping = require "bench.run.skipping"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").selection

local LARGE_HEAP = 200 << 10 -- KiB; garbage must not double what so many cases keep

---@alias bench.BuiltBase { result: bench.Result, build: bench.Build, lacks: table<string, boolean> }

---@class bench.AgainstBase
---@field measurement bench.Measurement
---@field built table<bench.Group, bench.BuiltBase>
---@field measured_at table<string, table<string, bench.MeasuredCase>> what the store has of each commit

---For a recipe without a repository.
---@param self bench.AgainstBase
---@param wanted { name: string, fingerprint: string }
---@return bench.Result?
local function previous_result(self, wanted)
  local workspace, head = self.measurement.workspace, self.measurement.head
  local held = (self.measurement.task.held or {})[wanted.name]
  local kept = held and workspace:stored(held)
  if kept and (result.case(kept, wanted.name) or {}).fingerprint == wanted.fingerprint then
    return kept
  end
  local id = coverage.last_good(workspace.store, head, wanted)
  return id and workspace:stored(id)
end

---@param self bench.AgainstBase
---@param wanted { name: string, fingerprint: string }
---@param sha string
---@return bench.Result?
local function result_at(self, wanted, sha)
  local workspace, head = self.measurement.workspace, self.measurement.head
  self.measured_at[sha] = self.measured_at[sha] or coverage.measured(workspace.store, head, sha)
  local found, stored = workspace:measured(self.measurement.task.variant, sha), self.measured_at[sha][wanted.name]
  local own = found and result.case(found, wanted.name)
  local fingerprint = own and own.status == "ok" and own.fingerprint
  if not fingerprint and stored then
    found, fingerprint = workspace:stored(stored.id), stored.fingerprint
  end
  -- Another compiler, machine or sandbox is not the commit's doing, so the base is measured anew.
  local is_alike = found and found.inputs == head.inputs and found.isolated == head.isolated
  if is_alike and fingerprint == wanted.fingerprint and not environment.change(assert(found), head) then
    return found
  end
end

---A stored result serves as the base where nothing is timed, or where there is no other commit to run beside.
---@param self bench.AgainstBase
---@param case bench.Case
---@param group bench.Group
---@return bench.Result? base
---@return bench.Result? doubtful one that would serve, but is of a series that has only now been linked
local function stored_base(self, case, group)
  local workspace, task, base = self.measurement.workspace, self.measurement.task, nil
  local fingerprint, definition = workspace:fingerprint(case, task.variant)
  if not task.revision and workspace.settings.base == "previous" then
    base = previous_result(self, { name = case.name, fingerprint = fingerprint })
  elseif group.revision and not group.variant and case.workload.timing == false then
    base = result_at(self, { name = case.name, fingerprint = fingerprint }, group.revision.sha)
  end
  local stored = base and result.case(base, case.name)
  if not stored or stored.overlay ~= self.measurement.overlay then
    return nil
  elseif task.revision and (stored.definition or stored.fingerprint) ~= definition then
    return nil, base
  end
  return base
end

---@param rules bench.Rule[]
---@param stored bench.Result
---@param runner bench.Runner that has run the same commit
---@return boolean
local function gives_other_values(rules, stored, runner)
  local context = contexts.new(nil, nil, { rules = rules, variant = stored.variant })
  for _, case in ipairs(runner:results()) do
    for _, decision in ipairs(judged_cases.first_look(context, result.case(stored, case.name), case)) do
      if decision.row.status == "new" and decision.row.basis == "measured" then
        return true
      end
    end
  end
  return false
end

---A benchmark that only the base's suite has is not run. Its empty result makes it `removed`.
---@param measurement bench.Measurement
---@param base bench.Result
---@param build bench.Build
---@return table<string, boolean> lacks the benchmarks that only the head's suites have
local function compare_listings(measurement, base, build)
  local lacks, workspace = {}, measurement.workspace
  for _, listing in ipairs(build.failure and {} or measurement.listings) do
    local found = workspace:discover(listing.case, build)
    local has = found and tables.index(found, "name")
    for name in pairs(listing.names) do
      lacks[name] = has and not has[name]
    end
    for _, case in ipairs(found or {}) do
      if
        not listing.names[case.name]
        and not case.values.is_unloaded
        and picks.includes(workspace.settings.globs, case.name)
      then
        table.insert(base.cases, Runner.blank_result(case))
        measurement:match_for(base).cases[case.name] = true
      end
    end
  end
  measurement.listings = {}
  return lacks
end

---Builds a group's base when its first case needs it.
---@param self bench.AgainstBase
---@param group bench.Group
---@return bench.BuiltBase
local function built_base(self, group)
  local measurement = self.measurement
  if not self.built[group] then
    local build = measurement:obtain(group.revision, group.variant or measurement.task.variant)
    local base = measurement:new_result("base", group.revision, build)
    table.insert(measurement.bases, base)
    self.built[group] = { result = base, build = build, lacks = compare_listings(measurement, base, build) }
  end
  return self.built[group]
end

---A base whose stored result served is built only for a confirmation.
---@param measurement bench.Measurement
---@param case bench.Case
---@param group bench.Group
---@return bench.Side? side nil if it cannot be run
local function stored_side(measurement, case, group)
  local build = group.revision and measurement:obtain(group.revision, measurement.task.variant)
  if build and not build.failure then
    return measurement:side(case, "base", group.revision, build)
  end
end

---The head's file of benchmarks may not load in the base, if it imports something new. The base's own then serves.
---@param measurement bench.Measurement
---@param base bench.BuiltBase
---@param case bench.Case
---@param group bench.Group
---@return bench.Build? build of the base that can run the case
local function build_holding(measurement, base, case, group)
  if base.build.failure then
    return nil
  elseif not base.lacks[case.name] then
    return base.build
  elseif base.build.is_overlaid then
    local workspace = measurement.workspace
    local plain = workspace:build(group.revision, group.variant or measurement.task.variant)
    return workspace:as_listed_by(plain, case) ~= case and plain or nil
  end
end

---@param self bench.AgainstBase
---@param case bench.Case
---@param group bench.Group
---@param pause? bench.Pause
---@return bench.Group? instead the base to try next, if this one is broken
---@return boolean? is_given_up
local function measure_case(self, case, group, pause)
  local measurement, base = self.measurement, nil
  local stored, doubtful = stored_base(self, case, group)
  local head_side = measurement:side(case, "head", measurement.task.revision, measurement.build)
  local sides = { head_side }
  if group.revision and not stored then
    base = built_base(self, group)
    local instead = base.build.failure and group.instead and group.instead(case, false)
    if instead then
      return instead
    end
    local build = build_holding(measurement, base, case, group)
    if build then
      table.insert(sides, 1, measurement:side(case, "base", group.revision, build))
    end
  end
  local look = measurement:run(sides, pause, base and not group.variant and base.result.commit or nil)
  local head_runner, base_runner = look.session.runners[#sides], look.session.runners[#sides - 1]
  if tables.pluck(look.session.runners, "is_given_up")[1] then
    log.detail("%s is put off, since its warm-up takes too much of the time", case.name)
    return nil, true
  elseif base_runner and head_runner:is_ok() and not base_runner:is_ok() and base_runner.result.runs == 0 then
    local instead = group.instead and group.instead(case, true)
    if instead then
      return instead
    end
  end
  if doubtful and base_runner and gives_other_values(measurement.workspace.settings.rules, doubtful, base_runner) then
    measurement.workspace:unlink(case, measurement.task.variant)
  end
  local match = measurement:match_for(stored or base and base.result)
  match.across = group.variant and "variant"
  measurement:keep(measurement.head, head_runner, match)
  if base and base_runner then
    measurement:keep(base.result, base_runner, head_runner:is_ok() and match or nil)
  end
  measurement:add_confirmer(look, head_runner, match.base, base_runner, function()
    local again = { tables.merge(head_side) }
    again[1].finished = nil
    if stored then
      return tables.flatten({ stored_side(measurement, case, group) }, again)
    end
    return base_runner and base_runner:is_ok() and { sides[1], again[1] } or again
  end)
  measurement.follow_up:add(look)
end

---@class bench.CaseOnBase
---@field case bench.Case
---@field group bench.Group
---@field age? integer the commits for which it has been skipped already

---@param self bench.AgainstBase
---@param work bench.CaseOnBase
---@param pause? bench.Pause
---@return boolean is_measured it was not given up
local function measure_on_any_base(self, work, pause)
  local group, is_given_up = work.group, nil ---@type bench.Group?, boolean?
  while group do
    group, is_given_up = measure_case(self, work.case, group, pause)
  end
  if collectgarbage "count" > LARGE_HEAP then
    collectgarbage("incremental", 125)
  end
  return not is_given_up
end

---@param measurement bench.Measurement
---@param cases bench.Case[]
---@return bench.CaseOnBase[]
local function with_bases(measurement, cases)
  local groups, all = bases.assign(measurement.workspace, measurement.task, cases), {}
  if measurement.time_limit:is_set() and groups[2] then -- what the last run left comes first
    local function position_of(group)
      return group.revision and measurement.workspace.source.repository:position(group.revision.sha) or 0
    end
    tables.sort(groups, function(a, b)
      return position_of(a) < position_of(b)
    end)
  end
  for _, group in ipairs(groups) do
    for _, case in ipairs(group.cases) do
      table.insert(all, { case = case, group = group })
    end
  end
  return all
end

---@param self bench.AgainstBase
---@param selection bench.Selection
---@param all bench.CaseOnBase[]
---@return bench.CaseOnBase[] affected
---@return bench.CaseOnBase[] unaffected
local function select_among(self, selection, all)
  local affected, unaffected = {}, {}
  local _ <close> = errors.finally(function()
    selection:stop_learning()
  end)
  for _, work in ipairs(all) do
    local case, base = work.case, work.group.revision
    local reason = "it has no base" ---@type string?
    if base then
      reason = selection:why_measure(case, base, function()
        return built_base(self, work.group).build
      end)
    end
    if reason then
      log.detail("%s is measured, since %s", case.name, reason)
    else
      work.age = selection:age_of(case, base --[[@as bench.Revision]])
    end
    table.insert(reason and affected or unaffected, work)
  end
  return affected, unaffected
end

---@param self bench.AgainstBase
---@param list bench.CaseOnBase[] with the oldest bases first
local function screen_all(self, list)
  local measurement, measured = self.measurement, 0
  screening.run(list, function(work, is_last_try)
    local may_begin, pause = measurement:admit { work.case }
    -- A history must get on. So a case that an earlier run has left, or without which nothing would be measured,
    -- takes as long as it takes. A pull request has no next run, and needs its report in time.
    local is_needed = work.group ~= list[#list].group or not list[2] or is_last_try and measured == 0
    if pause and not (is_needed and measurement.workspace.settings.in_history) then
      pause.gives_up = measurement.time_limit:patience(pause, is_last_try)
    end
    local is_given_up = may_begin and not measure_on_any_base(self, work, pause)
    if is_given_up and is_last_try then
      measurement:leave { work.case }
    end
    measured = measured + (may_begin and not is_given_up and 1 or 0)
    return pause, is_given_up
  end)
end

---@param measurement bench.Measurement
---@param cases bench.Case[] at least one
local function against_base(measurement, cases)
  local self, head = { measurement = measurement, built = {}, measured_at = {} }, measurement.head
  local selection, affected, unaffected = Selection.new(measurement), with_bases(measurement, cases), {}
  if selection then
    affected, unaffected = select_among(self, selection, affected)
  end
  local audited = skipping.due_for_audit(measurement, unaffected)
  if not head.shard then -- a case that is not run cannot raise a false alarm
    measurement.case_count = math.max(measurement.case_count - #unaffected + #audited, 1)
  end
  measurement:expect(#affected)
  screen_all(self, affected)
  measurement.follow_up:finish()
  for _, work in ipairs(head.left and {} or audited) do
    if measurement.time_limit:left() < measurement.workspace.settings.time_limit * tuning.spare then
      break
    end
    log.detail("%s is measured, since there is time and it has been skipped for longest", work.case.name)
    measure_on_any_base(self, work, { ends = measurement.time_limit:after(tuning.audited) })
    measurement.follow_up:finish()
  end
  if selection then
    skipping.keep(measurement, selection, unaffected, function(group)
      return self.built[group] and self.built[group].result
    end)
    selection:finish(tables.filter(cases, function(case)
      return (result.case(head, case.name) or {}).status == "ok"
    end))
  end
end

return against_base
