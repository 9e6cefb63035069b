-- The builds that a store keeps. A build is the folder builds/NAME, and counts only once
-- builds/NAME.json is there. It never moves: a Python environment or an rpath would break. All
-- names have the same length, since the length of a program's path can change its speed.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local lock = require "bench.core.lock"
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
---@field failed_key? string of the edit that failed to build in it
---@field edits? table<string, string> its uncommitted changes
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

---@param kept bench.KeptBuild
---@param in_use? table<string, boolean>
---@return boolean
local function is_free(kept, in_use)
  return not (in_use and in_use[kept.dir]) and not lock.is_held(kept.dir .. ".json")
end

---Keeps other runs from removing these builds, or building over them.
---@param in_use table<string, boolean> folders
---@return any reservation hold it in a `<close>` variable
function build_cache.reserve(in_use)
  local held = tables.map(tables.keys(in_use), function(dir)
    return fs.exists(dir .. ".json") and lock.take(dir .. ".json", "a build", true) or nil
  end)
  return errors.finally(function()
    known = {}
    for _, file in ipairs(held) do
      file:close()
    end
  end)
end

---@class bench.Heir a build that may be made on top of an older one
---@field lineage string
---@field base? string the commit that is likely to be its base. One folder is left for that, unless it is in use already

---An incremental build takes over the folder of an older commit, so every path in it stays right.
---@param store_dir string
---@param key string
---@param heir? bench.Heir
---@param in_use table<string, boolean> folders
---@return string dir
---@return bench.KeptBuild? content what the folder holds: this build, or an older one
function build_cache.place(store_dir, key, heir, in_use)
  local dir, free, has_base = store_dir .. "/builds/" .. key, {}, false
  ---@param kept bench.KeptBuild
  ---@return boolean
  local function is_base(kept)
    return kept.commit == assert(heir).base and not kept.edits
  end
  for _, kept in ipairs(heir and list(store_dir) or {}) do
    dir = kept.key == key and kept.dir or dir
    if heir and kept.lineage == heir.lineage then
      tables.append(free, is_free(kept, in_use) and kept)
      has_base = has_base or in_use[kept.dir] and is_base(kept)
    end
  end
  local record, older = fs.is_folder(dir) and json.decode(fs.read(dir .. ".json") or ""), nil
  if type(record) == "table" and record.key == key then
    fs.touch(dir .. ".json")
    return dir, record
  elseif heir then
    table.sort(free, function(a, b)
      return (is_base(a) and math.huge or a.used) < (is_base(b) and math.huge or b.used)
    end)
    older = (free[2] or has_base) and free[1] or nil
    dir = older and older.dir or store_dir .. "/builds/" .. result.new_id():sub(1, #key)
  end
  errors.must(fs.remove(dir .. ".json"))
  if known[store_dir] then
    known[store_dir].half_made[dir] = true
  end
  return dir, older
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
    if not kept.size or total > (most or DEFAULT_SIZE) and is_free(kept, spared) then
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
