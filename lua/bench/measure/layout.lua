-- Gives one side newly linked programs before each of its runs, so that layout becomes scatter.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local links = require "bench.build.links"
local native = require "bench.build.native"
local process = require "bench.process"
local runs = require "bench.measure.runs"
local tables = require "bench.util.tables"

---@class bench.Layout
---@field private runner bench.Runner
---@field private programs { path: string, link?: string, is_used?: boolean }[]
local Layout = {}
Layout.__index = Layout

local LARGEST_COPY = 64 << 20 -- a larger file would use up the budget

---@param path string
---@return boolean
local function was_read(path)
  local status = fs.stat(path)
  return status ~= nil and status.accessed > 1
end

---A project may link hundreds of programs. Their times of access show which ones the workload uses.
---@param programs { path: string, is_used?: boolean }[]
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
---@return bench.Layout
function Layout.new(runner)
  local build = runner.build
  local paths = build.relink and {} or tables.extend(native.programs(build.dir), native.programs(runner:state_folder()))
  local programs = tables.map(paths, function(path)
    return { path = path, link = links.of(build.dir, path) }
  end)
  if programs[1] then
    watch(programs)
    runner:restart_service()
  end
  return setmetatable({ runner = runner, programs = programs }, Layout)
end

---@private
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
      errors.must(os.rename(fresh, program.path))
      made[program.link] = program.path
    end
  end
  if next(made) then
    return nil
  elseif unknown then
    return ("bench did not see how %s was linked"):format(fs.name(unknown))
  elseif self.runner.case.workload.setup then
    return "the workload ran no program from the build or from {state}, but setup may have copied one"
  end
  self.runner.result.layouts = nil -- it runs none of the build's native code
end

---@private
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

---@param seed integer above zero
---@return string? problem
function Layout:vary(seed)
  for _, program in ipairs(self.programs) do
    program.is_used = program.is_used or was_read(program.path)
  end
  local problem
  if self.runner.build.relink then
    problem = self.runner:relink(seed)
  elseif self.runner.build.only_copies then
    self:copy()
  else
    problem = self:replay(seed)
  end
  if not problem and self.runner:restart_service() then
    runs.run(self.runner, {})
  end
  return problem
end

return Layout
