-- Asks each suite whether a project has its benchmarks, for a first recipe.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local git = require "bench.git"
local plugins = require "bench.core.plugins"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local found_suites = {}

---@class bench.StarterProject
---@field top string the repository's folder
---@field top_from_recipe string such as "../", or ""
---@field find fun(name: string, content?: string): string[] the tracked files whose path and content match these patterns
---@field with_their_folders fun(files: string[]): string[] the files, or the folders that are there for benchmarks and hold them

---@class bench.StarterSuite
---@field fields table<string, string|string[]> for the recipe
---@field build? string in place of the usual command for the project's build system
---@field build_system? string the one to use, of several that a C or C++ project has
---@field incremental? string[] globs of the files whose changes its `build` sees
---@field python_packages? string[] that the project's environment needs
---@field overlay? string[] the benchmarks' own files and folders
---@field builds_itself? boolean its `project` says how
---@field name? string added by bench

local LARGEST = 1 << 20 -- bytes that are searched in a file
local OTHERS_CODE = text.words "vendor third_party thirdparty node_modules extern external"

local FOLDERS_OF_BENCHMARKS = text.words "bench benches benchmark benchmarks"

---Any other folder may hold the code that is measured, which an overlay must not replace.
---@param files string[]
---@return string[] paths
local function with_their_folders(files)
  local paths = {}
  for _, file in ipairs(files) do
    local path = file
    for name, after in file:gmatch "([^/]+)()/" do
      if tables.contains(FOLDERS_OF_BENCHMARKS, name) then
        path = file:sub(1, after - 1)
      end
    end
    paths[path] = true
  end
  return tables.keys(paths)
end

---@param top string
---@param top_from_recipe string
---@return bench.StarterSuite[]
function found_suites.of(top, top_from_recipe)
  local files = tables.filter(text.split(git.run { "-C", top, "ls-files", "-z" } or "", "\0"), function(path)
    return not tables.filter(text.split(path, "/"), function(part)
      return tables.contains(OTHERS_CODE, part)
    end)[1]
  end)
  local project = {
    top = top,
    top_from_recipe = top_from_recipe,
    with_their_folders = with_their_folders,
    find = function(name, content)
      return tables.filter(files, function(path)
        return path:find(name) and (not content or (fs.read(top .. "/" .. path, LARGEST) or ""):find(content))
      end)
    end,
  }
  return tables.map(plugins.in_order("suite", "starter"), function(suite)
    local found = errors.call(suite.starter, project)
    return found and tables.merge(found, { name = suite.name }) or nil
  end)
end

---@param value string|string[]
---@return string lua
function found_suites.spelt(value)
  if type(value) == "string" then
    return ("%q"):format(value)
  end
  local items = tables.map(value, found_suites.spelt)
  return #items > 3 and ("{\n    %s,\n  }"):format(table.concat(items, ",\n    "))
    or ("{ %s }"):format(table.concat(items, ", "))
end

---@param suite bench.StarterSuite
---@return string lua that declares it
function found_suites.declaration(suite)
  local fields = {}
  for name, value in tables.sorted(suite.fields) do
    fields[#fields + 1] = ("%s = %s"):format(name, found_suites.spelt(value))
  end
  local joined = table.concat(fields, ", ")
  return ("bench.%s {%s}\n"):format(
    suite.name,
    joined:find "\n" and "\n  " .. joined .. ",\n" or joined ~= "" and " " .. joined .. " " or ""
  )
end

return found_suites
