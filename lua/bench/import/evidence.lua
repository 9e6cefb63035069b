-- The two sides of a comparison of stored results. A commit may have been measured several times, and against
-- several bases, so each case takes the measurement that says most about these two.
local confirmations = require "bench.judge.confirmation"
local contexts = require "bench.judge.context"
local errors = require "bench.util.errors"
local lookup = require "bench.store.lookup"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local evidence = {}

---@alias bench.Sides { base: bench.Result, head: bench.Result }

---@param listings bench.Listing[]
---@param like bench.Scope
---@return bench.Listing[] listings of the same project, variant and environment
local function alike(listings, like)
  return tables.filter(listings, function(one)
    return one.project == like.project and one.variant == like.variant and one.environment == like.environment
  end)
end

---@param store bench.Store
---@param olds bench.Listing[]
---@param news bench.Listing[]
---@return bench.Sides[] sides that a run has compared, whichever was its head
local function compared_sides(store, olds, news)
  local found = {}
  for _, heads in ipairs { news, olds } do
    local others = tables.index(heads == news and olds or news, "id")
    for _, listing in ipairs(heads) do
      for _, id in ipairs(results.bases(store, listing.id)) do
        if others[id] then
          local base, head = results.load(store, id), results.load(store, listing.id)
          table.insert(found, heads == news and { base = base, head = head } or { base = head, head = base })
        end
      end
    end
  end
  return found
end

---@param sides bench.Sides
---@param wanted bench.CaseResult as the head has it last
---@return number weight of what they say of the case: 0 unless it was paired, and most if it was confirmed
local function weight_of(sides, wanted)
  local base, head = result.case(sides.base, wanted.name), result.case(sides.head, wanted.name)
  if not (base and head and head.status == wanted.status and head.fingerprint == wanted.fingerprint) then
    return 0
  end
  local confirmation = confirmations.of(contexts.new(sides.base, sides.head, { rules = {} }), base, head)
  if confirmation and confirmation.base then
    return math.huge
  end
  return result.are_paired(base, head) and (head.runs or 1) or 0
end

---@param subject bench.Result
---@param cases table<string, bench.CaseResult> in place of its own, or besides them
---@return bench.Result
local function with_cases(subject, cases)
  local list = tables.map(subject.cases, function(case)
    return cases[case.name] or case
  end)
  for name, case in tables.sorted(cases) do
    tables.append(list, not result.case(subject, name) and case)
  end
  return tables.merge(subject, { cases = list })
end

---@param store bench.Store
---@param olds bench.Listing[] what the base's name stands for
---@param news bench.Listing[] likewise; none for a head from a file
---@param head bench.Result the latest
---@return bench.Result base
---@return bench.Result head
---@return table<string, bench.Sides> origins by case, where a run measured its two sides together
function evidence.best(store, olds, news, head)
  olds = tables.filter(olds, function(listing)
    return listing.id ~= head.id or not news[1]
  end)
  if not olds[1] then
    errors.usage("both sides are the same result, %s, so there is nothing to compare", result.title(head))
  end
  local candidates, origins, counts = compared_sides(store, olds, alike(news, head)), {}, {}
  local latest = lookup.whole(store, alike(olds, head)[1] and alike(olds, head) or olds)
  local before, after, main = {}, {}, latest
  for _, case in ipairs(head.cases) do
    local best, most = nil, 0
    for _, sides in ipairs(candidates) do
      local weight = weight_of(sides, case)
      if weight > most then
        best, most = sides, weight
      end
    end
    before[case.name] = result.case(best and best.base or latest, case.name)
    if best then
      after[case.name], origins[case.name] = result.case(best.head, case.name), best
      counts[best.base] = (counts[best.base] or 0) + 1
      main = counts[best.base] > (counts[main] or 0) and best.base or main
    end
  end
  return with_cases(main, before), with_cases(head, after), origins
end

return evidence
