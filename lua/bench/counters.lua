-- bench.counters: turns what the spawner counted into metrics, and says why one is absent.
local fs = require "bench.fs"
local host = require "bench.host.counters"
local process = require "bench.process"
local tables = require "bench.util.tables"

---@class bench.counters
local counters = {}

---@type fun(path: string): boolean?, string? drops a file from the page cache
counters.evict = host.evict
---@type fun(path: string): integer?, string? how many of a file's bytes are in the page cache
counters.resident = host.resident

---@type table<string, bench.MetricKind>
local KINDS = {}

---@param names string
---@param kind bench.MetricKind
local function define(names, kind)
  for name in names:gmatch "%S+" do
    KINDS[name] = kind
  end
end

define("wall_time cpu_time user_time system_time service_cpu_time", { unit = "s", better = "lower" })
define("cpu_utilization", { unit = "cores" })
define("peak_rss peak_memory service_peak_memory", { unit = "B", better = "lower" })
define("read_bytes write_bytes disk_read_bytes disk_write_bytes", { unit = "B", better = "lower" })
define(
  "context_switches voluntary_context_switches page_faults major_page_faults",
  { unit = "count", better = "lower" }
)
define("read_calls write_calls instructions cycles branch_misses", { unit = "count", better = "lower" })
define("cache_hit_ratio", { unit = "ratio", better = "higher" })
define("device_iops", { unit = "ops/s", machine_wide = true })
define("device_read_bandwidth device_write_bandwidth", { unit = "B/s", machine_wide = true })
define("device_busy_time", { unit = "s", machine_wide = true })
define("network_received_bytes network_sent_bytes", { unit = "B", machine_wide = true })
define("machine_cpu_utilization", { unit = "ratio", machine_wide = true })

---@param name string
---@return bench.MetricKind kind of a built-in metric or a perf event
function counters.kind(name)
  return KINDS[name] or KINDS[name:match "^[^[]*"] or { unit = "count", better = "lower" }
end

---@return string[]
function counters.names()
  return tables.keys(KINDS)
end

---Types and numbers from linux/perf_event.h. The software events exist on every machine.
---@type table<string, string>
counters.EVENTS = {
  cycles = "0:0",
  instructions = "0:1",
  cache_references = "0:2",
  cache_misses = "0:3",
  branch_misses = "0:5",
  task_clock = "1:1",
  user_page_faults = "1:2",
}

counters.HARDWARE_EVENTS = { "instructions", "cycles", "branch_misses", "cache_references", "cache_misses" }

---A CPU with several kinds of core has a counter unit for each, which sees a command only while it runs there.
---@param folder? string the kernel's list of units
---@return integer[] types of those units; none if all cores are alike
function counters.core_types(folder)
  folder = folder or "/sys/bus/event_source/devices"
  local types = tables.map(fs.list(folder) or {}, function(name)
    local unit = folder .. "/" .. name
    return (fs.read(unit .. "/cpus") or ""):find "%d" and math.tointeger(tonumber(fs.read(unit .. "/type") or ""))
      or nil
  end)
  return types[2] and types or {}
end

local core_types

---@param name string one of counters.EVENTS
---@param types? integer[] of the cores; this machine's by default
---@return string[] codes of the events whose counts add up to it
function counters.codes(name, types)
  core_types = core_types or counters.core_types()
  local number = math.tointeger(tonumber(counters.EVENTS[name]:match "^0:(%d+)" or ""))
  local codes = tables.map(number and (types or core_types) or {}, function(unit)
    return ("0:%d"):format(unit << 32 | number)
  end)
  return codes[1] and codes or { counters.EVENTS[name] }
end

local NOT_PERMITTED, ACCESS_DENIED, NOT_IMPLEMENTED = 1, 13, 38

