-- The JSON document. Keys come in a stable order, and fields are only ever added.
local json = require "bench.json"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.document
local document = {}

document.SCHEMA = 1

local STYLE = {
  indent = true,
  order = text.words [[schema results comparisons series id name project commit variant environment date mode status
    case metric base head difference change interval verdict basis interesting reason unit better value values]],
}

---@param fields table
---@param names string that are written as null when they have no value
---@return table
function document.with_nulls(fields, names)
  local copy = tables.merge(fields)
  for name in names:gmatch "%S+" do
    copy[name] = copy[name] == nil and json.null or copy[name]
  end
  return copy
end

---@param fields table
---@return string
function document.encode(fields)
  return text.redact(json.encode(tables.merge({ schema = document.SCHEMA }, fields), STYLE)) .. "\n"
end

---@param subject bench.Result
---@return table
function document.result(subject)
  return document.with_nulls(subject, "commit")
end

---@param comparison bench.Comparison
---@return table
function document.comparison(comparison)
  local rows = tables.map(comparison.rows, function(row)
    return document.with_nulls(row, "metric base head difference change interval")
  end)
  return document.with_nulls(tables.merge(comparison, { rows = rows }), "base geometric_mean")
end

---@param finding bench.Finding
---@return table
function document.finding(finding)
  local rows = tables.map(finding.rows, function(row)
    return document.with_nulls(row, "base difference change interval")
  end)
  return document.with_nulls(tables.merge(finding, { rows = rows }), "commit")
end

---@param gap bench.Gap
---@return table
function document.gap(gap)
  return document.with_nulls(gap, "metric")
end

---@param value any
---@return string part of a document, on one line
function document.compact(value)
  return json.encode(value, { order = STYLE.order })
end

---@param report bench.Report
---@return table fields
function document.fields(report)
  return {
    schema = document.SCHEMA,
    results = tables.map(report.results, document.result),
    comparisons = tables.map(report.comparisons, document.comparison),
    findings = report.findings and tables.map(report.findings, document.finding),
    explanations = report:explanations()[1] and report:explanations(),
    gaps = report.gaps and tables.map(report.gaps, document.gap),
    undecidable = report.undecidable[1] and report.undecidable,
    messages = report.messages[1] and report.messages,
    summary = report.summary,
    work = report.work,
  }
end

return document
