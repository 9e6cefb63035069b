-- One case on one build: sets it up, runs it as often as asked, and keeps its case result.
local Benchmarks = require "bench.measure.benchmarks"
local HttpLoad = require "bench.measure.http_load"
local Percentiles = require "bench.measure.percentiles"
local Service = require "bench.measure.service"
local artifacts = require "bench.measure.artifacts"
local cases = require "bench.recipe.cases"
local child = require "bench.measure.child"
local collect = require "bench.measure.collect"
local counters = require "bench.counters"
local datasets = require "bench.measure.dataset"
local dates = require "bench.util.dates"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local links = require "bench.build.links"
local machine = require "bench.measure.machine"
local native = require "bench.build.native"
local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"
local result = require "bench.core.result"
local samples = require "bench.measure.sample"
local step = require "bench.recipe.step"
local suite = require "bench.measure.suite"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local trace = require "bench.measure.trace"
local workers = require "bench.measure.workers"

local DEFAULT_TIMEOUT = 3600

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
---@field folder string
---@field private scratch_parent? string
---@field place bench.Place
---@field command bench.Command
---@field options bench.ProcessOptions
---@field private prepared table<any, bench.Prepared>
---@field events string[]
---@field service? bench.RunningService
---@field private is_set_up? boolean
---@field benchmarks bench.Benchmarks
---@field printed? string by the last run, if its harness failed
---@field private harness_problem? string the harness failed, but some benchmarks did not
---@field states any[] what each collector's `before` returned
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
    local is_workers = self.worker and fs.tail(self.place.log, 1) == "" -- no hook has said anything
    path = path or is_workers and self.worker:last_words() or self.place and self.place.log or ""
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
    output_limit = is_read and collect.PARSE_LIMIT or 256 << 10,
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

---@param outcome bench.Outcome
---@return boolean
function Runner:exited_well(outcome)
  local codes = self.case.workload.exit_codes
  return outcome.code ~= nil and (codes == "any" or tables.contains(tables.listed(codes or 0), outcome.code))
end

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
  local sample = self:accept(outcome) and collect.sample(self, outcome, settings) or nil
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
  for _, name in tables.each(measured.duet and collect.NOT_IN_A_DUET) do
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
  self.service, self.is_set_up, self.prepared = nil, nil, {} -- it may be set up again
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
