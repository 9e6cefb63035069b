-- Marks open regressions as accepted: those of findings, and those of a comparison that is part of none.
local decisions = require "bench.core.decision"
local errors = require "bench.util.errors"
local findings = require "bench.history.findings"
local picks = require "bench.recipe.picks"
local remembered = require "bench.store.findings"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local tables = require "bench.util.tables"

local acceptance = {}

---@class bench.Accepted: bench.Acceptance
---@field key integer of its series
---@field case string
---@field metric string

---@param store bench.Store
---@param head bench.Result at which the row regressed
---@param row bench.Row
---@return bench.Accepted
local function accepted_at(store, head, row)
  local about = { point = result.point(head), case = row.case, metric = row.metric, change = row.change }
  return tables.merge(result.moment(head), about, { key = results.series_key(store, head, row.case, row.metric) })
end

---@param row bench.Row
---@param query bench.TrendQuery
---@return boolean
local function is_picked(row, query)
  return picks.includes(query.k or {}, row.case) and picks.includes(query.metric or {}, row.metric)
end

---@param store bench.Store
---@param rows bench.FindingRow[]
---@return bench.Accepted[] those that are open
local function of_rows(store, rows)
  return tables.map(rows, function(row)
    return row.state == "open" and accepted_at(store, results.header(store, row.result), row) or nil
  end)
end

---@param store bench.Store
---@param list bench.Accepted[]
---@param note string
---@return bench.Accepted[] list
local function save(store, list, note)
  store:transaction(function()
    for _, one in ipairs(list) do
      local fields = tables.merge(one, { note = note })
      fields.key = nil
      series.accept(store, one.key, fields)
    end
  end)
  return list
end

---A finding that was listed under other rules than these is accepted as it was listed.
---@param store bench.Store
---@param id string
---@param query bench.TrendQuery|{ note: string }
---@param rules bench.Rule[]
---@return bench.Accepted[]
function acceptance.of_finding(store, id, query, rules)
  local finding = tables.index(findings.of(store, { project = query.project }, rules), "id")[id]
    or tables.index(remembered.list(store, query.project), "id")[id]
    or errors.usage("there is no finding %s in this store. bench findings lists them", id)
  if finding.state ~= "open" then
    errors.usage("the finding %s is not open: its state is %s", id, finding.state)
  end
  local rows = tables.filter(finding.rows, function(row)
    local is_in_scope = (query.variant or row.variant) == row.variant
      and (query.environment or row.environment) == row.environment
    return is_in_scope and is_picked(row, query)
  end)
  return save(store, of_rows(store, rows), query.note)
end

---A pull request's regression, or one on another branch, is in no finding.
---@param store bench.Store
---@param head bench.Result
---@param query bench.TrendQuery
---@return bench.Accepted[]
local function of_comparisons(store, head, query)
  local found = {}
  for _, comparison in ipairs(head.dirty and {} or results.comparisons(store, head.id)) do
    for _, row in ipairs(comparison.rows) do
      if decisions.is_new_regression(row) and row.base and row.better and is_picked(row, query) then
        local one = accepted_at(store, head, row)
        tables.append(found, not tables.index(series.acceptances(store, one.key), "point")[one.point] and one)
      end
    end
  end
  return found
end

---@param store bench.Store
---@param listings? bench.Listing[] the results that regressed; by default, each series' last regression
---@param query bench.TrendQuery|{ note: string }
---@param rules bench.Rule[]
---@return bench.Accepted[]
function acceptance.of_results(store, listings, query, rules)
  local heads = listings and tables.map(listings, function(listing)
    return results.header(store, listing.id)
  end) or { results.latest(store, query) }
  local ids, by_series, in_findings = tables.index(heads, "id"), {}, {}
  for _, finding in ipairs(findings.of(store, query, rules)) do
    local is_theirs = tables.filter(finding.results, function(id)
      return ids[id]
    end)[1]
    for _, row in ipairs(finding.rows) do
      local one = accepted_at(store, results.header(store, row.result), row)
      local others = by_series[one.key] or {}
      in_findings[one.key] = in_findings[one.key] or is_theirs and row.verdict == "regressed"
      if row.state == "open" and listings and (is_theirs or ids[row.result]) then
        by_series[one.key] = tables.extend(others, { one })
      elseif row.state == "open" and not listings and not (others[1] and result.is_before(one, others[1])) then
        by_series[one.key] = { one }
      end
    end
  end
  for _, head in ipairs(heads) do
    for _, one in ipairs(of_comparisons(store, head, query)) do
      by_series[one.key] = by_series[one.key] or not in_findings[one.key] and { one } or nil
    end
  end
  local list = {}
  for _, own in tables.sorted(by_series) do
    tables.extend(list, own)
  end
  return save(store, list, query.note)
end

return acceptance
