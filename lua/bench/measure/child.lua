-- A workload that is a Lua function runs in a child bench, which loads the recipe again and marks
-- the call, so that start-up does not count.
local cases = require "bench.recipe.cases"
local errors = require "bench.util.errors"
local json = require "bench.json"
local process = require "bench.process"
local recipes = require "bench.recipe"
local tables = require "bench.util.tables"

local child = {}

---@param recipe bench.Recipe
---@param context bench.Context
---@return string[] command
function child.command(recipe, context)
  local order =
    json.encode { recipe = recipe.path, options = json.object(recipe.options), context = tables.merge(context) }
  return { process.bench, "exec", "-e", "require('bench.measure.child').main(...)", order }
end

---@param message string
local function mark(message)
  local marks <close> = assert(io.open(os.getenv "BENCH_MARKS" or "/dev/null", "w"))
  local replies <close> = assert(io.open(os.getenv "BENCH_MARKS_REPLY" or "/dev/null", "r"))
  marks:write(message, "\n"):flush()
  local _ = replies:read(1)
end

---@param order string
function child.main(order)
  local given = json.decode(order)
  local case = tables.index(recipes.load(given.recipe, given.options).cases, "name")[given.context.name]
  if not case then
    errors.usage("%s no longer declares %s", given.recipe, given.context.name)
  end
  local context = cases.context(case, given.context)
  -- A profiler's script begins to sample when it is run, and ends when what it returns is called.
  local profiler = os.getenv "BENCH_LUA_PROFILER"
  local end_profile = profiler and dofile(profiler)
  collectgarbage()
  mark "start"
  local began = process.now()
  errors.call(case.workload.run, context)
  mark(("stop %.0f"):format((process.now() - began) * 1e9))
  if end_profile then
    end_profile()
  end
end

return child
