-- The stretches of a line of commits that no span covers, and what to do about each.
local tables = require "bench.util.tables"
local tuning = require("default_tuning").gaps

local gaps = {}

---@class bench.Stretch a gap, by its places
---@field case string
---@field metric? string
---@field from integer
---@field to integer
---@field holes bench.Hole[] within it, in the order of storing
---@field tries bench.Hole[] those whose base is its start
---@field next_span? bench.PlacedSpan the clear one that follows it
---@field is_one_base boolean all that was compared within it had its start as the base
---@field lasting? bench.Hole one that no further try can mend

---@class bench.Cover all that is known of one line
---@field tip integer
---@field spans bench.PlacedSpan[] of the pool, in the order of storing
---@field others bench.PlacedSpan[] of other machines
---@field holes bench.Hole[] of the pool's spans that have a base on the line
---@field having fun(case: string, metric: string): table<string, any> ids of the heads with that metric

---@param clear { from: integer, to: integer, key?: integer }[] sorted by their starts
---@param origin integer
---@param tip integer
---@return { from: integer, to: integer, next_span?: table }[]
local function uncovered(clear, origin, tip)
  local found, reached = {}, origin
  for _, span in ipairs(clear) do
    if span.from > reached and reached < tip then
      table.insert(found, { from = reached, to = math.min(span.from, tip), next_span = span.key and span })
    end
    reached = math.max(reached, span.to)
  end
  tables.append(found, reached < tip and { from = reached, to = tip })
  return found
end

---@param a { from: integer }
---@param b { from: integer }
---@return boolean
local function starts_before(a, b)
  return a.from < b.from
end

---A case is accounted for from its first measurement on. A machine that is new goes on from where the others were.
---@param cover bench.Cover
---@param first bench.PlacedSpan that has the case
---@param name string
---@param is_compared boolean that span had a base with it
---@return integer place
local function origin_of(cover, first, name, is_compared)
  local origin, reached = is_compared and first.from or first.to, nil
  for _, span in ipairs(cover.others) do
    if span.key < first.key and span.cases[name] then
      reached = math.max(reached or 0, span.to)
    end
  end
  return math.min(origin, reached or origin)
end

---@param stretch table its ends
---@param about { case: string, metric?: string }
---@param holes bench.Hole[]
---@param spans bench.PlacedSpan[] of the case that have a base
---@return bench.Stretch
local function described(stretch, about, holes, spans)
  local within = tables.filter(holes, function(hole)
    return hole.span.from < stretch.to and hole.span.to > stretch.from
  end)
  local tries = tables.filter(within, function(hole)
    return hole.span.from == stretch.from and hole.cause ~= "few_runs"
  end)
  local later = tables.filter(spans, function(span)
    return span.from > stretch.from and span.from < stretch.to
  end)
  return tables.merge(stretch, about, { holes = within, tries = tries, is_one_base = not later[1] })
end

---@class bench.CaseCover
---@field name string
---@field origin integer
---@field spans bench.PlacedSpan[] that ran it on both sides, sorted by their starts
---@field gaps bench.Stretch[] of the whole case
---@field holes bench.Hole[] likewise

---@param cover bench.Cover
---@param case bench.CaseCover
---@param holes bench.Hole[] of one of its metrics
---@return bench.Stretch[]
local function of_metric(cover, case, holes)
  local metric, causes, origin = holes[1].metric, tables.index(holes, "cause"), case.origin
  local by_span, about = tables.index(holes, "span"), { case = case.name, metric = metric }
  -- Two sides that both lack the metric have no row on it, and so no hole.
  local having = (causes.missing or causes.added) and cover.having(case.name, metric --[[@as string]])
  local clear, found, has_it_at = tables.slice(case.gaps, 1), {}, {}
  local first = math.huge
  for _, span in ipairs(case.spans) do
    local wanted, hole, has_it = span.cases[case.name], by_span[span], not having or having[span.result]
    has_it_at[span.to] = has_it_at[span.to] or has_it
    if has_it or hole then
      first = math.min(first, hole and hole.cause == "added" and span.to or span.from)
    end
    if has_it and not hole and (wanted == true or tables.contains(wanted, metric)) then
      table.insert(clear, span)
    end
  end
  for _, span in tables.each(having and cover.spans) do
    first = having[span.result] and math.min(first, span.to) or first
  end
  table.sort(clear, starts_before)
  for _, hole in ipairs(holes) do
    if hole.cause == "unit" and uncovered(clear, hole.span.from, hole.span.to)[1] then
      local stretch = described({ from = hole.span.from, to = hole.span.to }, about, { hole }, {})
      table.insert(found, tables.merge(stretch, { lasting = hole }))
    end
  end
  clear = tables.flatten(clear, found)
  table.sort(clear, starts_before)
  local all = tables.flatten(holes, case.holes) -- a try for this metric may fail as a whole
  table.sort(all, function(a, b)
    return a.key < b.key
  end)
  for _, ends in ipairs(uncovered(clear, math.max(origin, math.min(first, cover.tip)), cover.tip)) do
    local stretch = described(ends, about, all, case.spans)
    if having and not has_it_at[stretch.to] and not ends.next_span then
      stretch.lasting = tables.filter(stretch.holes, function(hole)
        return hole.cause == "missing"
      end)[1]
    end
    table.insert(found, stretch)
  end
  return found
