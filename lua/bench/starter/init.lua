-- Composes a first recipe that suits the project's build system.
local Programs = require "bench.starter.programs"
local build_systems = require "bench.starter.build_systems"
local found_suites = require "bench.starter.suites"
local fs = require "bench.fs"
local git = require "bench.git"
local log = require "bench.util.log"
local python_starter = require "bench.starter.python"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local workloads = require "bench.starter.workloads"

local starter = {}

---One way to build the project.
---@class bench.Way
---@field folder string "" or a path below the repository's top that ends with a slash
---@field system? bench.BuildSystem for C and C++
---@field build? string otherwise
---@field is_python? boolean
---@field incremental? string[]

---@param folder string
---@return string name
---@return string command
local function python_import(folder)
  local name = ((fs.read(folder .. "/pyproject.toml") or ""):match "\nname%s*=%s*[\"']([%w_.-]+)" or fs.name(folder)):gsub(
    "[^%w_]",
    "_"
  )
  local candidates = tables.extend({ name, name:lower() }, fs.list(folder .. "/src"))
  for _, module in ipairs(tables.extend(candidates, fs.list(folder))) do
    for _, path in
      tables.each(
        module:find "^[%a_][%w_]*$"
          and not module:find "^test"
          and { "/src/%s/__init__.py", "/%s/__init__.py", "/src/%s.py", "/%s.py" }
      )
    do
      if fs.exists(folder .. path:format(module)) then
        return "import", ('{ "python", "-I", "-c", "import %s" }'):format(module)
      end
    end
  end
  return "start-up", '{ "python", "-I", "-c", "pass" }'
end

