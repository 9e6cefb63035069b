-- What comes after a case's first measurement: further pairs, then its confirmation.
local Runner = require "bench.measure.runner"
local focus = require "bench.run.focus"
local log = require "bench.util.log"
local side_by_side = require "bench.measure.side_by_side"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tuning = require("default_tuning").time_limit

local MOST_WARNINGS = 3

---@class bench.FirstLook
---@field session bench.Session
---@field confirmers bench.Confirmer[]
---@field needs_all_cases? boolean it cannot be judged before the others are measured
---@field is_suspect? boolean its screening has shown an alarm
---@field is_unaffordable? boolean the time that is left allows it no further pair

---@class bench.FollowUp
---@field private limit bench.TimeLimit
---@field private workspace bench.Workspace
---@field private paused bench.FirstLook[] those that have only been screened
---@field private waiting bench.FirstLook[] for the time that the other cases leave
---@field private unjudged bench.FirstLook[] those that need all cases
---@field private spare number seconds
---@field private hopeless integer the cases that had too few pairs to be decided
local FollowUp = {}
FollowUp.__index = FollowUp

---@param limit bench.TimeLimit
---@param workspace bench.Workspace
---@return bench.FollowUp
function FollowUp.new(limit, workspace)
  return setmetatable(
    { limit = limit, workspace = workspace, paused = {}, waiting = {}, unjudged = {}, spare = 0, hopeless = 0 },
    FollowUp
  )
end

---@private
---@param look bench.FirstLook
function FollowUp:conclude(look)
  self.workspace:give_way()
  local warning, is_expected = side_by_side.why_hopeless(look.session)
  self.hopeless = self.hopeless + (warning and 1 or 0)
  if warning and self.hopeless <= MOST_WARNINGS then
    local warn = is_expected and log.warn or log.alert
    warn("%s", warning)
  end
  for _, confirmer in ipairs(look.confirmers) do
    confirmer:confirm(self.limit:is_set() and { ends = self.limit:after(tuning.one_confirmation) } or nil)
  end
end

---@param look bench.FirstLook
---@return boolean
local function has_suspects(look)
  for _, confirmer in ipairs(look.confirmers) do
    if next((confirmer:suspects())) then
      return true
    end
  end
  return false
end

---@param look bench.FirstLook
---@return boolean
local function wants_more_time(look)
  local session = look.session
  local are_ok = #tables.filter(session.runners, Runner.is_ok) == #session.runners
  return session.done < session.limits.most and are_ok and not has_suspects(look)
end

---An alarm is confirmed at once, so that it is news even if the run is cut short later.
---@param look bench.FirstLook
function FollowUp:add(look)
  local session = look.session
  local shares_budget = session.limits.is_default_budget and session.standing
  if session.is_paused then
    look.is_suspect = not look.needs_all_cases and has_suspects(look)
    table.insert(self.paused, look)
    return
  elseif look.needs_all_cases then
    table.insert(self.unjudged, look)
    return
  elseif shares_budget and not session.standing.decided and wants_more_time(look) then
    table.insert(self.waiting, look)
    return
  end
  self.spare = self.spare + (shares_budget and math.max(session.limits.budget - session.elapsed, 0) or 0)
  self:conclude(look)
end

---To be called once every case has had its first measurement. More can be added afterwards.
function FollowUp:finish()
  local unfinished = focus.run(self.paused, self.limit, function(look, pause)
    look.is_suspect = false -- from here on, its pairs say how urgent it is
    side_by_side.go_on(look.session, pause)
    if not look.session.is_paused then
      self:add(look)
    end
    self.workspace:give_way()
  end)
  if self.limit:is_set() then
    self.spare = math.max(self.spare, self.limit:left() * tuning.undecided)
  end
  for index, look in ipairs(self.waiting) do
    local session, share = look.session, math.min(self.spare, self.limit:left()) / (#self.waiting - index + 1)
    local elapsed = session.elapsed
    if share > elapsed / session.done + (self.limit:is_set() and session.overhead or 0) then
      local limits = tables.merge(session.limits, { budget = share, overtime = 0 })
      side_by_side.resume(session, limits, { ends = self.limit.ends })
      self.spare = self.spare - (session.elapsed - elapsed)
    end
    self:conclude(look)
  end
  for _, look in ipairs(tables.flatten(unfinished, self.unjudged)) do
    self:conclude(look)
  end
  self.paused, self.waiting, self.unjudged = {}, {}, {}
  if self.hopeless > MOST_WARNINGS then
    log.warn("%s had too few pairs to be decided", text.count(self.hopeless - MOST_WARNINGS, "more case"))
    self.hopeless = MOST_WARNINGS
  end
end

return FollowUp
