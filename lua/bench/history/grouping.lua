-- Puts the moves of many series together into findings, one for each commit or range.
local Ranges = require "bench.history.ranges"
local order = require "bench.history.order"
local result = require "bench.core.result"
local rows = require "bench.judge.rows"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local grouping = {}

---@class bench.SeriesMove: bench.Move
---@field line bench.Line

---@class bench.Draft a finding that has no id yet
---@field finding bench.Finding
---@field names string[] for its id to be made from, the best first
---@field origins { case: string, result: string }[] the heads that its rows were first found at, before a rebase
---@field order string sorts drafts by when they were measured

local MOST_NAMED = 3 -- cases in the command that repeats a finding

---@param move bench.Move
---@return string name the same for moves that belong together
local function name_of(move)
  local is_range = move.kind == "creep" or Ranges.are_neighbours(move.base, move.head) == false
  local good = move.kind == "creep" and "creep" or is_range and result.point(move.base) or ""
  return table.concat({ move.head.project, move.cause and "environment" or "", good, result.point(move.head) }, "\0")
end

---A step that may lie at several commits goes to the one at which most other series may have moved too.
---@param all bench.SeriesMove[]
function grouping.place_steps(all)
  local votes = {}
  ---@param subject bench.Result
  ---@return string
  local function key_of(subject)
    return subject.project .. "\0" .. result.point(subject)
  end
  for _, move in ipairs(all) do
    for _, id in ipairs(move.places and tables.slice(move.places, 2) or { move.head.id }) do
      local key = key_of(move.line:header(id))
      votes[key] = (votes[key] or 0) + (move.kind == "creep" and 0 or id == move.head.id and 1.01 or 1)
    end
  end
  for _, move in ipairs(all) do
    for index = 2, #(move.places or {}) do
      local head = move.line:header(move.places[index])
      if votes[key_of(head)] > votes[key_of(move.head)] then
        move.base, move.head = move.line:header(move.places[index - 1]), head
      end
    end
  end
end

---@param members bench.SeriesMove[]
---@return bench.ResultHeader[]? points the last good one, then all that every step may lie at; nil if that is one
local function possible_points(members)
  local counts, points = {}, {}
  for _, move in ipairs(members) do
    for _, id in ipairs(tables.slice(move.places or {}, 2)) do
      local name = result.point(move.line:header(id))
      counts[name] = (counts[name] or 0) + 1
    end
  end
  local first = members[1]
  for index, id in ipairs(first.places or {}) do
    if index > 1 and counts[result.point(first.line:header(id))] == #members then
      points[1] = points[1] or first.line:header(first.places[index - 1])
      table.insert(points, first.line:header(id))
    end
  end
  return points[3] and points or nil
end

---@param move bench.Move
---@return bench.FindingState
local function state_of(move)
  if move.cause then
    return "environment"
  elseif move.row.undirected then
    return "changed"
  elseif move.row.status == "suspected" and move.kind == "recent" then
    return "suspected"
  elseif move.row.verdict == "improved" then
    return "improved"
  elseif move.fixed_by then
    return "fixed"
  elseif move.acceptances[1] then
    return "accepted"
  end
  return move.gone_at and "withdrawn" or "open"
end

---@param a bench.Move
---@param b bench.Move
---@return boolean
local function is_worse(a, b)
  if state_of(a) ~= state_of(b) then
    return order.STATES[state_of(a)] < order.STATES[state_of(b)]
  elseif rows.is_worse(a.row, b.row) or rows.is_worse(b.row, a.row) then
    return rows.is_worse(a.row, b.row)
  end
  return a.head.variant .. a.head.environment < b.head.variant .. b.head.environment
end

