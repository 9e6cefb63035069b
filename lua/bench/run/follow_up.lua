-- What comes after a case's first measurement: more time if it is undecided, then its confirmation.
local Runner = require "bench.measure.runner"
local log = require "bench.util.log"
local side_by_side = require "bench.measure.side_by_side"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local MOST_WARNINGS = 3

---@class bench.FirstLook
---@field session bench.Session
---@field confirmers bench.Confirmer[]
---@field needs_all_cases? boolean it cannot be judged before the others are measured

---@class bench.FollowUp
---@field private waiting bench.FirstLook[] for the time that the other cases leave
---@field private unjudged bench.FirstLook[] those that need all cases
---@field private spare number seconds
---@field private hopeless integer the cases that had too few pairs to be decided
local FollowUp = {}
FollowUp.__index = FollowUp

---@return bench.FollowUp
function FollowUp.new()
  return setmetatable({ waiting = {}, unjudged = {}, spare = 0, hopeless = 0 }, FollowUp)
end

---@private
---@param look bench.FirstLook
function FollowUp:conclude(look)
  local warning, is_expected = side_by_side.why_hopeless(look.session)
  self.hopeless = self.hopeless + (warning and 1 or 0)
  if warning and self.hopeless <= MOST_WARNINGS then
    local warn = is_expected and log.warn or log.alert
    warn("%s", warning)
  end
  for _, confirmer in ipairs(look.confirmers) do
    confirmer:confirm()
  end
end

---@param look bench.FirstLook
---@return boolean
local function wants_more_time(look)
  local session = look.session
  for _, confirmer in ipairs(look.confirmers) do
    if next((confirmer:suspects())) then
      return false
    end
  end
  return session.done < session.limits.most and #tables.filter(session.runners, Runner.is_ok) == #session.runners
end

---An alarm is confirmed at once, so that it is news even if the run is cut short later.
---@param look bench.FirstLook
function FollowUp:add(look)
  local session = look.session
  local shares_budget = session.limits.is_default_budget and session.standing
  if look.needs_all_cases then
    table.insert(self.unjudged, look)
    return
  elseif shares_budget and not session.standing.decided and wants_more_time(look) then
    table.insert(self.waiting, look)
    return
  end
  self.spare = self.spare + (shares_budget and math.max(session.limits.budget - session.elapsed, 0) or 0)
  self:conclude(look)
end

---To be called once every case has had its first measurement.
function FollowUp:finish()
  for index, look in ipairs(self.waiting) do
    local session, share = look.session, self.spare / (#self.waiting - index + 1)
    local elapsed = session.elapsed
    if share > elapsed / session.done then
      side_by_side.resume(session, tables.merge(session.limits, { budget = share, overtime = 0 }))
      self.spare = self.spare - (session.elapsed - elapsed)
    end
    self:conclude(look)
  end
  for _, look in ipairs(self.unjudged) do
    self:conclude(look)
  end
  if self.hopeless > MOST_WARNINGS then
    log.warn("%s had too few pairs to be decided", text.count(self.hopeless - MOST_WARNINGS, "more case"))
  end
end

return FollowUp
