-- Chooses the regressions of a run that get an explanation, and stores each with its comparison.
local case_list = require "bench.recipe.cases"
local decisions = require "bench.core.decision"
local errors = require "bench.util.errors"
local explain_row = require "bench.triage.explain_row"
local process = require "bench.process"
local results = require "bench.store.results"
local rows = require "bench.judge.rows"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local explaining = {}

local USUAL_SECONDS = 60 -- that an explanation may take, as far as a time limit is concerned

---@param metric? string
---@return string quantity the same for all percentiles of one thing, which have the same profile
local function quantity_of(metric)
  return (metric or ""):match "^(.*)_p%d+$" or (metric or ""):match "^(.*)_max$" or metric or ""
end

---@param comparison bench.Comparison
---@param row bench.Row
---@return boolean
local function is_explained(comparison, row)
  return tables.filter(comparison.explanations or {}, function(one)
    return one.case == row.case and quantity_of(one.metric) == quantity_of(row.metric)
  end)[1] ~= nil
end

---@param row bench.Row
---@param problem string
---@return bench.Explanation
local function failed(row, problem)
  return { case = row.case, metric = row.metric, method = "none", unit = row.unit, causes = {}, problem = problem }
end

---Whatever goes wrong becomes the explanation's problem, and touches no verdict.
---@param workspace bench.Workspace
---@param comparison bench.Comparison
---@param row bench.Row
---@param base bench.Result
---@param head bench.Result
---@return bench.Explanation? explanation nil if no profiler suits the row
function explaining.of(workspace, comparison, row, base, head)
  local others = tables.filter(comparison.rows, function(other)
    return other.case == row.case and other.metric
  end)
  local question = { row = row, others = tables.index(others, "metric"), base = base, head = head }
  question.base_case = (comparison.base_names or {})[row.case] or row.case
  local ok, answer = errors.catch(explain_row, workspace, question)
  if not ok and answer.status > 128 then
    error(answer)
  end
  return not ok and failed(row, answer.message) or answer
end

---@param workspace bench.Workspace
---@param comparison bench.Comparison that is stored; it gains the explanation
---@param row bench.Row
---@return bench.Explanation? explanation nil if no profiler suits the row
function explaining.add(workspace, comparison, row)
  local earlier, explanation = comparison.explanations, nil
  ---@param added? bench.Explanation
  local function keep(added)
    comparison.explanations = added and tables.flatten(earlier, { added }) or earlier
    results.update_comparison(workspace.store, comparison)
  end
  -- Should a profiler get bench killed, the next run must not begin with the same.
  keep(failed(row, "profiling was cut short"))
  local _ <close> = errors.finally(function()
    keep(explanation)
  end)
  local base, head = workspace:stored(row.since or comparison.base or ""), workspace:stored(comparison.head)
  explanation = explaining.of(workspace, comparison, row, assert(base), assert(head))
  return explanation
end

---@param row bench.Row
---@return boolean
local function has_regressed(row)
  return decisions.is_new_regression(row) and row.base ~= nil and row.difference ~= nil
end

---Where triage has narrowed a regression down, the narrower comparison is the one to explain.
---@param workspace bench.Workspace
---@param report bench.Report
---@param findings bench.Finding[]
---@return { comparison: bench.Comparison, row: bench.Row }[] wanted the worst first
local function wanted_of(workspace, report, findings)
  local wanted, narrowed, own = {}, {}, {}
  for _, comparison in ipairs(report.comparisons) do
    own[comparison.head] = tables.extend(own[comparison.head] or {}, { comparison })
  end
  local heads = tables.merge(own)
  for _, finding in ipairs(findings) do
    for _, row in ipairs(finding.state == "open" and finding.rows or {}) do
      local is_here = row.environment == workspace.settings.environment and row.kind == "compared"
      if is_here and results.header(workspace.store, row.result).triage then
        for _, id in ipairs(finding.results) do
          narrowed[table.concat({ id, row.case, row.metric }, "\0")] = id ~= row.result
        end
      end
      heads[row.result] = heads[row.result] or is_here and results.comparisons(workspace.store, row.result) or nil
    end
  end
  for id, comparisons in tables.sorted(heads) do
    for _, comparison in ipairs(comparisons) do
      for _, row in tables.each(comparison.base and tables.filter(comparison.rows, has_regressed)) do
        local is_narrowed = narrowed[table.concat({ id, row.case, row.metric }, "\0")]
          and not workspace.settings.is_explicit
        tables.append(
          wanted,
          not is_narrowed and not is_explained(comparison, row) and { comparison = comparison, row = row }
        )
      end
    end
  end
  table.sort(wanted, function(a, b)
    return rows.is_worse(a.row, b.row)
  end)
  return wanted
end

---@param workspace bench.Workspace
---@param cases bench.Case[] those that were picked
---@param findings bench.Finding[]
---@param report bench.Report
function explaining.run(workspace, cases, findings, report)
  local deadline, longest = process.now() + workspace.settings.explain_budget, USUAL_SECONDS
  local picked = tables.filter(wanted_of(workspace, report, findings), function(one)
    return case_list.holding(cases, one.row.case)
  end)
  local alike = tables.group(picked, function(one)
    return table.concat({ tostring(one.comparison), one.row.case, quantity_of(one.row.metric) }, "\0")
  end)
  local wanted = tables.map(alike, function(same)
    return same[1]
  end)
  for index, one in ipairs(wanted) do
    local began, is_late = process.now(), workspace.time_limit:left() < longest
    if is_late or index > 1 and began > deadline then
      local count = text.count(#wanted - index + 1, "regression")
      report:say("%s has ended, with %s left to explain", is_late and "the time limit" or "explain_budget", count)
      break
    end
    explaining.add(workspace, one.comparison, one.row)
    longest = math.max(longest, process.now() - began)
  end
end

return explaining
