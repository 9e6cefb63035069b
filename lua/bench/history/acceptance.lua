-- Accepts open regressions, which are those of findings and those of a comparison that is part of none. And takes that back.
local acceptances = require "bench.store.acceptances"
local dates = require "bench.util.dates"
local decisions = require "bench.core.decision"
local environment = require "bench.core.environment"
local errors = require "bench.util.errors"
local findings = require "bench.history.findings"
local picks = require "bench.recipe.picks"
local remembered = require "bench.store.findings"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local acceptance = {}

---@class bench.AcceptanceQuery: bench.TrendQuery
---@field note? string
---@field by? string the name of a token
---@field shown? string the finding's digest when it was shown

---@param row { case: string, metric?: string, variant?: string, environment?: string }
---@return string
local function series_of(row)
  return table.concat({ row.variant, row.environment, row.case, row.metric }, "\0")
end

---@param store bench.Store
---@param row bench.Row
---@param head_id string of the result at which the row regressed
---@param base_id? string
---@return bench.Acceptance acceptance of the row as it is shown, without a note
local function acceptance_of(store, row, head_id, base_id)
  local head = results.header(store, head_id)
  return tables.merge(result.named_moment(head), {
    id = result.new_id(),
    accepted = dates.format(),
    project = head.project,
    variant = head.variant,
    environment = head.environment,
    pool = environment.pool(head.environment, head.machine),
    case = row.case,
    metric = row.metric,
    from = base_id and result.named_moment(results.header(store, base_id)),
    change = row.change,
    difference = row.difference,
    head = row.head,
  })
end

---@param store bench.Store
---@param finding bench.Finding
---@param row bench.FindingRow
---@param all bench.Finding[]
---@return bench.Acceptance
local function of_row(store, finding, row, all)
  local one, except = acceptance_of(store, row, row.result, row.base_result), {}
  for _, other in tables.each(not finding.commit and all) do
    local is_near = other.id ~= finding.id and result.is_before(one.from or one, other.moments[2])
    for _, theirs in tables.each(is_near and result.is_before(other.moments[2], one) and other.rows) do
      tables.append(except, theirs.case == row.case and theirs.metric == row.metric and theirs.range[2])
    end
  end
  return tables.merge(one, { finding = finding.id, creep = row.kind == "creep" or nil, except = except[1] and except })
end

---@param row { case: string, metric?: string, variant?: string, environment?: string }
---@param query bench.TrendQuery
---@return boolean
local function is_picked(row, query)
  return (query.variant or row.variant) == row.variant
    and (query.environment or row.environment) == row.environment
    and picks.includes(query.k or {}, row.case)
    and picks.includes(query.metric or {}, row.metric)
end

---@param store bench.Store
---@param list bench.Acceptance[]
---@param fields fun(): table to add to each
---@return bench.Acceptance[] list
local function save(store, list, fields)
  return store:transaction(function()
    return tables.map(list, function(one)
      local whole = tables.merge(one, fields())
      acceptances.add(store, whole)
      return whole
    end)
  end)
end

---@param store bench.Store
---@param list bench.Acceptance[]
---@param query bench.AcceptanceQuery
---@return bench.Acceptance[] list
local function accept(store, list, query)
  return save(store, list, function()
    return { note = query.note, by = query.by }
  end)
end

---@param finding bench.Finding
---@return string digest of what accepting it would accept, in the words that a person sees
function acceptance.digest(finding)
  local lines = tables.map(finding.rows, function(row)
    return row.state == "open"
        and table.concat({ series_of(row), row.range[1], row.range[2], (summary.change(row)) }, "\0")
      or nil
  end)
  table.sort(lines)
  return text.sha256(table.concat(lines, "\n")):sub(1, 16)
end

---A finding that was listed under other rules than these is taken as it was listed.
---@param store bench.Store
---@param id string
---@param query bench.TrendQuery
---@param rules bench.Rule[]
---@return bench.Finding finding
---@return bench.Finding[] all
local function find(store, id, query, rules)
  local all = findings.of(store, { project = query.project }, rules)
  local finding = tables.index(all, "id")[id]
    or tables.index(remembered.list(store, query.project), "id")[id]
    or errors.refuse("missing", "there is no finding %s in this store. bench findings lists them", id)
  return finding, all
end