end

---@param cover bench.Cover
---@param first bench.PlacedSpan that has the case
---@param name string
---@param holes bench.Hole[] of the case and its metrics
---@param sorted bench.PlacedSpan[] those with a base, by their starts
---@return bench.Stretch[]
local function of_case(cover, first, name, holes, sorted)
  local case, is_holed, clear, by_metric = { name = name, spans = {}, holes = {} }, {}, {}, {}
  for _, hole in ipairs(holes) do
    if hole.metric then
      by_metric[hole.metric] = tables.extend(by_metric[hole.metric] or {}, { hole })
    else
      is_holed[hole.span] = true
      table.insert(case.holes, hole)
    end
  end
  for _, span in ipairs(sorted) do
    local wanted = not is_holed[span] and span.cases[name]
    if wanted then
      case.spans[#case.spans + 1] = span
      clear[#clear + 1] = wanted == true and span or nil
    end
  end
  case.origin = origin_of(cover, first, name, first.from ~= nil and not is_holed[first])
  case.gaps = tables.map(uncovered(clear, case.origin, cover.tip), function(ends)
    return described(ends, { case = name }, case.holes, case.spans)
  end)
  local found = tables.slice(case.gaps, 1)
  for _, own in tables.sorted(by_metric) do
    tables.extend(found, of_metric(cover, case, own))
  end
  return found
end

---@param cover bench.Cover
---@return bench.Stretch[] stretches of all cases
---@return table<string, bench.PlacedSpan> last the span at which each case was last good
function gaps.of(cover)
  local first, last, by_case, found = {}, {}, {}, {}
  -- Most spans have the same set of cases, so only the first and the last of each set are looked into.
  local sets, newest = {}, {}
  for _, span in ipairs(cover.spans) do
    tables.append(sets, not newest[span.cases] and span)
    newest[span.cases] = span.to >= (newest[span.cases] or span).to and span or newest[span.cases]
  end
  for _, span in ipairs(sets) do
    local late = newest[span.cases]
    for name in pairs(span.cases) do
      local known = last[name] or late
      first[name] = first[name] or span
      last[name] = (late.to > known.to or late.to == known.to and late.key > known.key) and late or known
    end
  end
  for _, hole in ipairs(cover.holes) do
    by_case[hole.case_name] = tables.extend(by_case[hole.case_name] or {}, { hole })
  end
  local sorted = tables.filter(cover.spans, function(span)
    return span.from
  end)
  tables.sort(sorted, starts_before)
  for name, span in tables.sorted(first) do
    tables.extend(found, of_case(cover, span, name, by_case[name] or {}, sorted))
  end
  return found, last
end

---After its last try, a gap gets another once its case is decided again, and whenever it has doubled.
---@param stretch bench.Stretch
---@return boolean is_due
function gaps.is_due(stretch)
  local last = stretch.tries[#stretch.tries]
  if stretch.lasting or #stretch.tries < tuning.most_tries then
    return not stretch.lasting
  end
  local since = #tables.filter(stretch.holes, function(hole)
    return hole.key > last.key
  end)
  return stretch.next_span ~= nil and stretch.next_span.key > last.span.key or 2 * since >= #stretch.holes
end

---A gap is told when its tries are used up, and again only if it has grown.
---@param stretch bench.Stretch
---@return string[] ids of the heads whose report tells of it
function gaps.told_with(stretch)
  if stretch.lasting then
    return { stretch.lasting.span.result }
  end
  local ids, tries = {}, stretch.tries
  for number = tuning.most_tries, #tries do
    local has_grown = tries[number].span.to > tries[number - 1].span.to
    tables.append(ids, (number == tuning.most_tries or has_grown) and tries[number].span.result)
  end
  return ids
end

return gaps
