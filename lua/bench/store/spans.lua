-- Which commits each comparison covers. A span holds for all the cases that it names, apart from its holes.
local decisions = require "bench.core.decision"
local json = require "bench.json"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").sign

local spans = {}

---@alias bench.HoleCause "failed"|"no_base"|"undecided"|"few_runs"|"missing"|"added"|"unit"

---A case or a metric on which a comparison has no clear decision.
---@class bench.Hole
---@field key integer
---@field span bench.PlacedSpan
---@field case_name string
---@field metric? string absent if it holds for all
---@field cause bench.HoleCause

---@class bench.Span
---@field key integer grows in the order of storing
---@field result string the head's id
---@field point string the head's commit, label or id
---@field commit? string
---@field environment string
---@field base_result? string absent if the head was compared with nothing
---@field base_point? string
---@field cases table<string, true|string[]> those that the head ran; with their metrics, if it judged only some

---A span whose head is on the line that is being looked at. Places count from the oldest commit.
---@class bench.PlacedSpan: bench.Span
---@field from integer of its base; absent unless that is before it on the line
---@field to integer

---@param store bench.Store
---@param head table its outline
---@param base? { id?: string, point: string }
---@param cases table
---@return integer key
local function insert_span(store, head, base, cases)
  -- Most spans have the same cases as many others.
  local statement = "INSERT INTO case_sets VALUES (NULL, ?1) ON CONFLICT DO UPDATE SET names = ?1 RETURNING key"
  local set = store:value(statement, json.encode(json.object(cases)))
  statement = "INSERT INTO spans VALUES (NULL, ?, ?, ?, ?) RETURNING key"
  return store:value(statement, head.key, base and base.id, base and base.point, set)
end

---@param store bench.Store
---@param span integer
---@param row { case: string, metric?: string, reason?: string, method?: string }
---@param cause bench.HoleCause
local function insert_hole(store, span, row, cause)
  local details = json.encode(json.object { reason = row.reason, method = row.method })
  store:query("INSERT INTO holes VALUES (NULL, ?, ?, ?, ?, ?)", span, row.case, row.metric, cause, details)
end

---@param row bench.Row of a case that both sides ran
---@param is_short fun(name: string): boolean
---@return bench.HoleCause? cause nil if its decision is clear, or does not matter
local function cause_of(row, is_short)
  if not row.watched then
    return nil
  elseif row.verdict == "removed" then
    return "missing"
  elseif row.verdict == "added" then
    return "added"
  elseif decisions.note(row, "unit_changed") then
    return "unit"
  elseif row.status == "undecided" and row.method == "paired" and is_short(row.case) then
    return "few_runs"
  elseif decisions.is_open(row) then
    return "undecided"
  end
end

---@param row bench.Row
---@return boolean
local function has_both_sides(row)
  return row.base ~= nil or decisions.note(row, "unit_changed") ~= nil
end

---Call it when a comparison of a head in the history is stored.
---@param store bench.Store
---@param head table its outline
---@param base? table likewise, if it is another commit of the same variant
---@param rows bench.Row[]
function spans.add(store, head, base, rows)
  local closed, cases, holes = (json.decode(head.closes or "") or {}).cases or {}, {}, {}
  ---@param name string
  ---@return boolean
  local function is_short(name)
    local statement = "SELECT json_extract(details, '$.runs') FROM cases WHERE (result, name) = (?, ?)"
    return (store:value(statement, head.key, name) or math.huge) < tuning.fewest_for_t
  end
  local unaffected = {} -- by the commit since which they are
  local by_case = tables.group(rows, function(row)
    return row.case
  end)
  for _, own in ipairs(by_case) do
    local first = own[1]
    if first.verdict == "failed" then
      table.insert(holes, { first, "failed" })
    elseif first.basis == "unaffected" then
      local since = assert(decisions.note(first, "unaffected")).text --[[@as string]]
      unaffected[since] = unaffected[since] or {}
      unaffected[since][first.case] = true
    elseif first.metric then
      cases[first.case] = closed[first.case] or true
      if tables.filter(own, has_both_sides)[1] then
        for _, row in ipairs(own) do
          local cause = cause_of(row, is_short)
          tables.append(holes, cause and { row, cause })
        end
      else
        table.insert(holes, { { case = first.case, reason = first.reason }, "no_base" })
      end
    end
  end
  for since, names in tables.sorted(unaffected) do
    insert_span(store, head, { point = since }, names)
  end
  local span = insert_span(store, head, base, cases)
  for _, hole in tables.each(base and holes) do
    insert_hole(store, span, hole[1], hole[2])
  end
