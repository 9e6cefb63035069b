-- Joins the results of shards into what one run would have given.
local judged_rows = require "bench.judge.rows"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local parts = {}

---What one shard measured.
---@class bench.Part
---@field shard bench.Shard
---@field results bench.Result[]
---@field comparisons bench.Comparison[]

---@param subjects bench.Result[] of which only those from shards are taken
---@param comparisons bench.Comparison[]
---@return bench.Part[]
function parts.of(subjects, comparisons)
  local sharded = tables.filter(subjects, function(subject)
    return subject.shard
  end)
  local groups = tables.group(sharded, function(subject)
    return ("%s %d"):format(subject.shard.work, subject.shard.index)
  end)
  return tables.map(groups, function(group)
    local by_id = tables.index(group, "id")
    local own = tables.filter(comparisons, function(comparison)
      return by_id[comparison.head]
    end)
    return { shard = group[1].shard, results = group, comparisons = own }
  end)
end

---@param present table<integer, any> by shard
---@param count integer
---@return string? words on the parts that are missing
function parts.missing(present, count)
  local names = {}
  for index = 1, math.min(count, 10000) do
    tables.append(names, not present[index] and ("%d/%d"):format(index, count))
  end
  return names[1] and "a sharded run lacks part " .. text.some(names, 20)
end

---Sorts cases or rows into the order in which the recipe has them, and drops those that come twice.
---@param items table[]
---@param name_of fun(item: table): string, string? the case's name, and what else tells it apart
---@param order string[]
---@return table[]
local function in_order(items, name_of, order)
  local rank, seen, places = {}, {}, {}
  for index, name in ipairs(order) do
    rank[name] = index
  end
  items = tables.filter(items, function(item)
    local name, more = name_of(item)
    local key = name .. "\0" .. (more or "")
    local is_new = not seen[key]
    seen[key], places.count = true, (places.count or 0) + 1
    places[item] = { rank[name] or rank[name:match "^[^/]*"] or #order + 1, places.count }
    return is_new
  end)
  table.sort(items, function(a, b)
    local first, second = places[a], places[b]
    return first[1] < second[1] or first[1] == second[1] and first[2] < second[2]
  end)
  return items
end

---@param pieces bench.Result[] of one commit, variant and role
---@return bench.Result
local function join_results(pieces)
  local whole, cases = tables.merge(pieces[1]), {}
  for _, piece in ipairs(pieces) do
    tables.extend(cases, piece.cases)
    whole.date, whole.interrupted =
      piece.date < whole.date and piece.date or whole.date, whole.interrupted or piece.interrupted
    whole.suites = (whole.suites or piece.suites) and tables.merge(whole.suites, piece.suites)
    whole.left = piece ~= pieces[1] and piece.left and tables.flatten(whole.left, piece.left) or whole.left
    if piece.failure then
      whole.failure, whole.status = piece.failure, piece.status
    end
  end
  whole.cases = in_order(cases, function(case)
    return case.name
  end, whole.shard.order or {})
  whole.id = text.sha256(table.concat(tables.pluck(pieces, "id"), " ")):sub(1, 32)
  whole.in_history, whole.shard = whole.shard.in_history == true, nil
  result.settle(whole)
  return whole
end

---@param list bench.Part[] of one run, in the order of their shards
---@return bench.Result[] results
---@return bench.Comparison[] comparisons
function parts.join(list)
  local pieces, compared, whole_of = {}, {}, {}
  for _, part in ipairs(list) do
    tables.extend(pieces, not part.shard.empty and part.results or nil)
    tables.extend(compared, part.comparisons)
  end
  -- Machines of different kinds keep results of their own.
  local groups = tables.group(pieces, function(piece)
    return piece.shard.by ~= "case" and piece
      or table.concat({ piece.role or "", piece.commit or "", piece.variant, piece.environment }, "\0")
  end)
  local joined = tables.map(groups, function(group)
    local whole = join_results(group)
    for _, piece in ipairs(group) do
      whole_of[piece.id] = whole
    end
    return whole
  end)
  compared = tables.map(compared, function(comparison)
    local base = whole_of[comparison.base or ""]
    return tables.merge(comparison, { head = whole_of[comparison.head].id, base = base and base.id })
  end)
  local by_id = tables.index(joined, "id")
  local comparisons = tables.map(
    tables.group(compared, function(comparison)
      return comparison.head .. (comparison.base or "")
    end),
    function(same)
      local rows, notes = {}, {}
      for _, comparison in ipairs(same) do
        tables.extend(rows, comparison.rows)
        tables.extend(notes, comparison.notes)
      end
      rows = in_order(rows, function(row)
        return row.case, row.metric
      end, tables.pluck(by_id[same[1].head].cases, "name"))
      return tables.merge(
        same[1],
        { rows = rows, notes = notes[1] and notes, geometric_mean = judged_rows.geometric_mean(rows) }
      )
    end
  )
  return joined, comparisons
end

return parts
