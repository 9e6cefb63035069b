-- Where a change lies, if each series has measured only some commits.
--
-- A step lies between two results. Machines and variants that measured different commits give ranges that overlap,
-- and the change lies in what those have in common.
local dates = require "bench.util.dates"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

---Moves that are one change.
---@class bench.MoveGroup
---@field members bench.SeriesMove[]
---@field good bench.ResultHeader the last point without it
---@field bad bench.ResultHeader the first that surely has it
---@field possible? bench.ResultHeader[] the good one, then all that it may lie at

---@class bench.Ranges
---@field private store bench.Store
---@field private dates table<string, string[]> by project, of its commits
local Ranges = {}
Ranges.__index = Ranges

---@param store bench.Store
---@return bench.Ranges
function Ranges.new(store)
  return setmetatable({ store = store, dates = {} }, Ranges)
end

---@param base bench.Result
---@param head bench.Result
---@return boolean? neighbours nil if the two do not say
function Ranges.are_neighbours(base, head)
  local parents = head.commit_info and head.commit_info.parents
  if parents and parents[1] and base.commit then
    return parents[1]:sub(1, #base.commit) == base.commit or base.commit == head.commit
  elseif base.position and head.position then
    return head.position - base.position <= 1
  end
end

---@param sorted string[]
---@param date string
---@return integer count of those up to it
local function count_up_to(sorted, date)
  local low, high = 0, #sorted
  while low < high do
    local middle = (low + high + 1) // 2
    if sorted[middle] <= date then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

---@param good bench.Result
---@param bad bench.Result
---@return integer count of the commits between them that any series of the project has
function Ranges:between(good, bad)
  if not (good.commit and bad.commit) then
    return 0
  elseif not self.dates[bad.project] then
    self.dates[bad.project] = results.commit_dates(self.store, bad.project)
    table.sort(self.dates[bad.project])
  end
  local sorted, last = self.dates[bad.project], result.moment(bad).date
  local count = count_up_to(sorted, last)
  while sorted[count] == last do
    count = count - 1
  end
  return math.max(count - count_up_to(sorted, result.moment(good).date), 0)
end

---@param a bench.Result
---@param b bench.Result
---@return boolean
local function is_before(a, b)
  return result.is_before(result.moment(a), result.moment(b))
end

---@param move bench.Move
---@return string name the same on every machine and in every variant
local function row_name(move)
  return table.concat({ move.row.case, move.row.metric, move.row.verdict }, "\0")
end

---@param a bench.MoveGroup
---@param b bench.MoveGroup
---@return number? mismatch of the sizes of the most alike rows that both have; nil if they have none
local function mismatch_of(a, b)
  local sizes, least = {}, nil
  for _, move in ipairs(a.members) do
    sizes[row_name(move)] = move.size
  end
  for _, move in ipairs(b.members) do
    local size = sizes[row_name(move)]
    least = size and math.min(math.abs(size - move.size), least or math.huge) or least
  end
  return least
end

---@param group bench.MoveGroup
---@param joined bench.MoveGroup[] none of which ends later
---@return bench.MoveGroup? same the one that is the same change
local function same_step(group, joined)
  local best, least = nil, math.huge
  for _, other in ipairs(joined) do
    local mismatch = result.point(other.bad) == result.point(group.bad) and -1
      or is_before(group.good, other.bad) and mismatch_of(group, other)
    if mismatch and mismatch < least then
      best, least = other, mismatch
    end
  end
  return best
end

---@param group bench.MoveGroup
---@param joined bench.MoveGroup[]
---@return bench.MoveGroup? same the one that has most of the shorter stretch in common with it
local function same_creep(group, joined)
  local function seconds(subject)
    return dates.parse(result.moment(subject).date) or 0
  end
  return tables.filter(joined, function(other)
    local common = seconds(other.bad) - math.max(seconds(other.good), seconds(group.good))
    local shorter = math.min(seconds(other.bad) - seconds(other.good), seconds(group.bad) - seconds(group.good))
    return 2 * common > shorter and other.members[1].row.verdict == group.members[1].row.verdict
  end)[1]
end

---@param group bench.MoveGroup
---@return string? kind the same for those that may be joined; nil if a run has compared its range
local function kind_of(group)
  local first = group.members[1]
  if not tables.index(group.members, "kind").compared then
    return table.concat(
      { first.head.project, first.kind == "creep" and "creep" or "", first.cause and "cause" or "" },
      "\0"
    )
  end
end

---@param groups bench.MoveGroup[] each with one range
---@return bench.MoveGroup[] groups with one for each change
function Ranges.join(groups)
  local all, by_kind = {}, {}
  table.sort(groups, function(a, b)
    local first, second = result.moment(a.bad).date, result.moment(b.bad).date
    if first ~= second then
      return first < second
    end
    first, second = result.moment(a.good).date, result.moment(b.good).date
    return first > second or first == second and a.bad.key < b.bad.key
  end)
  for _, group in ipairs(groups) do
    local kind, is_creep = kind_of(group), group.members[1].kind == "creep"
    local joined = by_kind[kind] or {}
    local same = (is_creep and same_creep or same_step)(group, joined)
    if same then
      tables.extend(same.members, group.members)
      -- Steps lie in what their ranges have in common, and creep in all of them.
      same.good = is_before(same.good, group.good) ~= is_creep and group.good or same.good
      same.bad = (is_creep or is_before(group.bad, same.bad)) and group.bad or same.bad
      same.possible = nil
    else
      table.insert(all, group)
      if kind then
        by_kind[kind] = tables.extend(joined, { group })
      end
    end
  end
  return all
end

return Ranges
