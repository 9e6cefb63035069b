-- Runs several runners in rounds: each once in every round, in random order. Slow drift of the
-- machine then hits all alike, and what is left of it cancels within a round.
local Layout = require "bench.measure.layout"
local Load = require "bench.measure.load"
local Percentiles = require "bench.measure.percentiles"
local errors = require "bench.util.errors"
local iterations = require "bench.measure.iterations"
local lock = require "bench.core.lock"
local process = require "bench.process"
local round = require "bench.measure.round"
local runs = require "bench.measure.runs"
local sharing = require "bench.measure.sharing"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").stopping
local workers = require "bench.measure.workers"

local rounds = {}

---@class bench.Schedule
---@field warmup integer
---@field timed boolean
---@field sharing? bench.Sharing the trial runs fill it in, unless an earlier measurement of the case has
---@field layouts? boolean link anew for each round
---@field keeps_teams? boolean workers keep their layout for as long as they live
---@field on_native_code? fun() called in place of the rounds, if the warm-up ran native code in which the sides differ
---@field done? integer the rounds that the runners have had already
---@field is_screening? boolean
---@field ends? number the moment by which it is to pause
---@field gives_up? number the moment at which its warm-up is stopped
---@field trace? boolean
---@field is_traced? boolean strace follows it, for a footprint
---@field on_loaded? fun() called when the workers have loaded their benchmarks, before any run
---@field looks_changed? fun(): boolean whether the sides differ so far
---@field is_confirmation? boolean no two rounds may share a process
---@field sample_time? number in place of the workload's
---@field go_on fun(done: integer, elapsed: number): boolean whether to run another round
---@field needs_memory? fun(): boolean whether the memory of a harness's call is still undecided
---@field each? fun(runner: bench.Runner) in place of a measured run
---@field afterwards? fun() called while the runners are still set up

local MAX_PADDING = 4096
local PIPE_BYTES = 64 << 10 -- beyond which a command may have to wait for its output to be read
local ROUNDS_TO_DECIDE, MOST_ROUNDS_OF_A_SERVICE = 12, 4
local FIRST_ROUNDS_OF_MEMORY = 3
local BUSY = 0.5 -- of the cores

