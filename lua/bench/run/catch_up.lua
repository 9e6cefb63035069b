-- Finishes what earlier runs left owed: stores what was set aside, and judges what was stored.
local Report = require "bench.report"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local owed = require "bench.store.owed"
local result = require "bench.core.result"
local save_and_judge = require "bench.run.save_and_judge"
local tables = require "bench.util.tables"

---@param workspace bench.Workspace
---@param debt bench.OwedHead
---@param batch string
local function judge(workspace, debt, batch)
  local head = workspace:stored(debt.id) --[[@as bench.Result]]
  local matches = tables.map(debt.matches, function(match)
    return tables.merge(match, { base = match.base and workspace:stored(match.base) })
  end)
  save_and_judge.judge(workspace, head, matches, Report.new(), debt.publishes and batch)
end

---@param workspace bench.Workspace
---@return bench.Error? mistake of the recipe's, which must not keep the run from measuring
local function catch_up(workspace)
  local store, settings, batch, mistake = workspace.store, workspace.settings, result.new_id(), nil
  for _, measured in ipairs(owed.left_aside(store)) do
    save_and_judge.save(store, measured)
  end
  for _, debt in ipairs(owed.list(store, settings.project)) do
    -- Another recipe has other rules, and judges its own heads for as long as it is there.
    if debt.matches and (debt.recipe == settings.recipe.path or not fs.exists(debt.recipe)) then
      local ok, raised = errors.catch(judge, workspace, debt, batch)
      if not ok and raised.status > errors.FAILED then
        error(raised)
      end
      mistake = mistake or not ok and raised or nil
    end
  end
  return mistake
end

return catch_up
