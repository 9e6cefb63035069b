-- One case on one build: sets it up, runs it as often as asked, and keeps its case result.
local Benchmarks = require "bench.measure.benchmarks"
local HttpLoad = require "bench.measure.http_load"
local Percentiles = require "bench.measure.percentiles"
local Service = require "bench.measure.service"
local artifacts = require "bench.measure.artifacts"
local cases = require "bench.recipe.cases"
local child = require "bench.measure.child"
local counters = require "bench.counters"
local datasets = require "bench.measure.dataset"
local dates = require "bench.util.dates"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local links = require "bench.build.links"
local log = require "bench.util.log"
local machine = require "bench.measure.machine"
local native = require "bench.build.native"
local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"
local result = require "bench.core.result"
local samples = require "bench.measure.sample"
local simulate = require "bench.measure.simulate"
local step = require "bench.recipe.step"
local suite = require "bench.measure.suite"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local trace = require "bench.measure.trace"
local workers = require "bench.measure.workers"

local DEFAULT_TIMEOUT = 3600
local PARSE_LIMIT = 64 << 20

---@class bench.Runner
---@field recipe bench.Recipe
---@field case bench.Case
---@field build bench.Build
---@field role "base"|"head"
---@field store_dir string where logs are kept
---@field dataset? string
---@field discard_output? boolean
---@field keeps_no_artifacts? boolean
---@field result bench.CaseResult
---@field own_program? boolean its command names a native program of the build, or one that its setup made
---@field sample_time? number what the harness is asked for, once that is chosen
---@field worker? bench.Worker that takes its next run
---@field percentiles bench.Percentiles
---@field load? bench.HttpLoad
---@field private iterations? integer
---@field private folder string
---@field private scratch_parent? string
---@field private place bench.Place
---@field private command bench.Command
---@field private options bench.ProcessOptions
---@field private prepared table<any, bench.Prepared>
---@field private events string[]
---@field private service? bench.RunningService
---@field private is_set_up? boolean
---@field private benchmarks bench.Benchmarks
---@field private printed? string by the last run, if its harness failed
---@field private harness_problem? string the harness failed, but some benchmarks did not
---@field private states any[] what each collector's `before` returned
local Runner = {}
Runner.__index = Runner

---@param case bench.Case
---@return bench.CaseResult result with no runs yet
function Runner.blank_result(case)
  local measured = result.new_case(case.name)
  measured.params = next(case.params) and case.params or nil
  measured.suite = case.suite
  measured.tags, measured.metadata = case.workload.tags, case.workload.metadata
  measured.fingerprint, measured.runs = case.fingerprint, 0
  if case.workload.timing == false then
    measured.timing = false
  end
  return measured
end

---@param fields table its recipe, case, build, role, store_dir and dataset
---@return bench.Runner
function Runner.new(fields)
  fields.result, fields.prepared, fields.states = Runner.blank_result(fields.case), {}, {}
  fields.benchmarks = Benchmarks.new(fields.result, fields.case.suite or fields.case.name)
  fields.percentiles = Percentiles.new(fields.result)
  return setmetatable(fields, Runner)
end

---@return boolean
function Runner:is_ok()
  return self.result.status == "ok"
end

---@return bench.CaseResult[] results of all the cases that it measures
function Runner:results()
  return tables.extend({ self.result }, (self:is_ok() or self.harness_problem) and self.benchmarks.list or nil)
end

---@param reference bench.Runner
---@return bench.CaseResult[][] pairs of the reference's result and this one's that belong together
function Runner:results_with(reference)
  local matched = { { reference.result, self.result } }
  for name, measured in tables.sorted(self.benchmarks.by_name) do
    tables.append(matched, reference.benchmarks.by_name[name] and { reference.benchmarks.by_name[name], measured })
  end
  return matched
end

---Records the first failure, and keeps its log.
---@private
---@param problem? string
---@param status? bench.Status
---@param path? string of the log
---@return boolean ok there was no problem
function Runner:fail(problem, status, path)
  if problem and self:is_ok() then
    local name = ("%s-%s-%s-%s"):format(
      dates.format():gsub("[-:]", ""),
      text.file_name(self.case.name),
      self.role,
      result.new_id():sub(1, 4)
    )
    local kept = ("%s/logs/%s.log"):format(self.store_dir, name)
    path = path or self.worker and self.worker:last_words() or self.place and self.place.log or ""
    errors.must(fs.write(kept, fs.tail(path .. ".stdout", step.LOG_LIMIT) .. (fs.read(path) or "")))
    self.result.status, self.result.failure = status or "failed", step.failure(problem, kept)
  end
  return not problem
