-- bench.process: runs commands, each from a small spawner that measures its whole process tree.
local errors = require "bench.util.errors"
local host = require "bench.host.process"
local host_fs = require "bench.host.fs"
local sandbox = require "bench.sandbox"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@class bench.process
local process = {}

---@type fun(): number seconds on a clock that never jumps
process.now = system.now
---@type fun(seconds: number)
process.sleep = system.sleep

---@return table<string, string> variables a copy of those that a command inherits
function process.environment()
  return sandbox.active and tables.merge(sandbox.active.environment) or system.environment()
end

---The path of the running bench.
---@type string
process.bench = system.prefix .. "/bin/bench"

---@alias bench.Command string|(string|number)[] a string goes to `sh -c`

---@class bench.ProcessOptions
---@field cwd? string
---@field env? table<string, string|number|false> added to bench's own; false takes a variable out
---@field inherit? boolean false starts from an empty environment
---@field timeout? number seconds
---@field grace? number seconds between SIGTERM and SIGKILL; 1 by default
---@field stdin? string a file; none by default
---@field input? string text to read, in place of a file
---@field stdout? string|false a file to append to, or false to discard; captured by default
---@field stderr? string|false likewise
---@field output_limit? integer bytes kept of each stream, besides its last 16 KiB; 64 MiB by default
---@field cpu? integer the only CPU that the command may use
---@field counters? boolean also count I/O, the tree's memory and the machine
---@field marks? boolean count only what the command marks, if it marks anything
---@field regions? string a file for the times at which marked regions start and stop
---@field events? string[] perf events, each "TYPE:CONFIG"
---@field device? string a block device's stat file
---@field sync? string[] folders whose file systems are flushed as part of the run
---@field trace? string a file for samples
---@field trace_interval? number
---@field activity_interval? number seconds between looks at whether it waits, or runs on several cores
---@field stopped_file? string the number in it grows by the nanoseconds of each pause
---@field is_trusted? boolean it runs outside any sandbox

---@class bench.Outcome
---@field ok boolean it exited with 0
---@field outcome "exited"|"signalled"|"timeout"|"stopped"|"unstarted"|"uncounted"|"running"
---@field problem? string unless ok, in words
---@field code? integer
---@field signal? integer
---@field stdout? string
---@field stderr? string
---@field stdout_cut? boolean
---@field stdout_bytes? integer that it wrote there, unless they were discarded
---@field package paused? boolean
---@field output_error? string why the output could not be saved
---@field leftovers integer processes that outlived the command, and were ended
---@field regions integer
---@field unpaired_marks integer
---@field counts table raw counters; bench.counters turns them into metrics
---@field package cause? string
---@field package failed_step? string
---@field package spawner_ends? boolean

---Raises the error that ends bench, once a signal has asked for that.
function process.check_interrupt()
  local signal = system.interrupted()
  if signal then
    errors.raise(128 + signal, "interrupted")
  end
end

-- Seconds for which a recipe's function may go on after a signal. Its rules still have to judge
-- what was finished.
local GRACE = 1

---From now on the first signal lets bench end in order, with what it has finished stored.
function process.catch_signals()
  local busy_since
  system.catch_signals(function()
    busy_since = system.interrupted() and errors.is_in_user_code() and (busy_since or system.now())
    if busy_since and system.now() - busy_since > GRACE then
      process.check_interrupt()
    end
  end)
end

---Lets clean-up run its commands although bench has been interrupted.
---@param callback function
---@param ... any
---@return any ...
function process.despite_interrupt(callback, ...)
  local signal = system.interrupted()
  system.set_interrupted(nil)
  local _ <close> = errors.finally(function()
    system.set_interrupted(system.interrupted() or signal)
  end)
  return callback(...)
end

---@param key string
---@param value any
---@return string
local function field(key, value)
  if type(value) ~= "string" and type(value) ~= "number" then
    error(("a command's %s must be a string or a number, not a %s"):format(key, type(value)), 0)
  end
  value = text.spell(value)
  if value:find("\0", 1, true) then
    error(("a command's %s holds a NUL byte"):format(key), 0)
  end
  return key .. "\0" .. value .. "\0"
end

---A command made ready, so that running it again and again costs as little as possible.
---@class bench.Prepared
---@field package request string
---@field package program string
---@field package options bench.ProcessOptions
local Prepared = {}
Prepared.__index = Prepared

---By coroutine: what is put around each command that it starts, such as a tracer.
---@type table<thread, fun(words: string[], options: bench.ProcessOptions): string[]>
process.wrappers = setmetatable({}, { __mode = "k" })