---@param folder string
---@param top string
---@return bench.Way[]
local function ways_in(folder, top)
  local inner = folder == top and "" or folder:sub(#top + 2) .. "/"
  if fs.exists(folder .. "/Cargo.toml") then
    return {
      {
        folder = inner,
        build = "cargo build --release --target-dir target --config profile.release.debug=true",
        incremental = { "*.rs" },
      },
    }
  elseif fs.exists(folder .. "/go.mod") then
    return { { folder = inner, build = "go build ./... && GOBIN=$PWD/bin go install ./..." } }
  elseif fs.exists(folder .. "/pyproject.toml") or fs.exists(folder .. "/setup.py") then
    return {
      {
        folder = inner,
        build = python_starter.INSTALL .. ".",
        is_python = true,
        incremental = python_starter.incremental(folder),
      },
    }
  end
  return tables.map(build_systems.of(folder, top), function(system)
    return { folder = inner, system = system, incremental = build_systems.seen(system) }
  end)
end

---@param dir string the recipe's
---@param top string
---@return bench.Way[] ways of the first folder that has any: the recipe's, the top, or one that holds the sources
local function ways_of(dir, top)
  local folders = { dir, top }
  for _, name in ipairs(fs.list(top) or {}) do
    local is_likely = name == "src" or #name > 2 and fs.name(top):lower():find(name:lower(), 1, true)
    tables.append(folders, is_likely and top .. "/" .. name)
  end
  for _, folder in ipairs(folders) do
    local ways = ways_in(folder, top)
    if ways[1] then
      return ways
    end
  end
  return {}
end

---@param way bench.Way
---@return string command
local function build_of(way)
  local command = way.build or build_systems.command(assert(way.system))
  return way.folder ~= "" and ("cd %s && %s"):format(text.shell_quote(way.folder:sub(1, -2)), command) or command
end

local TEMPLATE = [[
local bench = require "bench"

bench.project {
  name = %q,
%s}

%s
-- Compare with the last commit that was measured; uncommitted changes, with HEAD.
-- Where trial runs show that it is safe, the two share one core or take short turns, which cancels most noise.
-- A regression over several commits is then bisected, for up to an hour in each run, and profiled.
bench.plan { base = "previous", select = "affected", duet = "auto", triage = true, explain = true }
]]

local OVERLAY = [[
  -- A base runs the head's benchmarks, so an edit to one is not taken for a change in the code.
  overlay = %s,
]]

local INCREMENTAL = [[
  -- An edit to these files is built on top of an older build. Any other change starts afresh.
  incremental = { "%s" },
]]

local WORKLOAD = [[
-- Replace this with commands whose speed matters. %s
bench.workload {
  name = %q,
  command = %s,
}
]]

---@param globs? string[]
---@return string field of the project
local function incremental_field(globs)
  return globs and INCREMENTAL:format(table.concat(globs, '", "')) or ""
end

---@param top string
---@param suites bench.StarterSuite[]
---@return string fields of the project, on how it is built
---@return string declarations
local function for_suites(top, suites)
  local own = tables.filter(suites, function(suite)
    return suite.builds_itself
  end)[1]
  local builds, packages, overlay, more, incremental = {}, {}, {}, "", nil
  local declarations = { "-- The project's own benchmarks. `bench list` names them.\n" }
  for _, suite in ipairs(suites) do
    local declaration = found_suites.declaration(suite)
    if own and suite ~= own then
      declaration = "-- This needs a build of its own, and so another recipe:\n" .. declaration:gsub("[^\n]+", "-- %0")
    elseif not own then
      local ways = not suite.build and not suite.python_packages and ways_in(top, top) or {}
      local way = tables.filter(ways, function(one)
        return one.system and one.system.name == suite.build_system
      end)[1] or ways[1]
      tables.append(builds, suite.build or way and build_of(way))
      incremental = suite.incremental or way and way.incremental
      tables.extend(packages, suite.python_packages)
      tables.extend(overlay, suite.overlay)
    end
    declarations[#declarations + 1] = declaration
  end
  local install = packages[1] and python_starter.build(top, packages)
  if install then
    builds[#builds + 1], more, incremental = install, python_starter.FIELDS, python_starter.incremental(top)
  end
  more = incremental_field(#builds == 1 and incremental or nil) .. more
  if overlay[1] then
    more = more .. OVERLAY:format(found_suites.spelt(overlay))
  end
  return (builds[1] and ("  build = %q,\n"):format(table.concat(builds, " && ")) or "") .. more,
    table.concat(declarations)
end

---@param way? bench.Way
---@return string fields of the project
local function fields_of(way)
  if not way then
    return '  -- build = "make",\n'
  end
  local more = (way.is_python and python_starter.FIELDS or ""):gsub('"%.venv/bin"', function()
    return ("%q"):format(way.folder .. ".venv/bin")
  end)
  return ("  build = %q,\n"):format(build_of(way)) .. incremental_field(way.incremental) .. more
end

---@class bench.FirstRecipe
---@field lua string
---@field words? string on what it measures, if that is speed
---@field files? table<string, string> to write beside it

---@param dir string
---@param command? string[]
---@return bench.FirstRecipe
local function without_repository(dir, command)
  local project =
    '  -- Once the project has a git commit, bench can build and compare commits:\n  -- repo = ".",\n  -- build = %q,\n'
  local way, example = ways_in(dir, dir)[1], WORKLOAD:format("They run in this folder.", "example", '{ "ls", "-l" }')
  local own = command and workloads.given(command)
    or { lua = example .. '\nbench.rule { case = "example", ignore = true }\n' }
  return tables.merge(
    own,
    { lua = TEMPLATE:format(fs.name(dir), project:format(way and build_of(way) or "make"), own.lua) }
  )
end

---Which programs a build makes cannot be known before it has run.
---@param ways bench.Way[]
---@param build_in fun(way: bench.Way): bench.Build
---@return bench.Way way the first that works
---@return bench.Programs? programs
local function first_that_builds(ways, build_in)
  for _, way in ipairs(ways) do
    local build = build_in(way)
    if not build.failure then
      return way, Programs.of(build.dir, way.folder, way.system)
    end
    log.warn("the project does not build with %s (see %s)", way.system.name, build.failure.log)
  end
  return ways[1]
end

---@param dir string where the recipe will be
---@param command? string[] the workload
---@param build? fun(recipe: string): bench.Build builds the project as a draft says; without it, nothing is built
---@return bench.FirstRecipe
function starter.compose(dir, command, build)
  local top = git.top(dir)
  local repository = top and git.open(top)
  if not top or not repository or not repository:resolve "HEAD" then
    return without_repository(dir, command)
  end
  local ways = ways_of(dir, top)
  local repo = dir == top and "." or dir:sub(#top + 2):gsub("[^/]+", "..")
  local project = ('  repo = %q,\n  -- ref = "main", -- without it, the working tree as it is now\n'):format(repo)
  local suites = command and {} or found_suites.of(top, repo == "." and "" or repo .. "/")
  if suites[1] then
    local fields, declarations = for_suites(top, suites)
    -- A repository of only benchmarks has no build system. Their configuration names the one to measure.
    local is_elsewhere = not ways[1] and tables.pluck(suites, "builds_itself")[1]
    return {
      lua = TEMPLATE:format(fs.name(top), is_elsewhere and "" or project .. fields, declarations),
      words = "the project's " .. table.concat(tables.pluck(suites, "name"), " and "),
    }
  end
  local way, programs, own = ways[1], nil, { lua = workloads.SIZE }
  if build and way and way.system then
    way, programs = first_that_builds(ways, function(tried)
      return build(TEMPLATE:format(fs.name(top), project .. fields_of(tried), workloads.SIZE))
    end)
  end
  if command then
    own = workloads.given(command, { top = top, recipe_dir = dir, programs = programs })
  elseif programs then
    own = workloads.found(top, programs)
  elseif way and way.is_python then
    own =
      { lua = WORKLOAD:format("They run in the built copy of a commit.", python_import(fs.absolute(way.folder, top))) }
  end
  return tables.merge(own, { lua = TEMPLATE:format(fs.name(top), project .. fields_of(way), own.lua) })
end

return starter