end

---@private
---@return string? problem
function Runner:make_place()
  local case, workload, build = self.case, self.case.workload, self.build
  errors.must(fs.mkdir(self.store_dir .. "/tmp"))
  self.folder = errors.must(fs.temporary_folder(self.store_dir .. "/tmp"))
  local places = tables.merge(case.values, {
    build = build.dir,
    recipe_dir = build.recipe_dir,
    dataset = self.dataset,
    markers = step.MARKERS,
    bench_suites = step.SUITES,
    port = workload.service and errors.must(system.free_port()),
    shared = workload.sample_time and workers.shared_folder(self.store_dir, build),
  })
  local parent = self.folder
  if workload.dir then
    local dir = fs.absolute(placeholders.fill(workload.dir, tables.merge(places, case.params)), build.recipe_dir)
    fs.mkdir(dir)
    local made, problem = fs.temporary_folder(dir)
    if not made then
      return "cannot make a scratch folder: " .. problem
    end
    parent, self.scratch_parent = made, made
  end
  places.scratch, places.state = parent .. "/scratch", parent .. "/state"
  errors.must(fs.mkdir(places.scratch))
  errors.must(fs.mkdir(places.state))
  local values = workload.verbatim and {} or tables.merge(places, case.params)
  self.place = {
    context = cases.context(
      case,
      tables.merge(places, { commit = build.commit, variant = build.variant, side = self.role })
    ),
    values = values,
    cwd = fs.absolute(placeholders.fill(workload.cwd or ".", values), build.dir),
    env = step.environment(values, build.env, workload.env, { BENCH_METRICS = self.folder .. "/metrics" }),
    timeout = workload.timeout --[[@as number]] or DEFAULT_TIMEOUT,
    log = self.folder .. "/log",
  }
end

---@private
function Runner:prepare_command()
  local workload, place = self.case.workload, self.place
  local seconds = self.sample_time or workload.sample_time
  for _, target in tables.each(seconds and { place.values, place.context }) do
    target.iterations, target.sample_time = self.iterations or 1, seconds
    target.benchtime = self.iterations and self.iterations .. "x" or text.spell(seconds) .. "s"
  end
  self.load = workload.load and HttpLoad.new(self.case, place)
  local template = self.load and self.load:command()
    or not workload.run and step.command(workload.command, place.context)
  self.command = template and placeholders.command(template, place.values) or child.command(self.recipe, place.context)
  local first_word = type(template) == "string" and template:match "%S+" or template and template[1] or ""
  local program = fs.absolute(placeholders.fill(tostring(first_word), place.values), place.cwd)
  self.own_program = (
    program:find(self.build.dir .. "/", 1, true) == 1 or program:find(self:state_folder(), 1, true) == 1
  ) and native.is_program(program)
  local storage, device = machine.storage(self.dataset or self.scratch_parent or place.cwd)
  local is_read = workload.parse or workload.format and not workload.output
  local events, codes = counters.usable_events(workload.events)
  self.result.storage, self.events = storage, events
  self.options = step.options(place, {
    counters = not self.load,
    cpu = self.load and HttpLoad.cores(),
    marks = true,
    events = codes,
    device = device,
    stdin = workload.stdin and fs.absolute(placeholders.fill(workload.stdin, place.values), place.cwd),
    sync = workload.sync and { place.context.scratch, place.cwd, self.dataset } or nil,
    stdout = not self.discard_output and (is_read and place.log .. ".stdout" or place.log),
    -- Little of the log is written while the clock runs.
    output_limit = is_read and PARSE_LIMIT or 256 << 10,
  })
end

---@return boolean
function Runner:takes_iterations()
  local command = self.case.workload.command
  local names = placeholders.names(command)
  return type(command) == "function" or names.iterations or names.benchtime or false
end

---@param iterations? integer nil leaves their number to the harness
---@param sample_time number
function Runner:ask_for(iterations, sample_time)
  self.iterations, self.sample_time, self.prepared = iterations, sample_time, {}
  self:prepare_command()
end

