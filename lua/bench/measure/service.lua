-- A workload's service, such as a database: started for one side, awaited, counted and stopped.
local counters = require "bench.counters"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"
local step = require "bench.recipe.step"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local DEFAULT_TIMEOUT, GRACE, PROFILER_GRACE = 30, 5, 120

---@class bench.RunningService
---@field log string
---@field private job bench.Job
---@field private definition bench.Service
---@field private before? table
local Service = {}
Service.__index = Service

---@param definition bench.Service
---@param place bench.Place
---@return string[] command a list of words
---@return table<string, string> env
function Service.command(definition, place)
  local command = placeholders.command(step.command(definition.command, place.context), place.values)
  local env = tables.merge(place.env, { BENCH_METRICS = false })
  for name, value in pairs(definition.env or {}) do
    env[name] = step.variable(name, value, place.values)
  end
  return tables.flatten(type(command) == "string" and { "/bin/sh", "-c" } or nil, command), env
end

---@param definition bench.Service
---@param place bench.Place
---@param cores? string a list of those that it may use
---@param profiled? { words: string[], env?: table } a profiler's command, with the service's in it
---@return bench.RunningService
function Service.start(definition, place, cores, profiled)
  local log, command, env = place.log .. ".service", Service.command(definition, place)
  local options = step.options(place, {
    env = tables.merge(env, profiled and profiled.env),
    stdout = log,
    stderr = log,
    grace = profiled and PROFILER_GRACE or GRACE,
    counters = true,
  })
  options.timeout = nil
  command =
    tables.flatten(cores and { "taskset", "-c", cores } or nil, profiled and tables.slice(profiled.words, 1) or command)
  return setmetatable({ job = process.start(command, options), definition = definition, log = log }, Service)
end

---@param ready? bench.Step
---@param place bench.Place
---@return boolean
local function is_ready(ready, place)
  if type(ready) == "function" then
    local answer = errors.call(ready, place.context)
    if type(answer) ~= "string" and type(answer) ~= "table" then
      return answer and true or false
    end
    ready = answer
  end
  if ready then
    return not step.run("ready", ready, place)
  end
  return system.port_is_open(place.values.port)
end

---@return string? problem if it is no longer running
function Service:ended()
  local outcome = self.job:wait(0)
  return outcome
    and ("the service ended early (%s); it must stay in the foreground"):format(outcome.problem or "exit status 0")
end

---@param place bench.Place
---@return string? problem
---@return bench.Status? status
function Service:await(place)
  local timeout = self.definition.timeout --[[@as number]] or DEFAULT_TIMEOUT
  local deadline = process.now() + timeout
  while not is_ready(self.definition.ready, tables.merge(place, { timeout = timeout })) do
    if self.job:wait(0.01) then
      return self:ended(), "failed"
    elseif process.now() > deadline then
      return "the service was not ready after " .. units.format(timeout, "s"), "timeout"
    end
  end
  fs.remove(place.log)
end

function Service:before_run()
  self.before = self.job:usage()
end

local ADDED = [[user_ns system_ns minor_faults major_faults read_bytes write_bytes read_calls write_calls
  disk_read_bytes disk_write_bytes cancelled_write_bytes]]

---What the service used during a run. With `count`, that is also added to the run's own.
---@param counts table
---@param events string[]
---@return table<string, number> values
function Service:with_usage(counts, events)
  local before, after, is_counted = self.before, self.job:usage(), self.definition.count
  if not before or not after then
    return counters.metrics(counts, events)
  end
  for name in (is_counted and ADDED or ""):gmatch "%S+" do
    counts[name] = counts[name] and after[name] and before[name] and counts[name] + after[name] - before[name]
  end
  local values = counters.metrics(counts, events)
  values.service_cpu_time = math.max(after.user_ns + after.system_ns - before.user_ns - before.system_ns, 0) / 1e9
  values.service_peak_memory = after.peak_memory
  if is_counted then
    values.peak_memory = after.peak_memory and after.peak_memory + (values.peak_memory or values.peak_rss)
  end
  return values
end

function Service:stop()
  self.job:stop()
end

return Service
