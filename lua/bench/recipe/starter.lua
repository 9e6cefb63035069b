-- Composes a first recipe that suits the project's build system.
local found_suites = require "bench.recipe.found_suites"
local fs = require "bench.fs"
local git = require "bench.git"
local python_starter = require "bench.recipe.python_starter"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local starter = {}

---@class bench.Starter
---@field files string[] any of which shows the build system
---@field build string
---@field workload fun(folder: string): string, string its name, and its command as Lua
---@field more? string further fields of the project

---Which program a build makes cannot be known before it has run, so the starter measures something
---that every build has.
---@return string name
---@return string command
local function build_size()
  return "build-size", [['echo "size $(du -sb --exclude=.git . | cut -f1) B lower" >> "$BENCH_METRICS"']]
end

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

-- A Makefile comes last: beside another build system it is mostly a list of chores.
---@type bench.Starter[]
local SYSTEMS = {
  { files = { "Cargo.toml" }, build = "cargo build --release --target-dir target", workload = build_size },
  { files = { "go.mod" }, build = "go build ./... && GOBIN=$PWD/bin go install ./...", workload = build_size },
  {
    files = { "pyproject.toml", "setup.py" },
    build = python_starter.INSTALL .. ".",
    workload = python_import,
    more = python_starter.FIELDS,
  },
  {
    files = { "CMakeLists.txt" },
    build = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j$(nproc)",
    workload = build_size,
  },
  {
    files = { "meson.build" },
    build = "meson setup --buildtype=release build && meson compile -C build",
    workload = build_size,
  },
  { files = { "Makefile", "makefile", "GNUmakefile" }, build = "make -j$(nproc)", workload = build_size },
  { files = { "configure" }, build = "./configure && make -j$(nproc)", workload = build_size },
}

---@param folders string[]
---@return bench.Starter? system
---@return string folder
local function detect(folders)
  for _, folder in ipairs(folders) do
    for _, system in ipairs(SYSTEMS) do
      for _, file in ipairs(system.files) do
        if fs.exists(folder .. "/" .. file) then
          return system, folder
        end
      end
    end
  end
  return nil, folders[#folders]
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

local WORKLOAD = [[
-- Replace this with commands whose speed matters. %s
bench.workload {
  name = %q,
  command = %s,
%s}
%s]]

---@param top string
---@param suites bench.StarterSuite[]
---@return string fields of the project, on how it is built
---@return string declarations
local function for_suites(top, suites)
  local own = tables.filter(suites, function(suite)
    return suite.builds_itself
  end)[1]
  local builds, packages, overlay, more = {}, {}, {}, ""
  local declarations = { "-- The project's own benchmarks. `bench list` names them.\n" }
  for _, suite in ipairs(suites) do
    local declaration = found_suites.declaration(suite)
    if own and suite ~= own then
      declaration = "-- This needs a build of its own, and so another recipe:\n" .. declaration:gsub("[^\n]+", "-- %0")
    elseif not own then
      local system = not suite.build and not suite.python_packages and detect { top }
      tables.append(builds, suite.build or system and system.build)
      tables.extend(packages, suite.python_packages)
      tables.extend(overlay, suite.overlay)
    end
    declarations[#declarations + 1] = declaration
  end
  local install = packages[1] and python_starter.build(top, packages)
  if install then
    builds[#builds + 1], more = install, python_starter.FIELDS
  end
  if overlay[1] then
    more = more .. OVERLAY:format(found_suites.spelt(overlay))
  end
  return (builds[1] and ("  build = %q,\n"):format(table.concat(builds, " && ")) or "") .. more,
    table.concat(declarations)
end

---@param dir string where the recipe will be
---@return string recipe
---@return string[]? suites the names of those that it found
function starter.compose(dir)
  local top = git.top(dir)
  local repository = top and git.open(top)
  if not top or not repository or not repository:resolve "HEAD" then
    local project =
      '  -- Once the project has a git commit, bench can build and compare commits:\n  -- repo = ".",\n  -- build = %q,\n'
    local system = detect { dir }
    local rule = '\nbench.rule { case = "example", ignore = true }\n'
    local workload = WORKLOAD:format("They run in this folder.", "example", '{ "ls", "-l" }', "", rule)
    return TEMPLATE:format(fs.name(dir), project:format(system and system.build or "make"), workload)
  end
  local system, folder = detect { dir, top }
  local inner = folder:sub(#top + 2)
  local repo = dir == top and "." or dir:sub(#top + 2):gsub("[^/]+", "..")
  local project = ('  repo = %q,\n  -- ref = "main", -- without it, the working tree as it is now\n'):format(repo)
  local suites = found_suites.of(top, repo == "." and "" or repo .. "/")
  if suites[1] then
    local fields, declarations = for_suites(top, suites)
    -- A repository of only benchmarks has no build system. Their configuration names the one to measure.
    local is_elsewhere = not system and tables.pluck(suites, "builds_itself")[1]
    return TEMPLATE:format(fs.name(top), is_elsewhere and "" or project .. fields, declarations),
      tables.pluck(suites, "name")
  elseif system then
    local enter = inner ~= "" and ("cd %s && "):format(text.shell_quote(inner)) or ""
    local more = (system.more or ""):gsub('"%.venv/bin"', function()
      return ("%q"):format((inner ~= "" and inner .. "/" or "") .. ".venv/bin")
    end)
    project = project .. ("  build = %q,\n"):format(enter .. system.build) .. more
  else
    project = project .. '  -- build = "make",\n'
  end
  local name, command = (system and system.workload or build_size)(folder)
  local untimed = name == "build-size" and "  timing = false, -- one run, and no verdict on time\n" or ""
  local hint = untimed ~= ""
      and '\n-- bench.workload { name = "compress", params = { level = { 1, 9 } }, command = "./my-program -{level}" }\n'
    or ""
  local workload = WORKLOAD:format("They run in the built copy of a commit.", name, command, untimed, hint)
  return TEMPLATE:format(fs.name(top), project, workload)
end

return starter