end

---A build that failed has no comparison, but was a try all the same.
---@param store bench.Store
---@param key integer of the head
---@param head bench.Result that was to close a gap
function spans.add_failed_build(store, key, head)
  local span = insert_span(store, { key = key }, { point = head.closes.base }, {})
  for name in tables.sorted(head.closes.cases) do
    insert_hole(store, span, { case = name, reason = head.failure.message }, "failed")
  end
end

---@param store bench.Store
---@param scope bench.Scope a project and a variant
---@return bench.Span[] spans of all environments, in the order of storing
---@return bench.Hole[] holes likewise
function spans.list(store, scope)
  local statement = [[SELECT s.key, id result, coalesce(commit_sha, label, id) point, commit_sha "commit", environment,
    base_result, base_point, cases FROM spans s CROSS JOIN results r ON r.key = s.result
    WHERE (project, variant) = (?, ?) ORDER BY s.key]]
  local list, sets = store:query(statement, scope.project, scope.variant), {}
  for _, span in ipairs(list) do
    sets[span.cases] = sets[span.cases]
      or json.decode(store:value("SELECT names FROM case_sets WHERE key = ?", span.cases))
    span.cases = sets[span.cases]
  end
  local by_key, holes = tables.index(list, "key"), {}
  for _, hole in ipairs(store:query "SELECT key, span, case_name, metric, cause FROM holes ORDER BY key") do
    hole.span = by_key[hole.span]
    tables.append(holes, hole.span and hole)
  end
  return list, holes
end

---@param store bench.Store
---@param hole bench.Hole
---@return { reason?: string, method?: string } row
function spans.row_of(store, hole)
  return json.decode(store:value("SELECT details FROM holes WHERE key = ?", hole.key))
end

---@param store bench.Store
---@param head bench.Result
---@param case_name string
---@param base_point string
---@return { result: string, commit?: string, base_result: string }[] tries against that base that left the case undecided
function spans.undecided(store, head, case_name, base_point)
  local statement =
    [[SELECT id result, commit_sha "commit", base_result FROM spans s CROSS JOIN results r ON r.key = s.result
    WHERE base_point = ?4 AND (project, variant, environment) = (?1, ?2, ?3)
      AND EXISTS (SELECT 1 FROM holes WHERE (span, case_name, cause) = (s.key, ?5, 'undecided')) ORDER BY s.key]]
  return store:query(statement, head.project, head.variant, head.environment, base_point, case_name)
end

---@param store bench.Store
---@param scope bench.Scope a project and a variant
---@param case_name string
---@param metric string
---@return table<string, any> ids of the heads that have the metric
function spans.having(store, scope, case_name, metric)
  local statement = [[SELECT id FROM series s CROSS JOIN points ON series = s.key CROSS JOIN results r ON r.key = result
    WHERE (s.project, s.variant, case_name, metric) = (?, ?, ?, ?)]]
  return tables.index(store:query(statement, scope.project, scope.variant, case_name, metric), "id")
end

---@param store bench.Store
---@param id string of a head
---@param case_name string
---@return boolean ran the base that the case was compared with was run for that, and not taken from the store
function spans.ran_base(store, id, case_name)
  local statement = [[SELECT 1 FROM results r CROSS JOIN spans s ON s.result = r.key
    CROSS JOIN results b ON b.id = base_result CROSS JOIN cases c ON c.result = b.key
    WHERE r.id = ? AND b.role = 'base' AND (c.name, c.status) = (?, 'ok')]]
  return store:value(statement, id, case_name) ~= nil
end

return spans
