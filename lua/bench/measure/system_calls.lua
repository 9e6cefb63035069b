-- What a run's system calls say about letting it share the machine with another run.
local fs = require "bench.fs"
local watched = require "bench.measure.watched_run"

local system_calls = {}

-- A name that this processor's kernel lacks is passed over, by the question mark.
local CALLS = "?clone,?clone3,?nanosleep,?clock_nanosleep,?pause,?select,?pselect6,?io_uring_enter,?io_submit,"
  .. "?poll,?ppoll,?epoll_wait,?epoll_pwait,?epoll_pwait2,?bind,?connect,?flock,?fsync,?fdatasync,?sync,?syncfs,?msync,"
  .. "?open,?openat,?creat,?mkdir,?mkdirat,?rename,?renameat,?renameat2"
-- Threads wait for each other in these, millions of times. Tracing that is slow, and only a duet needs it.
local WAITS = ",?futex,?rt_sigtimedwait"
-- The runtimes of Go and Java take short naps of their own. A stop takes little off those.
local LONGEST_NAP = 0.01

---@class bench.SystemCalls of one run
---@field written table<string, boolean> paths
---@field no_duet? string why it cannot be in one
---@field no_slices? string likewise; it cannot be in a duet either

---@param name string
---@param rest string of a line of strace's
---@return string? path that the call wrote
local function written_by(name, rest)
  if name == "creat" or name:find "^open" and (rest:find "O_WRONLY" or rest:find "O_RDWR") then
    local path = rest:match "= %d+<(/.*)> <[%d.]+>$"
    return path and not path:find "^/dev/%l+%f[<%z]" and path or nil
  elseif (name:find "^mkdir" or name:find "^rename") and rest:find "= 0 <" then
    return rest:match '.*"(/[^"]*)"'
  end
end

---An event loop sleeps by letting its wait for events time out. How long a call took says little on a busy
---machine, so this goes by what it asked for, unless that was a time of day.
---@param name string
---@param rest string
---@return number seconds that it slept
local function sleep_in(name, rest)
  local is_wait = name:find "select" or name:find "poll"
  if not (name:find "nanosleep" or is_wait and rest:find "%) += 0 ") then
    return 0
  end
  local seconds, unit, part = rest:match "tv_sec=(%d+), tv_(%a)sec=(%d+)"
  if rest:find "TIMER_ABSTIME" then
    return tonumber(rest:match "<([%d.]+)>$" or "") or 0
  elseif seconds then
    return tonumber(seconds) + tonumber(part) / (unit == "u" and 1e6 or 1e9)
  end
  return (tonumber(rest:match "%], %d+, (%d+)" or "") or 0) / 1000
end

---@param name string
---@param rest string
---@return string? obstacle work that would go on while the run is stopped
local function outside_work(name, rest)
  if sleep_in(name, rest) > LONGEST_NAP or name == "pause" then
    return "it waits, in " .. name
  elseif name:find "sync" or name:find "^io_" or name == "flock" then
    return "it waits, in " .. name
  elseif (name == "connect" or name == "bind") and not rest:find "ENOENT" then
    return "it uses a socket"
  elseif name:find "^open" and rest:find "O_DIRECT%f[^%w_]" then
    return "it reads or writes past the page cache"
  elseif rest:find "= %d+</dev/nvidia" or rest:find "= %d+</dev/dri/" or rest:find "= %d+</dev/kfd" then
    return "it uses a GPU"
  end
end

---@param name string
---@param rest string
---@return string? obstacle to a duet alone
local function thread_or_wait(name, rest)
  if name:find "^clone" then
    return rest:find "CLONE_THREAD" and "it starts a thread" or nil
  end
  local may_wait = name:find "sleep" or name:find "select" or name:find "poll" or name == "futex" or name:find "wait"
  local returns_at_once = rest:find "FUTEX_WAKE" or rest:find "%], %d+, 0%)" or rest:find "tv_sec=0, tv_nsec=0}"
  return may_wait and not returns_at_once and "it waits, in " .. name or nil
end

---A folder that is made for its owner alone is a temporary one, and a run beside it would have taken another name.
---@param path string
---@param folders table<string, boolean>
---@return boolean
local function is_below(path, folders)
  local parent = path:match "^(.+)/"
  return parent ~= nil and (folders[parent] or is_below(parent, folders))
end

---@param trace string what `strace -f -y -T` wrote
---@return bench.SystemCalls
function system_calls.read(trace)
  local calls, private = { written = {} }, {}
  for name, rest in ("\n" .. trace):gmatch "\n%d+ +([%w_]+)%(([^\n]*)" do
    local path = written_by(name, rest)
    if path and name:find "^mkdir" and rest:find ", 0700%)" then
      private[path] = true
    elseif path and not is_below(path, private) then
      calls.written[path] = true
    end
    calls.no_slices = calls.no_slices or outside_work(name, rest)
    calls.no_duet = calls.no_duet or thread_or_wait(name, rest)
  end
  return calls
end

---Makes one run under strace.
---@param runner bench.Runner that is set up
---@param is_for_duet boolean
---@return bench.SystemCalls? calls nil if strace could not follow it
function system_calls.of(runner, is_for_duet)
  local path = watched.under(runner, function(output)
    local traced = "trace=" .. CALLS .. (is_for_duet and WAITS or "")
    -- With a filter on their status, strace prints each call on one line, whatever other threads do meanwhile.
    return {
      "strace",
      "-fqyT",
      "--seccomp-bpf",
      "-e",
      traced,
      "-e",
      "signal=none",
      "-e",
      "status=!detached",
      "-o",
      output,
    }
  end)
  return path and system_calls.read(fs.read(path) or "")
end

return system_calls