---The kernel's own setting refuses with EACCES. A seccomp filter refuses every event, with any error that it likes.
---@return string? problem why no perf event at all can be opened
function counters.refusal()
  local ok, problem, code = host.probe_event(1, 1)
  local paranoia = tonumber(fs.read "/proc/sys/kernel/perf_event_paranoid" or "") or 0
  if ok then
    return nil
  elseif code == ACCESS_DENIED and paranoia > 2 then
    return ("perf events are not permitted: kernel.perf_event_paranoid is %d, and must be 2 or less"):format(paranoia)
  elseif (fs.read "/proc/self/status" or ""):find "\nSeccomp:%s*2" then
    return "a seccomp filter, such as a container's, refuses perf_event_open. In Docker, --cap-add PERFMON allows it"
  elseif code == NOT_PERMITTED or code == ACCESS_DENIED then
    return "a security module, such as SELinux, refuses perf_event_open"
  end
  return code == NOT_IMPLEMENTED and "this kernel has no perf events" or "perf_event_open failed: " .. problem
end

local event_problems = {}

---@param name string one of counters.EVENTS
---@return string? problem why this machine cannot count the event
function counters.event_problem(name)
  if event_problems[name] == nil then
    local codes = counters.codes(name)
    local usable = tables.filter(codes, function(code)
      local kind, number = code:match "(%d+):(%d+)"
      return host.probe_event(tonumber(kind), tonumber(number))
    end)
    event_problems[name] = #usable < #codes
      and (
        counters.refusal()
        or codes[2] and "not every kind of core here can count it"
        or "this machine has no such hardware counter"
      )
  end
  return event_problems[name] or nil
end

---An event that took turns with others on the hardware is scaled up to the whole run.
---@param count integer
---@param enabled integer nanoseconds for which it was wanted
---@param running integer nanoseconds for which it was counted
---@return integer? count nil if it never had a turn
function counters.scale(count, enabled, running)
  if running <= 0 then
    return nil
  end
  return running >= enabled and count or math.floor(count * (enabled / running) + 0.5)
end

---Time on another kind of core is no turn that was missed, so the parts are added before they are scaled.
---@param events table<string, table> raw counts by code
---@param codes string[]
---@return integer? count
function counters.total(events, codes)
  local count, enabled, running = 0, 0, 0
  for _, code in ipairs(codes) do
    local event = events[code]
    if not event then
      return nil
    end
    count, enabled, running = count + event.count, math.max(enabled, event.enabled_ns), running + event.running_ns
  end
  return counters.scale(count, enabled, running)
end

---@param values table<string, number?>
---@param counts table
---@param seconds number
local function add_machine(values, counts, seconds)
  if counts.device_reads then
    values.device_iops = math.floor((counts.device_reads + counts.device_writes) / seconds + 0.5)
    values.device_read_bandwidth = math.floor(counts.device_read_bytes / seconds + 0.5)
    values.device_write_bandwidth = math.floor(counts.device_write_bytes / seconds + 0.5)
    values.device_busy_time = counts.device_busy_ms / 1e3
  end
  -- An interface that goes away takes its counts with it.
  if (counts.network_received_bytes or -1) >= 0 and counts.network_sent_bytes >= 0 then
    values.network_received_bytes = counts.network_received_bytes
    values.network_sent_bytes = counts.network_sent_bytes
  end
  local busy, all = 0, 0
  for cpu, ticks in pairs(counts.cpus) do
    if ticks.all >= 9 then
      values[("machine_cpu_utilization[%d]"):format(cpu)] = math.min(math.max(ticks.busy / ticks.all, 0), 1)
      busy, all = busy + ticks.busy, all + ticks.all
    end
  end
  values.machine_cpu_utilization = all > 0 and math.min(math.max(busy / all, 0), 1) or nil
end