---@return bench.WorkerOrder
function Runner:worker_order()
  local place = self.place
  local options = step.options(place, { env = tables.merge(place.env, { BENCH_METRICS = false }) })
  local command = placeholders.command(step.command(self.case.workload.worker, place.context), place.values)
  options.timeout = nil
  return {
    command = command,
    options = options,
    key = json.encode { command, options.cwd, options.env },
    benchmark = place.values.benchmark,
    store_dir = self.store_dir,
  }
end

---Everything before the first run. A failure is left in the result.
function Runner:set_up()
  local workload = self.case.workload
  if not self:fail(self:make_place()) then
    return
  end
  self.is_set_up, self.prepared, self.worker = true, {}, nil
  local env = workload.setup and self.build.notes_links and links.noting(self.build.dir, self.place.env) or nil
  if not self:fail(step.run("setup", workload.setup, tables.merge(self.place, { env = env }))) then
    return
  end
  if workload.service then
    self:start_service()
  end
  if self:is_ok() then
    self:prepare_command()
  end
end

---@return string
function Runner:state_folder()
  return self.place.context.state
end

---@private
---@param profiled? { words: string[], env?: table }
function Runner:start_service(profiled)
  local cores = self.case.workload.load and select(2, HttpLoad.cores())
  self.service = Service.start(self.case.workload.service, self.place, cores, profiled)
  local problem, status = self.service:await(self.place)
  self:fail(problem, status, self.service.log)
end

---@return boolean restarted it has a service, and that runs anew
function Runner:restart_service()
  if not self.service or not self:is_ok() then
    return false
  end
  self.service:stop()
  self:start_service()
  return self:is_ok()
end

---Runs the recipe's own command for a new layout.
---@param seed integer
---@return string? problem
function Runner:relink(seed)
  local place, more = self.place, { seed = seed }
  os.remove(place.log)
  local problem = step.run(
    "relink",
    self.build.relink,
    tables.merge(place, {
      context = tables.merge(place.context, more),
      values = tables.merge(place.values, more),
      cwd = self.build.dir,
    })
  )
  local said = problem and fs.tail(place.log, 4096):match "([^\n]+)%s*$"
  return problem and text.redact(problem .. (said and ": " .. text.shorten(said, 200) or ""))
end

---@private
---@return string path where the harness leaves its results
function Runner:output_path()
  local output, place = self.case.workload.output, self.place
  return output and fs.absolute(placeholders.fill(output, place.values), place.cwd) or (place.log .. ".stdout")
end

---Everything before one run.
---@return boolean ok
function Runner:get_ready()
  local workload, place = self.case.workload, self.place
  os.remove(place.log)
  errors.must(fs.clear(place.context.scratch))
  if workload.parse or workload.format then
    os.remove(place.log .. ".stdout")
    -- An earlier run's file must not pass for this one's. A folder is the recipe's to empty.
    os.remove(not fs.is_folder(self:output_path()) and self:output_path() or "")
  end
  if not self:fail(step.run("before_each", workload.before_each, place)) then
    return false
  elseif workload.cache == "warm" then
    datasets.warm(self.dataset)
  elseif workload.cache == "cold" and not self:fail(datasets.evict(self.dataset)) then
    return false
  end
  for index, collector in ipairs(self.recipe.collectors) do
    self.states[index] = collector.before and errors.call(collector.before, place.context)
  end
  if self.service then
    self.service:before_run()
  end
  return true
end

---@class bench.RoundSettings
---@field cpu? integer the core of a duet
---@field trace? boolean
---@field padding? string a variable that changes the environment's size
---@field values? table<string, number> in place of the process's counters
---@field number? integer the run's number; a warm-up has none

---@param settings bench.RoundSettings
---@return bench.Job
function Runner:start(settings)
  if self.load and not settings.number then
    return process.start(self.load:command(true), self.options)
  end
  local key = (settings.cpu or -1) * 2 + (settings.trace and 1 or 0)
  self.prepared[key] = self.prepared[key]
    or process.prepare(
      self.command,
      tables.merge(self.options, {
        cpu = settings.cpu,
        -- The recipe's timeout was meant for a run that has a core to itself.
        timeout = self.result.auto_duet and self.place.timeout * 2 or nil,
        trace = settings.trace and self.folder .. "/trace" or nil,
        trace_interval = trace.INTERVAL,
      })
    )
  return self.prepared[key]:start(settings.padding)
end

---@private
---@param outcome bench.Outcome
---@return boolean
function Runner:exited_well(outcome)
  local codes = self.case.workload.exit_codes
  return outcome.code ~= nil and (codes == "any" or tables.contains(tables.listed(codes or 0), outcome.code))
