-- One sitting: a head and its bases are built, measured, stored and judged.
local Progress = require "bench.measure.progress"
local Runner = require "bench.measure.runner"
local across = require "bench.run.across"
local builds = require "bench.build"
local case_list = require "bench.recipe.cases"
local coverage = require "bench.store.coverage"
local devices = require "bench.store.devices"
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local judge = require "bench.judge"
local log = require "bench.util.log"
local machine = require "bench.measure.machine"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local side_by_side = require "bench.measure.side_by_side"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"
local work = require "bench.run.workspace"

---The cases that one base, or none, is to be compared on.
---@class bench.Match
---@field base? bench.Result
---@field cases table<string, boolean>
---@field base_names? table<string, string>

---@class bench.Sitting
---@field job bench.Work
---@field variant bench.Variant
---@field revision? bench.Revision nil for a recipe without a repository
---@field head bench.Result
---@field private build bench.Build
---@field private overlay? string
---@field private suite integer
---@field private bases bench.Result[] those measured in this sitting
---@field private group_bases table<bench.Group, table>
---@field private listings { case: bench.Case, names: table }[] what the head's suites hold
---@field private matches bench.Match[]
local Sitting = {}
Sitting.__index = Sitting

---@param job bench.Work
---@param case bench.Case
---@param variant bench.Variant
---@return string fingerprint of all that shapes the case's numbers, apart from the commit
function Sitting.fingerprint(job, case, variant)
  local duet = side_by_side.effort(job, case.workload).duet or nil
  return fingerprints.of {
    case.fingerprint,
    variant = variant.digest,
    duet = duet,
    simulate = case.workload.simulate or nil,
  }
end

---@private
---@param revision? bench.Revision
---@param variant bench.Variant
---@return bench.Build
function Sitting:obtain(revision, variant)
  return work.build(self.job, revision, variant, revision ~= self.revision and self.revision or nil)
end

---@private
---@param role "head"|"base"
---@param revision? bench.Revision
---@param build bench.Build
---@return bench.Result
function Sitting:new_result(role, revision, build)
  local job = self.job
  local in_history = role == "head" and job.in_history and not build.dirty
  return result.new {
    project = job.project,
    variant = build.variant,
    environment = job.environment,
    role = role,
    commit = revision and revision.sha,
    commit_info = revision and revision.commit,
    position = revision and job.source.repository:position(revision.sha),
    dirty = build.dirty,
    in_history = in_history and not job.shard,
    shard = job.shard and tables.merge(job.shard, { in_history = in_history }),
    pull_request = job.pull_request,
    invocation = revision and role == "head" and work.invocation(job) or nil,
    commit_url = revision and job.source:commit_url(job.recipe.project.commit_url, revision.sha),
    build_log = revision and not build.failure and build.dir .. ".log" or nil,
    machine = machine.describe(),
    metadata = build.metadata,
    failure = build.failure,
    status = build.status,
  }
end

---@private
---@param case bench.Case
---@param side "base"|"head"
---@param revision? bench.Revision
---@param build bench.Build
---@return bench.Rival
function Sitting:rival(case, side, revision, build)
  return {
    case = case,
    side = side,
    build = build,
    in_variant = function(name)
      return self:obtain(revision, builds.variant(self.job.recipe.project, name))
    end,
  }
end

---@private
---@param subject bench.Result
---@param runner bench.Runner
---@param match? bench.Match gains the names of the cases
function Sitting:keep(subject, runner, match)
  local fingerprint =
    Sitting.fingerprint(self.job, runner.case, builds.variant(self.job.recipe.project, subject.variant))
  for index, record in ipairs(runner:records()) do
    record.fingerprint, record.overlay = fingerprint, self.overlay
    table.insert(subject.cases, record)
    -- A harness runs all of its benchmarks, whichever were asked for.
    if match and (index == 1 or case_list.is_member_picked(self.job.options.k, record.name, runner.case.name)) then
      match.cases[record.name] = true
    end
  end
end

