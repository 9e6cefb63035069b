-- Writes the workloads of a first recipe.
local driver = require "bench.starter.driver"
local fs = require "bench.fs"
local git = require "bench.git"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local workloads = {}

local MOST_SUGGESTED = 8

workloads.SIZE = [[
-- Replace this with commands whose speed matters. They run in the built copy of a commit.
bench.workload {
  name = "build-size",
  command = 'echo "size $(du -sb --exclude=.git . | cut -f1) B lower" >> "$BENCH_METRICS"',
  timing = false, -- one run, and no verdict on time
}

-- bench.workload { name = "compress", params = { level = { 1, 9 } }, command = "./my-program -{level}" }
]]

---@param value string|string[]
---@return string lua
local function spelt(value)
  if type(value) == "string" then
    return (("%q"):format(value):gsub("\n", "n"))
  end
  return ("{ %s }"):format(table.concat(tables.map(value, spelt), ", "))
end

---@param runnable bench.Runnable
---@param has_libraries boolean
---@return string lua
local function declaration(runnable, has_libraries)
  return ("bench.workload { name = %s, command = %s%s%s }\n"):format(
    spelt(runnable.name),
    spelt(runnable.command),
    runnable.cwd and ", cwd = " .. spelt(runnable.cwd) or "",
    has_libraries and ", env = libraries" or ""
  )
end

---@param programs? bench.Programs
---@param heading string
---@param ready bench.Runnable[]
---@param others bench.Runnable[]
---@return string lua
local function compose(programs, heading, ready, others)
  local path, blocks, counts = programs and programs:library_path(), {}, {}
  local libraries =
    "-- The programs must load this commit's own libraries.\nlocal libraries = { LD_LIBRARY_PATH = %s }\n"
  tables.append(blocks, path and (ready[1] or others[1]) and libraries:format(spelt(path)))
  local lines = tables.map(ready, function(one)
    counts[one.name] = (counts[one.name] or 0) + 1
    local name = one.name .. (counts[one.name] > 1 and "-" .. counts[one.name] or "")
    return declaration(tables.merge(one, { name = name }), path ~= nil)
  end)
  tables.append(blocks, lines[1] and "-- " .. heading .. "\n" .. table.concat(lines))
  lines = tables.map(tables.slice(others, 1, MOST_SUGGESTED), function(one)
    local remark = one.remark and ("-- Without arguments: %s\n"):format(text.one_line(one.remark)) or ""
    return remark .. "-- " .. declaration(one, path ~= nil)
  end)
  local advice =
    "-- The build also makes these. To measure one, take the dashes away, and add its arguments or a `stdin`.\n"
  tables.append(blocks, lines[1] and advice .. table.concat(lines))
  return table.concat(blocks, "\n")
end

---@class bench.StarterWorkloads
---@field lua string
---@field words? string on what they are, if they measure speed
---@field files? table<string, string> to write beside the recipe

---@param top string
---@param programs bench.Programs
---@return bench.StarterWorkloads
function workloads.found(top, programs)
  local all = programs:benchmarks()
  tables.extend(all, programs:others(not tables.pluck(all, "seconds")[1] and fs.name(top) or nil))
  local ready, others = {}, {}
  for _, one in ipairs(all) do
    table.insert(one.seconds and ready or others, one)
  end
  if ready[1] then
    local words = text.some(tables.pluck(ready, "name"))
    return { lua = compose(programs, "These run in the built copy of a commit.", ready, others), words = words }
  end
  ready = programs:tests()
  local heading = "The project's tests stand in for benchmarks. Replace them with work whose speed matters."
  local words = ready[1] and "the project's tests"
  if not ready[1] and others[1] and not others[1].remark and not others[2] then
    ready, others, heading = others, {}, "Give it the arguments of work whose speed matters."
    words = ready[1].name
  end
  local own = not all[1] and driver.of(top, programs)
  local blocks = tables.flatten(
    (ready[1] or others[1]) and compose(programs, heading, ready, others) or nil,
    own and own.workload or nil,
    not ready[1] and workloads.SIZE or nil
  )
  return { lua = table.concat(blocks, "\n"), words = words, files = own and { [own.name] = own.source } or nil }
end

---The command runs in a copy of a commit. That lacks what the user has built, and the files that git does not track.
---@param word string
---@param place { top: string, recipe_dir: string, programs?: bench.Programs }
---@return string word
local function translated(word, place)
  local path, inner = fs.absolute(word), fs.absolute(word):match("^" .. text.escape_pattern(place.top) .. "/(.*)")
  if not inner or word:find "^%-" or not (word:find "/" or fs.exists(path)) then
    return not inner and not word:find "^/" and fs.exists(path) and path or word
  end
  local paths = place.programs and place.programs.paths or {}
  local built = tables.contains(paths, inner) and inner
    or tables.filter(paths, function(other)
      return fs.name(other) == fs.name(word)
    end)[1]
  local status = fs.stat(path)
  local is_tracked = (git.run { "-C", place.top, "ls-files", "--", inner } or "") ~= ""
  if built and not is_tracked then
    return built:find "/" and built or "./" .. built
  elseif status and status.type == "file" and status.mode & 0x49 == 0 and not is_tracked then
    local up = place.recipe_dir:sub(#place.top + 1):gsub("/[^/]+", "../")
    return "{recipe_dir}/" .. up .. inner
  end
  return (inner:find "/" or not word:find "/") and inner or "./" .. inner
end

---@param command string[] its words, or a single one for the shell
---@param place? { top: string, recipe_dir: string, programs?: bench.Programs } nil without a repository
---@return bench.StarterWorkloads
function workloads.given(command, place)
  ---@param word string
  ---@return string
  local function in_build(word)
    return place and translated(word, place) or word
  end
  local is_for_shell = #command == 1 and command[1]:find "[%s;|&<>]" and not fs.exists(command[1])
  local name = fs.name(is_for_shell and command[1]:match "%S+" or command[1])
  local own = is_for_shell and command[1]:gsub("[^%s;|&<>()'\"]+", in_build) or tables.map(command, in_build)
  local lua = compose(
    place and place.programs,
    "This runs in the built copy of a commit.",
    { { name = name, command = own } },
    {}
  )
  return { lua = lua, words = name }
end

return workloads
