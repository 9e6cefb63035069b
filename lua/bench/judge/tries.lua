-- Adds the pairs of earlier tries against the same base to a case that is still undecided.
local result = require "bench.core.result"
local tables = require "bench.util.tables"

local tries = {}

---Both sides of a case, as one measurement paired them.
---@class bench.Try
---@field base bench.CaseResult
---@field head bench.CaseResult
---@field is_same_commit boolean as the head that is being judged

---@param list bench.Try[] the present one last
---@param name string of a metric that the last has on both sides
---@return bench.CaseResult base
---@return bench.CaseResult head with that metric alone
function tries.pool(list, name)
  local last = list[#list]
  local before, after, most = {}, {}, 0
  for _, try in ipairs(list) do
    local base, head = try.base.metrics[name], try.head.metrics[name]
    if base and head and head.unit == last.head.metrics[name].unit then
      local base_values, head_values = result.aligned(base, head)
      tables.extend(before, base_values)
      tables.extend(after, head_values)
      most = most + (try.head.pairing.most or #head_values)
    end
  end
  local pairing = tables.merge(last.head.pairing, { most = last.head.pairing.most and most })
  ---@param case bench.CaseResult
  ---@param values number[]
  ---@return bench.CaseResult
  local function side(case, values)
    local metric = tables.merge(case.metrics[name], { values = values })
    metric.runs, metric.summary = nil, nil
    return tables.merge(case, { pairing = pairing, metrics = tables.merge(case.metrics, { [name] = metric }) })
  end
  return side(last.base, before), side(last.head, after)
end

return tries
