-- Runs several runners in rounds: each once in every round, in random order. Slow drift of the
-- machine then hits all alike, and what is left of it cancels within a round.
local errors = require "bench.util.errors"
local lock = require "bench.core.lock"
local log = require "bench.util.log"
local process = require "bench.process"
local system = require "bench.host.system"
local tables = require "bench.util.tables"

local rounds = {}

---@class bench.Schedule
---@field warmup integer
---@field timed boolean
---@field duet? boolean
---@field trace? boolean
---@field go_on fun(done: integer, elapsed: number): boolean whether to run another round
---@field afterwards? fun() called while the runners are still set up

local MAX_PADDING = 4096

---@generic T
---@param list T[]
---@return T[] list
function rounds.shuffle(list)
  for index = #list, 2, -1 do
    local other = math.random(index)
    list[index], list[other] = list[other], list[index]
  end
  return list
end

---@param runners bench.Runner[]
---@return bench.Runner[]
local function working(runners)
  return tables.filter(runners, function(runner)
    return runner:is_ok()
  end)
end

---@param runners bench.Runner[]
---@param settings bench.RoundSettings
local function run_together(runners, settings)
  local jobs = {}
  local _ <close> = errors.finally(function()
    for _, job in ipairs(jobs) do
      job:stop()
    end
  end)
  runners = tables.filter(runners, function(runner)
    return runner:get_ready()
  end)
  for index, runner in ipairs(runners) do
    jobs[index] = runner:start(settings)
  end
  local outcomes = tables.map(jobs, function(job)
    return job:wait()
  end)
  for index, runner in ipairs(runners) do
    runner:finish(outcomes[index], settings)
  end
end

---A duet compares CPU time on one core, which misses what threads gain and what waiting costs.
---@param runner bench.Runner
---@param values table<string, number> of a run that had the machine to itself
local function warn_if_unfit_for_duet(runner, values)
  local cores, yielded = values.cpu_utilization, values.voluntary_context_switches or 0
  -- On a busy machine a low share can also come from being pushed aside.
  local waits = cores < 0.5 and values.wall_time > 0.01 and yielded * 3 >= (values.context_switches or 0) - yielded
  if cores > 1.1 or cores < 0.1 or waits then
    log.alert(
      "%s %s (it kept %.2f cores busy), so the CPU time of a duet says little about its speed. Measure it without duet",
      runner.case.name,
      cores > 1 and "is threaded" or "is mostly waiting",
      cores
    )
  end
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
local function warm_up(runners, schedule)
  for round = 1, math.max(schedule.warmup, schedule.duet and 1 or 0) do
    for _, runner in ipairs(rounds.shuffle(working(runners))) do
      local sample = runner:run {}
      if sample and schedule.duet and round == 1 and runner == runners[#runners] then
        warn_if_unfit_for_duet(runner, sample.values)
      end
    end
  end
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
local function run_all(runners, schedule)
  local _ <close> = lock.machine(not schedule.timed)
  for _, runner in ipairs(rounds.shuffle(working(runners))) do
    runner.result.duet = schedule.duet or nil
    runner:set_up()
  end
  warm_up(runners, schedule)
  local cpus, began, done = system.cpus(), process.now(), 0
  while #working(runners) > 0 and schedule.go_on(done, process.now() - began) do
    done = done + 1
    local order = rounds.shuffle(working(runners))
    local settings = {
      number = done,
      trace = schedule.trace,
      cpu = schedule.duet and cpus[#cpus] or nil,
      -- The environment's size sets the stack's alignment, which can favour one build for good.
      padding = schedule.timed and "BENCH_PADDING=" .. ("x"):rep(math.random(0, MAX_PADDING - 1)) or nil,
    }
    if schedule.duet then
      run_together(order, settings)
    else
      for _, runner in ipairs(order) do
        runner:run(settings)
      end
    end
  end
  if schedule.afterwards then
    schedule.afterwards()
  end
end

---Fills each runner's result. Whatever happens, every runner is torn down.
---@param runners bench.Runner[]
---@param schedule bench.Schedule
function rounds.run(runners, schedule)
  local ok, raised = errors.catch(run_all, runners, schedule)
  for _, runner in ipairs(runners) do
    local torn_down, later = errors.catch(runner.tear_down, runner)
    if ok and not torn_down then
      ok, raised = false, later
    end
    runner:close_result()
  end
  if not ok then
    error(raised)
  end
end

return rounds