end

---@private
---@param outcome bench.Outcome
---@return boolean
function Runner:accept(outcome)
  local workload, ended = self.case.workload, self.service and self.service:ended()
  local is_accepted = self:exited_well(outcome)
  self.printed = nil
  -- A harness fails when one benchmark does. The others still count.
  if not is_accepted and outcome.code and workload.format then
    self.printed = fs.read(self.place.log)
    local benchmarks = suite.read(workload.format, self:output_path(), "", { printed = self.printed })
    is_accepted = benchmarks ~= nil
    self.harness_problem = benchmarks and #tables.filter(benchmarks, result.has_failed) == 0 and outcome.problem
      or self.harness_problem
  end
  if ended then
    return self:fail(ended, "failed", self.service.log)
  elseif not is_accepted then
    return self:fail(outcome.problem or "exit status 0, which is not among its exit_codes", step.status(outcome))
  elseif outcome.unpaired_marks > 0 then
    return self:fail "it marked a stop without a start"
  elseif outcome.output_error then
    errors.fatal("cannot write %s: %s", self.place.log, outcome.output_error)
  end
  return true
end

---@private
---@param sample bench.Sample
---@param outcome bench.Outcome
---@return string? problem
function Runner:parse(sample, outcome)
  local path = self.place.log
  if outcome.stdout_cut then
    return ("its output is longer than the %d MiB that parse is given"):format(PARSE_LIMIT >> 20)
  end
  local ok, returned =
    errors.try(self.case.workload.parse, fs.read(path .. ".stdout") or "", fs.read(path) or "", self.place.context)
  local problem = not ok and returned.message or samples.take(sample, returned)
  return problem and "parse failed: " .. problem
end

---@private
---@param sample bench.Sample gains the metrics, if the harness ran this one benchmark
---@param run? integer
---@return string? problem
function Runner:read_benchmarks(sample, run)
  local workload = self.case.workload
  local shown = workload.output or "its output"
  local benchmarks, problem =
    suite.read(workload.format, self:output_path(), shown, { case = self.case.name, printed = self.printed })
  if not benchmarks then
    return problem
  end
  local is_itself = #benchmarks == 1 and (self.case.suite or benchmarks[1].name == "") and not self.benchmarks.list[1]
  -- A harness runs for a time of its own choosing. Only the memory of a lone benchmark means anything.
  for name in pairs(sample.values) do
    local is_memory = is_itself and self.case.suite and name:find "^peak_" or name == "service_peak_memory"
    if not sample.kinds[name] and not is_memory then
      sample.kinds[name] = tables.merge(counters.kind(name), { explains = true })
    end
  end
  if not is_itself then
    return self.benchmarks:add(benchmarks, run)
  elseif result.has_failed(benchmarks[1]) then
    return benchmarks[1].failure.message
  end
  Benchmarks.describe(self.result, benchmarks[1])
  Benchmarks.observe(sample, benchmarks[1]).iterations = benchmarks[1].iterations
end

---@private
---@param sample bench.Sample loses the generator's own counters, and gains what it measured
---@param settings bench.RoundSettings
---@return boolean ok
function Runner:read_load(sample, settings)
  local values = sample.values
  sample.values = { service_cpu_time = values.service_cpu_time, service_peak_memory = values.service_peak_memory }
  if not settings.number then
    return true
  end
  local problem, status = self.load:read(sample)
  if problem and status then
    self.result.status, self.result.reason = status, problem
    log.alert("%s, %s: %s", self.case.name, self.role, problem)
  end
  return self:fail(problem, nil, self.service and self.service.log)
end

-- With two commands on one core, these measure the other one too.
local NOT_IN_A_DUET = { "wall_time", "cpu_utilization", "context_switches" }

