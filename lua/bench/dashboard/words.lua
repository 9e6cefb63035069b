-- Rows and explanations for the pages, in the words of the terminal.
local decisions = require "bench.core.decision"
local explanations = require "bench.report.explanations"
local summary = require "bench.report.summary"
local units = require "bench.util.units"

local words = {}

---@param row bench.Row|bench.FindingRow
---@param related? string
---@return table
function words.row(row, related)
  local change, interval = summary.change(row)
  return {
    case = row.case,
    metric = row.metric,
    unit = row.unit,
    base = row.base,
    head = row.head,
    change = row.change,
    difference = row.difference,
    interval = row.interval,
    verdict = row.verdict,
    status = row.status,
    watched = row.watched or nil,
    is_confirmed = decisions.note(row, "confirmed") and true,
    is_second = row.first_change and true,
    reason = row.reason,
    related = related,
    words = {
      metric = summary.metric(row),
      base = units.format(row.base, row.unit),
      head = units.format(row.head, row.unit),
      change = change,
      interval = interval,
    },
  }
end

---@param explanation bench.Explanation
---@return table
function words.explanation(explanation)
  local causes, notes = explanations.cells(explanation)
  local graph = (explanation.artifacts or {})[1]
  return { case = explanation.case, metric = explanation.metric, causes = causes, notes = notes, flame_graph = graph }
end

return words