---@param store bench.Store
---@param id string
---@param query bench.AcceptanceQuery
---@param rules bench.Rule[]
---@return bench.Acceptance[]
function acceptance.of_finding(store, id, query, rules)
  local finding, all = find(store, id, query, rules)
  if finding.state ~= "open" then
    errors.refuse("conflict", "the finding %s is not open: its state is %s", id, finding.state)
  elseif query.shown and query.shown ~= acceptance.digest(finding) then
    errors.refuse("conflict", "the finding %s has changed since it was shown, so nothing was accepted", id)
  end
  local list = tables.map(finding.rows, function(row)
    return row.state == "open" and is_picked(row, query) and of_row(store, finding, row, all) or nil
  end)
  return accept(store, list, query)
end

---A pull request's regression, or one on another branch, is in no finding.
---@param store bench.Store
---@param head bench.Result
---@param query bench.TrendQuery
---@return bench.Acceptance[]
local function of_comparisons(store, head, query)
  local found = {}
  for _, comparison in ipairs(head.dirty and {} or results.comparisons(store, head.id)) do
    for _, row in ipairs(comparison.rows) do
      if decisions.is_new_regression(row) and row.base and row.better then
        local one = acceptance_of(store, row, head.id, comparison.base)
        local is_accepted = tables.filter(series.acceptances(store, head, row.case, row.metric), function(other)
          return other.point == one.point and other.change == one.change
        end)[1]
        tables.append(found, is_picked(one, query) and not is_accepted and one)
      end
    end
  end
  return found
end

---@param finding bench.Finding
---@param ids table<string, any> of results
---@return boolean
local function rests_on(finding, ids)
  return tables.filter(finding.results, function(id)
    return ids[id]
  end)[1] ~= nil
end

---@param store bench.Store
---@param listings? bench.Listing[] the results that regressed; by default, each series' last regression
---@param query bench.AcceptanceQuery
---@param rules bench.Rule[]
---@return bench.Acceptance[]
function acceptance.of_results(store, listings, query, rules)
  local heads = listings and tables.map(listings, function(listing)
    return results.header(store, listing.id)
  end) or { results.latest(store, query) }
  local ids, by_series, in_findings = tables.index(heads, "id"), {}, {}
  local all = findings.of(store, query, rules)
  for _, finding in ipairs(all) do
    local is_theirs = rests_on(finding, ids)
    for _, row in ipairs(finding.rows) do
      local name = finding.project .. "\0" .. series_of(row)
      local others, one = by_series[name] or {}, row.state == "open" and of_row(store, finding, row, all)
      in_findings[name] = in_findings[name] or is_theirs and row.verdict == "regressed"
      if one and listings and (is_theirs or ids[row.result]) then
        by_series[name] = tables.extend(others, { one })
      elseif one and not listings and not (others[1] and result.is_before(one, others[1])) then
        by_series[name] = { one }
      end
    end
  end
  for _, head in ipairs(heads) do
    for _, one in ipairs(of_comparisons(store, head, query)) do
      local name = one.project .. "\0" .. series_of(one)
      by_series[name] = by_series[name] or not in_findings[name] and { one } or nil
    end
  end
  local list = {}
  for _, own in tables.sorted(by_series) do
    tables.extend(list, own)
  end
  return accept(store, list, query)
end

---@param store bench.Store
---@param target string|bench.Listing[] a finding's id, or the results that regressed
---@param query bench.AcceptanceQuery
---@param rules bench.Rule[]
---@return bench.Acceptance[] withdrawn
function acceptance.undo(store, target, query, rules)
  local is_meant = {}
  local named
  if type(target) == "string" then
    named = { (find(store, target, query, rules)) }
  else
    for _, listing in ipairs(target) do
      is_meant[listing.commit_sha or listing.label or listing.id] = true
    end
    named = tables.filter(findings.of(store, query, rules), function(finding)
      return is_meant[finding.range[2]]
    end)
  end
  for _, finding in ipairs(named) do
    is_meant[finding.id] = true
    for _, id in ipairs(tables.flatten(table.unpack(tables.pluck(finding.rows, "acceptances")))) do
      is_meant[id] = true
    end
  end
  local list = tables.filter(acceptances.all(store, { project = query.project }), function(one)
    return not one.withdrawal
      and is_picked(one, query)
      and (is_meant[one.id] or is_meant[one.finding] or is_meant[one.point])
  end)
  return save(store, list, function()
    return { withdrawal = { id = result.new_id(), date = dates.format(), by = query.by } }
  end)
end

return acceptance
