-- Measures a case again, from scratch, if its first measurement has an interesting row.
local Runner = require "bench.measure.runner"
local cases = require "bench.judge.case"
local confirmations = require "bench.judge.confirmation"
local errors = require "bench.util.errors"
local layouts = require "bench.run.layouts"
local process = require "bench.process"
local side_by_side = require "bench.measure.side_by_side"
local stopping = require "bench.judge.stopping"
local tables = require "bench.util.tables"
local trials = require "bench.judge.trial"

---One head's case beside one base, and what it takes to measure both again.
---@class bench.Confirmer
---@field private session bench.Session the first
---@field private runner bench.Runner the head's in it
---@field private context bench.JudgeContext
---@field private base_cases table<string, bench.CaseResult> by the name of the head's
---@field private sides fun(): bench.Side[] the base's, if it can be run, and the head's
local Confirmer = {}
Confirmer.__index = Confirmer

---@private
---@param case bench.CaseResult
---@param fields table
function Confirmer:note(case, fields)
  local base, head, partner = self.context.base, self.context.head, self.base_cases[case.name]
  local is_commit = base and base ~= head and base.variant == self.context.variant and not base.dirty
  case.confirmation = tables.merge(fields, {
    base_result = base and base.id,
    base_commit = is_commit and base and base.commit or nil,
    base_case = partner and partner.name,
  })
end

---Until `confirm` has ended, the case's interesting rows count as suspected.
---@param fields table those of its class
---@return bench.Confirmer
function Confirmer.new(fields)
  local self = setmetatable(fields, Confirmer)
  for _, case in ipairs(self.runner:results()) do
    self:note(case, { problem = "measuring was cut short" })
  end
  return self
end

---@return table<string, table<string, bench.Verdict>> suspects by case and metric
---@return boolean may_be_layout
function Confirmer:suspects()
  local by_case, may_be_layout = {}, false
  for _, case in ipairs(self.runner:results()) do
    -- A rule that fails here fails again in the judging, once the result is safe.
    local ok, found = errors.catch(cases.first_look, self.context, self.base_cases[case.name], case)
    if not ok and found.status >= errors.FATAL then
      error(found)
    end
    for _, decision in ipairs(ok and found or {}) do
      if confirmations.is_due(decision.row) then
        by_case[case.name] = tables.merge(by_case[case.name], { [decision.row.metric] = decision.row.verdict })
        may_be_layout = may_be_layout or confirmations.may_be_layout(decision)
      end
    end
  end
  return by_case, may_be_layout
end

---@private
---@param suspects table<string, table<string, bench.Verdict>>
---@return bench.Conditions
function Confirmer:conditions_for(suspects)
  local first, head = self.session.conditions, self.runner.result
  return {
    settings = first.settings,
    store_dir = first.store_dir,
    progress = first.progress,
    pairing = { suite = 1, memory = trials.memory_metric(self.base_cases[head.name], head) },
    repeats = self.session,
    limits = stopping.more_than(self.session.limits, self.session.elapsed),
    suspects = suspects,
  }
end

---@param session bench.Session
---@return table<string, { base?: bench.CaseResult, head: bench.CaseResult }> by the head's case
local function results_of(session)
  local runners, by_name = session.runners, {}
  for _, case in ipairs(runners[#runners]:results()) do
    by_name[case.name] = { head = case }
  end
  for _, pair in ipairs(runners[2] and runners[2]:results_with(runners[1]) or {}) do
    by_name[pair[2].name] = { base = pair[1], head = pair[2] }
  end
  return by_name
end

---Leaves a confirmation in each case that needs one, and none in the others.
---@param pause? bench.Pause at which it must end
function Confirmer:confirm(pause)
  local suspects, may_be_layout = self:suspects()
  for _, case in ipairs(self.runner:results()) do
    case.confirmation = suspects[case.name] and case.confirmation
  end
  if not next(suspects) then
    return
  end
  local first = self.session
  if pause and process.now() + first.overhead + first.elapsed / math.max(first.done, 1) > pause.ends then
    for _, case in ipairs(self.runner:results()) do
      if suspects[case.name] then
        self:note(case, { problem = "the time limit left no time for that" })
      end
    end
    return
  end
  local conditions, sides = tables.merge(self:conditions_for(suspects), { pause = pause }), self.sides()
  local mode = layouts.mode(conditions.settings, sides[#sides].variant)
  local code = may_be_layout and mode ~= "off" and layouts.native_code(sides, self.session)
  local session, fixed_layout
  if self.runner.result.layouts and (may_be_layout or mode == "always") or code then
    session, fixed_layout = layouts.run(conditions, sides, code == "same" and not self.runner.result.layouts)
  else
    session = side_by_side.run(conditions, sides)
  end
  local again, is_whole = results_of(session), #tables.filter(session.runners, Runner.is_ok) == #sides
  local failure = side_by_side.failure_of(session)
  for _, case in ipairs(self.runner:results()) do
    local second = suspects[case.name] and is_whole and again[case.name]
    if second then
      self:note(case, {
        base = second.base and second.base.metrics,
        head = second.head.metrics,
        base_distributions = second.base and second.base.distributions,
        head_distributions = second.head.distributions,
        runs = second.head.runs,
        pairing = second.head.pairing,
        layouts = session.runners[#sides].result.layouts,
        fixed_layout = fixed_layout,
      })
    elseif suspects[case.name] then
      local cause = failure and ("%s (see %s)"):format(failure.message, failure.log) or "it was not run"
      self:note(case, { problem = "the second measurement failed: " .. cause })
    end
  end
end

return Confirmer
