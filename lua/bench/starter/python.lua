-- How a first recipe installs a Python project, with what its benchmarks need.
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local toml = require "bench.util.toml"

local python_starter = {}

python_starter.INSTALL = "python3 -m venv .venv && .venv/bin/python -m pip install --quiet "
python_starter.FIELDS = [[
  -- Each commit has an environment of its own, so `python` imports that commit and no other copy.
  path = { ".venv/bin" },
  env = { PYTHONPATH = false },
]]

---setuptools would not compile an extension again for a change to setup.py.
---@param folder string
---@return string[]? globs of the files whose changes another `pip install` sees
function python_starter.incremental(folder)
  return not fs.exists(folder .. "/setup.py") and { "*.py" } or nil
end

---@param names string[] of groups, extras or files of requirements
---@return string[] wanted those for the benchmarks and the tests, or else those for development
local function for_benchmarks(names)
  for _, words in ipairs { { "bench", "benchmark", "benchmarks", "codspeed", "test", "tests", "testing" }, { "dev" } } do
    local wanted = tables.filter(names, function(name)
      return tables.contains(words, (name:gsub("%.txt$", ""):gsub("[-_]?requirements[-_/]?", "")))
    end)
    if wanted[1] then
      return wanted
    end
  end
  return {}
end

---@param lists table<string, string[]>
---@param section string
---@return string[] names of its lists
local function names_in(lists, section)
  return tables.map(tables.keys(lists), function(name)
    return name:match("^" .. text.escape_pattern(section) .. "%.(.+)$")
  end)
end

---pip reads groups only from version 25.1, and an older commit may not have them. So they are spelt out.
---@param lists table<string, string[]>
---@param groups string[]
---@param seen table<string, boolean>
---@return string[] requirements
local function requirements_of(lists, groups, seen)
  local found = {}
  for _, group in ipairs(groups) do
    for _, item in ipairs(lists["dependency-groups." .. group] or {}) do
      local included = item:match "^include%-group=(.*)$"
      if not seen[item] then
        seen[item] = true
        tables.extend(found, included and requirements_of(lists, { included }, seen) or { item })
      end
    end
  end
  return found
end

---@param top string
---@return string[] paths
local function requirement_files(top)
  local paths = {}
  for _, folder in ipairs { "", "requirements/" } do
    for _, name in ipairs(fs.list(top .. "/" .. folder) or {}) do
      tables.append(paths, (folder .. name):find "requirements.*%.txt$" and folder .. name)
    end
  end
  table.sort(paths)
  return for_benchmarks(paths)
end

---@param top string the project's folder
---@param packages string[] that its harnesses need
---@return string? command nil if the project declares nothing to install
function python_starter.build(top, packages)
  local pyproject = text.decode(fs.read(top .. "/pyproject.toml") or "")
  local lists, has_setup = toml.lists(pyproject), fs.exists(top .. "/setup.py")
  local words = {}
  if
    has_setup
    or pyproject:find "%[build%-system%]"
    or pyproject:find "%[project%]"
    or pyproject:find "%[tool%.poetry%]"
  then
    local extras = for_benchmarks(names_in(lists, "project.optional-dependencies"))
    -- pytest may import the package from its sources, so compiled modules must be beside them.
    tables.append(words, has_setup and not fs.is_folder(top .. "/src") and "-e")
    table.insert(words, extras[1] and (".[%s]"):format(table.concat(extras, ",")) or ".")
  end
  tables.extend(words, requirements_of(lists, for_benchmarks(names_in(lists, "dependency-groups")), {}))
  for _, path in ipairs(requirement_files(top)) do
    tables.extend(words, { "-r", path })
  end
  if not words[1] then
    return nil
  end
  for _, package in ipairs(packages) do
    local is_declared = (" " .. table.concat(words, " ") .. " "):find(" " .. text.escape_pattern(package) .. "[^%w_-]")
    tables.append(words, not is_declared and package)
  end
  return python_starter.INSTALL .. table.concat(tables.map(words, text.shell_quote), " ")
end

return python_starter
