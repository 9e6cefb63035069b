-- What a metric keeps of its judging, so that its history can be read without the recipe or the base.
local confirmations = require "bench.judge.confirmation"
local decide = require "bench.judge.decide"
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local tables = require "bench.util.tables"
local trials = require "bench.judge.trial"

local kept = {}

---A confirmation's pairs are believed over the first ones.
---@param context bench.JudgeContext
---@param base? bench.CaseResult
---@param head bench.CaseResult
---@return table<string, bench.PairedChange> changes by metric
function kept.paired_changes(context, base, head)
  local changes, confirmation = {}, base and confirmations.of(context, base, head)
  for _, trial in ipairs(base and result.are_paired(base, head) and trials.weigh(context, base, head) or {}) do
    local row = decide.measured(trial).row
    changes[row.metric] = row.change and tables.flatten(row.change, row.interval)
  end
  if confirmation and confirmation.base then
    for name, change in pairs(kept.paired_changes(context, confirmations.sides(base, head, confirmation))) do
      if head.metrics[name] and not head.metrics[name].exact then
        changes[name] = change
      end
    end
  end
  return changes
end

---@param case bench.CaseResult
---@param list bench.Rule[]
---@param variant string
---@return table<string, bench.KeptRule> rules by metric
function kept.rules(case, list, variant)
  local by_metric, _, own = {}, rules.split(list)
  for name in pairs(own[1] and case.metrics or {}) do
    by_metric[name] = rules.to_keep(list, trials.describe(name, nil, case, variant))
  end
  return by_metric
end

return kept
