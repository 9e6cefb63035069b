-- Two stored results, judged as `bench compare` judges them.
local Report = require "bench.report"
local evidence = require "bench.import.evidence"
local json = require "bench.json"
local judge = require "bench.judge"
local lookup = require "bench.store.lookup"
local names = require "bench.dashboard.names"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local words = require "bench.dashboard.words"

local comparison = {}

---@param store bench.Store
---@param rules bench.Rule[]
---@param olds bench.Listing[] what the base's name stands for
---@param news bench.Listing[]
---@param narrow? fun(subject: bench.Result): bench.Result leaves out what need not be judged
---@return bench.Report
function comparison.report(store, rules, olds, news, narrow)
  local base, head, origins = evidence.best(store, olds, news, lookup.whole(store, news))
  local past, report = series.past(store, base, head), Report.new()
  if narrow then
    base, head = narrow(base), narrow(head)
  end
  report:add_results { base, head }
  report.origins = origins
  report.comparisons[1] = judge.compare(base, head, { rules = rules, past = past, is_final = true })
  return report
end

-- The sections of the terminal's report, in its order.
local SECTIONS = { "regressed", "suspected", "improved", "changed", "added", "removed", "rest" }

---@param part bench.Summary
---@param row bench.Row
---@return string? words on the case's other metrics, unless they are percentiles that the page draws
local function related(part, row)
  local drawn = (result.case(part.head, row.case) or {}).distributions or {}
  if row.status == "new" and not drawn[(row.metric or ""):match "^(.*)_p%d%d$"] then
    return summary.related(part, row)
  end
end

---@param part bench.Summary
---@return table[] rows
local function rows_of(part)
  local rows, is_listed = {}, {}
  for _, section in ipairs(SECTIONS) do
    for _, row in ipairs(part[section]) do
      rows[#rows + 1], is_listed[row] = words.row(row, related(part, row)), true
    end
  end
  for _, row in ipairs(part.all) do
    tables.append(rows, not is_listed[row] and row.verdict ~= "failed" and words.row(row))
  end
  return rows
end

---@param store bench.Store
---@param report bench.Report
---@param is_narrowed? boolean
---@return string json for its page
function comparison.page(store, report, is_narrowed)
  local judged, part = report.comparisons[1], summary.parts(report)[1]
  local explanations, origins, by_head = {}, json.object(), {}
  for _, case in ipairs(part.head.cases) do
    local origin = report.origins[case.name]
    local base, head = origin and origin.base.id or judged.base, origin and origin.head.id or judged.head
    if base ~= judged.base or head ~= judged.head then
      origins[case.name] = { names.result(base), names.result(head) }
    end
    by_head[head] = by_head[head] or results.comparisons(store, head)
    for _, stored in ipairs(by_head[head]) do
      for _, explanation in ipairs(stored.base == base and stored.explanations or {}) do
        tables.append(explanations, explanation.case == case.name and explanation)
      end
    end
  end
  return json.encode {
    base = names.result(part.base.id),
    head = names.result(judged.head),
    origins = origins,
    status = report:status(),
    verdict = summary.verdict { part },
    tally = summary.tally(part),
    notes = part.notes,
    failures = part.failures,
    rows = rows_of(part),
    explanations = tables.map(explanations, words.explanation),
    is_narrowed = is_narrowed or nil,
  }
end

return comparison
