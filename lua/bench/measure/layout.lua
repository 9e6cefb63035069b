-- Gives one side newly linked programs before each of its runs, so that layout becomes scatter.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local links = require "bench.build.links"
local native = require "bench.build.native"
local process = require "bench.process"
local runs = require "bench.measure.runs"
local tables = require "bench.util.tables"

---@class bench.Program a native one, or a shared library
---@field path string
---@field folder string that it is in: a build's, or {state}
---@field name string the same on all sides
---@field link? string
---@field is_used? boolean

---@class bench.Layout
---@field package runner bench.Runner
---@field package programs bench.Program[]
local Layout = {}
Layout.__index = Layout

local MOST_SEED = (1 << 31) - 1
local UNSEEN = "bench did not see how %s was linked"
local LARGEST_COPY = 64 << 20 -- a larger file would use up the budget

---@param path string
---@return boolean
local function was_read(path)
  local status = fs.stat(path)
  return status ~= nil and status.accessed > 1
end

---A project may link hundreds of programs. Their times of access show which ones the workload uses.
---@param programs bench.Program[]
local function watch(programs)
  local paths = tables.pluck(programs, "path")
  local reset = { "xargs", "-0", "touch", "-a", "-c", "-d", "@1" }
  process.run(reset, { input = paths[1] .. "\0" })
  fs.read(paths[1], 1)
  local notes_access = was_read(paths[1])
  process.run(reset, { input = table.concat(paths, "\0") .. "\0" })
  for _, program in ipairs(programs) do
    program.is_used = not notes_access
  end
end

---@param runner bench.Runner that is set up, and has not yet run
---@param uses_all? boolean as a worker may, which has loaded some of them already
---@return bench.Layout
function Layout.new(runner, uses_all)
  local build, programs = runner.build, {}
  local built = runner.case.workload.setup and native.programs(build.dir) or native.of_build(build) -- it may make more
  local places = { { build.dir, built }, { runner:state_folder(), native.programs(runner:state_folder()) } }
  for index, place in tables.each(not build.relink and places) do
    for _, path in ipairs(place[2]) do
      local name, link = index .. path:sub(#place[1] + 1), links.of(build.dir, path)
      table.insert(programs, { path = path, folder = place[1], name = name, link = link, is_used = uses_all })
    end
  end
  if programs[1] and not uses_all then
    watch(programs)
    runner:restart_service()
  end
  return setmetatable({ runner = runner, programs = programs }, Layout)
end

---@param layouts bench.Layout[] of all sides
local function note_use(layouts)
  for _, layout in ipairs(layouts) do
    for _, program in ipairs(layout.programs) do
      program.is_used = program.is_used or was_read(program.path)
    end
  end
end

---Taking a digest reads a file, so it is done only with the names of programs that were used.
---@param program bench.Program
---@param layouts bench.Layout[] of all sides
---@return boolean differs some side has other code under its name, or none
local function differs(program, layouts)
  for _, layout in ipairs(layouts) do
    local other = tables.index(layout.programs, "name")[program.name]
    if not other or native.digest(other.path, other.folder) ~= native.digest(program.path, program.folder) then
      return true
    end
  end
  return false
end

---@param layouts bench.Layout[] of all sides, which have had a run
---@param wanted? fun(program: bench.Program): any
---@return bench.Program? program one that was used, and is not the same on all sides
function Layout.differ(layouts, wanted)
  note_use(layouts)
  for _, layout in ipairs(layouts) do
    for _, program in ipairs(layout.programs) do
      if program.is_used and (not wanted or wanted(program)) and differs(program, layouts) then
        return program
      end
    end
  end
end

---@package
---@param seed integer
---@return string? problem
function Layout:replay(seed)
  local made, unknown = {}, nil
  for _, program in ipairs(self.programs) do
    unknown = unknown or program.is_used and not program.link and program.path
    if program.is_used and program.link then
      local fresh = program.path .. ".relinked"
      if made[program.link] then
        errors.must(fs.copy(made[program.link], fresh))
      else
        local problem = links.replay(program.link, seed, fresh)
        if problem then
          return problem
        end
      end
      links.replace(self.runner.build.dir, fresh, program.path)
      made[program.link] = program.path
    end
  end
  if next(made) then
    self.runner.result.layouts = true
    return nil
  elseif unknown then
    return UNSEEN:format(fs.name(unknown))
  elseif self.runner.case.workload.setup then
    return "the workload ran no program from the build or from {state}, but setup may have copied one"
  end
  self.runner.result.layouts = nil -- it runs none of the build's native code
end

---@package
function Layout:copy()
  local is_any_used = false
  for _, program in ipairs(self.programs) do
    local status = program.is_used and fs.stat(program.path)
    if status and status.size <= LARGEST_COPY then
      errors.must(fs.copy(program.path, program.path .. ".relinked"))
      errors.must(os.rename(program.path .. ".relinked", program.path))
      is_any_used = true
    end
  end
  self.runner.result.layouts = is_any_used or nil
end

---In half of the rounds all sides get the same seed. Where their code is alike, so is then their layout, and its
---luck cancels. Where a commit has swapped two functions, the same seed would always give them opposite luck.
---@param layouts bench.Layout[]
---@return string? problem
function Layout.vary(layouts)
  local common_seed = math.random() < 0.5 and math.random(MOST_SEED)
  note_use(layouts)
  for _, layout in ipairs(layouts) do
    local runner, seed, problem = layout.runner, common_seed or math.random(MOST_SEED), nil
    if runner.build.relink then
      problem = runner:relink(seed)
    elseif runner.build.only_copies then
      layout:copy()
    else
      problem = layout:replay(seed)
    end
    if problem then
      return problem
    elseif runner:restart_service() then
      runs.run(runner, {})
    end
  end
  -- A library that stays in its place would keep its luck, whatever became of the program around it.
  local fixed = layouts[1]
    and not layouts[1].runner.build.only_copies
    and Layout.differ(layouts, function(program)
      return not program.link
    end)
  return fixed and UNSEEN:format(fs.name(fixed.path)) or nil
end

return Layout
