-- Lets the runs of one round take turns. Each has the whole machine while the others are stopped, so all
-- of them meet the same drift.
local errors = require "bench.util.errors"
local process = require "bench.process"
local runs = require "bench.measure.runs"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").sharing

local slices = {}

---A run that is waiting cannot be stopped, so its turn goes on until it works again.
---@param run bench.Run
---@param turn? number seconds; the last run that is left needs no more stops
---@return bench.Outcome? outcome if it has ended
---@return number waited seconds beyond the turn
local function take_turn(run, turn)
  run.job:resume()
  local outcome = run.wait(turn)
  local due = process.now()
  local is_late = false
  while not outcome and not run.job:pause() do
    outcome, is_late = run.wait(turn / 4), true
  end
  return outcome, is_late and process.now() - due or 0
end

---@param runners bench.Runner[] that are ready, in the order of their turns
---@param settings bench.RoundSettings
---@param seconds number that a run is expected to take
---@return bench.Outcome[] outcomes
---@return number waited the seconds for which they could not be stopped
function slices.run(runners, settings, seconds)
  local started, outcomes, left, waited = {}, {}, #runners, 0
  local _ <close> = errors.finally(function()
    for _, run in ipairs(started) do
      run.abandon()
    end
  end)
  local usual = math.min(math.max(seconds / tuning.turns, tuning.shortest_turn), tuning.longest_turn)
  while left > 0 do
    -- Lengths vary, so that no periodic work of the machine keeps falling on one side.
    local turn = usual * (0.7 + 0.6 * math.random())
    for index, runner in ipairs(runners) do
      started[index] = started[index] or runs.begin(runner, settings)
      if not outcomes[index] then
        local outcome, late = take_turn(started[index], left > 1 and turn or nil)
        outcomes[index], left, waited = outcome, left - (outcome and 1 or 0), waited + late
      end
    end
  end
  return tables.slice(outcomes, 1), waited
end

return slices
