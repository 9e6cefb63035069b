-- Checks that a case runs its own side's code, and that the benchmark which answers is the one that was asked for.
local fs = require "bench.fs"
local native = require "bench.build.native"
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local origin = {}

-- A project that builds a compiler has these too, but its programs are meant to load the system's.
local RUNTIME =
  text.words "libc libm libdl librt libpthread libgcc_s libstdc++ libc++ libc++abi libunwind libatomic libgomp"
-- Such a folder holds other people's code.
local PACKAGE_FOLDERS = text.words ".git site-packages node_modules"

---@type table<string, table<string, string>>
local made_by_build = {}

---@param folder string a build's
---@return table<string, string> paths of its native programs and libraries, by file name
local function made_in(folder)
  if not made_by_build[folder] then
    local made = {}
    fs.walk(folder, function(path, status)
      local name = fs.name(path)
      if native.is_program(path) then
        made[name] = path
      end
      return status.type == "folder"
        and not tables.contains(PACKAGE_FOLDERS, name)
        and not fs.exists(path .. "/conda-meta")
    end)
    made_by_build[folder] = made
  end
  return made_by_build[folder]
end

---@param runner bench.Runner
---@return string[] folders that hold its side's code; none if that is not to be checked
function origin.folders(runner)
  if not runner.build.commit or runner.case.workload.check_origin == false then
    return {}
  end
  -- A worker outlives the case, and has no `setup` that could install anything.
  return { runner.build.dir, runner.case.workload.setup and runner:state_folder() or nil }
end

---@param path string
---@param folders string[]
---@return boolean
local function is_in(path, folders)
  local real = fs.absolute(path)
  return #tables.filter(folders, function(folder)
    return real:find(fs.absolute(folder) .. "/", 1, true) == 1
  end) > 0
end

---@type table<string, string[]>
local loaded_by = {}

---@param program string
---@param place bench.Place
---@return string[] paths of the shared libraries that it starts with
local function libraries_of(program, place)
  local key = table.concat({ program, place.cwd, place.env.LD_LIBRARY_PATH or "" }, "\0")
  if not loaded_by[key] then
    local env = { PATH = os.getenv "PATH", LD_LIBRARY_PATH = place.env.LD_LIBRARY_PATH }
    local printed = process.run({ "ldd", program }, { cwd = place.cwd, env = env, inherit = false }).stdout
    loaded_by[key] = {}
    for path in (printed or ""):gmatch " => ([^\n]+) %(0x%x+%)" do
      table.insert(loaded_by[key], fs.absolute(fs.parent(path), place.cwd) .. "/" .. fs.name(path))
    end
  end
  return loaded_by[key]
end

---A plain workload may run another copy of the project's program on purpose, as a peer. A suite does not.
---@param runner bench.Runner
---@param word string the first of its command
---@return string? problem
function origin.of_program(runner, word)
  local folders, place = origin.folders(runner), runner.place
  local program = word:find "/" and fs.absolute(word, place.cwd) or process.which(word, place.env.PATH)
  if not (folders[1] and program and native.is_program(program)) then
    return nil
  end
  local loaded = {}
  if is_in(program, folders) then
    loaded = libraries_of(fs.absolute(program), place)
  elseif runner.case.suite then
    loaded = { program }
  end
  for _, path in ipairs(loaded) do
    local name = fs.name(path)
    local is_foreign = not is_in(path, folders) and not tables.contains(RUNTIME, name:match "^(.-)%.so")
    local own = is_foreign and made_in(runner.build.dir)[name]
    local is_link = own and fs.absolute(own) == fs.absolute(path) -- as a virtual environment's Python is
    if own and not is_link and fs.sha256(own) ~= fs.sha256(path) then
      local remedy = path == program and "Name that one" or "Put its folder in LD_LIBRARY_PATH, in the project's env"
      return ("it would run %s, and not this commit's own %s. %s"):format(path, own:sub(#runner.build.dir + 2), remedy)
    end
  end
end

---@param name string that a harness reported
---@param answer string
---@return boolean
local function holds(name, answer)
  local pattern = text.escape_pattern(answer)
  return (" " .. name .. " "):find("[^%w_]" .. pattern .. "[^%w_]") ~= nil
end

---@param case bench.Case
---@param benchmarks bench.CaseResult[] that one run of it reported
---@return bench.CaseResult[]? own those that are not another case's
---@return string? problem
function origin.of_answers(case, benchmarks)
  if not case.suite then
    return benchmarks
  end
  local asked, answer = case.values.benchmark, case.values.answer
  local own = tables.filter(benchmarks, function(benchmark)
    local name = benchmark.name
    if name ~= asked and name ~= answer and case.listed[name] then
      return false
    end
    return not answer or holds(name, answer)
  end)
  if own[1] then
    return own
  end
  local message = "bench asked the harness for %s, and it ran %s. Take any filter of your own out of its arguments"
  return nil, message:format(answer or asked, text.some(tables.pluck(benchmarks, "name"), 3))
end

return origin
