-- A large comparison at a glance: one row for each case, the worst first, and the other cases counted.
local json = require "bench.json"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"

local glance = {}

-- A row from zero has no ratio. It is drawn at the end of the axis, like one of this size.
local FARTHEST = math.log(1000)

---@param row bench.Row
---@param change number
---@return number harm a log ratio, which is above 0 for the worse
local function harm_of(row, change)
  local size = math.max(-FARTHEST, math.min(FARTHEST, math.log(math.max(1 + change, 0))))
  return row.better == "higher" and -size or size
end

-- In the order of the page. A case is as bad as its worst row, but one that only improved says so.
local PLACES = { regressed = 1, suspected = 2, changed = 3, undecided = 4, quiet = 5, improved = 6 }
local CLAIMS = { regressed = 1, suspected = 2, changed = 3, undecided = 4, improved = 5, quiet = 6 }

---@param row bench.Row
---@param kind string
---@return table? line nil if the row has no change to draw
local function line_of(row, kind)
  local change = row.change or row.difference and (row.difference == 0 and 0 or row.difference > 0 and math.huge or -1)
  if not change or row.status == "unmeasured" then
    return nil
  end
  local ends = tables.map(row.interval or { change, change }, function(value)
    return harm_of(row, value)
  end)
  return {
    case = row.case,
    metric = row.metric,
    kind = kind == "quiet" and row.status == "undecided" and "undecided" or kind,
    verdict = (row.status == "suspected" or row.status == "accepted") and row.status or row.verdict,
    harm = harm_of(row, change),
    low = math.min(ends[1], ends[2]),
    high = math.max(ends[1], ends[2]),
    words = { summary.change(row) },
  }
end

---@param a table
---@param b table
---@param ranks table<string, integer> by kind
---@return boolean
local function is_before(a, b, ranks)
  if a.kind ~= b.kind then
    return ranks[a.kind] < ranks[b.kind]
  elseif a.harm ~= b.harm then
    return a.harm > b.harm
  end
  return a.case < b.case
end

---@param part bench.Summary
---@return table<string, table> lines by case
local function lines_of(part)
  local by_case = {}
  for kind, section in
    tables.sorted {
      regressed = part.regressed,
      suspected = part.suspected,
      changed = part.changed,
      improved = part.improved,
      quiet = part.rest,
    }
  do
    for _, row in ipairs(section) do
      local line, other = line_of(row, kind), by_case[row.case]
      if line and (not other or is_before(line, other, CLAIMS)) then
        by_case[row.case] = line
      end
    end
  end
  return by_case
end

---@param report bench.Report
---@return string json for its page
function glance.page(report)
  local part = summary.parts(report)[1]
  local by_case, lines = lines_of(part), {}
  for _, line in pairs(by_case) do
    lines[#lines + 1] = line
  end
  table.sort(lines, function(a, b)
    return is_before(a, b, PLACES)
  end)
  local is_counted = tables.merge(by_case)
  ---@param names string[]
  ---@return string[] names that no line or earlier list has
  local function others(names)
    return tables.filter(names, function(name)
      local is_new = not is_counted[name]
      is_counted[name] = true
      return is_new
    end)
  end
  local failed = others(tables.pluck(part.failures, "name"))
  local unaffected = others(tables.pluck(part.unaffected, "case"))
  local added, removed = others(tables.pluck(part.added, "case")), others(tables.pluck(part.removed, "case"))
  local unmeasured = others(tables.extend(tables.pluck(part.head.cases, "name"), part.head.left))
  return json.encode {
    status = report:status(),
    verdict = summary.verdict { part },
    lines = lines,
    others = { failed = failed, unaffected = unaffected, added = added, removed = removed, unmeasured = unmeasured },
  }
end

return glance