---@private
---@param outcome bench.Outcome
---@param settings bench.RoundSettings
---@return bench.Sample? sample nil after a failure
function Runner:collect(outcome, settings)
  local context, counts = self.place.context, outcome.counts
  local values = settings.values
    or self.service and self.service:with_usage(counts, self.events)
    or counters.metrics(counts, self.events)
  local sample, own = { values = values, kinds = {} }, tables.keys(values)
  if self.load and not self:read_load(sample, settings) then
    return nil
  end
  for _, name in tables.each(settings.cpu and NOT_IN_A_DUET) do
    values[name] = nil
  end
  if settings.cpu and self.result.auto_duet then
    -- With one thread that never waits, this is the time that it would have taken alone.
    values.wall_time = values.cpu_time
    sample.kinds.wall_time = tables.merge(counters.kind "wall_time", { source = "CPU time in a duet" })
  end
  for index, collector in ipairs(self.recipe.collectors) do
    local problem = samples.take(sample, errors.call(collector.after, context, self.states[index]))
    if problem then
      errors.usage("%s:%d: a collector: %s", collector.where.path, collector.where.line, problem)
    end
  end
  local workload = self.case.workload
  local problem = samples.read_file(sample, self.place.env.BENCH_METRICS)
    or workload.parse and self:parse(sample, outcome)
    or workload.format and self:read_benchmarks(sample, settings.number)
  if not self:fail(problem) then
    return nil
  end
  for _, name in tables.each(workload.service and not workload.service.count and own) do
    local kind = sample.kinds[name] or counters.kind(name)
    local is_clients = not (kind.reported or kind.machine_wide or name:find "^service_" or name == "wall_time")
    sample.kinds[name] = is_clients and tables.merge(kind, { source = "client" }) or sample.kinds[name]
  end
  for _, derivation in ipairs(self.recipe.derivations) do
    local missing = samples.derive(sample, derivation, context)
    if missing then
      self.result.absent = tables.merge(self.result.absent, { [derivation.name] = "it needs the metric " .. missing })
    end
  end
  return sample
end

---@param sample bench.Sample
---@param number integer
function Runner:add_run(sample, number)
  self:fail(samples.add_run(self.result, sample, number))
  self.percentiles:add(sample.distributions or {})
end

---Everything after one run.
---@param outcome bench.Outcome
---@param settings bench.RoundSettings
---@return bench.Sample? sample nil after a failure
function Runner:finish(outcome, settings)
  local sample = self:accept(outcome) and self:collect(outcome, settings) or nil
  self:fail(step.run("after_each", self.case.workload.after_each, self.place))
  if not sample or not self:is_ok() then
    return nil
  elseif settings.number then
    self:add_run(sample, settings.number)
    if self.case.workload.exit_codes then
      self.result.exit_codes = tables.extend(self.result.exit_codes or {}, { outcome.code })
    end
    self.result.trace = settings.trace and trace.read(self.folder .. "/trace") or self.result.trace
  end
  return sample
end

---@param settings bench.RoundSettings
---@return bench.Sample? sample nil after a failure
function Runner:run(settings)
  if not self:get_ready() then
    return nil
  elseif not self.worker then
    return self:finish(self:start(settings):wait() --[[@as bench.Outcome]], settings)
  end
  local values = self.place.values
  local outcome, measured = self.worker:take_turn({
    benchmark = values.benchmark,
    iterations = values.iterations or 1,
    seconds = values.sample_time,
    output = self:output_path(),
  }, self.place.timeout)
  os.rename(self.worker.folder .. "/metrics", self.place.env.BENCH_METRICS)
  return self:finish(outcome, tables.merge(settings, { values = measured }))
end

---One run under a tool that watches it. The run is not measured, and its failure is not the case's.
---@param tool fun(output: string): string[] the words that come before the command
---@return string? output the file that the tool wrote, if all went well
function Runner:run_under(tool)
  local output, command = self.folder .. "/watched", self.command
  if not self:get_ready() then
    return nil
  end
  local words = tables.flatten(tool(output), type(command) == "string" and { "/bin/sh", "-c" } or nil, command)
  local outcome = process.run(words, tables.merge(self.options, { marks = false, events = {} }))
  fs.remove(self.place.env.BENCH_METRICS)
  return self:exited_well(outcome) and fs.exists(output) and output or nil
end

---The command of a run that a profiler makes. It carries its own options, so that process.run can take it.
---@param of_service? boolean
---@return table? command nil after a failure
---@return string? folder an empty one, for what the profiler writes
function Runner:ready_to_profile(of_service)
  local folder, command = self.folder .. "/profile", self.command
  errors.must(fs.clear(folder))
  fs.remove(self.place.env.BENCH_METRICS)
  if of_service then
    local words, env = Service.command(self.case.workload.service, self.place)
    return tables.merge(words, { cwd = self.place.cwd, env = env, inherit = false, timeout = self.place.timeout }),
      folder
  elseif not self:get_ready() then
    return nil
  end
  local words = tables.flatten(type(command) == "string" and { "/bin/sh", "-c" } or nil, command)
  local options = self.options
  return tables.merge(
    words,
    { cwd = options.cwd, env = options.env, inherit = false, stdin = options.stdin, timeout = options.timeout }
  ),
    folder
