-- `select = "affected"`: finds the cases of a commit that use nothing in which it differs from their bases.
local Learner = require "bench.footprint.learner"
local Outlines = require "bench.footprint.outlines"
local States = require "bench.footprint.states"
local coverage = require "bench.store.coverage"
local dates = require "bench.util.dates"
local environment = require "bench.core.environment"
local fingerprints = require "bench.core.fingerprint"
local footprints = require "bench.footprint"
local fs = require "bench.fs"
local log = require "bench.util.log"
local process = require "bench.process"
local results = require "bench.store.results"
local sandbox = require "bench.sandbox"
local stored_footprints = require "bench.store.footprints"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local tuning = require "default_tuning"

---@class bench.Selection
---@field private measurement bench.Measurement
---@field private scope bench.Scope
---@field private in_history boolean a skipped case's last value stands for the head
---@field private stored table<string, bench.Footprint> by case
---@field private of_head table<string, bench.Footprint> those that are known to hold for the head
---@field private to_save bench.Footprint[]
---@field private outlines bench.Outlines
---@field private states table<string, bench.States> by build folder
---@field private at_base table<string, table<string, bench.MeasuredCase>> by commit
---@field private ages table<string, integer|false> by result; false if it was measured under other conditions
---@field private recipe_digest string
---@field private allowance number seconds that learning may still take
---@field private learner? bench.Learner
local Selection = {}
Selection.__index = Selection

---@param workspace bench.Workspace
---@return bench.Outlines
function Selection.outlines_of(workspace)
  return Outlines.new(sandbox.work_dir(workspace.dir) .. "/cache/outlines")
end

---@param workspace bench.Workspace
---@param build bench.Build
---@param states bench.States of that build
---@return bench.Learner
function Selection.learner_on(workspace, build, states)
  local own_files = {}
  local listed = workspace.source.repository:run { "ls-tree", "-rz", "--name-only", "--full-tree", build.commit }
  for path in (listed or ""):gmatch "[^%z]+" do
    own_files[fs.name(path)] = true
  end
  local fields = { settings = workspace.settings, store_dir = workspace.dir, build = build, states = states }
  return Learner.new(tables.merge(fields, { own_files = own_files }))
end

---@param measurement bench.Measurement
---@return bench.Selection? selection nil if all its cases are to be measured
function Selection.new(measurement)
  local workspace, task, head = measurement.workspace, measurement.task, measurement.head
  -- A gap that has had a try may be the very thing that a footprint missed.
  local is_retry = task.closes and not task.closes.whole
  if not workspace.settings.selects or not task.revision or task.reference or task.measures_all or is_retry then
    return nil
  end
  local scope = workspace:scope(task.variant)
  return setmetatable({
    measurement = measurement,
    scope = scope,
    in_history = head.in_history or head.shard ~= nil and head.shard.in_history == true,
    stored = stored_footprints.of(workspace.store, scope),
    outlines = Selection.outlines_of(workspace),
    recipe_digest = fs.sha256(workspace.settings.recipe.path) or "",
    allowance = measurement.time_limit:left() * tuning.time_limit.learning,
    of_head = {},
    to_save = {},
    states = {},
    at_base = {},
    ages = {},
  }, Selection)
end

---@private
---@param build bench.Build
---@return bench.States
function Selection:states_of(build)
  self.states[build.dir] = self.states[build.dir] or States.new(build, self.outlines)
  return self.states[build.dir]
end

---@private
---@param case bench.Case
---@return string digest of what a footprint holds for, besides its own entries
function Selection:setting_of(case)
  local measurement = self.measurement
  return fingerprints.of {
    (measurement.workspace:fingerprint(case, measurement.task.variant)),
    self.recipe_digest,
    system.version,
    inputs = case.workload.inputs,
    overlay = measurement.overlay,
  }
end

---@private
---@param case bench.Case
---@return bench.Footprint footprint on the head
function Selection:learn(case)
  local build = self.measurement.build
  self.learner = self.learner or Selection.learner_on(self.measurement.workspace, build, self:states_of(build))
  log.status("learning what is used by " .. case.name)
  local limit = self.measurement.time_limit
  local gives_up = limit:is_set() and limit:after(tuning.time_limit.one_footprint) or nil
  self.of_head[case.name] = tables.merge(self.learner:learn(case, gives_up), { setting = self:setting_of(case) })
  log.status ""
  return self.of_head[case.name]
end

---Call it before anything is timed.
function Selection:stop_learning()
  if self.learner then
    self.learner:close()
    self.learner = nil
  end
end

---@param sha string
---@return table<string, bench.MeasuredCase>
function Selection:measured_at(sha)
  self.at_base[sha] = self.at_base[sha] or coverage.measured(self.measurement.workspace.store, self.scope, sha)
  return self.at_base[sha]
end

