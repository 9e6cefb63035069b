-- Runs several runners in rounds: each once in every round, in random order. Slow drift of the
-- machine then hits all alike, and what is left of it cancels within a round.
local Layout = require "bench.measure.layout"
local Load = require "bench.measure.load"
local Percentiles = require "bench.measure.percentiles"
local duets = require "bench.measure.duet"
local errors = require "bench.util.errors"
local iterations = require "bench.measure.iterations"
local lock = require "bench.core.lock"
local process = require "bench.process"
local runs = require "bench.measure.runs"
local samples = require "bench.measure.sample"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local workers = require "bench.measure.workers"

local rounds = {}

---@class bench.Schedule
---@field warmup integer
---@field timed boolean
---@field duet? boolean|"auto"
---@field is_repeat? boolean the case has been measured before, and the duet was chosen then
---@field layouts? boolean link anew for each round
---@field done? integer the rounds that the runners have had already
---@field trace? boolean
---@field is_confirmation? boolean no two rounds may share a process
---@field sample_time? number in place of the workload's
---@field go_on fun(done: integer, elapsed: number): boolean whether to run another round
---@field needs_memory? fun(): boolean whether the memory of a harness's call is still undecided
---@field each? fun(runner: bench.Runner) in place of a measured run
---@field afterwards? fun() called while the runners are still set up

local MAX_PADDING, MOST_TURNS = 4096, 15
local ROUNDS_TO_DECIDE, MOST_ROUNDS_OF_A_SERVICE = 12, 4
local FIRST_ROUNDS_OF_MEMORY = 3
local BUSY = 0.5 -- of the cores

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
    return runs.get_ready(runner)
  end)
  for index, runner in ipairs(runners) do
    jobs[index] = runs.start(runner, settings)
  end
  local outcomes = tables.map(jobs, function(job)
    return job:wait()
  end)
  for index, runner in ipairs(runners) do
    runs.finish(runner, outcomes[index], settings)
  end
end

