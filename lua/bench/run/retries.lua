-- A case that was left undecided keeps its base, and is tried again.
local coverage = require "bench.store.coverage"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").stopping
local verdicts = require "bench.store.verdicts"

local retries = {}

---The undecided comparisons of a case with one base, since the last that was decided.
---@param store bench.Store
---@param scope bench.Scope
---@param case_name string
---@param base_point string
---@return bench.StoredVerdict[] tries an undecided row of each, oldest first
function retries.tries(store, scope, case_name, base_point)
  local tries = {}
  for _, of_head in
    ipairs(tables.group(verdicts.against(store, scope, case_name, base_point), function(verdict)
      return verdict.result
    end))
  do
    local open = tables.index(of_head, "undecided")[true]
    tries = open and tables.extend(tries, { open }) or {}
  end
  return tries
end

---@param store bench.Store
---@param scope bench.Scope
---@param id string of a head
---@return table<string, bench.StoredVerdict[]> tries by case, for those that it left undecided
local function tries_of(store, scope, id)
  local by_case = {}
  for _, verdict in ipairs(verdicts.undecided(store, scope, id)) do
    local name = verdict.case_name
    by_case[name] = by_case[name] or retries.tries(store, scope, name, verdict.base_point)
  end
  return by_case
end

---@param store bench.Store
---@param scope bench.Scope
---@param id string of a head
---@return table<string, bench.StoredVerdict> last_tries by case, for those whose base must not advance to it
function retries.held_at(store, scope, id)
  local held = {}
  for name, tries in pairs(tries_of(store, scope, id)) do
    held[name] = #tries < tuning.most_tries and tries[#tries] or nil
  end
  return held
end

---@param store bench.Store
---@param scope bench.Scope
---@param measured table<string, bench.MeasuredCase> of a commit
---@return table<string, bench.StoredVerdict> last_tries as for a head
function retries.held(store, scope, measured)
  local held = {}
  for id in
    pairs(tables.index(
      tables.map(tables.keys(measured), function(name)
        return measured[name]
      end),
      "id"
    ))
  do
    for name, last in pairs(retries.held_at(store, scope, id)) do
      held[name] = measured[name] and measured[name].id == id and last or held[name]
    end
  end
  return held
end

local holders = setmetatable({}, { __mode = "k" }) -- by table of last tries, which is asked about every case

---A harness runs all of its benchmarks at once, so one that is held holds the others.
---@param held table<string, bench.StoredVerdict> which must not change afterwards
---@param name string of a case
---@return bench.StoredVerdict? last_try
function retries.of_case(held, name)
  if not holders[held] then
    local by_name = {}
    for other, last in tables.sorted(held) do
      for ending in (other .. "/"):gmatch "()/" do
        by_name[other:sub(1, ending - 1)] = by_name[other:sub(1, ending - 1)] or last
      end
    end
    holders[held] = by_name
  end
  return holders[held][name]
end

---@param store bench.Store
---@param scope bench.Scope
---@param try bench.StoredVerdict
---@param memo table what was asked of the store for other cases
---@return boolean said the try's base was itself given up on
local function was_said(store, scope, try, memo)
  local point = "at " .. try.base_point
  memo[point] = memo[point] or coverage.measured(store, scope, try.base_point)
  local id = (memo[point][try.case_name] or {}).id or try.base_result --[[@as string]]
  memo[id] = memo[id] or tries_of(store, scope, id)
  return #(memo[id][try.case_name] or {}) >= tuning.most_tries
end

---@param row bench.Row
---@param case bench.CaseResult
---@return string
local function advice_for(row, case)
  if not row.metric then
    return "Mend the build or the workload at that commit"
  elseif case.timing == false then
    return "It runs once, and this metric varies. Leave out timing = false, or raise the metric's threshold"
  elseif row.method ~= "paired" then
    return 'Its two sides are measured apart. Give the project a "repo", or raise the threshold'
  end
  local duet = not case.duet and ', duet = "auto"' or ""
  local machine = case.busy and "a machine that is not busy with other work" or "a quieter machine"
  return ("More runs (budget, runs)%s, a shorter workload or %s would help"):format(duet, machine)
end

---The cases whose last try a head was. Of several such in a row, only the first is told.
---@param store bench.Store
---@param head bench.Result
---@return bench.Undecidable[]
function retries.given_up(store, head)
  local found, whole, memo = {}, nil, {}
  for name, tries in tables.sorted(tries_of(store, head, head.id)) do
    local last = tries[tuning.most_tries]
    if last and last.result == head.id and not was_said(store, head, last, memo) then
      whole = whole or assert(results.load(store, head.id))
      found[#found + 1] = {
        case = name,
        metric = last.metric,
        variant = head.variant,
        range = { last.base_point, result.point(head) },
        tries = tuning.most_tries,
        reason = last.row.reason,
        advice = advice_for(last.row, assert(result.case(whole, name))),
      }
    end
  end
  return found
end

return retries