---@param counts table an outcome's raw counters
---@param events? string[] the names of the events that were asked for
---@return table<string, number> values by metric, in base units
function counters.metrics(counts, events)
  local wall_ns, cpu_ns = math.max(counts.wall_ns, 1), math.max(counts.user_ns + counts.system_ns, 0)
  -- Within marks only the sum is exact; the split comes from 10 ms ticks.
  local system_ns = math.min(math.max(counts.system_ns, 0), cpu_ns)
  local values = {
    wall_time = wall_ns / 1e9,
    cpu_time = cpu_ns / 1e9,
    user_time = (cpu_ns - system_ns) / 1e9,
    system_time = system_ns / 1e9,
    cpu_utilization = math.floor(cpu_ns / wall_ns * 1e4 + 0.5) / 1e4,
    peak_rss = counts.peak_rss,
    peak_memory = counts.peak_memory,
    page_faults = counts.minor_faults + counts.major_faults,
    major_page_faults = counts.major_faults,
    voluntary_context_switches = counts.voluntary_switches,
    context_switches = counts.voluntary_switches and counts.voluntary_switches + counts.involuntary_switches,
    read_bytes = counts.read_bytes,
    write_bytes = counts.write_bytes,
    read_calls = counts.read_calls,
    write_calls = counts.write_calls,
    disk_read_bytes = counts.disk_read_bytes,
    -- What is deleted before it is flushed never reaches the disk.
    disk_write_bytes = counts.disk_write_bytes and math.max(counts.disk_write_bytes - counts.cancelled_write_bytes, 0),
  }
  add_machine(values, counts, wall_ns / 1e9)
  for _, name in ipairs(events or {}) do
    values[name] = counters.total(counts.events, counters.codes(name))
  end
  if values.cache_misses and (values.cache_references or 0) > 0 then
    values.cache_hit_ratio = math.max(1 - values.cache_misses / values.cache_references, 0)
  end
  return values
end

-- Asked only once, since the kernel walks all of bench's own memory to answer.
---@type boolean?
local has_shares

---Why built-in metrics are missing from a case.
---@param present table<string, any> the metrics that it has
---@return table<string, string> reasons by metric
function counters.absent(present)
  local reasons = {}
  ---@param names string
  ---@param reason string
  local function explain(names, reason)
    for name in names:gmatch "%S+" do
      reasons[name] = not present[name] and reason or nil
    end
  end
  if has_shares == nil then
    has_shares = (fs.read "/proc/self/smaps_rollup" or ""):find "Pss_Anon" ~= nil
  end
  explain("peak_memory", has_shares and "the run is too short to sample" or "this kernel has no Pss_Anon (Linux 5.3)")
  explain("machine_cpu_utilization", "the run is shorter than 100 ms")
  explain("context_switches voluntary_context_switches", "threads or processes came or went within the marks")
  explain("read_bytes write_bytes read_calls write_calls", "/proc/PID/io cannot be read")
  explain("disk_read_bytes disk_write_bytes", "/proc/PID/io cannot be read")
  explain("device_iops device_read_bandwidth device_write_bandwidth device_busy_time", "the data is on no block device")
  explain("network_received_bytes network_sent_bytes", "/proc/net/dev cannot be read")
  for _, name in ipairs { "instructions", "cycles", "branch_misses", "cache_hit_ratio" } do
    local event = counters.EVENTS[name] and name or "cache_misses"
    explain(name, counters.event_problem(event) or "the hardware counter had no turn during the run")
  end
  return reasons
end

---@param wanted? string[] the hardware events by default
---@return string[] names of those that this machine can count
---@return string[] codes the same, as bench.process takes them
function counters.usable_events(wanted)
  local names = tables.map(tables.group(wanted or counters.HARDWARE_EVENTS, tostring), function(same)
    return not counters.event_problem(same[1]) and same[1] or nil
  end)
  return names, tables.flatten(table.unpack(tables.map(names, counters.codes)))
end

---Runs a command once.
---@param command bench.Command
---@param options? bench.ProcessOptions
---@param events? string[] names from counters.EVENTS
---@return table<string, number>? values by metric; nil if the command did not start
---@return bench.Outcome outcome
function counters.measure(command, options, events)
  local names, codes = counters.usable_events(events)
  local outcome = process.run(command, tables.merge({ counters = true, marks = true, events = codes }, options))
  return outcome.counts and counters.metrics(outcome.counts, names), outcome
end

return counters
