-- Finds what there is to run in a build of a C or C++ project.
--
-- It tries the project's benchmarks, its tests and its main program. Any other program could do anything.
local fs = require "bench.fs"
local json = require "bench.json"
local lock = require "bench.core.lock"
local log = require "bench.util.log"
local native = require "bench.build.native"
local process = require "bench.process"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---Paths are relative to the build's folder.
---@class bench.Runnable
---@field name string
---@field command string|string[]
---@field cwd? string
---@field seconds? number if it has been tried, and ran well
---@field remark? string why it is not ready

---@class bench.Programs
---@field dir string the build's
---@field folder string the project's within that: "" or a path that ends with a slash
---@field system bench.BuildSystem gains the commands that build what is found
---@field paths string[] of the programs
---@field libraries string[] static and shared
---@field private ends number the moment after which nothing more is tried
local Programs = {}
Programs.__index = Programs

local LONGEST_TRY, ALL_TRIES, TIME_FOR_A_TARGET = 20, 60, 600 -- seconds
local LEAST_WORK = 0.01 -- seconds, below which a program has only started and ended
local MOST_TESTS = 3

---@param path string
---@return boolean
local function is_shared_library(path)
  return path:find "%.so%f[.%z]" ~= nil
end

---@param path string
---@return "benchmark"|"test"|"program"
local function kind_of(path)
  path = "/" .. path:lower()
  if path:find "bench" or path:find "%f[%a]perf%f[%A]" or path:find "speed" then
    return "benchmark"
  end
  return (path:find "test" or path:find "/check") and "test" or "program"
end

