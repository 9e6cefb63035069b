-- Decides by trial runs whether two sides can run as a duet, where only their CPU time is compared.
local fs = require "bench.fs"
local log = require "bench.util.log"
local process = require "bench.process"
local runs = require "bench.measure.runs"
local tables = require "bench.util.tables"
local watched = require "bench.measure.watched_run"

local duets = {}

-- A name that this processor's kernel lacks is passed over, by the question mark.
local CALLS = "?clone,?clone3,?fork,?vfork,?nanosleep,?clock_nanosleep,?pause,?rt_sigtimedwait,?futex,?poll,?ppoll,"
  .. "?select,?pselect6,?epoll_wait,?epoll_pwait,?io_uring_enter,?io_submit,?bind,?connect,?flock,?fsync,?fdatasync,"
  .. "?sync,?syncfs,?msync,?open,?openat,?creat,?mkdir,?mkdirat,?rename,?renameat,?renameat2,?unlink,?unlinkat"
local FORKS = { clone = true, clone3 = true, fork = true, vfork = true }
local TRIALS, BUSY_ENOUGH, ONE_CORE = 3, 0.98, 1.05

---@param workload bench.Workload
---@return string? reason why it can never be a duet
function duets.obstacle(workload)
  if workload.cache == "cold" or workload.service or workload.load or workload.format then
    return "a cold cache, a service or a harness that times itself cannot share one core"
  end
end

---@class bench.Footprint what one run did, by its system calls
---@field processes integer
---@field written table<string, boolean> paths
---@field obstacle? string

---@param name string
---@param rest string of a line of strace's
---@return string? obstacle
---@return string? written a path
local function read_call(name, rest)
  if FORKS[name] then
    return rest:find "CLONE_THREAD" and "it starts a thread" or nil
  elseif name:find "^open" or name == "creat" then
    local is_write = name == "creat" or rest:find "O_WRONLY" or rest:find "O_RDWR"
    local path = is_write and (rest:match "= %d+<(/.*)>$" or rest:match '"(/[^"]*)"')
    return nil, path and not path:find "^/dev/%l+%f[<%z]" and path or nil
  elseif name:find "^mkdir" or name:find "^rename" or name:find "^unlink" then
    return nil, rest:match '.*"(/[^"]*)"'
  elseif name == "connect" or name == "bind" then
    return not rest:find "ENOENT" and "it uses a socket" or nil
  elseif
    name == "futex" and rest:find "FUTEX_WAKE"
    or rest:find "^[^\n]*%], %d+, 0%)"
    or rest:find "tv_sec=0, tv_nsec=0}"
  then
    return nil -- these do not wait
  end
  return "it waits, in " .. name
end

---@param trace string what `strace -f -y` wrote
---@return bench.Footprint
function duets.footprint(trace)
  local footprint, last_child, has_ended = { processes = 1, written = {} }, {}, {}
  for pid, line in trace:gmatch "(%d+) +([^\n]*)" do
    local name, rest = line:match "^([%w_]+)%((.*)$"
    local obstacle, written
    if name then
      obstacle, written = read_call(name, rest)
      if FORKS[name] and last_child[pid] and not has_ended[last_child[pid]] then
        obstacle = obstacle or "it runs processes side by side"
      end
    end
    local child = FORKS[name or line:match "^<%.%.%. ([%w_]+)" or ""] and line:match "= (%d+)$"
    if child then
      last_child[pid], footprint.processes = child, footprint.processes + 1
    end
    has_ended[pid] = line:find "^%+%+%+" ~= nil
    footprint.obstacle = footprint.obstacle or obstacle
    if written then
      footprint.written[written] = true
    end
  end
  return footprint
end

---On a busy machine a run is pushed aside, so a low share of a core counts only if it also gave the core up.
---@param runner bench.Runner
---@param processes integer
---@return string? obstacle
local function try_plainly(runner, processes)
  for _ = 1, TRIALS do
    local sample = runs.run(runner, {})
    if not sample then
      return "it failed"
    end
    local values = sample.values
    for name, kind in pairs(sample.kinds) do
      if values[name] and not kind.exact and kind.unit ~= "B" then
        return ("it reports %s, which sharing a core may change"):format(name)
      end
    end
    if (values.cpu_utilization or 0) > ONE_CORE then
      return "it uses more than one core"
    elseif (values.disk_read_bytes or 0) == 0 then
      local yields = values.voluntary_context_switches or math.huge
      if (values.cpu_utilization or 0) >= BUSY_ENOUGH or yields <= 3 * processes - 1 then
        return nil
      end
    end
  end
  return "it waits"
end

---@param runners bench.Runner[] that are set up and warm
---@return string? obstacle
local function try(runners)
  local workload, written = runners[1].case.workload, {}
  if workload.sync or workload.before_each or workload.after_each then
    return "it has sync, before_each or after_each"
  elseif not process.which "strace" then
    return "strace is not installed"
  end
  for _, runner in ipairs(runners) do
    local path = watched.under(runner, function(output)
      return { "strace", "-f", "-q", "-y", "--seccomp-bpf", "-e", "trace=" .. CALLS, "-e", "signal=none", "-o", output }
    end)
    local footprint = path and duets.footprint(fs.read(path) or "")
    if not footprint then
      return "strace could not follow it"
    end
    for file in tables.sorted(footprint.written) do
      footprint.obstacle, written[file] =
        footprint.obstacle or written[file] and "both sides write " .. file or nil, true
    end
    local obstacle = footprint.obstacle or try_plainly(runner, footprint.processes)
    if obstacle then
      return obstacle
    end
  end
end

---@param runners bench.Runner[] that are set up and warm
---@return boolean fit each has one thread, does not wait, and shares no file or port
function duets.fit(runners)
  local obstacle = duets.obstacle(runners[1].case.workload) or try(runners)
  log.detail("%s runs %s", runners[#runners].case.name, obstacle and "in pairs, since " .. obstacle or "as a duet")
  return obstacle == nil
end

---For a duet that was asked for, which misses what threads gain and what waiting costs.
---@param name string of the case
---@param values table<string, number> of a run that had the machine to itself
function duets.warn_if_unfit(name, values)
  local cores, yielded = values.cpu_utilization, values.voluntary_context_switches or 0
  -- On a busy machine a low share can also come from being pushed aside.
  local waits = cores < 0.5 and values.wall_time > 0.01 and yielded * 3 >= (values.context_switches or 0) - yielded
  if cores > 1.1 or cores < 0.1 or waits then
    log.alert(
      "%s %s (it kept %.2f cores busy), so the CPU time of a duet says little about its speed. Measure it without duet",
      name,
      cores > 1 and "is threaded" or "is mostly waiting",
      cores
    )
  end
end

return duets
