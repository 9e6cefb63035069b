-- Where a case stands while its pairs are being run.
local decide = require "bench.judge.decide"
local tables = require "bench.util.tables"
local trials = require "bench.judge.trial"

local standings = {}

---@class bench.Standing
---@field decided boolean every watched row has a verdict
---@field fewest integer the pairs from which every estimator can decide
---@field undecided bench.Row[]
---@field rows bench.Row[] all that are watched

---@return bench.Standing standing of no rows
function standings.new()
  return { decided = true, fewest = 1, undecided = {}, rows = {} }
end

---@param standing bench.Standing gains the rows of a case
---@param context bench.JudgeContext
---@param base bench.CaseResult
---@param head bench.CaseResult
---@param suspects? table<string, bench.Verdict> by metric, if all that is asked is whether these hold
---@return bench.Standing standing
function standings.add(standing, context, base, head, suspects)
  for _, trial in ipairs(trials.weigh(context, base, head)) do
    local suspect = suspects and suspects[trial.about.metric]
    if trial.about.watched and trial.about.method == "paired" and (suspect or not suspects) then
      local decision = decide.measured(trial)
      -- A test that does not allow for a look after every pair would end the measuring at a lucky moment.
      local sequential = decision
      if decision.estimate and not decision.estimate.fewest_pairs then
        sequential = decide.measured(trial, true)
      end
      standing.fewest = math.max(standing.fewest, (sequential.estimate or {}).fewest_pairs or 1)
      local is_open = decision.row.verdict == "inconclusive" or sequential.row.verdict == "inconclusive"
      if suspect and sequential.allows then
        is_open = is_open and (sequential.allows[suspect] or sequential.looks_worse == true)
      end
      tables.append(standing.undecided, is_open and decision.row)
      table.insert(standing.rows, decision.row)
    end
  end
  standing.decided = #standing.undecided == 0
  return standing
end

return standings