---@private
function Programs:look()
  self.paths, self.libraries = {}, {}
  fs.walk(self.dir, function(path, status)
    local own, name = path:sub(#self.dir + 2), fs.name(path)
    if status.type == "file" and name:find "^lib.*%.a$" then
      table.insert(self.libraries, own)
    elseif status.type == "file" and native.is_program(path) then
      table.insert(is_shared_library(name) and self.libraries or self.paths, own)
    end
    return not tables.contains({ ".git", "CMakeFiles", "meson-private", "_deps", "subprojects" }, name)
  end)
end

---@param dir string
---@param folder string
---@param system bench.BuildSystem
---@return bench.Programs
function Programs.of(dir, folder, system)
  local self = setmetatable({ dir = dir, folder = folder, system = system, ends = process.now() + ALL_TRIES }, Programs)
  self:look()
  return self
end

---Without it, a program would load the system's copy of the project's library, or none.
---@return string? path for $LD_LIBRARY_PATH, with placeholders
function Programs:library_path()
  local folders = tables.group(tables.filter(self.libraries, is_shared_library), fs.parent)
  local paths = tables.map(folders, function(same)
    return fs.parent("{build}/" .. same[1])
  end)
  return paths[1] and table.concat(paths, ":")
end

---@private
---@param command string|string[]
---@param options table
---@return bench.Outcome
function Programs:run(command, options)
  local _ <close> = lock.machine(true)
  local env = step.environment(
    { build = self.dir },
    { LD_LIBRARY_PATH = options.has_libraries and self:library_path() or nil }
  )
  local cwd = self.dir .. "/" .. (options.cwd or self.folder)
  return process.run(
    command,
    { cwd = cwd, env = env, inherit = false, timeout = options.timeout, output_limit = 1 << 20 }
  )
end

---@private
---@param runnable bench.Runnable gains its time, or a remark
---@return bench.Runnable
function Programs:try(runnable)
  local began = process.now()
  if began < self.ends then
    log.info("trying %s", runnable.name)
    local outcome =
      self:run(runnable.command, { cwd = runnable.cwd or "", timeout = LONGEST_TRY, has_libraries = true })
    local said = ((outcome.stderr or "") .. (outcome.stdout or ""))
      :gsub(text.escape_pattern(self.dir), "")
      :match "[^\n]*%w[^\n]*"
    runnable.seconds = outcome.ok and process.now() - began or nil
    runnable.remark = not outcome.ok and text.shorten(outcome.code and said or outcome.problem or "", 110) or nil
  end
  return runnable
end

---@param path string
---@return bench.Runnable
local function program_at(path)
  return { name = fs.name(path), command = { path:find "/" and path or "./" .. path } }
end

---Tests and benchmarks expect their files beside them, where libtool keeps only a script.
---@param path string
---@return bench.Runnable
local function in_own_folder(path)
  local folder, name = path:match "^(.-)/?(%.libs/[^/]+)$"
  if not folder then
    folder, name = path:match "^(.-)/?([^/]+)$"
  end
  return tables.merge(program_at(name), { cwd = folder ~= "" and folder or nil })
end

---@private
---@param kind string
---@return string[] paths
function Programs:of_kind(kind)
  return tables.filter(self.paths, function(path)
    return kind_of(path:sub(#self.folder + 1)) == kind
  end)
end

---@private
---@param names string
---@return string? target the first of these that the build system has
function Programs:target_among(names)
  local rules = self.system.make and self:run(self.system.make .. " -qp .DEFAULT", { timeout = LONGEST_TRY }).stdout
    or ""
  return tables.filter(text.words(names), function(name)
    local before = rules:match("([^\n]*)\n" .. name .. "::?%s")
    return before and not before:find "Not a target"
  end)[1]
end

---@private
---@param target string
---@return bench.Runnable
function Programs:making(target)
  return { name = target, command = ("%s -s %s"):format(self.system.make, target), cwd = self.folder:match "^(.*)/" }
end

---A target may build benchmarks, run them, or both. What it builds becomes part of the build.
---@private
---@return bench.Runnable? runnable if it runs something
function Programs:benchmark_target()
  local target, before = self:target_among "bench benchmark benchmarks perf", self.paths
  if not target then
    return nil
  end
  log.info("making the target %s", target)
  self:run(self:making(target).command, { timeout = TIME_FOR_A_TARGET })
  self.ends = process.now() + ALL_TRIES
  self:look()
  for _, path in ipairs(self.paths) do
    if not tables.contains(before, path) then
      local name = self.system.name == "cmake" and fs.name(path) or path:sub(#self.folder + 1):gsub("%.libs/", "")
      self.system.build = ("%s && %s %s"):format(self.system.build, self.system.make, text.shell_quote(name))
    end
  end
  local left = text.trim(self:run(self:making(target).command .. " -n", { timeout = LONGEST_TRY }).stdout or "")
  local runnable = self:making(target)
  runnable.command = not left:find "\n" and not left:find(self.dir, 1, true) and left or runnable.command
  return left ~= "" and runnable or nil
end

---@private
---@return bench.Runnable[]
function Programs:meson_benchmarks()
  local listed = self.system.name == "meson"
    and fs.read(("%s/%sbuild/meson-info/intro-benchmarks.json"):format(self.dir, self.folder))
  return tables.map(json.decode(listed or "") or {}, function(one)
    local words = tables.map(one.cmd, function(word)
      return (word:gsub(text.escape_pattern(self.dir), "{build}"))
    end)
    return { name = one.name, command = words, cwd = self.folder .. "build", seconds = 0 }
  end)
end

---@return bench.Runnable[] benchmarks of which those that ran well have their seconds
function Programs:benchmarks()
  local declared = self:meson_benchmarks()
  if declared[1] then
    return declared
  end
  local target = self:benchmark_target()
  -- Make's one line has the program's arguments. A longer script is the last choice, since it would be timed too.
  local is_plain = target and not text.starts_with(target.command --[[@as string]], self.system.make .. " ")
  if target and is_plain and self:try(target).seconds then
    return { target }
  end
  local found = tables.map(self:of_kind "benchmark", function(path)
    return self:try(in_own_folder(path))
  end)
  return target and not tables.pluck(found, "seconds")[1] and tables.extend({ self:try(target) }, found) or found
end

---@param project? string its name, if its main program is to be tried
---@return bench.Runnable[] programs the main one first, which has its seconds if it does real work without arguments
function Programs:others(project)
  local found = tables.map(self:of_kind "program", program_at)
  for index, one in ipairs(project and found or {}) do
    if #found == 1 or one.name:lower() == assert(project):lower() then
      table.insert(found, 1, self:try(table.remove(found, index)))
      one.seconds = (one.seconds or 0) >= LEAST_WORK and one.seconds or nil
      break
    end
  end
  return found
end

---@return bench.Runnable[] tests the longest that pass
function Programs:tests()
  local extra = not self:of_kind("test")[1] and self.system.test_programs
  if extra then
    self:run(extra, { timeout = TIME_FOR_A_TARGET })
    self:look()
  end
  self.ends = process.now() + ALL_TRIES
  local passed = tables.filter(tables.map(self:of_kind "test", in_own_folder), function(one)
    return self:try(one).seconds
  end)
  tables.sort(passed, function(a, b)
    return a.seconds > b.seconds
  end)
  if extra and passed[1] then
    self.system.build = self.system.build .. " && " .. extra
  end
  local target = not passed[1] and self:target_among "test check"
  local whole = target and self:try(self:making(target))
  return whole and { whole.seconds and whole or nil } or tables.slice(passed, 1, MOST_TESTS)
end

return Programs
