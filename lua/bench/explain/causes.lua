-- Finds the functions whose weight differs between two sides, beyond what their pairs of profiles scatter.
local moved_code = require "bench.explain.moved_code"
local profiles = require "bench.explain.profile"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").explain

local causes = {}

local MOST = 50

---@class bench.ProfilePairs
---@field base bench.Profile[] the nth of both were made together
---@field head bench.Profile[]
---@field functions bench.Function[]
---@field is_exact? boolean one pair says all
---@field doubt? number[] how far lower and higher the head's whole may be, as a share; it adds to each function's interval
---@field scale_doubt? number[] likewise for the wholes of both sides together; it stretches each interval
---@field least number the smallest difference that is worth a line

---The change of the whole. With an anchor, it is what follows if the anchor's stacks have not changed.
---@param base bench.Profile[]
---@param head bench.Profile[]
---@param is_anchor? fun(stack: integer[]): boolean
---@return number? change nil if the anchor is too small a part
---@return number doubt half the width of its interval
function causes.whole_change(base, head, is_anchor)
  ---@param profile bench.Profile
  ---@return number
  local function anchor_of(profile)
    local sum = 0
    for stack, weight in pairs(profile) do
      sum = sum + (is_anchor and is_anchor(stack) and weight or 0)
    end
    return is_anchor and sum or 1
  end
  local ratios = {}
  for index in ipairs(base) do
    local before, after =
      profiles.total(base[index]) / anchor_of(base[index]), profiles.total(head[index]) / anchor_of(head[index])
    if is_anchor and math.max(before, after) > 20 then
      return nil, math.huge
    end
    ratios[index] = math.log(after / before)
  end
  local count, middle = #ratios, stats.median(ratios)
  local half = count > 1 and stats.t_critical(tuning.alpha, count - 1) * stats.deviation(ratios) / math.sqrt(count) or 0
  if count >= 12 then -- the sign test's interval, which a few disturbed runs do not widen
    local rank = math.max(math.floor((count + 1 - 2.33 * math.sqrt(count)) / 2), 1)
    local low, high = stats.ranked(ratios, rank, count + 1 - rank)
    half = math.max(high - middle, middle - low)
  end
  return math.exp(middle) - 1, math.exp(half) - 1
end

---A drift in the machine's speed hits all functions of a run alike. So each run keeps only its shares,
---and the two sides' totals are set once.
---@param list bench.Profile[]
---@param total number
---@return bench.Profile[]
function causes.as_shares_of(list, total)
  return tables.map(list, function(profile)
    return profiles.scaled(profile, total / profiles.total(profile))
  end)
end

---@param pairs_ bench.ProfilePairs
---@param owners_of fun(stack: integer[]): integer[] the functions that a stack counts for
---@return table<integer, { base: number[], head: number[] }> weights by function, for each pair
local function weights_by(pairs_, owners_of)
  local weights, owners = {}, {}
  for _, side in ipairs { "base", "head" } do
    for index, profile in ipairs(pairs_[side]) do
      for stack, weight in pairs(profile) do
        owners[stack] = owners[stack] or owners_of(stack)
        for _, number in ipairs(owners[stack]) do
          weights[number] = weights[number] or { base = {}, head = {} }
          weights[number][side][index] = (weights[number][side][index] or 0) + weight
        end
      end
    end
  end
  return weights
end

---@class bench.Difference: bench.Cause
---@field number integer of its function

