-- Where a case stands while its pairs are being run.
local decide = require "bench.judge.decide"
local decisions = require "bench.core.decision"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local trials = require "bench.judge.trial"
local tuning = require("default_tuning").stopping

local standings = {}

---@class bench.Standing
---@field decided boolean every watched row has a verdict
---@field may_be_worse? boolean an open row looks worse, or may have a large change or the one that is suspected
---@field worst? number by how many thresholds its worst row looks worse
---@field furthest? number the same in either direction
---@field is_wary? boolean an estimator asks for more pairs
---@field clears_time? boolean a time or a rate is not found worse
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
      local row, may_be_large = decision.row, decisions.note(decision.row, "may_be_large")
      if is_open and (suspect or may_be_large or decision.looks_worse) then
        standing.may_be_worse = true
      end
      if row.verdict ~= (suspect or "regressed") and (row.unit == "s" or row.unit:find "/s$") then
        standing.clears_time = standing.clears_time or math.abs(stats.log_ratio(row.change or 0)) < tuning.beyond_stalls
        standing.is_wary = standing.is_wary or (decision.estimate or {}).is_wary
      end
      if decision.thresholds then
        standing.worst = math.max(standing.worst or -math.huge, decision.thresholds)
        standing.furthest = math.max(standing.furthest or 0, math.abs(decision.thresholds))
      end
      tables.append(standing.undecided, is_open and decision.row)
      table.insert(standing.rows, decision.row)
    end
  end
  standing.decided = #standing.undecided == 0
  return standing
end

return standings
