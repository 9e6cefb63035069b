-- What the server knows of its store between requests. The database is open only while that is read.
local Store = require "bench.store"
local errors = require "bench.util.errors"
local json = require "bench.json"
local log = require "bench.util.log"
local state = require "bench.store.state"
local text = require "bench.util.text"
local tokens = require "bench.store.tokens"

local snapshots = {}

---@class bench.Snapshot
---@field stamp string
---@field projects table<string, string> a digest of each, by name
---@field version string of them all
---@field tokens bench.TokenHash[]

---@param dir string
---@param patience? number seconds
---@return bench.Snapshot
function snapshots.take(dir, patience)
  local stamp = state.stamp(dir)
  local store <close> = Store.open(dir, false, patience)
  return store:transaction(function()
    local projects = state.of_projects(store)
    local version = text.sha256(json.encode(projects)):sub(1, 16)
    return { stamp = stamp, projects = projects, version = version, tokens = tokens.hashes(store) }
  end, "DEFERRED")
end

---@param dir string
---@param last bench.Snapshot
---@param patience number seconds to wait for a write that is under way
---@return bench.Snapshot snapshot the last one, if the store is the same or is being written
function snapshots.renew(dir, last, patience)
  if state.stamp(dir) == last.stamp then
    return last
  end
  local ok, taken = errors.catch(snapshots.take, dir, patience)
  if not ok then
    log.detail("%s", taken.message)
  end
  return ok and taken or last
end

return snapshots