---@param runners bench.Runner[]
---@return bench.Runner[]
local function working(runners)
  return tables.filter(runners, function(runner)
    return runner:is_ok()
  end)
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@param relink fun()
---@return fun() assign gives each runner its worker for the next round, if the workload has workers
local function workers_for(runners, schedule, relink)
  local is_plain = runners[1] and (schedule.timed or schedule.is_traced) and not (schedule.each or schedule.trace)
  local has_workers = is_plain and workers.suit(runners[#runners].case.workload)
  local orders = {}
  local needs_new_code = schedule.layouts and not schedule.keeps_teams
  local confirming = (schedule.is_confirmation or needs_new_code) and { needs_new_code = needs_new_code } or nil
  local wish = {
    confirming = confirming,
    before_start = schedule.keeps_teams and relink or nil,
    is_traced = schedule.is_traced,
    is_screening = schedule.is_screening,
    looks_changed = schedule.looks_changed,
  }
  return function()
    local ready = has_workers and working(runners) or {}
    local team = ready[1]
      and workers.for_round(
        tables.map(ready, function(runner)
          orders[runner] = orders[runner] or runner:worker_order()
          return orders[runner]
        end),
        wish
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
    for _, runner in tables.each(served == most and round.order(runners)) do
      if runner:restart_service() then
        runs.run(runner, {})
      end
    end
    served = served == most and 1 or served + 1
    return (most or 1) > 1 and process.now() - began or 0
  end
end

---Output that nothing reads is only kept for the log of a failure. Much of it is not worth slowing a run for.
---@param runners bench.Runner[] that work
---@param choice bench.Sharing
local function discard_much_output(runners, choice)
  for _, runner in ipairs(runners) do
    local is_unread = runner.options.stdout == runner.place.log and not runner.case.workload.format
    choice.discards_output = choice.discards_output or is_unread and (runner.stdout_bytes or 0) > PIPE_BYTES
  end
  for _, runner in ipairs(runners) do
    runner.discards_output = choice.discards_output and runner.options.stdout == runner.place.log
  end
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@param choice bench.Sharing
---@return boolean has_run
local function warm_up(runners, schedule, choice)
  local is_trial = not choice.is_chosen and (choice.asked or schedule.on_native_code) and true or nil
  for _, runner in ipairs(runners) do
    runner.is_on_trial, runner.gives_up = is_trial, schedule.gives_up
  end
  local has_run = iterations.choose(working(runners), schedule.sample_time)
  local count = math.max(schedule.warmup, (is_trial or schedule.layouts and not choice.is_chosen) and 1 or 0)
  for _ = has_run and 2 or 1, count do
    for _, runner in ipairs(round.order(runners)) do
      runs.run(runner, {})
    end
  end
  discard_much_output(working(runners), choice)
  if not choice.is_chosen then
    sharing.choose(choice, working(runners), schedule.ends)
  end
  for _, runner in ipairs(runners) do
    local measured = runner.result
    runner.is_on_trial, runner.gives_up, measured.duet = nil, nil, choice.way == "duet" or nil
    measured.auto_duet = measured.duet and choice.asked == "auto" or nil
    if measured.pairing then
      measured.pairing.slices = choice.way == "slices" or nil
    end
  end
  return has_run or count > 0
end

---It costs a call more, and may cost a set-up.
---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@param number integer of the round
---@param seconds number that the earlier ones took
---@return boolean
local function watches_memory(runners, schedule, number, seconds)
  if not runners[#runners].case.workload.call_memory then
    return false
  elseif schedule.is_screening and number > 1 and seconds / (number - 1) >= tuning.cheap_pair then
    return false
  end
  return number <= FIRST_ROUNDS_OF_MEMORY or schedule.needs_memory ~= nil and schedule.needs_memory()
end

---@param runners bench.Runner[]
---@param schedule bench.Schedule
---@return string? layout_problem
local function run_all(runners, schedule)
  local _ <close> = lock.machine(not schedule.timed)
  local setting_up = process.now()
  for _, runner in ipairs(round.order(runners)) do
    runner:set_up()
  end
  local layouts = tables.map((schedule.layouts or schedule.on_native_code) and working(runners) or {}, function(runner)
    return Layout.new(runner, schedule.keeps_teams)
  end)
  local choice, problem = schedule.sharing or {}, nil
  local function relink()
    problem = problem or Layout.vary(layouts)
  end
  local assign_workers = workers_for(runners, schedule, relink)
  assign_workers()
  if schedule.on_loaded then
    schedule.on_loaded()
  end
  local has_run = warm_up(runners, schedule, choice)
  local renew_services = services_for(runners, schedule, process.now() - setting_up)
  local is_left = schedule.on_native_code and #working(runners) == #runners and Layout.differ(layouts)
  if is_left then
    schedule.on_native_code()
  end
  local began, done, load = process.now(), schedule.done or 0, Load.new()
  while not is_left and #working(runners) > 0 and schedule.go_on(done, process.now() - began) do
    load:look()
    -- Only a run shows which programs are used. Without a warm-up, the first has the layout that they were built in.
    if schedule.layouts and not schedule.keeps_teams and has_run then
      relink()
    end
    local starting, before = renew_services(), process.now()
    -- The first round has those that warmed up, unless their code has been linked anew.
    if done > (schedule.done or 0) or schedule.layouts and not schedule.keeps_teams then
      assign_workers()
    end
    if problem then
      return problem
    end
    -- A slow start must not leave too few pairs to decide anything.
    began = began + (done < ROUNDS_TO_DECIDE and starting + process.now() - before or 0)
    done, has_run = done + 1, true
    local settings = {
      number = done,
      trace = schedule.trace,
      memory = watches_memory(runners, schedule, done, before - began) or nil,
      -- The environment's size sets the stack's alignment, which can favour one build for good.
      padding = schedule.timed and "BENCH_PADDING=" .. ("x"):rep(math.random(0, MAX_PADDING - 1)) or nil,
    }
    if schedule.each then
      for _, runner in ipairs(round.order(runners)) do
        schedule.each(runner)
      end
    else
      round.run(working(runners), settings, choice)
    end
    local left = working(runners)
    discard_much_output(left, choice)
    Percentiles.close_round(tables.pluck(left, "percentiles"), done)
  end
  workers.end_stays()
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