---Workers that serve few rounds take several turns in each, which cost little beside their start.
---@param runners bench.Runner[]
---@param settings bench.RoundSettings
---@param seconds number
local function run_repeatedly(runners, settings, seconds)
  local taken, began = {}, process.now()
  for turn = 1, MOST_TURNS do
    local memory = turn == 1 and settings.memory or nil
    for _, runner in ipairs(rounds.shuffle(working(runners))) do
      taken[runner] = tables.extend(taken[runner] or {}, { runs.run(runner, { memory = memory }) })
    end
    if process.now() - began > seconds then
      break
    end
  end
  for _, runner in ipairs(working(runners)) do
    runs.add_run(runner, samples.median(taken[runner]), settings.number)
  end
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@return fun() assign gives each runner its worker for the next round, if the workload has workers
local function workers_for(runners, schedule)
  local is_plain = runners[1] and schedule.timed and not (schedule.each or schedule.trace)
  local has_workers = is_plain and workers.suit(runners[#runners].case.workload)
  local orders = {}
  local confirming = (schedule.is_confirmation or schedule.layouts) and { needs_new_code = schedule.layouts } or nil
  return function()
    local ready = has_workers and working(runners) or {}
    local team = ready[1]
      and workers.for_round(
        tables.map(ready, function(runner)
          orders[runner] = orders[runner] or runner:worker_order()
          return orders[runner]
        end),
        confirming
      )
    for index, runner in ipairs(ready) do
      runner.worker = team[index]
    end
  end
end

---One process of a service has its own luck. So under a load it serves one round, or a few if it is slow to start.
---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@param started number seconds that it took to start them all
---@return fun(): number renew called before each round; it returns the seconds of a slow start
local function services_for(runners, schedule, started)
  local load, served = runners[1] and runners[#runners].load, 0
  local restarts = load
    and runners[#runners].case.workload.load.restart ~= false
    and not (schedule.each or schedule.layouts)
  local most = load and restarts and math.min(math.ceil(started / #runners / load:duration()), MOST_ROUNDS_OF_A_SERVICE)
  return function()
    local began = process.now()
    for _, runner in tables.each(served == most and rounds.shuffle(working(runners))) do
      if runner:restart_service() then
        runs.run(runner, {})
      end
    end
    served = served == most and 1 or served + 1
    return (most or 1) > 1 and process.now() - began or 0
  end
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
local function warm_up(runners, schedule)
  local is_told_to_duet = schedule.duet == true
  local has_run = iterations.choose(working(runners), schedule.sample_time)
  for round = has_run and 2 or 1, math.max(schedule.warmup, (is_told_to_duet or schedule.layouts) and 1 or 0) do
    for _, runner in ipairs(rounds.shuffle(working(runners))) do
      local sample = runs.run(runner, {})
      if sample and is_told_to_duet and round == 1 and runner == runners[#runners] and not schedule.is_repeat then
        duets.warn_if_unfit(runner.case.name, sample.values)
      end
    end
  end
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@return boolean is_duet
local function choose_duet(runners, schedule)
  local is_auto = schedule.duet == "auto"
    and (schedule.is_repeat or #working(runners) == 2 and duets.fit(working(runners)))
  for _, runner in ipairs(runners) do
    runner.result.duet, runner.result.auto_duet = (is_auto or schedule.duet == true) or nil, is_auto or nil
  end
  return is_auto or schedule.duet == true
end

---Both sides get the same seed. Where their code is alike, so is then their layout.
---@param layouts bench.Layout[]
---@return string? problem
local function vary(layouts)
  local seed = math.random(1, (1 << 31) - 1)
  for _, layout in ipairs(layouts) do
    local problem = layout:vary(seed)
    if problem then
      return problem
    end
  end
end

---It costs a call more, and a garbage collection.
---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@param round integer
---@return boolean
local function watches_memory(runners, schedule, round)
  if not runners[#runners].case.workload.call_memory then
    return false
  end
  return round <= FIRST_ROUNDS_OF_MEMORY or schedule.needs_memory ~= nil and schedule.needs_memory()
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@return string? layout_problem
local function run_all(runners, schedule)
  local _ <close> = lock.machine(not schedule.timed)
  local setting_up = process.now()
  for _, runner in ipairs(rounds.shuffle(working(runners))) do
    runner:set_up()
  end
  local layouts = tables.map(schedule.layouts and working(runners) or {}, Layout.new)
  local assign_workers = workers_for(runners, schedule)
  assign_workers()
  warm_up(runners, schedule)
  local renew_services = services_for(runners, schedule, process.now() - setting_up)
  local is_duet = choose_duet(runners, schedule)
  local cpus, began, done, load = system.cpus(), process.now(), schedule.done or 0, Load.new()
  while #working(runners) > 0 and schedule.go_on(done, process.now() - began) do
    load:look()
    local problem = vary(layouts)
    if problem then
      return problem
    end
    local starting, before = renew_services(), process.now()
    -- The first round has those that warmed up, unless their code has been linked anew.
    if done > (schedule.done or 0) or schedule.layouts then
      assign_workers()
    end
    -- A slow start must not leave too few pairs to decide anything.
    began = began + (done < ROUNDS_TO_DECIDE and starting + process.now() - before or 0)
    done = done + 1
    local order = rounds.shuffle(working(runners))
    local settings = {
      number = done,
      trace = schedule.trace,
      memory = watches_memory(runners, schedule, done) or nil,
      cpu = is_duet and cpus[#cpus] or nil,
      -- The environment's size sets the stack's alignment, which can favour one build for good.
      padding = schedule.timed and "BENCH_PADDING=" .. ("x"):rep(math.random(0, MAX_PADDING - 1)) or nil,
    }
    if is_duet then
      run_together(order, settings)
    elseif order[1] and order[1].worker and order[1].worker.team.measurement then
      run_repeatedly(order, settings, order[1].worker.team.starting / 4)
    else
      for _, runner in ipairs(order) do
        (schedule.each or runs.run)(runner, settings)
      end
    end
    Percentiles.close_round(tables.pluck(working(runners), "percentiles"), done)
  end
  local share = schedule.timed and not (runners[1] or {}).load and load:share() or 0
  for _, runner in tables.each(share >= BUSY and runners) do
    runner.result.busy = share
  end
  if schedule.afterwards then
    schedule.afterwards()
  end
end

---Fills each runner's result. Whatever happens, every runner is torn down.
---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@return string? layout_problem why the layout could not be varied, which ended the rounds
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
  return raised
end

return rounds
