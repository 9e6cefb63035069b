-- The files that builds use from outside their commits: compilers, headers, libraries, and whatever lies beside the recipe.
--
-- Builds with the same settings share one list of them. When any of those files changes, a new *generation* begins,
-- and no build of the old one is used again. So both sides of a comparison are always built alike.
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local json = require "bench.json"
local log = require "bench.util.log"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.Inputs
---@field generation string
---@field files table<string, string[]> by path: its size and time, and a digest
---@field written table<string, boolean> what builds write to is no input
---@field path string where the list is kept
---@field has_key boolean the recipe says itself when to build again
---@field untraced? string the run that made a build which could not be traced
local Inputs = {}
Inputs.__index = Inputs

local LARGE = 1 << 20 -- bytes. A larger file is known by its size and time, and a smaller program of the system is a utility

-- These change all the time, and what a build makes does not depend on that.
local IGNORED =
  text.words "^/proc/ ^/sys/ ^/dev/ ^/run/ ^/etc/ ^/usr/lib/locale/ ^/usr/share/locale/ /%.git/ /__pycache__/"
local CACHES = text.words "/%.cache/ /%.ccache/ /%.npm/ /%.gradle/ /%.cargo/registry/index/"

---@param path string
---@param patterns string[]
---@return boolean
local function matches(path, patterns)
  for _, pattern in ipairs(patterns) do
    if path:find(pattern) then
      return true
    end
  end
  return false
end

---@param path string
---@param known? string[] as it was
---@return string[]? state nil if it is gone
local function state_of(path, known)
  local status = fs.stat(path)
  local stamp = status and ("%d %.6f"):format(status.size, status.modified)
  if not status or status.type == "other" then
    return nil
  elseif known and known[1] == stamp then
    return known
  elseif status.type == "folder" then
    return { stamp, fingerprints.of(fs.list(path) or {}) }
  end
  return { stamp, status.size < LARGE and (fs.sha256(path) or ""):sub(1, 16) or stamp }
end

local lists = {} -- by path
local this_run = result.new_id()

---@param folder string of the builds' own files
---@param lineage string a digest of their settings
---@param has_key boolean the recipe says itself when to build again
---@return bench.Inputs
function Inputs.of(folder, lineage, has_key)
  local path = ("%s/cache/inputs-%s.json"):format(folder, lineage)
  if not lists[path] then
    local kept = json.decode(fs.read(path) or "")
    local is_whole = type(kept) == "table" and kept.generation and kept.files and kept.written
    local self = setmetatable(is_whole and kept or { generation = result.new_id(), files = {}, written = {} }, Inputs)
    self.path, self.has_key, lists[path] = path, has_key, self
  end
  return lists[path]
end

---Call it when another run may have changed the lists.
function Inputs.forget()
  lists = {}
end

---@private
function Inputs:save()
  local fields = {
    generation = self.generation,
    files = json.object(self.files),
    written = json.object(self.written),
    untraced = self.untraced,
  }
  errors.must(fs.write(self.path, json.encode(fields)))
end

---Begins a new generation if a file has changed. Call it only while none of the builds is in use.
function Inputs:check()
  local changed = self.untraced and self.untraced ~= this_run and not self.has_key and "an untraced build"
  for path, known in pairs(self.files) do
    local state = not changed and state_of(path, known)
    if state and state[2] == known[2] then
      self.files[path] = state
    else
      changed = changed or path
    end
  end
  if changed then
    log.detail("building anew, because of %s", changed)
    self.generation, self.files, self.untraced = result.new_id(), {}, nil
  end
end

---@class bench.Used what one build used
---@field digest string
---@field tools table<string, string> the programs and the recipe's files among that, for people

---@param use? bench.Use nil if the build could not be traced
---@param recipe_dir string
---@param store_dir string
---@return bench.Used
function Inputs:add(use, recipe_dir, store_dir)
  local used, tools = {}, {}
  if not use then
    self.untraced = this_run
    if not self.has_key then
      log.warn "strace cannot follow the build, so no later run can use it again, unless the project has a build_key"
    end
    self:save()
    return { digest = self.generation, tools = tools }
  end
  for path in pairs(use.written) do
    if
      not text.starts_with(path, store_dir .. "/")
      and not matches(path, IGNORED)
      and not matches(path, CACHES)
      and fs.exists(path)
    then
      self.written[path], self.files[path] = true, nil
    end
  end
  for path in pairs(tables.merge(use.read, use.run)) do
    local real, is_beside = fs.realpath(path), text.starts_with(path, recipe_dir .. "/")
    local is_outside = real
      and not text.starts_with(path .. "/", store_dir .. "/")
      and not text.starts_with(real .. "/", store_dir .. "/")
    local is_input = is_outside
      and not self.written[real]
      and not matches(path, IGNORED)
      and (use.run[path] or is_beside or not matches(path, CACHES))
    local state = is_input and (is_beside or not fs.is_folder(path)) and state_of(path, self.files[path])
    if state then
      local size = tonumber(state[1]:match "^%d+")
      local name = is_beside and "{recipe_dir}" .. path:sub(#recipe_dir + 1) or path
      self.files[path], used[name] = state, state[2]
      if is_beside or use.run[path] and (size >= LARGE or not text.starts_with(real or "", "/usr/")) then
        tools[name] = size < LARGE and state[2] or size .. " bytes"
      end
    end
  end
  self:save()
  return { digest = fingerprints.of(used), tools = tools }
end

return Inputs
