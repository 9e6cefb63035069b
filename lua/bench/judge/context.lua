-- The first stage: all that a judgement depends on, besides the case that is judged.
local drifts = require "bench.judge.drift"
local rules = require "bench.judge.rules"

local contexts = {}

---What earlier runs left. Each part is absent where nothing of its kind is to count.
---@class bench.Past
---@field values? fun(case: bench.CaseResult, metric: string): number[] before the base, oldest first
---@field acceptances? fun(case: bench.CaseResult, metric: string): bench.Acceptance[]
---@field reaches? bench.Reaches it comes with the acceptances
---@field rewritten? fun(case: bench.CaseResult, metric: string): bench.Rewritten[]
---@field is_rebased? fun(acceptance: bench.Acceptance): boolean it applies to the two sides after a rebase
---@field wanted? table<string, true|string[]> by case, the only metrics that still lack a verdict
---@field tries? fun(case: bench.CaseResult): bench.Try[] against the same base, which decided nothing
---@field reported? fun(case: bench.CaseResult, metric: string): bench.Reported? against the same base
---@field was_breached? fun(case: bench.CaseResult, metric: string): boolean at the last head

---@class bench.Judging what the caller gives
---@field rules bench.Rule[]
---@field past? bench.Past
---@field variant? string if there is no head yet
---@field is_final? boolean no confirmation will follow, to weed out false alarms
---@field cases? table<string, any> compare only the cases with these names
---@field across? string what the sides differ in, if that is not their commit
---@field base_names? table<string, string> the base's case for each of the head's, if names differ

---@class bench.JudgeContext
---@field base? bench.Result
---@field head? bench.Result absent while its first case is being measured
---@field variant? string
---@field past bench.Past
---@field is_final? boolean
---@field cases? table<string, any>
---@field resolve bench.Resolver
---@field drift fun(): bench.Drift?

---@param base? bench.Result
---@param head? bench.Result
---@param given bench.Judging
---@return bench.JudgeContext
function contexts.new(base, head, given)
  local drift
  return {
    base = base,
    head = head,
    variant = head and head.variant or given.variant,
    past = given.past or {},
    is_final = given.is_final,
    cases = given.cases,
    resolve = rules.resolver(given.rules, not head),
    -- It takes a look at every case, and pairs have no use for it.
    drift = function()
      drift = drift or { base and head and drifts.between(base, head) }
      return drift[1]
    end,
  }
end

return contexts
