-- Measures what a block device can do, with direct I/O on a file of its own.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local host = require "bench.host.counters"
local lock = require "bench.core.lock"
local log = require "bench.util.log"
local machine = require "bench.measure.machine"
local process = require "bench.process"
local units = require "bench.util.units"

local disk = {}

local LARGE, SMALL, DEPTH = 1 << 20, 4096, 32
local LEAST_SIZE, DEFAULT_SIZE = 32 << 20, 1 << 30

local TESTS = {
  { name = "write_bandwidth", pattern = "write", block = LARGE, each = LARGE },
  { name = "read_bandwidth", pattern = "read", block = LARGE, each = LARGE },
  { name = "read_iops", pattern = "random_read", block = SMALL, each = 1 },
  { name = "write_iops", pattern = "random_write", block = SMALL, each = 1 },
}

---@param folder string
---@param size? number bytes
---@param seconds? number for each test
---@return bench.Storage storage with its limits
function disk.measure(folder, size, seconds)
  if not fs.is_folder(folder) then
    errors.usage("%s is not a folder", folder)
  end
  local storage = machine.storage(folder)
  size = math.floor(math.min(size or DEFAULT_SIZE, errors.must(fs.free_space(folder)) / 2)) // LARGE * LARGE
  if not storage.device then
    errors.usage("%s is on %s, which has no block device to measure", folder, storage.file_system)
  elseif size < LEAST_SIZE then
    errors.usage("measuring %s takes a file of at least %s, and twice that free", folder, units.format(LEAST_SIZE, "B"))
  end
  local _ <close> = lock.machine()
  -- The file has no name while it is used, so nothing is left behind, however this ends.
  local private = errors.must(fs.temporary_folder(folder))
  local _ <close> = errors.must(io.open(private .. "/disk", "w"))
  local path
  for _, fd in ipairs(fs.list "/proc/self/fd" or {}) do
    path = fs.readlink("/proc/self/fd/" .. fd) == private .. "/disk" and "/proc/self/fd/" .. fd or path
  end
  fs.remove(private)
  ---@param test table
  ---@param limit? number seconds; without it, one pass
  ---@return integer rate
  local function drive(test, limit)
    local blocks, taken = host.drive_disk(path, test.pattern, size, test.block, DEPTH, limit)
    process.check_interrupt()
    if not blocks then
      errors.raise(errors.FAILED, "direct I/O in %s failed: %s", folder, taken:gsub("^.*: ", ""))
    end
    return math.floor(blocks * test.each / taken)
  end
  log.info("writing a test file of %s", units.format(size, "B"))
  drive(TESTS[1])
  storage.limits = {}
  for _, test in ipairs(TESTS) do
    log.info("measuring %s", test.name)
    storage.limits[test.name] = drive(test, seconds or 2)
  end
  return storage
end

return disk
