-- Lets several runs work in one store. They take turns, which end between cases.
--
-- Two runs of the same *lane* would do the same work, so the second waits until the first has ended. A project has
-- two lanes: that of the runs over many commits, and that of those which measure its tip.
local Inputs = require "bench.build.inputs"
local build_cache = require "bench.build.cache"
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local lock = require "bench.core.lock"
local process = require "bench.process"
local workers = require "bench.measure.workers"

---@class bench.Turns
---@field private store bench.Store
---@field private project string
---@field private lane? bench.Lane
---@field private lane_lock? file*
---@field private store_lock? file*
---@field private ends number the moment until which it keeps its turn
local Turns = {}
Turns.__index = Turns

---@alias bench.Lane "commits"|"tip"

local LONGEST_TURN = 30 -- seconds

---@private
---@param lane bench.Lane
---@return string path
function Turns:path_of(lane)
  errors.must(fs.mkdir(self.store.dir .. "/cache"))
  return ("%s/cache/%s-%s.lock"):format(self.store.dir, lane, fingerprints.of(self.project))
end

---A turn lasts as long as the wait for it did, so that a run with short cases gets its share.
---@private
function Turns:wait()
  local began = process.now()
  self.store_lock = self.store:lock()
  self.ends = process.now() + math.min(process.now() - began, LONGEST_TURN)
end

---Waits for the first turn.
---@param store bench.Store
---@param project string
---@param lane? bench.Lane
---@return bench.Turns turns hold it in a `<close>` variable
function Turns.join(store, project, lane)
  local self = setmetatable({ store = store, project = project, lane = lane }, Turns)
  self.lane_lock = lane and lock.take(self:path_of(lane), "the store")
  self:wait()
  return self
end

---@return boolean has_company a run of another lane is under way, which will do what is left to do
function Turns:has_company()
  return self.lane ~= "commits" and lock.is_held(self:path_of "commits")
    or self.lane ~= "tip" and lock.is_held(self:path_of "tip")
end

---Lets those who are waiting have a turn. Call it only while nothing is being built or run.
---@param builds_in_use table<string, boolean>
function Turns:give_way(builds_in_use)
  if self.store_lock and process.now() >= self.ends and self.store:is_awaited() then
    workers.release() -- the next run clears their folders
    local _ <close> = build_cache.reserve(builds_in_use)
    self.store_lock:close()
    self.store_lock = nil
    self:wait()
    Inputs.forget()
  end
end

---@return boolean has_turn false once it has stopped waiting for one
function Turns:is_mine()
  return self.store_lock ~= nil or os.getenv "BENCH_INSIDE" ~= nil
end

function Turns:__close()
  local _ <close> = self.store_lock
  local _ <close> = self.lane_lock
end

return Turns