---@param command bench.Command
---@param options? bench.ProcessOptions
---@return bench.Prepared
function process.prepare(command, options)
  local words = type(command) == "string" and { "/bin/sh", "-c", command } or command
  if type(words) ~= "table" or words[1] == nil then
    error("a command is a string or a list of words", 0)
  end
  -- A list may carry its options: process.run { "make", cwd = "src" }.
  options = tables.merge({ grace = 1, output_limit = 64 << 20, cwd = host_fs.realpath "." }, words, options)
  local inherited = options.is_trusted and system.environment or process.environment
  options.env = tables.merge(options.inherit ~= false and inherited() or nil, options.env)
  local fields, wrap = {}, process.wrappers[coroutine.running()]
  for _, word in ipairs(wrap and wrap(words, options) or words) do
    fields[#fields + 1] = field("arg", word)
  end
  for name, value in tables.sorted(options.env) do
    tables.append(fields, value and field("env", name .. "=" .. text.spell(value)))
  end
  for key in ("timeout grace output_limit cpu device trace_interval activity_interval"):gmatch "%S+" do
    tables.append(fields, options[key] and field(key, options[key]))
  end
  for key in ("cwd stdin stdout stderr trace regions stopped_file"):gmatch "%S+" do
    local path = options[key]
    if type(path) == "string" then -- the spawner has a current folder of its own
      fields[#fields + 1] = field(key, path:find "^/" and path or host_fs.realpath "." .. "/" .. path)
    end
  end
  for key, most in pairs { events = host.max_events, sync = host.max_sync } do
    if #(options[key] or {}) > most then
      error(("a command's %s can have at most %d entries, not %d"):format(key, most, #options[key]), 0)
    end
  end
  for _, event in ipairs(options.events or {}) do
    fields[#fields + 1] = field("event", event)
  end
  for _, folder in ipairs(options.sync or {}) do
    fields[#fields + 1] = field("sync", folder)
  end
  tables.append(fields, options.counters and field("counters", 1))
  tables.append(fields, options.marks and field("marks", 1))
  return setmetatable({ request = table.concat(fields), program = tostring(words[1]), options = options }, Prepared)
end

---A command that has been started. As a `<close>` variable, it is stopped when its scope ends.
---@class bench.Job
---@field package spawner any nil once it has ended
---@field package prepared bench.Prepared
---@field package rules string[] that bind it
---@field package paths string[] of its files, where they have any
---@field package files table<string, file*>
---@field package outcome? bench.Outcome
local Job = {}
Job.__index = Job

local STOP, PEEK, PAUSE, RESUME = ("I4"):pack(0), ("I4"):pack(1), ("I4"):pack(2), ("I4"):pack(3)
local FREE = {} -- no rules
local idle_spawners = { [FREE] = {} } -- by the rules that bind them

---A spawner in a sandbox cannot open bench's own descriptors.
---@param rules string[]
---@return file*? file
---@return string path or a problem
local function stream_file(rules)
  if rules == FREE then
    return host_fs.memory_file()
  end
  local path = ("%s/stream-%016x"):format(sandbox.active.temporary, string.unpack("i8", system.random_bytes(8)))
  local file, problem = io.open(path, "w+b")
  return file, problem or path
end

---@param variable? string one more "NAME=VALUE" for this run
---@return bench.Job
function Prepared:start(variable)
  local request, files, options = self.request, {}, self.options
  local rules, paths = not options.is_trusted and sandbox.rules() or FREE, {}
  if variable then
    request = request .. "env\0" .. variable .. "\0"
  end
  if options.input or options.stdout == nil or options.stderr == nil then
    for _, stream in ipairs { "stdin", "stdout", "stderr" } do
      if stream == "stdin" and options.input or stream ~= "stdin" and options[stream] == nil then
        local file, path = stream_file(rules)
        tables.append(paths, rules ~= FREE and path)
        files[stream], request = errors.must(file, path), request .. field(stream, path)
      end
    end
  end
  if options.input then
    files.stdin:write(options.input):flush()
  end
  if not idle_spawners[rules] then
    for older, idle in pairs(idle_spawners) do
      for _, spawner in tables.each(older ~= FREE and idle) do
        spawner:close()
      end
    end
    idle_spawners = { [FREE] = idle_spawners[FREE], [rules] = {} }
  end
  local spawner = table.remove(idle_spawners[rules]) or errors.must(host.spawner(rules))
  errors.must(spawner:send(string.pack("s4", request)))
  return setmetatable({ spawner = spawner, rules = rules, prepared = self, files = files, paths = paths }, Job)
end

---@param outcome bench.Outcome
---@param prepared bench.Prepared
---@return string
local function problem_of(outcome, prepared)
  local options = prepared.options
  if outcome.outcome == "exited" then
    return ("exit status %d"):format(outcome.code)
  elseif outcome.outcome == "signalled" then
    return ("killed by signal %d (%s)"):format(outcome.signal, outcome.cause)
  elseif outcome.outcome == "timeout" then
    return "timed out after " .. units.format(options.timeout, "s")
  elseif outcome.outcome == "stopped" then
    return outcome.cause or "stopped"
  end
  local steps = {
    cwd = "enter " .. tostring(options.cwd),
    stdin = "read " .. tostring(options.stdin),
    writer = ("read %s, a named pipe that nothing writes to"):format(options.stdin),
    exec = "run " .. prepared.program,
    sync = "flush what was written to the disk",
    landlock = "isolate " .. prepared.program,
    proc = "list the processes in /proc",
  }
  local step = steps[outcome.failed_step] or ("watch %s, since %s failed"):format(prepared.program, outcome.failed_step)
  return ("cannot %s: %s"):format(step, outcome.cause)
end

---@package
---@return bench.Outcome
function Job:receive()
  local outcome, lost = self.spawner:receive()
  outcome = outcome or { outcome = "stopped", cause = lost, spawner_ends = true }
  if outcome.outcome == "running" then
    return outcome
  elseif outcome.spawner_ends or not idle_spawners[self.rules] then
    self.spawner:close()
  else
    table.insert(idle_spawners[self.rules], self.spawner)
  end
  if outcome.counts then
    local by_place = outcome.counts.events
    outcome.counts.events = {}
    for place, code in tables.each(self.prepared.options.events) do
      outcome.counts.events[code] = by_place[place]
    end
  end
  outcome.ok = outcome.code == 0
  outcome.problem = not outcome.ok and problem_of(outcome, self.prepared) or nil
  for stream, file in pairs(self.files) do
    outcome[stream] = stream ~= "stdin" and file:read "a" or nil
    file:close()
  end
  for _, path in ipairs(self.paths) do
    os.remove(path)
  end
  self.spawner, self.outcome = nil, outcome
  return outcome
end

---Ends the command and all it started.
---@return bench.Outcome
function Job:stop()
  if self.spawner then
    self.spawner:send(STOP)
    self:receive()
  end
  return self.outcome
end
Job.__close = Job.stop

---The coroutines that yield a job in place of waiting for it.
---@type table<thread, boolean>
process.giving_way = setmetatable({}, { __mode = "k" })

---@param seconds? number how long to wait; for ever by default
---@return bench.Outcome? outcome nil while the command runs
function Job:wait(seconds)
  if self.spawner and not seconds and process.giving_way[coroutine.running()] and coroutine.isyieldable() then
    coroutine.yield(self)
  end
  if self.spawner then
    if host.ready({ self.spawner }, seconds) then
      self:receive()
    elseif system.interrupted() then
      self:stop()
    elseif not seconds then
      return self:wait()
    end
    process.check_interrupt()
  end
  return self.outcome
end

---Waits for a line that the command writes to a named pipe.
---@param pipe file*
---@param seconds number
---@return string? line nil if the command ends first, or the time is up
function Job:read_line(pipe, seconds)
  local deadline = process.now() + seconds
  while not self:wait(0) and process.now() < deadline do
    if host.ready({ pipe, self.spawner }, deadline - process.now()) == 1 then
      return pipe:read "l"
    end
  end
end

---What the command has used so far, with its peak memory since the last call.
---@return table? counts nil once it has ended
function Job:usage()
  if self.spawner then
    self.spawner:send(PEEK)
    local outcome = self:receive()
    return outcome.outcome == "running" and outcome.counts or nil
  end
end

---Stops the command and its clock, unless it is waiting for something that would go on meanwhile.
---@return boolean paused
function Job:pause()
  if self.spawner then
    self.spawner:send(PAUSE)
    return self:receive().paused == true
  end
  return false
end

function Job:resume()
  if self.spawner then
    self.spawner:send(RESUME)
  end
end

---@param jobs bench.Job[] not yet ended
---@return integer index of one that has now ended
function process.wait_any(jobs)
  while true do
    local index = host.ready(tables.pluck(jobs, "spawner"))
    process.check_interrupt()
    if index then
      jobs[index]:receive()
      return index
    end
  end
end

---@param command bench.Command
---@param options? bench.ProcessOptions
---@return bench.Job
function process.start(command, options)
  return process.prepare(command, options):start()
end

---Runs a command to its end.
---@param command bench.Command
---@param options? bench.ProcessOptions
---@return bench.Outcome
function process.run(command, options)
  return process.start(command, options):wait() --[[@as bench.Outcome]]
end

---@param command bench.Command
---@param options? bench.ProcessOptions
---@return string? output without its last line end; nil if the command fails
---@return string? problem
function process.output(command, options)
  local outcome = process.run(command, options)
  if outcome.ok then
    return ((outcome.stdout or ""):gsub("\n$", ""))
  end
  local said = text.trim(outcome.stderr or "")
  return nil, said ~= "" and said or outcome.problem
end

---@param name string
---@param path? string folders, as in $PATH
---@return string? program
function process.which(name, path)
  for folder in (path or os.getenv "PATH" or ""):gmatch "[^:]+" do
    local status = host_fs.stat(folder .. "/" .. name)
    if status and status.type == "file" and status.mode & tonumber("111", 8) ~= 0 then
      return folder .. "/" .. name
    end
  end
end

return process
