-- Gives the cases that have been screened their further pairs, the likeliest regressions first.
--
-- The sign test allows for a look after every pair. So however the time is divided, its chance of a false alarm holds.
local process = require "bench.process"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").time_limit

local focus = {}

---@param look bench.FirstLook
---@return number weight its claim on the time, as a multiple of that of a case that looks the same
local function weight_of(look)
  local worst = look.is_suspect and math.huge or (look.session.standing or {}).worst or 0
  return tuning.urgency ^ math.min(math.max(worst, 0), tuning.most_thresholds)
end

---@param open bench.FirstLook[]
---@return bench.FirstLook[] batch those that have had the least of what they can claim
local function next_batch(open)
  local ranked, had = tables.slice(open, 1), {}
  for _, look in ipairs(open) do
    had[look] = look.is_suspect and 0 or look.session.seconds / weight_of(look)
  end
  tables.sort(ranked, function(a, b)
    return had[a] < had[b]
  end)
  local last = had[ranked[math.ceil(#ranked * tuning.batch)]]
  -- The urgent ones lead. The others keep their order, in which neighbours have the same workers.
  local urgent = tables.filter(ranked, function(look)
    return had[look] <= last and weight_of(look) >= tuning.urgency ^ tuning.most_thresholds
  end)
  return urgent[1] and urgent or tables.filter(open, function(look)
    return had[look] <= last
  end)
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
        -- To go on costs its set-up again, so a step is at least as long as all before it.
        local seconds = math.max(weight_of(look) * left / #open / 2, session.seconds)
        step(look, { ends = process.now() + math.min(seconds, left * tuning.one_step) })
      end
    end
    open = tables.filter(open, function(look)
      return look.session.is_paused and not look.is_unaffordable
    end)
  end
  return unaffordable
end

return focus
