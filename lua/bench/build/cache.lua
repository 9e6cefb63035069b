-- The builds that a store keeps. A build is the folder builds/NAME, and counts only once
-- builds/NAME.json is there. It never moves: a Python environment or an rpath would break. All
-- names have the same length, since the length of a program's path can change its speed.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local result = require "bench.core.result"
local tables = require "bench.util.tables"

local build_cache = {}

local DEFAULT_SIZE = 10 << 30

-- By store, since it was last pruned: the bytes that are left, and the builds that were begun and not added.
local known = {}

---@class bench.KeptBuild
---@field dir string
---@field size? integer nil for one that is half made
---@field used? number
---@field key? string of all that went into it
---@field lineage? string of all but its files, if another commit may be built on top of it
---@field commit? string
---@field outside? bench.Used

---@param store_dir string
---@return bench.KeptBuild[]
local function list(store_dir)
  local builds = {}
  for _, name in ipairs(fs.list(store_dir .. "/builds") or {}) do
    if not name:find(".", 1, true) then -- the others are records and logs
      local dir = store_dir .. "/builds/" .. name
      local status = fs.stat(dir .. ".json")
      local kept = status and json.decode(fs.read(dir .. ".json") or "")
      if type(kept) ~= "table" or type(kept.size) ~= "number" then
        kept = {}
      end
      kept.dir, kept.used = dir, status and status.modified
      table.insert(builds, kept)
    end
  end
  return builds
end

---An incremental build takes over the folder of an older commit, so every path in it stays right.
---One is always left for the base.
---@param store_dir string
---@param key string
---@param lineage? string
---@param parent? string the commit that is likely to be the base
---@param in_use table<string, boolean> folders
---@return string dir
---@return "built"|"stale"|nil content
---@return bench.Used? outside what that content was made with
function build_cache.place(store_dir, key, lineage, parent, in_use)
  local dir, free = store_dir .. "/builds/" .. key, {}
  for _, kept in tables.each(lineage and list(store_dir)) do
    dir = kept.key == key and kept.dir or dir
    tables.append(free, kept.lineage == lineage and not in_use[kept.dir] and kept)
  end
  local record = fs.is_folder(dir) and json.decode(fs.read(dir .. ".json") or "")
  if type(record) == "table" and record.key == key then
    fs.touch(dir .. ".json")
    return dir, "built", record.outside
  end
  table.sort(free, function(a, b)
    return (a.commit == parent and math.huge or a.used) < (b.commit == parent and math.huge or b.used)
  end)
  dir = free[2] and free[1].dir or lineage and store_dir .. "/builds/" .. result.new_id():sub(1, #key) or dir
  errors.must(fs.remove(dir .. ".json"))
  if known[store_dir] then
    known[store_dir].half_made[dir] = true
  end
  return dir, free[2] and "stale" or nil, free[2] and free[1].outside
end

---@param dir string
---@param record table
function build_cache.add(dir, record)
  local size, own = fs.size(dir), known[fs.parent(fs.parent(dir))]
  errors.must(fs.write(dir .. ".json", json.encode(tables.merge(record, { size = size }))))
  if own then
    own.room, own.half_made[dir] = own.room - size, nil
  end
end

---@param store_dir string whose lock the caller has held since it last pruned
---@return boolean may_be_due pruning, which looks at every build, may find one to remove
function build_cache.may_be_full(store_dir)
  local own = known[store_dir]
  return not own or own.room < 0 or next(own.half_made) ~= nil
end

---Removes half-made builds, then the least recently used until the rest fit. The caller holds the
---store's lock.
---@param store_dir string
---@param most? number bytes
---@param spared? table<string, boolean> folders that are in use
---@return integer removed
function build_cache.prune(store_dir, most, spared)
  local all, total, removed = list(store_dir), 0, 0
  for _, kept in ipairs(all) do
    total = total + (kept.size or 0)
  end
  table.sort(all, function(a, b)
    return (a.used or 0) < (b.used or 0)
  end)
  for _, kept in ipairs(all) do
    if not kept.size or total > (most or DEFAULT_SIZE) and not (spared and spared[kept.dir]) then
      for _, ending in ipairs { ".json", ".log", "" } do
        fs.remove(kept.dir .. ending)
      end
      total, removed = total - (kept.size or 0), removed + 1
    end
  end
  known[store_dir] = { room = (most or DEFAULT_SIZE) - total, half_made = {} }
  return removed
end

return build_cache
