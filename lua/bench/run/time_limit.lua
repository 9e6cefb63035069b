-- Divides the time of a run among its commits, and that of a commit among its cases.
local process = require "bench.process"
local tuning = require("default_tuning").time_limit

---@class bench.TimeLimit
---@field ends number a moment of process.now; infinite without a limit
---@field private screening? { shared: number, last: number, patience: number } two moments, and seconds
local TimeLimit = {}
TimeLimit.__index = TimeLimit

---When a measurement is to stop, although its case is not done.
---@class bench.Pause
---@field ends number
---@field pairs? integer
---@field gives_up? number the moment at which a warm-up that has not ended is stopped
---@field ends_for? fun(standing?: bench.Standing): number an earlier moment, by how the case looks now

---@param ends number
---@return bench.TimeLimit
local function ending_at(ends)
  return setmetatable({ ends = ends }, TimeLimit)
end

---@param settings { time_limit?: number, began?: number }
---@return bench.TimeLimit
function TimeLimit.of(settings)
  local seconds = settings.time_limit or math.huge
  return ending_at((settings.began or process.now()) + seconds * (1 - tuning.margin))
end

---@return boolean
function TimeLimit:is_set()
  return self.ends < math.huge
end

---@return number seconds
function TimeLimit:left()
  return math.max(self.ends - process.now(), 0)
end

---@param share number of the time that is left
---@return number moment
function TimeLimit:after(share)
  return process.now() + self:left() * share
end

---What one commit leaves, the later ones get.
---@param commits integer that are still to be measured, with this one
---@param cases integer of this one
---@return bench.TimeLimit
function TimeLimit:for_commit(commits, cases)
  return ending_at(self:after(1 / commits) - cases * tuning.margin_for_a_case)
end

---@param cases_left integer to be screened, with this one
---@return bench.Pause? pause nil if there is no time for the case
function TimeLimit:screen(cases_left)
  local is_first = not self.screening
  self.screening = self.screening
    or {
      shared = self:after(tuning.screening),
      last = self:after(tuning.last_screening),
      patience = self:left() * tuning.patience,
    }
  local now = process.now()
  if now < self.screening.last or is_first then
    return { pairs = tuning.screening_pairs, ends = now + math.max(self.screening.shared - now, 0) / cases_left }
  end
end

---The first pair takes as long as the warm-up, so a warm-up may have half of what is left at most.
---@param pause bench.Pause of a case's screening
---@param is_last_try boolean
---@return number? moment at which to give the case up
function TimeLimit:patience(pause, is_last_try)
  local first_try = math.max(self.screening.patience, (pause.ends - process.now()) * tuning.patience_in_shares)
  return self:is_set() and process.now() + math.min(self:left() / 2, is_last_try and math.huge or first_try) or nil
end

return TimeLimit