end

---@param words string[] a profiler's, with the command among them
---@param more bench.ProcessOptions
---@return boolean ok
---@return string? problem
function Runner:run_profiled(words, more)
  local options = tables.merge(self.options, { events = {}, counters = false }, more)
  local outcome =
    process.run(tables.slice(words, 1), tables.merge(options, { env = tables.merge(self.options.env, more.env) }))
  -- A harness fails when one benchmark does.
  local is_ok = self:exited_well(outcome) or outcome.code == 1 and self.case.workload.format ~= nil
  local said = not is_ok and fs.tail(self.place.log, 4096):match "([^\n]+)%s*$"
  local problem = not is_ok and (outcome.problem or "exit status 0") .. (said and ": " .. text.shorten(said, 200) or "")
  self:fail(step.run("after_each", self.case.workload.after_each, self.place))
  return is_ok, problem and text.redact(problem) or nil
end

---Starts the service under a profiler, warms it up, makes one run, and stops it.
---@param words string[] the profiler's, with the service's command among them
---@param more bench.ProcessOptions
---@return boolean ok
---@return string? problem
function Runner:run_with_profiled_service(words, more)
  local function note_time()
    process.run({ "date", "+%s.%N" }, { stdout = more.regions })
  end
  self.service:stop()
  self:start_service { words = words, env = more.env }
  local is_ready = self:is_ok() and self:run {} and self:get_ready()
  note_time()
  local outcome = is_ready and process.run(self.command, self.options)
  note_time()
  local ok = outcome and self:accept(outcome) or false
  self:fail(is_ready and step.run("after_each", self.case.workload.after_each, self.place) or nil)
  self.service:stop()
  local failure = self.result.failure
  return ok, failure and failure.message .. (failure.output and ": " .. failure.output:match "[^\n]*$" or "")
end

---@return table<string, bench.Metric>? metrics of one run under valgrind; nil after a failure
function Runner:simulate()
  local folder = self.folder .. "/valgrind"
  errors.must(fs.clear(folder))
  if not self:fail(simulate.unavailable()) or not self:get_ready() then
    return nil
  end
  local options =
    tables.merge(self.options, { timeout = self.place.timeout * simulate.SLOWDOWN, marks = false, events = {} })
  local outcome = process.run(simulate.wrap(self.command, folder), options)
  outcome.problem = outcome.problem and outcome.problem .. " under valgrind"
  local metrics = self:finish(outcome, {}) and simulate.read(folder)
  self:fail(not metrics and "valgrind wrote no counts" or nil)
  return metrics
end

---Says why metrics are missing. A failed case keeps none: it must not look fast.
function Runner:close_result()
  local measured = self.result
  if not self:is_ok() then
    measured.metrics = json.object()
    return
  end
  local absent = tables.merge(
    measured.absent,
    self.percentiles:absent(),
    not (self.worker or self.load) and counters.absent(measured.metrics) or nil
  )
  for _, name in tables.each(measured.duet and NOT_IN_A_DUET) do
    absent[name] = "in a duet it would measure both sides"
  end
  for name in pairs(measured.metrics) do
    absent[name] = nil
  end
  measured.absent = next(absent) and absent or nil
end

---Runs however the case ended, also after an interruption.
function Runner:tear_down()
  if self.harness_problem and self.role == "head" then
    self:fail(self.harness_problem .. "; the benchmarks that it did report are kept")
  end
  local _ <close> = errors.finally(function()
    for _, folder in ipairs { self.folder, self.scratch_parent } do
      fs.remove(folder)
    end
  end)
  local service, was_set_up = self.service, self.is_set_up
  self.service, self.is_set_up = nil, nil -- it may be set up again
  if service then
    service:stop()
  end
  if was_set_up and self.case.workload.teardown then
    os.remove(self.place.log)
    self:fail(process.despite_interrupt(step.run, "teardown", self.case.workload.teardown, self.place))
  end
  if self.role == "head" and self.result.runs > 0 and self.case.workload.artifacts and not self.keeps_no_artifacts then
    self.result.artifacts = artifacts.keep(self.case, self.place, self.store_dir)
  end
end

return Runner