---@param finding bench.Finding
---@param members bench.Move[] the worst first
---@return string? command
local function repeat_command(finding, members)
  local head = members[1].evidence[1]
  if not (head.invocation and head.commit and finding.range[1] ~= finding.range[2]) then
    return nil
  end
  local words, cases = { "--ref", finding.range[2], "--base", finding.range[1] }, tables.index(finding.rows, "case")
  tables.extend(words, head.variant ~= "default" and { "--variant", head.variant } or nil)
  for _, name in
    tables.each(not head.invocation:find " %-k " and #tables.keys(cases) <= MOST_NAMED and tables.keys(cases))
  do
    tables.extend(words, { "-k", name })
  end
  return head.invocation .. " " .. table.concat(tables.map(words, text.shell_quote), " ")
end

---@param state bench.FindingState
---@param members bench.Move[]
---@return string? news
local function news_of(state, members)
  local own = tables.pluck(
    tables.filter(members, function(move)
      return state_of(move) == state
    end),
    "news"
  )
  return state ~= "accepted" and (tables.contains(own, "new") and "new" or own[1]) or nil
end

---@param members bench.SeriesMove[] the worst first
---@return table fields on what the finding rests on
local function evidence_of(members)
  local heads, ids, days = {}, {}, {}
  for _, move in ipairs(members) do
    for _, one in ipairs(tables.extend({ move }, move.wider)) do
      tables.extend(heads, one.evidence)
      if one.was then
        ids[one.was.head.id], days[#days + 1] = true, one.was.head.date
      end
    end
    ids[move.fixed_by and move.fixed_by.head.id or heads[1].id] = true
  end
  table.sort(tables.extend(days, tables.pluck(heads, "date")))
  return {
    results = tables.keys(tables.merge(ids, tables.index(heads, "id"))),
    date = days[1],
    single_value = #tables.pluck(members, "single_value") == #members or nil,
  }
end

---@param move bench.Move
---@return string name that it had when it was first found
local function first_name_of(move)
  return name_of(tables.merge(move, move.was))
end

---A finding is named after the range in which it was first found, so that narrowing it keeps its id.
---@param members bench.Move[]
---@return string[]
local function names_of(members)
  local names = {}
  for _, move in ipairs(members) do
    for index = #move.wider, 1, -1 do
      local wide = move.wider[index]
      local is_origin = move.evidence[1].triage == result.found_at(wide.head)
      tables.append(names, wide.is_alarm and is_origin and first_name_of(wide))
    end
  end
  return tables.extend(names, { first_name_of(members[1]) })
end

---Goes from the widest range inwards, so that the parts of a range stay together when it is narrowed.
---@param members bench.Move[]
---@return string order
local function order_of(members)
  local orders = tables.map(members, function(move)
    local times = {}
    for _, one in ipairs(tables.extend({ move }, move.wider)) do
      table.insert(times, 1, ("%s %012d"):format(one.evidence[1].date, one.evidence[1].key))
    end
    return table.concat(times, " ") .. " ~" -- what is left of a range comes after its parts
  end)
  table.sort(orders)
  return orders[1] .. name_of(members[1])
end

---@param members bench.SeriesMove[] with one name
---@return bench.MoveGroup
local function group_of(members)
  table.sort(members, is_worse)
  local possible, good = possible_points(members), members[1].base
  if possible then
    return { members = members, good = possible[1], bad = possible[#possible], possible = possible }
  end
  for _, move in ipairs(members) do
    good = move.kind ~= "creep" and result.is_before(result.moment(good), result.moment(move.base)) and move.base
      or good
  end
  return { members = members, good = good, bad = members[1].head }
end

---@param group bench.MoveGroup
---@param ranges bench.Ranges
---@return bench.Draft
local function draft_of(group, ranges)
  local members, good, bad, possible = group.members, group.good, group.bad, group.possible
  table.sort(members, is_worse)
  local first, are_neighbours = members[1], Ranges.are_neighbours(good, bad)
  local is_step = first.kind ~= "creep"
  -- Where nothing says which commits lie between two results, the later one is named as the first that shows it.
  local is_first_seen = is_step and not possible and are_neighbours == nil and ranges:between(good, bad) == 0
  local is_one = is_step and not possible and are_neighbours or is_first_seen
  if
    possible
    and math.max(ranges:between(good, bad), (bad.position or 0) - (good.position or math.huge) - 1) > #possible - 2
  then
    possible = nil -- there are more
  end
  local info = is_one and bad.commit_info or {}
  local acceptance = state_of(first) == "accepted" and first.acceptances[#first.acceptances] or {}
  local finding = tables.merge(evidence_of(members), {
    project = bad.project,
    state = state_of(first),
    commit = is_one and bad.commit or nil,
    is_first_seen = is_first_seen and bad.commit and good.commit ~= bad.commit or nil,
    subject = info.subject,
    author = info.author,
    range = { result.point(good), result.point(bad) },
    moments = { result.moment(good), result.moment(bad) },
    commits = possible and tables.map(tables.slice(possible, 2), function(point)
      local about = point.commit_info or {}
      return { commit = result.point(point), subject = about.subject, author = about.author }
    end),
    news = news_of(state_of(first), members),
    note = acceptance.note,
    accepted = acceptance.accepted,
    accepted_by = acceptance.by,
    gone_at = state_of(first) == "withdrawn" and first.gone_at or nil,
    fixed_by = state_of(first) == "fixed" and result.point(first.fixed_by.head) or nil,
    cause = first.cause,
    rows = tables.map(members, function(move)
      return tables.merge(move.row, {
        variant = move.head.variant,
        environment = move.head.environment,
        state = state_of(move),
        kind = move.kind,
        acceptances = move.acceptances[1] and tables.pluck(move.acceptances, "id"),
        base_result = move.base.id,
        result = move.head.id,
        range = { result.point(move.base), result.point(move.head) },
        found_at = result.found_at(move.evidence[1]),
        within = move.wider[1] and { result.point(move.wider[1].base), result.point(move.wider[1].head) },
      })
    end),
  })
  finding.repeat_command = repeat_command(finding, members)
  return {
    finding = finding,
    names = names_of(members),
    origins = tables.map(members, function(move)
      return move.was and { case = move.row.case, result = move.was.head.id }
    end),
    order = order_of(members),
  }
end

---@param all bench.SeriesMove[]
---@param ranges bench.Ranges
---@return bench.Draft[]
function grouping.drafts(all, ranges)
  local shown = tables.filter(all, function(move)
    return move.is_alarm and not move.is_absorbed
  end)
  return tables.map(Ranges.join(tables.map(tables.group(shown, name_of), group_of)), function(group)
    return draft_of(group, ranges)
  end)
end

return grouping
