-- What `bench doctor` looks at: which counters work, and what makes the machine noisy.
local counters = require "bench.counters"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local links = require "bench.build.links"
local machine = require "bench.measure.machine"
local process = require "bench.process"
local simulate = require "bench.measure.simulate"
local stats = require "bench.stats"

local doctor = {}

---@class bench.Finding
---@field name string
---@field ok boolean
---@field detail? string
---@field advice? string

---@param name string
---@param problem? string|false
---@param advice string
---@return bench.Finding
local function finding(name, problem, advice)
  return { name = name, ok = not problem, detail = problem or nil, advice = problem and advice or nil }
end

---Tries the counters on a real command.
---@return bench.Finding[]
function doctor.counters()
  local _, device = machine.storage "."
  local values, outcome = counters.measure({ "sleep", "0.15" }, { device = device })
  local absent = counters.absent(errors.must(values, outcome.problem))
  return {
    finding("wall_time, cpu_time, page_faults, context_switches, peak_rss", absent.context_switches, "Mount /proc."),
    finding("peak_memory", absent.peak_memory, "peak_rss is judged in its place."),
    finding(
      "read_bytes, write_bytes, disk_read_bytes, disk_write_bytes",
      absent.read_bytes,
      "The kernel needs CONFIG_TASK_IO_ACCOUNTING."
    ),
    finding(
      "machine_cpu_utilization (machine-wide)",
      absent.machine_cpu_utilization and "/proc/stat cannot be read",
      "Mount /proc."
    ),
    finding(
      "device_iops, bandwidth and busy time here (machine-wide)",
      absent.device_iops,
      "Give datasets a `dir` on a real disk."
    ),
    finding("network bytes (machine-wide)", absent.network_sent_bytes, "Mount /proc."),
    finding(
      "instructions, cycles, branch_misses, cache_hit_ratio",
      absent.instructions,
      "`simulate = true` counts instructions under valgrind instead."
    ),
    finding("simulated instructions", simulate.unavailable(), "Install valgrind."),
    finding(
      "new code layouts to confirm an alarm",
      links.unavailable(),
      "Until then, a change of a few percent in native code may be only where the linker put it."
    ),
    finding(
      'trial runs for duet = "auto"',
      not process.run({ "strace", "-o", "/dev/null", "true" }).ok and "strace is not installed, or not allowed" or nil,
      "Without it, cases run in plain pairs."
    ),
  }
end

---@return number spread of the time that the same work takes, as a share of it
---@return number stolen the share of that time which the hypervisor took
local function measure_noise()
  local times, before = {}, machine.processor_times()
  for round = 1, 60 do
    local began, sum = process.now(), 0
    for number = 1, 2000000 do
      sum = sum ~ number
    end
    times[round] = process.now() - began
  end
  local after = machine.processor_times()
  return stats.deviation(times) / stats.mean(times),
    (after.stolen - before.stolen) / math.max(after.ticks - before.ticks, 1)
end

---@param about table from machine.describe
---@return bench.Finding[]
function doctor.noise(about)
  local cpu, setting = "/sys/devices/system/cpu/", machine.setting
  local spread, stolen = measure_noise()
  local is_virtual = (fs.read("/proc/cpuinfo", 16384) or ""):find "%f[%w]hypervisor%f[%W]"
  local governor = type(about.governor) == "string" and about.governor ~= "performance" and about.governor
  local boosts = setting(cpu .. "intel_pstate/no_turbo") == "0" or setting(cpu .. "cpufreq/boost") == "1"
  local quota = (setting "/sys/fs/cgroup/cpu.max" or ""):find "^%d"
  local meminfo = fs.read "/proc/meminfo" or ""
  local swaps = meminfo:match "SwapTotal:%s*(%d+)" ~= meminfo:match "SwapFree:%s*(%d+)"
  local steadiness = finding(
    "steady timing",
    spread > 0.02 and "",
    "Pairs cancel drift. For changes under 2%, use --duet or count instructions."
  )
  steadiness.detail = ("the same work varies by %.1f%%"):format(spread * 100)
  return {
    steadiness,
    finding(
      "hardware of its own",
      is_virtual and ("a virtual machine, %.1f%% of its time stolen"):format(stolen * 100),
      "Trust pairs, not results from different days."
    ),
    finding(
      "idle",
      (about.load or 0) > about.cores / 4 and ("the load is %.2f"):format(about.load),
      "Stop other work, or measure at night."
    ),
    finding(
      "fixed frequency",
      governor and "the governor is " .. governor,
      "As root: cpupower frequency-set -g performance"
    ),
    finding(
      "no turbo",
      boosts and "the clock follows the temperature",
      "As root, write 1 to intel_pstate/no_turbo or 0 to cpufreq/boost in " .. cpu
    ),
    finding(
      "no shared cores",
      setting(cpu .. "smt/active") == "1" and "two threads share each core",
      "As root, write off to " .. cpu .. "smt/control"
    ),
    finding("no CPU quota", quota and "the cgroup is throttled", "Give the container whole CPUs in place of a quota."),
    finding("no swapping", swaps and "swap is in use", "Free some memory, or as root: swapoff -a"),
  }
end

return doctor
