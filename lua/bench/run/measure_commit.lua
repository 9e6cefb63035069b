-- Measures one commit: builds it, finds its cases, has them run, and has them stored and judged.
local Measurement = require "bench.run.measurement"
local Report = require "bench.report"
local across = require "bench.run.across"
local against_base = require "bench.run.against_base"
local errors = require "bench.util.errors"
local prepare_head = require "bench.run.head"
local save_and_judge = require "bench.run.save_and_judge"

---@param measurement bench.Measurement
local function measure(measurement)
  local workspace, task = measurement.workspace, measurement.task
  local cases = prepare_head(measurement)
  if not cases then
    return
  elseif task.against_first then
    across.measure(measurement, { cases })
  elseif workspace.settings.across then
    across.measure(measurement, across.groups(cases, workspace.settings.across))
  elseif cases[1] then
    against_base(measurement, cases)
  end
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
  local measurement, outcome = Measurement.new(workspace, task, finished), { report = Report.new(), used = {} }
  local ok, raised = errors.catch(measure, measurement)
  local head = measurement.head
  if head and (head.failure or head.left or #head.cases > 0) then
    head.interrupted = not ok or nil
    local is_judged, used = errors.catch(save_and_judge.both, workspace, measurement, outcome.report)
    if is_judged then
      outcome.used = used
    else
      ok, raised = false, used
    end
  end
  if ok then
    outcome.head = head
  else
    outcome.raised = raised
  end
  return outcome
end

return measure_commit
