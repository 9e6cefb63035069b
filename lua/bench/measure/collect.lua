-- Gathers the metrics of one run: its counters, and what its load, collectors, command and harness report.
local Benchmarks = require "bench.measure.benchmarks"
local counters = require "bench.counters"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local origin = require "bench.measure.origin"
local result = require "bench.core.result"
local samples = require "bench.measure.sample"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"

local collect = {}

collect.PARSE_LIMIT = 64 << 20

---@param runner bench.Runner
---@param sample bench.Sample
---@param outcome bench.Outcome
---@return string? problem
local function parse(runner, sample, outcome)
  local path = runner.place.log
  if outcome.stdout_cut then
    return ("its output is longer than the %d MiB that parse is given"):format(collect.PARSE_LIMIT >> 20)
  end
  local ok, returned =
    errors.try(runner.case.workload.parse, fs.read(path .. ".stdout") or "", fs.read(path) or "", runner.place.context)
  local problem = not ok and returned.message or samples.take(sample, returned)
  return problem and "parse failed: " .. problem
end

---@param runner bench.Runner
---@param sample bench.Sample gains the metrics, if the harness ran this one benchmark
---@param run? integer
---@return string? problem
local function read_benchmarks(runner, sample, run)
  local workload = runner.case.workload
  local shown = workload.output or "its output"
  local benchmarks, problem =
    suite.read(workload.format, runner:output_path(), shown, { case = runner.case.name, printed = runner.printed })
  if benchmarks then
    benchmarks, problem = origin.of_answers(runner.case, benchmarks)
  end
  if not benchmarks then
    return problem
  end
  local is_itself = #benchmarks == 1
    and (runner.case.suite or benchmarks[1].name == "")
    and not runner.benchmarks.list[1]
  -- A harness runs for a time of its own choosing. Only the memory of a lone benchmark means anything.
  for name in pairs(sample.values) do
    local is_memory = is_itself and runner.case.suite and name:find "^peak_" or name == "service_peak_memory"
    if not sample.kinds[name] and not is_memory then
      sample.kinds[name] = tables.merge(counters.kind(name), { explains = true })
    end
  end
  if not is_itself then
    return runner.benchmarks:add(benchmarks, run)
  elseif result.has_failed(benchmarks[1]) then
    return benchmarks[1].failure.message
  end
  Benchmarks.describe(runner.result, benchmarks[1])
  Benchmarks.observe(sample, benchmarks[1]).iterations = benchmarks[1].iterations
end

---@param runner bench.Runner
---@param sample bench.Sample loses the generator's own counters, and gains what it measured
---@param settings bench.RoundSettings
---@return boolean ok
local function read_load(runner, sample, settings)
  local values = sample.values
  sample.values = { service_cpu_time = values.service_cpu_time, service_peak_memory = values.service_peak_memory }
  if not settings.number then
    return true
  end
  local problem, status = runner.load:read(sample)
  if problem and status then
    runner.result.status, runner.result.reason = status, problem
    log.alert("%s, %s: %s", runner.case.name, runner.role, problem)
  end
  return runner:fail(problem, nil, runner.service and runner.service.log)
end

-- With two commands on one core, these measure the other one too.
collect.NOT_IN_A_DUET = { "wall_time", "cpu_utilization", "context_switches" }

---@param name string of a built-in metric
---@return boolean is_lost it would count the other side's turns, or the stops
function collect.is_lost_in_slices(name)
  return counters.kind(name).machine_wide or name:find "context_switches$" ~= nil
end

---@param runner bench.Runner
---@param outcome bench.Outcome
---@param settings bench.RoundSettings
---@return bench.Sample? sample nil after a failure
function collect.sample(runner, outcome, settings)
  local context, counts = runner.place.context, outcome.counts
  local values = settings.values
    or runner.service and runner.service:with_usage(counts, runner.events)
    or counters.metrics(counts, runner.events)
  local sample = { values = values, kinds = {}, counts = counts }
  local own, cpu_time = (settings.is_sliced or runner.service) and tables.keys(values) or {}, values.cpu_time
  if runner.load and not read_load(runner, sample, settings) then
    return nil
  end
  for _, name in tables.each(settings.cpu and collect.NOT_IN_A_DUET) do
    values[name] = nil
  end
  for _, name in tables.each(settings.is_sliced and own) do
    values[name] = not collect.is_lost_in_slices(name) and values[name] or nil
  end
  for index, collector in ipairs(runner.recipe.collectors) do
    local problem = samples.take(sample, errors.call(collector.after, context, runner.states[index]))
    if problem then
      errors.usage("%s:%d: a collector: %s", collector.where.path, collector.where.line, problem)
    end
  end
  local workload = runner.case.workload
  local problem = samples.read_file(sample, runner.place.env.BENCH_METRICS)
    or workload.parse and parse(runner, sample, outcome)
    or workload.format and read_benchmarks(runner, sample, settings.number)
  if not runner:fail(problem) then
    return nil
  end
  if settings.cpu and runner.result.auto_duet then
    -- With one thread, this is the time that it would have taken alone. A harness's CPU time is that of one call.
    values.wall_time = values.cpu_time * (1 + counts.idle_ns / 1e9 / math.max(cpu_time, 1e-9))
    sample.kinds.wall_time =
      tables.merge(sample.kinds.wall_time or counters.kind "wall_time", { source = "CPU time in a duet" })
  end
  for _, name in tables.each(workload.service and not workload.service.count and own) do
    local kind = sample.kinds[name] or counters.kind(name)
    local is_clients = not (kind.reported or kind.machine_wide or name:find "^service_" or name == "wall_time")
    sample.kinds[name] = is_clients and tables.merge(kind, { source = "client" }) or sample.kinds[name]
  end
  for _, derivation in ipairs(runner.recipe.derivations) do
    local missing = samples.derive(sample, derivation, context)
    if missing then
      runner.result.absent =
        tables.merge(runner.result.absent, { [derivation.name] = "it needs the metric " .. missing })
    end
  end
  return sample
end

return collect
