-- Profiles both sides of a case in pairs, with one profiler.
local Progress = require "bench.measure.progress"
local Runner = require "bench.measure.runner"
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local plugins = require "bench.core.plugins"
local process = require "bench.process"
local profiles = require "bench.explain.profile"
local rounds = require "bench.measure.rounds"
local side_by_side = require "bench.measure.side_by_side"
local simulate = require "bench.measure.simulate"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"
local watched = require "bench.measure.watched_run"

local profiling = {}

local BUDGET, FEWEST_PAIRS, MOST_PAIRS = 11, 4, 60 -- seconds
-- With fewer pairs, a t-test over many functions names hardly any. A suite that is slow to start gets the time for them.
local ENOUGH_PAIRS, LONG_BUDGET = 10, 120
local SAMPLE_TIME = 0.1 -- seconds that a harness is asked to run
local SLOWDOWN = 10 -- how many times as long as usual a sampled run may take

---What a profiler's `suits` is told.
---@class bench.ProfileSubject
---@field name string
---@field metric string
---@field unit string
---@field wants "cpu"|"wait"|"io"|"memory"|"size"|"instructions"|"counts"
---@field language? "python"|"lua"|"node"|"java" of an interpreter that the project does not build
---@field format? string that its harness writes
---@field of_service boolean its service is what is profiled
---@field is_direct boolean its command is the project's own native program
---@field seconds number of CPU time in a run

---What its `profile` is told.
---@class bench.ProfiledCase: bench.ProfileSubject
---@field side "base"|"head"
---@field build string its folder
---@field metrics table<string, number> as they were measured on this side
---@field folder string an empty one
---@field run fun(words: string[], env?: table<string, string|false>): boolean, string? runs a command as the workload is run
---@field is_marked fun(time?: number): boolean whether the run counts that moment, in seconds since 1970

---A list of words, with the options that run it as the workload is run.
---@class bench.ProfiledCommand: bench.ProcessOptions
---@field [integer] string
---@field env table<string, string>

---@param path string
---@return fun(time: number): boolean
local function regions_in(path)
  local times
  return function(time)
    times = times or tables.map(text.words(fs.read(path) or ""), tonumber)
    local low, high = 0, #times -- how many of them have passed
    while low < high do
      local middle = (low + high + 1) // 2
      low, high = times[middle] <= time and middle or low, times[middle] <= time and high or middle - 1
    end
    return not times[1] or low % 2 == 1
  end
end

---@param profiler bench.Profiler
---@param runner bench.Runner
---@param about table the case, and its metrics on this side
---@return bench.Stacks? stacks
---@return bench.ProfileFacts|string|nil facts or the problem
local function profile_once(profiler, runner, about)
  local command, folder = watched.ready_to_profile(runner, about.of_service)
  if not command then
    return nil, runner.result.failure.message
  end
  local regions = folder .. "/regions"
  local case = tables.merge(about, {
    side = runner.role,
    build = runner.build.dir,
    folder = folder,
    is_marked = regions_in(regions),
    run = function(words, env)
      return (about.of_service and watched.with_profiled_service or watched.profiled)(
        runner,
        words,
        { env = env, regions = regions, timeout = command.timeout * (profiler.exact and simulate.SLOWDOWN or SLOWDOWN) }
      )
    end,
  })
  local ok, stacks, facts = errors.try(profiler.profile, command, case)
  process.check_interrupt()
  if not ok or not stacks then
    return nil, not ok and stacks.message or type(facts) == "string" and facts or "it gave no profile"
  end
  for stack, weight in pairs(type(stacks) == "table" and stacks or { stacks }) do
    if type(stack) ~= "string" or not units.is_finite(weight) then
      plugins.reject(
        "profiler",
        profiler,
        profiler.profile,
        "must return numbers by stack, not %s",
        check.shown(stacks)
      )
    end
  end
  return stacks, type(facts) == "table" and facts or {}
end

---@class bench.Profiled
---@field base bench.Profile[]
---@field head bench.Profile[]
---@field functions bench.Function[]
---@field facts bench.ProfileFacts
---@field layouts? boolean
---@field problem? string
---@field layout_problem? string

---@param settings bench.Settings
---@param profiler bench.Profiler
---@param case bench.ProfileSubject
---@return fun(done: integer, elapsed: number): boolean go_on
local function limits_of(settings, profiler, case)
  local flags = settings.flags
  local most = profiler.exact and 1 or case.wants == "memory" and FEWEST_PAIRS or flags.runs or MOST_PAIRS
  return function(done, elapsed)
    local budget = flags.budget or done < ENOUGH_PAIRS and LONG_BUDGET or BUDGET
    return done < most and (done < FEWEST_PAIRS or flags.runs ~= nil or elapsed * (done + 1) / done <= budget)
  end
end

---@param workspace bench.Workspace
---@param profiler bench.Profiler
---@param sides bench.Side[] the base's and the head's
---@param case bench.ProfileSubject
---@param options { metrics: table<string, table<string, number>>, layouts?: boolean }
---@return bench.Profiled
function profiling.run(workspace, profiler, sides, case, options)
  local conditions = { settings = workspace.settings, store_dir = workspace.dir, progress = Progress.new(1) }
  local runners = tables.map(sides, function(side)
    local runner = side_by_side.runner(conditions, side, sides[2].build)
    runner.keeps_no_artifacts, runner.result.layouts = true, options.layouts
    return runner
  end)
  local functions, go_on, taken = profiles.functions(), limits_of(workspace.settings, profiler, case), {}
  local profiled = { base = {}, head = {}, functions = functions.list, facts = {} }
  profiled.layout_problem = rounds.run(runners, {
    warmup = profiler.exact and 0 or 1,
    timed = not profiler.exact,
    layouts = options.layouts,
    sample_time = SAMPLE_TIME,
    each = function(runner)
      if not profiled.problem then
        local stacks, facts =
          profile_once(profiler, runner, tables.merge(case, { metrics = options.metrics[runner.role] }))
        taken[runner.role] = stacks
        profiled.facts, profiled.problem = stacks and facts or profiled.facts, not stacks and facts or nil
      end
    end,
    go_on = function(done, elapsed)
      if taken.base and taken.head then
        local base, head =
          functions:take(taken.base, sides[1].build.dir), functions:take(taken.head, sides[2].build.dir)
        -- A run that was too short for any sample has no shares.
        local has_both = profiled.facts.unit or next(base) and next(head)
        tables.append(profiled.base, has_both and base)
        tables.append(profiled.head, has_both and head)
      end
      taken = {}
      return not profiled.problem and #tables.filter(runners, Runner.is_ok) == 2 and go_on(done, elapsed)
    end,
  })
  local failure = tables.pluck(tables.pluck(runners, "result"), "failure")[1]
  local is_empty = not (next(profiles.mean(profiled.base)) or next(profiles.mean(profiled.head)))
  profiled.problem = profiled.problem
    or failure and failure.message
    or profiled.layout_problem
    or is_empty and "its profiles were empty"
    or nil
  profiled.layouts = runners[2].result.layouts
  return profiled
end

return profiling