---@param pairs_ bench.ProfilePairs
---@param weights table<integer, { base: number[], head: number[] }>
---@param alpha number for all of them together
---@return bench.Difference[] differences that are shown beyond doubt, the largest first
local function differences(pairs_, weights, alpha)
  local count, candidates = #pairs_.base, {}
  for number, own in tables.sorted(weights) do
    local base, head, values = 0, 0, {}
    for index = 1, count do
      local before, after = own.base[index] or 0, own.head[index] or 0
      base, head, values[index] = base + before / count, head + after / count, after - before
    end
    -- One that is too small to differ by enough is no test, and needs no share of the allowance.
    tables.append(
      candidates,
      math.max(base, head) >= pairs_.least and { number = number, base = base, head = head, values = values }
    )
  end
  local critical = count > 1 and candidates[1] and stats.t_critical(alpha / #candidates, count - 1) or 0
  local found = tables.map(candidates, function(one)
    local difference, scatter = one.head - one.base, count > 1 and stats.deviation(one.values) / math.sqrt(count) or 0
    local below, above = table.unpack(tables.map(pairs_.doubt or { 0, 0 }, function(doubt)
      return math.sqrt((critical * scatter) ^ 2 + (doubt * math.min(one.base, one.head)) ^ 2)
    end))
    local interval = (count > 1 or pairs_.is_exact) and { difference - below, difference + above } or nil
    if interval and pairs_.scale_doubt then
      local least, most = math.max(0, 1 - pairs_.scale_doubt[1]), 1 + pairs_.scale_doubt[2]
      interval = { stats.range { interval[1] * least, interval[1] * most, interval[2] * least, interval[2] * most } }
    end
    return (difference > below or difference < -above)
        and math.abs(difference) >= pairs_.least
        and { number = one.number, base = one.base, head = one.head, difference = difference, interval = interval }
      or nil
  end)
  table.sort(found, function(a, b)
    return math.abs(a.difference) > math.abs(b.difference)
      or math.abs(a.difference) == math.abs(b.difference) and a.number < b.number
  end)
  return found
end

---@param stack integer[]
---@param leaders table<integer, integer>
---@return integer[] functions each once
local function members(stack, leaders)
  local seen = {}
  for _, number in ipairs(stack) do
    seen[leaders[number] or number] = true
  end
  return tables.keys(seen)
end

---Where the difference is spread over many callees, the innermost function that holds most of it is the cause.
---@param pairs_ bench.ProfilePairs
---@param leaders table<integer, integer>
---@param named table<integer, any> functions whose own difference is a cause already
---@param total number of the base
---@return bench.Difference? difference
local function inclusive_cause(pairs_, leaders, named, total)
  local rest = weights_by(pairs_, function(stack)
    return named[leaders[stack[#stack]] or stack[#stack]] and {} or members(stack, leaders)
  end)
  local found, best = differences(pairs_, rest, tuning.alpha / 4), nil
  -- A caller that was renamed takes all its callees from the old name to the new one.
  local is_renamed = tables.index(found, "base")[0] and tables.index(found, "head")[0]
  found = tables.filter(found, function(one)
    return not is_renamed or one.base > 0 and one.head > 0
  end)
  for _, one in ipairs(found) do
    local holds_most = one.difference / found[1].difference >= 0.7 and one.base < 0.9 * total and not named[one.number]
    best = holds_most and (not best or one.base + one.head < best.base + best.head) and one or best
  end
  return best and tables.merge(best, { inclusive = true })
end

---@param moves table<integer[], number> each stack's difference
---@param cause bench.Difference
---@param leaders table<integer, integer>
---@return integer[] callers outwards, for as long as each brought most of the difference
local function callers_of(moves, cause, leaders)
  local places, chain = {}, {}
  for stack in pairs(moves) do
    for place = cause.inclusive and 1 or #stack, #stack do
      places[stack] = places[stack] or (leaders[stack[place]] or stack[place]) == cause.number and place or nil
    end
  end
  while #chain < 64 do
    local shares, best = {}, nil
    for stack, place in pairs(places) do
      local caller = stack[place - 1] or 0
      shares[caller] = (shares[caller] or 0) + moves[stack] / cause.difference
    end
    for caller, share in tables.sorted(shares) do
      best = caller > 0 and share >= 0.5 and share > (shares[best] or 0) and caller or best
    end
    if not best then
      break
    end
    tables.append(chain, (leaders[best] or best) ~= cause.number and best)
    for stack, place in pairs(places) do
      places[stack] = stack[place - 1] == best and place - 1 or nil
    end
  end
  return chain
end

---@class bench.Differences
---@field causes bench.Cause[]
---@field base bench.Profile the mean
---@field head bench.Profile
---@field unexplained number

---@param pairs_ bench.ProfilePairs
---@param is_touched? fun(one: bench.Function): boolean by the commits' diff; it may fill in the file and line
---@return bench.Differences
function causes.find(pairs_, is_touched)
  local base, head, functions = profiles.mean(pairs_.base), profiles.mean(pairs_.head), pairs_.functions
  local leaders, moves = moved_code.join(base, head, pairs_.least), profiles.scaled(base, -1)
  for stack, weight in pairs(head) do
    moves[stack] = (moves[stack] or 0) + weight
  end
  local own = weights_by(pairs_, function(stack)
    return { leaders[stack[#stack]] or stack[#stack] }
  end)
  local found = tables.slice(differences(pairs_, own, tuning.alpha * 3 / 4), 1, MOST)
  local thin = inclusive_cause(pairs_, leaders, tables.index(found, "number"), profiles.total(base))
  local place, unexplained = 1, profiles.total(head) - profiles.total(base)
  while thin and found[place] and math.abs(found[place].difference) >= math.abs(thin.difference) do
    place = place + 1
  end
  if thin then
    table.insert(found, place, thin)
  end
  local list = tables.map(found, function(one)
    local about, cause, with_callees = functions[one.number], tables.merge(one), 0
    cause.changed = is_touched and is_touched(about)
    for number, leader in tables.sorted(leaders) do
      if leader == one.number and number ~= leader then
        cause.was = tables.extend(cause.was or {}, { functions[number].name })
        cause.changed = cause.changed or is_touched and is_touched(functions[number])
      end
    end
    local callers = tables.map(cause.changed and {} or callers_of(moves, one, leaders), function(number)
      return functions[number]
    end)
    local touched = is_touched and tables.filter(callers, is_touched)[1]
    cause.caller, cause.caller_changed = (touched or callers[1] or {}).name, touched and true or nil
    for stack, move in pairs(moves) do
      with_callees = with_callees + (tables.contains(stack, one.number) and move or 0)
    end
    cause.inclusive_difference = not one.inclusive and not cause.was and with_callees or nil
    cause.number, unexplained = nil, unexplained - one.difference
    return tables.merge(cause, about)
  end)
  return { causes = list, base = base, head = head, unexplained = unexplained }
end

return causes
