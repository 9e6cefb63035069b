-- One run of a runner that is set up: what comes before it, its start, and what is taken from it.
local collect = require "bench.measure.collect"
local datasets = require "bench.measure.dataset"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local process = require "bench.process"
local result = require "bench.core.result"
local samples = require "bench.measure.sample"
local step = require "bench.recipe.step"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"
local trace = require "bench.measure.trace"

local runs = {}

---Everything before one run.
---@param runner bench.Runner
---@return boolean ok
function runs.get_ready(runner)
  local workload, place = runner.case.workload, runner.place
  fs.remove(place.log)
  errors.must(fs.clear(place.context.scratch))
  if workload.parse or workload.format then
    fs.remove(place.log .. ".stdout")
    -- An earlier run's file must not pass for this one's. A folder is the recipe's to empty.
    fs.remove(not fs.is_folder(runner:output_path()) and runner:output_path() or "")
  end
  if not runner:fail(step.run("before_each", workload.before_each, place)) then
    return false
  elseif workload.cache == "warm" then
    datasets.warm(runner.dataset)
  elseif workload.cache == "cold" and not runner:fail(datasets.evict(runner.dataset)) then
    return false
  end
  for index, collector in ipairs(runner.recipe.collectors) do
    runner.states[index] = collector.before and errors.call(collector.before, place.context)
  end
  if runner.service then
    runner.service:before_run()
  end
  return true
end

---@class bench.RoundSettings
---@field cpu? integer the core of a duet
---@field is_sliced? boolean
---@field trace? boolean
---@field padding? string a variable that changes the environment's size
---@field values? table<string, number> in place of the process's counters
---@field memory? boolean the harness is to watch one more call, for its memory
---@field number? integer the run's number; a warm-up has none

---A run that has been started.
---@class bench.Run
---@field job bench.Job
---@field wait fun(seconds?: number): bench.Outcome? nil if it goes on
---@field abandon fun() leaves nothing of it running or stopped, but a worker

-- Seconds between looks at what a run's threads do.
local LOOKS_ON_TRIAL, LOOKS_IN_A_DUET = 0.002, 0.01

---@param runner bench.Runner
---@return string path of the file that tells a workload's own clock for how long it has been stopped
local function stopped_file(runner)
  return (runner.worker or runner).folder .. "/stopped"
end

---@param runner bench.Runner
---@param settings bench.RoundSettings
---@return bench.ProcessOptions options of this run's own
local function options_for(runner, settings)
  local is_auto_duet, is_trial = settings.cpu and runner.result.auto_duet, runner.is_on_trial
  local env = {
    BENCH_CALL_MEMORY = settings.memory and "1" or nil,
    BENCH_STOPPED = (settings.is_sliced or is_trial) and stopped_file(runner) or nil,
  }
  return {
    cpu = settings.cpu,
    env = tables.merge(runner.options.env, env),
    stdout = runner.discards_output and "/dev/zero" or nil,
    -- The recipe's timeout was meant for a run that has a core to itself.
    timeout = is_auto_duet and runner.place.timeout * 2 or nil,
    trace = settings.trace and runner.folder .. "/trace" or nil,
    trace_interval = trace.INTERVAL,
    activity_interval = is_trial and LOOKS_ON_TRIAL or is_auto_duet and LOOKS_IN_A_DUET or nil,
    stopped_file = env.BENCH_STOPPED,
  }
end

---@param runner bench.Runner
---@param settings bench.RoundSettings
---@return bench.Job
local function start_process(runner, settings)
  if runner.load and not settings.number then
    return process.start(runner.load:command(true), runner.options)
  end
  local key = ("%s "):rep(6):format(
    settings.cpu,
    settings.trace,
    settings.memory,
    settings.is_sliced,
    runner.is_on_trial,
    runner.discards_output
  )
  runner.prepared[key] = runner.prepared[key]
    or process.prepare(runner.command, tables.merge(runner.options, options_for(runner, settings)))
  return runner.prepared[key]:start(settings.padding)
end

