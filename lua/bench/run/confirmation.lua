-- Measures a case again, from scratch, if its first measurement has an interesting row.
local Runner = require "bench.measure.runner"
local errors = require "bench.util.errors"
local judge = require "bench.judge"
local layouts = require "bench.run.layouts"
local past_of = require "bench.run.past"
local side_by_side = require "bench.measure.side_by_side"
local stopping = require "bench.judge.stopping"
local tables = require "bench.util.tables"

---One head's case beside one base, and what it takes to measure both again.
---@class bench.Confirmer
---@field private workspace bench.Workspace
---@field private session bench.Session the first
---@field private runner bench.Runner the head's in it
---@field private head bench.Result
---@field private base? bench.Result
---@field private base_cases table<string, bench.CaseResult> by the name of the head's
---@field private sides fun(): bench.Side[] the base's, if it can be run, and the head's
local Confirmer = {}
Confirmer.__index = Confirmer

---@private
---@param case bench.CaseResult
---@param fields table
function Confirmer:note(case, fields)
  local base, partner = self.base, self.base_cases[case.name]
  local is_commit = base and base ~= self.head and base.variant == self.head.variant and not base.dirty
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

---@private
---@return bench.Judging
function Confirmer:context()
  local past = past_of(self.workspace, self.base, self.head)
  return { rules = self.workspace.settings.rules, variant = self.head.variant, past = past }
end

---@return table<string, table<string, bench.Verdict>> suspects by case and metric
---@return boolean may_be_layout
function Confirmer:suspects()
  local by_case, may_be_layout, context = {}, false, self:context()
  for _, case in ipairs(self.runner:results()) do
    -- A rule that fails here fails again in the judging, once the result is safe.
    local ok, suspects, is_small =
      errors.catch(judge.suspects, self.base_cases[case.name], case, context, { base = self.base, head = self.head })
    if not ok and suspects.status >= errors.FATAL then
      error(suspects)
    end
    by_case[case.name] = ok and next(suspects) and suspects or nil
    may_be_layout = may_be_layout or ok and is_small
  end
  return by_case, may_be_layout
end

---@private
---@param suspects table<string, table<string, bench.Verdict>>
---@return bench.Conditions
function Confirmer:conditions_for(suspects)
  return {
    settings = self.workspace.settings,
    store_dir = self.workspace.dir,
    progress = self.session.conditions.progress,
    pairing = { suite = 1 },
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
  for _, pair in tables.each(runners[2] and runners[2]:results_with(runners[1])) do
    by_name[pair[2].name] = { base = pair[1], head = pair[2] }
  end
  return by_name
end

---Leaves a confirmation in each case that needs one, and none in the others.
function Confirmer:confirm()
  local suspects, may_be_layout = self:suspects()
  for _, case in ipairs(self.runner:results()) do
    case.confirmation = suspects[case.name] and case.confirmation
  end
  if not next(suspects) then
    return
  end
  local conditions, sides = self:conditions_for(suspects), self.sides()
  local mode = layouts.mode(self.workspace.settings, sides[#sides].variant)
  local code = may_be_layout and mode ~= "off" and layouts.native_code(sides, self.session)
  local session, fixed_layout
  if self.runner.result.layouts or code then
    session, fixed_layout = layouts.run(conditions, sides, code == "same" and mode ~= "always")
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
