-- Runs of a case under a tool that watches them: strace, a profiler or valgrind. They are never timed.
local Service = require "bench.measure.service"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local process = require "bench.process"
local runs = require "bench.measure.runs"
local simulate = require "bench.measure.simulate"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local watched = {}

---One run under a tool that watches it. The run is not measured, and its failure is not the case's.
---@param runner bench.Runner
---@param tool fun(output: string): string[] the words that come before the command
---@return string? output the file that the tool wrote, if all went well
function watched.under(runner, tool)
  local output, command = runner.folder .. "/watched", runner.command
  if not runs.get_ready(runner) then
    return nil
  end
  local words = tables.flatten(tool(output), type(command) == "string" and { "/bin/sh", "-c" } or nil, command)
  local outcome = process.run(words, tables.merge(runner.options, { marks = false, events = {} }))
  fs.remove(runner.place.env.BENCH_METRICS)
  return runs.exited_well(runner, outcome) and fs.exists(output) and output or nil
end

---The command of a run that a profiler makes. It carries its own options, so that process.run can take it.
---@param runner bench.Runner
---@param of_service? boolean
---@return table? command nil after a failure
---@return string? folder an empty one, for what the profiler writes
function watched.ready_to_profile(runner, of_service)
  local folder, command = runner.folder .. "/profile", runner.command
  errors.must(fs.clear(folder))
  fs.remove(runner.place.env.BENCH_METRICS)
  if of_service then
    local words, env = Service.command(runner.case.workload.service, runner.place)
    return tables.merge(words, { cwd = runner.place.cwd, env = env, inherit = false, timeout = runner.place.timeout }),
      folder
  elseif not runs.get_ready(runner) then
    return nil
  end
  local words = tables.flatten(type(command) == "string" and { "/bin/sh", "-c" } or nil, command)
  local options = runner.options
  return tables.merge(
    words,
    { cwd = options.cwd, env = options.env, inherit = false, stdin = options.stdin, timeout = options.timeout }
  ),
    folder
end

---@param runner bench.Runner
---@param words string[] a profiler's, with the command among them
---@param more bench.ProcessOptions
---@return boolean ok
---@return string? problem
function watched.profiled(runner, words, more)
  local options = tables.merge(runner.options, { events = {}, counters = false }, more)
  local outcome =
    process.run(tables.slice(words, 1), tables.merge(options, { env = tables.merge(runner.options.env, more.env) }))
  -- A harness fails when one benchmark does.
  local is_ok = runs.exited_well(runner, outcome) or outcome.code == 1 and runner.case.workload.format ~= nil
  local said = not is_ok and fs.tail(runner.place.log, 4096):match "([^\n]+)%s*$"
  local problem = not is_ok and (outcome.problem or "exit status 0") .. (said and ": " .. text.shorten(said, 200) or "")
  runner:fail(step.run("after_each", runner.case.workload.after_each, runner.place))
  return is_ok, problem and text.redact(problem) or nil
end

---Starts the service under a profiler, warms it up, makes one run, and stops it.
---@param runner bench.Runner
---@param words string[] the profiler's, with the service's command among them
---@param more bench.ProcessOptions
---@return boolean ok
---@return string? problem
function watched.with_profiled_service(runner, words, more)
  local function note_time()
    process.run({ "date", "+%s.%N" }, { stdout = more.regions })
  end
  runner.service:stop()
  runner:start_service { words = words, env = more.env }
  local is_ready = runner:is_ok() and runs.run(runner, {}) and runs.get_ready(runner)
  note_time()
  local outcome = is_ready and process.run(runner.command, runner.options)
  note_time()
  local ok = outcome and runs.accept(runner, outcome) or false
  runner:fail(is_ready and step.run("after_each", runner.case.workload.after_each, runner.place) or nil)
  runner.service:stop()
  local failure = runner.result.failure
  return ok, failure and failure.message .. (failure.output and ": " .. failure.output:match "[^\n]*$" or "")
end

---@param runner bench.Runner
---@return table<string, bench.Metric>? metrics of one run under valgrind; nil after a failure
function watched.simulated(runner)
  local folder = runner.folder .. "/valgrind"
  errors.must(fs.clear(folder))
  if not runner:fail(simulate.unavailable()) or not runs.get_ready(runner) then
    return nil
  end
  local options =
    tables.merge(runner.options, { timeout = runner.place.timeout * simulate.SLOWDOWN, marks = false, events = {} })
  local outcome = process.run(simulate.wrap(runner.command, folder), options)
  outcome.problem = outcome.problem and outcome.problem .. " under valgrind"
  local metrics = runs.finish(runner, outcome, {}) and simulate.read(folder)
  runner:fail(not metrics and "valgrind wrote no counts" or nil)
  return metrics
end

return watched
