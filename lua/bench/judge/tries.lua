-- Adds the pairs of earlier tries against the same base to a row that is still undecided.
local decide = require "bench.judge.decide"
local result = require "bench.core.result"
local tables = require "bench.util.tables"

local tries = {}

---Both sides of a case, as one measurement paired them.
---@class bench.Try
---@field base bench.CaseResult
---@field head bench.CaseResult
---@field is_same_commit boolean as the head that is being judged

---Pairs with an earlier head can show that the range has regressed, but cannot clear a later head.
---@param decision bench.Decision
---@param list bench.Try[] the present one last
---@return bench.Decision decision on all the pairs, if that says more
function tries.pooled(decision, list)
  local trial, name = decision.trial, decision.row.metric
  local base, head = tables.merge(trial.base, { values = {} }), tables.merge(trial.head, { values = {} })
  base.runs, base.summary, head.runs, head.summary = nil, nil, nil, nil
  local most, is_one_commit = 0, true
  for _, try in ipairs(list) do
    local before, after = try.base.metrics[name], try.head.metrics[name]
    if before and after and after.unit == head.unit then
      local base_values, head_values = result.aligned(before, after)
      tables.extend(base.values, base_values)
      tables.extend(head.values, head_values)
      most = most + (try.head.pairing.most or #head_values)
    end
    is_one_commit = is_one_commit and try.is_same_commit
  end
  if not head.values[1] then
    return decision
  end
  local pairing = tables.merge(trial.pairing, { most = trial.pairing.most and most })
  local pooled = decide.measured(tables.merge(trial, { base = base, head = head, pairing = pairing }))
  if pooled.row.verdict == "regressed" or is_one_commit then
    return decide.amend(pooled, nil, { code = "earlier_tries" })
  end
  return decision
end

return tries