---@param case bench.Case
---@param base bench.Revision
---@return integer? age the commits for which it has been skipped; nil if the base has no value that could stand
function Selection:age_of(case, base)
  local measurement, known = self.measurement, self:measured_at(base.sha)[case.name]
  local workspace, head = measurement.workspace, measurement.head
  if not known or known.fingerprint ~= workspace:fingerprint(case, measurement.task.variant) then
    return nil
  elseif self.ages[known.id] == nil then
    local before = results.header(workspace.store, known.id)
    local is_alike = before.inputs == head.inputs and not environment.change(before, head)
    self.ages[known.id] = is_alike and coverage.commits_since(workspace.store, self.scope, known.id)
  end
  return self.ages[known.id] or nil
end

---@private
---@param case bench.Case
---@param base bench.Revision
---@return string? reason to measure it that needs no footprint
function Selection:doubt_about(case, base)
  local task = self.measurement.task
  if tables.contains(tables.listed(case.workload.inputs or {}), "any") then
    return 'its inputs are "any"'
  elseif (task.held or {})[case.name] then
    return "its last verdict was not clear"
  elseif self.in_history and not task.base then
    local age = self:age_of(case, base)
    if not age then
      return "its base has no value from this recipe, toolchain and machine"
    end
    return age >= tuning.selection.most_skips and ("it was last measured %d commits ago"):format(age) or nil
  end
end

---@private
---@param footprint bench.Footprint
---@param base bench.Revision
---@param build_base fun(): bench.Build
---@return string? reason to measure its case
---@return boolean? is_stale the sides are the same to it, but both have changed since it was learnt
function Selection:compare(footprint, base, build_base)
  if footprint.doubt then
    return footprint.doubt
  end
  local at_head, at_base = footprints.changes(footprint, self:states_of(self.measurement.build)), {}
  local outside = footprints.outside(at_head)
  if outside[1] and self.in_history then
    return ("%s has changed, outside the repository"):format(footprints.describe(outside))
  elseif outside[1] or footprint.commit ~= base.sha then
    local build = build_base()
    if build.failure then
      return "its base cannot be built"
    end
    at_base = footprints.changes(footprint, self:states_of(build))
  end
  local differences = footprints.differences(at_base, at_head)
  if differences[1] then
    return "the commit touches " .. footprints.describe(differences)
  end
  return nil, next(at_head) ~= nil
end

---@param case bench.Case
---@param base bench.Revision
---@param build_base fun(): bench.Build
---@return string? reason nil if it is unaffected
function Selection:why_measure(case, base, build_base)
  local footprint, reason = self.stored[case.name], self:doubt_about(case, base)
  local is_stale = true ---@type boolean?
  if reason then
    return reason
  elseif footprint and footprint.setting == self:setting_of(case) then
    reason, is_stale = self:compare(footprint, base, build_base)
  elseif footprint and self.in_history then
    return "its recipe or its overlay has changed"
  end
  if reason then
    return reason
  elseif not is_stale then
    self.of_head[case.name] = footprint
  elseif self.allowance <= 0 then
    return "the time limit leaves no time to learn what it uses"
  else
    local began = process.now()
    reason = self:compare(self.of_head[case.name] or self:learn(case), base, build_base)
    self.allowance = self.allowance + (process.now() - began) * (reason and -1 or tuning.time_limit.learning_reward)
  end
  -- What a pull request or a working tree has learnt must not hide a change from the history's next run.
  local may_keep = self.in_history or not self.stored[case.name] and not self.measurement.head.isolated
  if not reason and may_keep and self.of_head[case.name].commit ~= base.sha then
    table.insert(self.to_save, tables.merge(self.of_head[case.name], { commit = base.sha }))
  elseif reason and may_keep and self.of_head[case.name] and self.measurement.task.is_try then
    table.insert(self.to_save, tables.merge(self.of_head[case.name], { commit = self.measurement.head.commit }))
  end
  return reason
end

---Learns what the measured cases use now, as far as the time allows, and stores all that was learnt.
---@param measured bench.Case[] that have run well in the head
function Selection:finish(measured)
  local measurement = self.measurement
  local longest = 0
  for _, case in ipairs(self.in_history and measured or {}) do
    local began, is_never_skipped = process.now(), tables.contains(tables.listed(case.workload.inputs or {}), "any")
    if not self.of_head[case.name] and not is_never_skipped and measurement.time_limit:left() > 2 * longest then
      self:learn(case)
      longest = math.max(longest, process.now() - began)
    end
    local footprint = self.of_head[case.name]
    tables.append(self.to_save, footprint and tables.merge(footprint, { commit = measurement.head.commit }))
  end
  self:stop_learning()
  local about = { project = self.scope.project, variant = self.scope.variant, pool = self.scope.pool }
  about.date = dates.format()
  if self.to_save[1] then
    stored_footprints.save(
      measurement.workspace.store,
      tables.map(self.to_save, function(footprint)
        return tables.merge(footprint, about)
      end)
    )
  end
end

return Selection