---@private
---@param base? bench.Result
---@return bench.Match
function Sitting:match_for(base)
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
function Sitting:stored_base(case, group)
  local job, id = self.job, nil
  local wanted = { name = case.name, fingerprint = Sitting.fingerprint(job, case, self.variant) }
  if not self.revision and job.choice.base == "previous" then
    id = coverage.last_good(job.store, self.head, wanted)
  elseif group.revision and not group.variant and case.workload.timing == false then
    local measured = coverage.measured(job.store, self.head, group.revision.sha)[case.name]
    local recent = job.heads[self.variant.name .. group.revision.sha] -- a shard's are not in the history
    local record = recent and tables.index(recent.cases, "name")[case.name]
    measured = record and record.status == "ok" and { id = recent.id, fingerprint = record.fingerprint } or measured
    id = measured and measured.fingerprint == wanted.fingerprint and measured.id or nil
  end
  job.loaded[id or ""] = id and (job.loaded[id] or results.load(job.store, id))
  local base = job.loaded[id or ""]
  return base and tables.index(base.cases, "name")[case.name].overlay == self.overlay and base or nil
end

---A benchmark that only the base's suite has is not run. Its empty record makes it `removed`.
---@private
---@param base bench.Result
---@param build bench.Build
---@return table<string, boolean> lacks the benchmarks that only the head's suites have
function Sitting:compare_listings(base, build)
  local lacks = {}
  for _, listing in ipairs(build.failure and {} or self.listings) do
    local found = suite.discover(listing.case, build, self.job.store_dir)
    local has = found and tables.index(found, "name")
    for name in pairs(listing.names) do
      lacks[name] = has and not has[name]
    end
    for _, case in ipairs(found or {}) do
      if not listing.names[case.name] and case_list.is_picked(self.job.options.k or {}, case.name) then
        table.insert(base.cases, Runner.blank_record(case))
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
function Sitting:base_of(group)
  if not self.group_bases[group] then
    local build = self:obtain(group.revision, group.variant or self.variant)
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
function Sitting:measure_case(case, group)
  local job, stored = self.job, self:stored_base(case, group)
  local base = group.revision and not stored and self:base_of(group) or nil
  local instead = base and base.build.failure and group.instead and group.instead(case, false)
  if instead then
    return instead
  end
  local rivals = { self:rival(case, "head", self.revision, self.build) }
  if base and not base.build.failure and not base.lacks[case.name] then
    table.insert(rivals, 1, self:rival(case, "base", group.revision, base.build))
  end
  local base_commit = base and not group.variant and base.result.commit or nil
  local runners = side_by_side.run(job, rivals, { suite = self.suite, base_commit = base_commit })
  local only_head_runs = #runners == 2 and runners[2]:is_ok() and not runners[1]:is_ok() and runners[1].record.runs == 0
  instead = only_head_runs and group.instead and group.instead(case, true) or nil
  if instead then
    return instead
  end
  job.done_ahead[side_by_side.key(rivals[#rivals])] = nil
  local match = self:match_for(stored or base and base.result)
  self:keep(self.head, runners[#runners], match)
  if base and #runners == 2 then
    self:keep(base.result, runners[1], runners[2]:is_ok() and match or nil)
    for _, pair in ipairs(base_commit and runners[2]:records_with(runners[1]) or {}) do
      for name, change in
        pairs(judge.paired_changes(pair[1], pair[2], { rules = job.rules, variant = self.variant.name }))
      do
        pair[2].metrics[name].paired = change
      end
    end
  end
end

---Turns a suite into a case for each of its benchmarks that was asked for.
---@private
---@param case bench.Case
---@return bench.Case[]
function Sitting:expand(case)
  local job, record = self.job, Runner.blank_record(case)
  if case.skip then
    table.insert(self.head.cases, tables.merge(record, { status = "skipped", reason = case.skip }))
    return {}
  elseif not case.workload.discover or case.suite then
    return { case }
  end
  local found, failure = suite.discover(case, self.build, job.store_dir)
  if not found then
    table.insert(self.head.cases, tables.merge(record, { status = "failed", failure = failure }))
    self:match_for(nil).cases[case.name] = true
    return {}
  end
  table.insert(self.listings, { case = case, names = tables.index(found, "name") })
  self.head.suites = tables.merge(self.head.suites, { [case.name] = tables.pluck(found, "name") })
  return suite.pick(found, job.options.k)
end

---@private
---@param contests bench.Case[][]
function Sitting:measure_across(contests)
  local match = { base = self.head, cases = {}, base_names = {} }
  table.insert(self.matches, match)
  for _, rival_cases in ipairs(contests) do
    local rivals = tables.map(rival_cases, function(case)
      return self:rival(case, "head", self.revision, self.build)
    end)
    local runners = side_by_side.run(self.job, rivals, { suite = self.suite })
    for index, runner in ipairs(runners) do
      local is_alone = #runners == 1 or not runners[1]:is_ok()
      self:keep(self.head, runner, is_alone and self:match_for(nil) or index > 1 and match or nil)
      for _, pair in ipairs(index > 1 and runner:records_with(runners[1]) or {}) do
        match.base_names[pair[2].name] = pair[1].name
      end
    end
  end
end

---@private
---@param cases bench.Case[]
---@param groups fun(cases: bench.Case[]): bench.Group[]
function Sitting:measure(cases, groups)
  local job = self.job
  local runnable = {}
  for _, case in ipairs(cases) do
    tables.extend(runnable, self:expand(case))
  end
  if #runnable + #self.head.cases == 0 then
    errors.usage('no benchmark matches "%s"', table.concat(job.options.k or {}, ", "))
  end
  -- A shard is as careful as the whole run, whose chance of a false alarm is what counts.
  self.suite = #runnable
  if self.head.shard then
    self.head.shard.order = tables.extend(tables.pluck(runnable, "name"), tables.pluck(self.head.cases, "name"))
  end
  runnable = job.narrow and job.narrow(runnable) or runnable
  job.progress = Progress.new(#runnable)
  if job.choice.contests then
    self:measure_across(job.choice.contests(runnable))
  elseif job.choice.across then
    self:measure_across(across.contests(runnable, job.choice.across))
  elseif #runnable > 0 then
    for _, group in ipairs(groups(runnable)) do
      for _, case in ipairs(group.cases) do
        local tried = self:measure_case(case, group)
        while tried do
          tried = self:measure_case(case, tried)
        end
      end
    end
  end
end

---Stored before it is judged, since a rule may fail.
---@private
function Sitting:conclude()
  local job, head = self.job, self.head
  local matched = tables.index(tables.pluck(self.matches, "base"), "id")
  local measured = tables.filter(self.bases, function(base)
    return matched[base.id] -- not one that was broken, and passed over
  end)
  measured[#measured + 1] = head
  local last_date = job.store and coverage.last_date(job.store, head, head.commit)
  head.date = last_date and last_date > head.date and last_date or head.date
  for _, case in ipairs(head.cases) do
    -- A rule that fails is reported once the result is safe.
    local ok, kept = errors.catch(judge.rules_to_keep, case, { rules = job.rules, variant = head.variant })
    for name, rule in pairs(ok and kept or {}) do
      case.metrics[name].rule = rule
    end
  end
  head.machine_change = job.store and machine.change(coverage.last_machine(job.store, head.environment), head.machine)
  if head.machine_change then
    log.alert("the environment %s has changed: %s", head.environment, head.machine_change)
  end
  job.heads[head.variant .. (head.commit or "")] = not head.dirty and head or nil
  for _, subject in ipairs(measured) do
    result.settle(subject)
    if job.store then
      devices.add_limits(job.store, subject)
    end
  end
  if job.store then
    results.save(job.store, measured)
  end
  job.report:add_results(tables.extend(tables.pluck(self.matches, "base"), measured))
  local comparisons = tables.map(self.matches, function(match)
    local past = job.store and match.base and match.base ~= head and series.past(job.store, match.base, head) or nil
    local context = { rules = job.rules, past = past, cases = match.cases, base_names = match.base_names }
    if next(match.cases) then
      local comparison, used = judge.compare(match.base, head, context)
      job.rules_used = tables.merge(job.rules_used, used)
      return comparison
    end
  end)
  tables.extend(job.report.comparisons, comparisons)
  if job.store then
    results.save(job.store, {}, comparisons)
  end
end

---Whatever stops a sitting, the cases that it finished are kept.
---@param job bench.Work
---@param revision? bench.Revision
---@param variant bench.Variant
---@param cases bench.Case[]
---@param groups fun(cases: bench.Case[]): bench.Group[]
---@return bench.Result head
function Sitting.run(job, revision, variant, cases, groups)
  local self = setmetatable(
    { job = job, revision = revision, variant = variant, bases = {}, matches = {}, listings = {}, group_bases = {} },
    Sitting
  )
  self.build = self:obtain(revision, variant)
  self.overlay = revision and builds.overlay_digest(job.recipe, job.source, revision)
  self.head = self:new_result("head", revision, self.build)
  local ok, raised = true, nil
  if not self.build.failure then
    ok, raised = errors.catch(self.measure, self, cases, groups)
  end
  self.head.interrupted = not ok or nil
  if self.head.failure or #self.head.cases > 0 then
    self:conclude()
  end
  if not ok then
    error(raised)
  end
  return self.head
end

return Sitting
