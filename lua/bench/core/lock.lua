-- Locks between processes. The kernel releases them when their holder dies.
--
-- Those who wait get a lock in the order of their coming. Each holds a *ticket* meanwhile: a lock on one byte of a
-- second file, beyond those of all who came before.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local host_fs = require "bench.host.fs"
local log = require "bench.util.log"
local process = require "bench.process"
local system = require "bench.host.system"
local text = require "bench.util.text"
local units = require "bench.util.units"

local lock = {}

---Seconds to wait for a lock.
lock.patience = 6 * 3600

---@param pid integer|string
---@return string
local function name_of(pid)
  local command = text.trim(((fs.read("/proc/" .. pid .. "/cmdline") or ""):gsub("%z", " ")))
  return ("process %s (%s)"):format(pid, text.shorten(text.redact(command), 200))
end

---@param path string
---@return string
local function holders_of(path)
  local status, holders = fs.stat(path), {}
  for pid, inode in (fs.read "/proc/locks" or ""):gmatch "FLOCK +%S+ +%S+ +(%d+) +%x+:%x+:(%d+)" do
    if status and tonumber(inode) == status.inode and tonumber(pid) ~= system.pid then
      holders[#holders + 1] = name_of(pid)
    end
  end
  return #holders > 0 and text.some(holders) or "another process"
end

---@param path string
---@return file*
local function open(path)
  -- On NFS an exclusive lock needs a file that is open for writing, and a shared one for reading.
  -- Elsewhere reading is enough, and may be all that another user's file allows.
  local file = io.open(path, "r+") or io.open(path, "r")
  if not file then
    file = errors.must(io.open(path, "a+"))
    fs.chmod(path, errors.must(fs.stat(path)).mode | tonumber("444", 8))
  end
  return file
end

local BAD_DESCRIPTOR = 9

---@param file file*
---@param path string
---@param shared? boolean
---@return boolean locked
local function try_lock(file, path, shared)
  local locked, problem, code = host_fs.try_lock(file, shared)
  if locked == nil then
    local cause = code == BAD_DESCRIPTOR and "on this file system, that takes the right to write to it" or problem
    errors.fatal("cannot lock %s: %s", path, cause)
  end
  return locked == true
end

local QUEUE = ".queue"

---@param path string
---@return boolean is_awaited another process is waiting for the lock
function lock.is_awaited(path)
  local queue <close> = io.open(path .. QUEUE, "r")
  return queue and host_fs.byte_holder(queue, 0, 0) and true or false
end

local taken = setmetatable({}, { __mode = "k" }) -- the path of each file

---A process that queued for a lock which it shares already would wait for those who wait for it.
---@param path string
---@return boolean
local function is_own(path)
  for file, other in pairs(taken) do
    if other == path and io.type(file) == "file" then
      return true
    end
  end
  return false
end

local last_said ---@type string?

---@param file file*
---@param path string
---@param what string
---@param shared? boolean
local function wait_in_turn(file, path, what, shared)
  local queue <close>, began, pause = open(path .. QUEUE), process.now(), nil
  local ticket = 1
  while host_fs.byte_holder(queue, ticket, 0) do
    ticket = ticket + 1
  end
  errors.must(host_fs.lock_byte(queue, ticket))
  local ahead = host_fs.byte_holder(queue, 0, ticket)
  while ahead or not try_lock(file, path, shared) do
    if process.now() - began >= lock.patience then
      errors.fatal(
        "gave up waiting for %s after %s: %s holds %s. --lock-timeout sets how long to wait",
        what,
        units.format(lock.patience, "s"),
        holders_of(path),
        path
      )
    elseif not pause then
      local words = ("waiting for %s, which %s is using"):format(what, holders_of(path))
      if words ~= last_said then
        log.info("%s%s", words, ahead and ", behind " .. name_of(ahead) or "")
      end
      last_said = words
    end
    pause = math.min((pause or 0.005) * 2, 0.05)
    process.sleep(pause)
    process.check_interrupt()
    ahead = host_fs.byte_holder(queue, 0, ticket)
  end
end

---@param path string
---@param what string what the lock guards
---@param shared? boolean
---@return file*? lock hold it in a `<close>` variable
function lock.take(path, what, shared)
  -- Its parent holds the lock, and waits for it to end.
  if os.getenv "BENCH_INSIDE" then
    return nil
  end
  local file = open(path)
  if not is_own(path) and lock.is_awaited(path) or not try_lock(file, path, shared) then
    wait_in_turn(file, path, what, shared)
  end
  taken[file] = path
  return file
end

---@param path string
---@return boolean is_held by another process, or through another file of this one
function lock.is_held(path)
  local file <close> = open(path)
  return not try_lock(file, path)
end

---Timed runs hold the machine alone. Builds and other untimed work share it.
---@param shared? boolean
---@return file*? lock
function lock.machine(shared)
  -- Not in $TMPDIR, which differs between a shell and cron.
  return lock.take(os.getenv "BENCH_LOCK" or "/tmp/bench.lock", "the machine", shared)
end

return lock
