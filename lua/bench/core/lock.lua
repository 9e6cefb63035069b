-- Locks between processes. The kernel releases them when their holder dies.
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

---@param path string
---@return string
local function holders_of(path)
  local status, holders = fs.stat(path), {}
  for pid, inode in (fs.read "/proc/locks" or ""):gmatch "FLOCK +%S+ +%S+ +(%d+) +%x+:%x+:(%d+)" do
    if status and tonumber(inode) == status.inode and tonumber(pid) ~= system.pid then
      local command = text.trim(((fs.read("/proc/" .. pid .. "/cmdline") or ""):gsub("%z", " ")))
      holders[#holders + 1] = ("process %s (%s)"):format(pid, text.shorten(text.redact(command), 200))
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

---@param path string
---@param what string what the lock guards
---@param shared? boolean
---@return file*? lock hold it in a `<close>` variable
function lock.take(path, what, shared)
  -- Its parent holds the lock, and waits for it to end.
  if os.getenv "BENCH_INSIDE" then
    return nil
  end
  local file, began, pause = open(path), process.now(), nil
  while not try_lock(file, path, shared) do
    if process.now() - began >= lock.patience then
      file:close()
      errors.fatal(
        "gave up waiting for %s after %s: %s holds %s. --lock-timeout sets how long to wait",
        what,
        units.format(lock.patience, "s"),
        holders_of(path),
        path
      )
    elseif not pause then
      log.info("waiting for %s, which %s is using", what, holders_of(path))
    end
    pause = math.min((pause or 0.005) * 2, 0.25)
    process.sleep(pause)
    process.check_interrupt()
  end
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
