-- One case on one build: sets it up, keeps its case result, and tears it down. runs.lua makes its runs.
local Benchmarks = require "bench.measure.benchmarks"
local HttpLoad = require "bench.measure.http_load"
local Percentiles = require "bench.measure.percentiles"
local Service = require "bench.measure.service"
local artifacts = require "bench.measure.artifacts"
local collect = require "bench.measure.collect"
local counters = require "bench.counters"
local dates = require "bench.util.dates"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local links = require "bench.build.links"
local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"
local result = require "bench.core.result"
local staging = require "bench.measure.staging"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.Runner
---@field recipe bench.Recipe
---@field case bench.Case
---@field build bench.Build
---@field role "base"|"head"
---@field store_dir string where logs are kept
---@field dataset? string
---@field discard_output? boolean
---@field keeps_no_artifacts? boolean
---@field on_use? fun(field: string) called when a recipe's function reads what tells the sides apart
---@field fixed_metrics? table<string, boolean> those that further runs add nothing to
---@field result bench.CaseResult
---@field own_program? boolean its command names a native program of the build, or one that its setup made
---@field sample_time? number what the harness is asked for, once that is chosen
---@field worker? bench.Worker that takes its next run
---@field gives_up? number the moment at which its warm-up is stopped
---@field is_given_up? boolean
---@field is_on_trial? boolean its warm-up is to show how it can share the machine
---@field has_slow_set_up? boolean so its worker may keep that between turns
---@field trial? bench.Sample of its last run that was not measured
---@field stdout_bytes? integer that its last run wrote there
---@field discards_output? boolean it writes much that nothing reads
---@field percentiles bench.Percentiles
---@field load? bench.HttpLoad
---@field iterations? integer
---@field folder string
---@field scratch_parent? string
---@field place bench.Place
---@field command bench.Command
---@field options bench.ProcessOptions
---@field prepared table<any, bench.Prepared>
---@field events string[]
---@field service? bench.RunningService
---@field private is_set_up? boolean
---@field benchmarks bench.Benchmarks
---@field printed? string by the last run, if its harness failed
---@field harness_problem? string the harness failed, but some benchmarks did not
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
  staging.prepare_command(self)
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
    forks = self.case.workload.forks,
    store_dir = self.store_dir,
  }
end

---Everything before the first run. A failure is left in the result.
function Runner:set_up()
  local workload = self.case.workload
  if not self:fail(staging.make_place(self)) then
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
    staging.prepare_command(self)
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
  fs.remove(place.log)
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
  if measured.duet then
    for _, name in ipairs(collect.NOT_IN_A_DUET) do
      absent[name] = "in a duet it would measure both sides"
    end
  end
  for _, name in tables.each(measured.pairing and measured.pairing.slices and not self.worker and counters.names()) do
    absent[name] = collect.is_lost_in_slices(name) and "slices would distort it" or absent[name]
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
    fs.remove(self.place.log)
    self:fail(process.despite_interrupt(step.run, "teardown", self.case.workload.teardown, self.place))
  end
  if self.role == "head" and self.result.runs > 0 and self.case.workload.artifacts and not self.keeps_no_artifacts then
    self.result.artifacts = artifacts.keep(self.case, self.place, self.store_dir)
  end
end

return Runner
