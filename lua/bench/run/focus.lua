-- Gives the cases that have been screened their further pairs, the likeliest regressions first.
--
-- The sign test allows for a look after every pair. So however the time is divided, its chance of a false alarm holds.
local process = require "bench.process"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").time_limit

local CHEAP_PAIR = require("default_tuning").stopping.cheap_pair

local focus = {}

---A case that looks far better has either improved, or was disturbed by enough to hide a regression.
---@param standing? bench.Standing
---@return number thresholds by which it looks worse, or as much in need of pairs
local function concern_of(standing)
  return standing and math.max(standing.worst or 0, (standing.furthest or 0) * tuning.if_better) or 0
end

---@param thresholds number
---@return number weight a case's claim on the time, as a multiple of that of one that looks the same
local function weight_of(thresholds)
  return tuning.urgency ^ math.min(thresholds, tuning.most_thresholds)
end

---@param look bench.FirstLook
---@return number thresholds
local function worst_of(look)
  return look.is_suspect and math.huge or concern_of(look.session.standing)
end

---A slow case has had few pairs, so it often looks bad by luck, and it takes long to show that.
---@param look bench.FirstLook
---@return number
local function promise_of(look)
  return worst_of(look) / math.max(look.session.elapsed / look.session.done, CHEAP_PAIR)
end

---@param open bench.FirstLook[]
---@return bench.FirstLook[] batch those that have had the least of what they can claim
local function next_batch(open)
  local ranked, had = tables.slice(open, 1), {}
  for _, look in ipairs(open) do
    had[look] = look.is_suspect and 0 or look.session.seconds / weight_of(worst_of(look))
  end
  tables.sort(ranked, function(a, b)
    return had[a] < had[b]
  end)
  local last = had[ranked[math.ceil(#ranked * tuning.batch)]]
  -- The urgent ones lead, the most promising first. The others keep their order, in which neighbours have the same workers.
  local urgent = tables.filter(ranked, function(look)
    return had[look] <= last and worst_of(look) >= tuning.most_thresholds
  end)
  tables.sort(urgent, function(a, b)
    return promise_of(a) > promise_of(b)
  end)
  return urgent[1] and urgent or tables.filter(open, function(look)
    return had[look] <= last
  end)
end

---Most cases look bad by luck. Their next pairs show that, and then their claim on the time is gone.
---@param look bench.FirstLook
---@param left number seconds
---@param open integer the cases that want a part of those
---@return bench.Pause
local function pause_for(look, left, open)
  -- To go on costs its set-up again, so a step is at least as long as all before it.
  local began, least = process.now(), look.session.seconds
  return {
    ends = began + left * tuning.one_step,
    ends_for = function(standing)
      return began + math.max(weight_of(concern_of(standing)) * left / open / 2, least)
    end,
  }
end

---@param open bench.FirstLook[] that are paused
---@param limit bench.TimeLimit
---@param step fun(look: bench.FirstLook, pause: bench.Pause) measures on
---@return bench.FirstLook[] open those that are still paused when the time is up
function focus.run(open, limit, step)
  local unaffordable = {}
  while open[1] do
    for _, look in ipairs(next_batch(open)) do
      local session, left = look.session, limit:left()
      if session.overhead + session.elapsed / session.done >= left then
        look.is_unaffordable = true
        table.insert(unaffordable, look)
      else
        step(look, pause_for(look, left, #open))
      end
    end
    open = tables.filter(open, function(look)
      return look.session.is_paused and not look.is_unaffordable
    end)
  end
  return unaffordable
end

return focus
