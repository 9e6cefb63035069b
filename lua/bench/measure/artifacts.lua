-- Copies the files that a workload leaves for people, such as a flame graph, into the store.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local placeholders = require "bench.recipe.placeholders"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local artifacts = {}

---@param case bench.Case
---@param place bench.Place
---@param store_dir string
---@return string[]? paths within the store
function artifacts.keep(case, place, store_dir)
  local kept, folder = {}, ("artifacts/%s-%s"):format(text.file_name(case.name), result.new_id():sub(1, 12))
  for _, template in ipairs(tables.listed(case.workload.artifacts)) do
    local pattern = placeholders.fill(template, place.values)
    local parent, count = fs.absolute(fs.parent(pattern), place.cwd), #kept
    for _, name in ipairs(fs.list(parent) or {}) do
      local status = text.matches(fs.name(pattern), name) and fs.stat(parent .. "/" .. name)
      if status and status.type == "file" then
        local path = folder .. "/" .. text.one_line(name)
        path = tables.contains(kept, path) and ("%s/%d-%s"):format(folder, #kept + 1, text.one_line(name)) or path
        errors.must(fs.copy(fs.absolute(name, parent), store_dir .. "/" .. path))
        kept[#kept + 1] = path
      end
    end
    if #kept == count then
      log.warn("%s left no artifact %s", case.name, template)
    end
  end
  return kept[1] and kept or nil
end

return artifacts
