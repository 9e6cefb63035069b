-- The progress bar, with an estimate of the time left.
local log = require "bench.util.log"
local process = require "bench.process"

---@class bench.Progress
---@field private total integer
---@field private ends number the moment of the time limit
---@field private done integer
---@field private spent number seconds on the finished cases
---@field private began number of the current case
---@field private drawn number
---@field private name string
---@field remark? string on how the case stands, which takes the place of the bar
local Progress = {}
Progress.__index = Progress

local WIDTH, INTERVAL = 20, 0.1

---@param total integer cases
---@param ends? number the moment by which the whole run must have ended
---@return bench.Progress
function Progress.new(total, ends)
  return setmetatable(
    { total = total, ends = ends or math.huge, done = 0, spent = 0, began = 0, drawn = 0, name = "" },
    Progress
  )
end

---@param name string
function Progress:begin(name)
  self.name, self.began, self.drawn, self.remark = name, process.now(), 0, nil
  self.total = math.max(self.total, self.done + 1)
  if log.live then
    log.status(("[%s] %d/%d  %s"):format(("-"):rep(WIDTH), self.done + 1, self.total, name))
  else
    log.info("measuring %s", name)
  end
end

---Drawn only between runs, and seldom, so that the terminal's work disturbs no timing.
---@param limits bench.Limits
---@param runs integer so far
---@param elapsed number seconds that they took
function Progress:update(limits, runs, elapsed)
  if not log.live or runs == 0 or process.now() - self.drawn < INTERVAL then
    return
  end
  self.drawn = process.now()
  if self.remark then
    log.status(("run %d  %s"):format(runs, self.remark))
    return
  end
  local each = elapsed / runs
  local at_most = limits.runs and limits.runs * each
    or math.max(math.min(limits.most * each, limits.budget), limits.least * each)
  local usual = self.done > 0 and self.spent / self.done or at_most
  local left = math.max(at_most - elapsed, 0) + (self.total - self.done - 1) * usual
  local filled = math.floor(WIDTH * (self.done + math.min(elapsed / at_most, 1)) / self.total)
  local bar = ("#"):rep(filled) .. ("-"):rep(WIDTH - filled)
  local seconds = math.ceil(self.ends < math.huge and math.max(self.ends - process.now(), 0) or left)
  log.status(
    ("[%s] %d/%d  up to %d:%02d left  %s, run %d"):format(
      bar,
      self.done + 1,
      self.total,
      seconds // 60,
      seconds % 60,
      self.name,
      runs
    )
  )
end

function Progress:finish()
  self.done, self.spent = self.done + 1, self.spent + process.now() - self.began
  log.status ""
end

return Progress