---@param runner bench.Runner that is ready
---@param settings bench.RoundSettings
---@return bench.Run
function runs.begin(runner, settings)
  if settings.is_sliced or runner.is_on_trial then
    fs.remove(stopped_file(runner) .. ".read")
    errors.must(fs.write(stopped_file(runner), "0\n"))
  elseif runner.worker then
    fs.remove(stopped_file(runner))
  end
  if runner.worker then
    local values = runner.place.values
    return runner.worker:begin({
      benchmark = values.benchmark,
      iterations = values.iterations or 1,
      seconds = values.sample_time,
      output = runner:output_path(),
      memory = settings.memory,
      stay = runner.has_slow_set_up,
    }, runner.place.timeout)
  end
  local job = start_process(runner, settings)
  return {
    job = job,
    wait = function(seconds)
      return job:wait(seconds)
    end,
    abandon = function()
      job:stop()
    end,
  }
end

---@param runner bench.Runner
---@param outcome bench.Outcome
---@return boolean
function runs.exited_well(runner, outcome)
  local codes = runner.case.workload.exit_codes
  return outcome.code ~= nil and (codes == "any" or tables.contains(tables.listed(codes or 0), outcome.code))
end

---@param runner bench.Runner
---@param outcome bench.Outcome
---@return boolean
function runs.accept(runner, outcome)
  local workload, ended = runner.case.workload, runner.service and runner.service:ended()
  local is_accepted = runs.exited_well(runner, outcome)
  runner.printed = nil
  -- A harness fails when one benchmark does. The others still count.
  if not is_accepted and outcome.code and workload.format then
    runner.printed = fs.read(runner.place.log)
    local benchmarks = suite.read(workload.format, runner:output_path(), "", { printed = runner.printed })
    is_accepted = benchmarks ~= nil
    runner.harness_problem = benchmarks and #tables.filter(benchmarks, result.has_failed) == 0 and outcome.problem
      or runner.harness_problem
  end
  if ended then
    return runner:fail(ended, "failed", runner.service.log)
  elseif not is_accepted then
    return runner:fail(outcome.problem or "exit status 0, which is not among its exit_codes", step.status(outcome))
  elseif outcome.unpaired_marks > 0 then
    return runner:fail "it marked a stop without a start"
  elseif outcome.output_error then
    errors.fatal("cannot write %s: %s", runner.place.log, outcome.output_error)
  end
  return true
end

---@param runner bench.Runner
---@param sample bench.Sample
---@param number integer
function runs.add_run(runner, sample, number)
  for name in pairs(runner.fixed_metrics or {}) do
    sample.values[name] = nil
  end
  runner:fail(samples.add_run(runner.result, sample, number))
  runner.percentiles:add(sample.distributions or {})
end

---Everything after one run.
---@param runner bench.Runner
---@param outcome bench.Outcome
---@param settings bench.RoundSettings
---@return bench.Sample? sample nil after a failure
function runs.finish(runner, outcome, settings)
  if runner.worker and not outcome.counts then
    os.rename(runner.worker.folder .. "/metrics", runner.place.env.BENCH_METRICS)
    settings = tables.merge(settings, { values = runner.worker:values() })
  end
  local sample = runs.accept(runner, outcome) and collect.sample(runner, outcome, settings) or nil
  runner:fail(step.run("after_each", runner.case.workload.after_each, runner.place))
  if not sample or not runner:is_ok() then
    return nil
  elseif settings.number then
    runs.add_run(runner, sample, settings.number)
    if runner.case.workload.exit_codes then
      runner.result.exit_codes = tables.extend(runner.result.exit_codes or {}, { outcome.code })
    end
    runner.result.trace = settings.trace and trace.read(runner.folder .. "/trace") or runner.result.trace
  elseif runner.is_on_trial then
    runner.trial, sample.leaves_out_stops = sample, fs.exists(stopped_file(runner) .. ".read")
  end
  runner.stdout_bytes = outcome.stdout_bytes
  return sample
end

---@param runner bench.Runner
---@param settings bench.RoundSettings
---@return bench.Sample? sample nil after a failure
function runs.run(runner, settings)
  if not runs.get_ready(runner) then
    return nil
  end
  local run = runs.begin(runner, settings)
  local outcome = run.wait(runner.gives_up and math.max(runner.gives_up - process.now(), 0))
  if not outcome then
    run.job:stop()
    runner.is_given_up, runner.result.status = true, "skipped"
    return nil
  end
  return runs.finish(runner, outcome, settings)
end

return runs
