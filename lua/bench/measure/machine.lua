-- What a result says of the machine and the storage that it was measured on.
local fs = require "bench.fs"
local host_fs = require "bench.host.fs"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local machine = {}

---@param path string
---@return string? value of a file in /proc or /sys
function machine.setting(path)
  local content = fs.read(path)
  return content and text.trim(content)
end

---@return string
local function cpu_model()
  local about = "\n" .. (fs.read("/proc/cpuinfo", 8192) or "")
  local model = about:match "\nmodel name%s*: ([^\n]+)" or about:match "\ncpu%s*: ([^\n]+)"
  local maker, part = about:match "\nCPU implementer%s*: (%S+).-\nCPU part%s*: (%S+)"
  return text.trim(model or maker and ("arm %s %s"):format(maker, part) or select(3, system.kernel()))
end

---@return table
function machine.describe()
  local name, release, architecture = system.kernel()
  local memory = (fs.read "/proc/meminfo" or ""):match "MemTotal:%s*(%d+)"
  local distribution = (fs.read "/etc/os-release" or ""):match 'PRETTY_NAME="([^"]*)"'
  return {
    cpu = cpu_model(),
    cores = #system.cpus(),
    memory = memory and tonumber(memory) * 1024,
    system = name,
    distribution = distribution,
    kernel = release,
    architecture = architecture,
    governor = machine.setting "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor" or require("bench.json").null,
    load = tonumber((fs.read "/proc/loadavg" or ""):match "^%S+" or ""),
  }
end

---@return number bytes that more processes could have, also within the limits of a container
function machine.available_memory()
  local function limit_in(path)
    return tonumber(fs.read(path) or "") or math.huge
  end
  local kibibytes = tonumber((fs.read "/proc/meminfo" or ""):match "MemAvailable:%s*(%d+)" or "") or math.huge
  local available = math.min(kibibytes * 1024, limit_in "/sys/fs/cgroup/memory/memory.limit_in_bytes")
  local group = ("\n" .. (fs.read "/proc/self/cgroup" or "")):match "\n0::([^\n]*)" or ""
  while group do
    available = math.min(available, limit_in("/sys/fs/cgroup" .. group .. "/memory.max"))
    group = group:match "^(.*)/"
  end
  return available
end

---@class bench.ProcessorTimes since the machine started
---@field cores integer
---@field ticks number
---@field stolen number those of the ticks that the hypervisor took

---@return bench.ProcessorTimes
function machine.processor_times()
  local content, ticks = fs.read "/proc/stat" or "", 0
  local fields = text.words(content:match "^cpu ([^\n]*)" or "")
  for index = 1, 8 do
    ticks = ticks + (tonumber(fields[index]) or 0)
  end
  return { cores = select(2, content:gsub("\ncpu%d", "")), ticks = ticks, stolen = tonumber(fields[8]) or 0 }
end

local MEDIA =
  { tmpfs = "memory", ramfs = "memory", nfs = "network", nfs4 = "network", cifs = "network", ceph = "network" }

---@class bench.Mount
---@field point string
---@field file_system string
---@field source string
---@field upper? string the folder that an overlay writes to

---@param field string of mountinfo
---@return string
local function unescaped(field)
  return (field:gsub("\\(%d%d%d)", function(octal)
    return string.char(tonumber(octal, 8))
  end))
end

---@return bench.Mount[]
local function mounts()
  local found = {}
  for line in (fs.read "/proc/self/mountinfo" or ""):gmatch "[^\n]+" do
    local file_system, source, options = line:match " %- (%S+) (%S*) ?(.*)"
    local point, upper = line:match "^%S+ %S+ %S+ %S+ (%S+)", options:match "upperdir=([^,]+)"
    found[#found + 1] =
      { point = unescaped(point), file_system = file_system, source = source, upper = upper and unescaped(upper) }
  end
  return found
end

---@param path string real
---@param all bench.Mount[]
---@return bench.Mount
local function mount_of(path, all)
  local found, longest = { point = "/", file_system = "unknown", source = "" }, -1
  for _, mount in ipairs(all) do
    local prefix = mount.point == "/" and "/" or mount.point .. "/"
    if (path .. "/"):sub(1, #prefix) == prefix and #prefix >= longest then
      found, longest = mount, #prefix
    end
  end
  return found
end

---@param path string
---@param mount bench.Mount that it is on
---@return string? device its folder in /sys
local function device_of(path, mount)
  local status = fs.stat(path)
  -- Btrfs gives its files a device number that no disk has.
  return status and fs.realpath(("/sys/dev/block/%d:%d"):format(status.major, status.minor))
    or mount.source:find "^/dev/" and fs.realpath("/sys/class/block/" .. fs.name(fs.absolute(mount.source)))
    or nil
end

---An overlay has no device, and a container cannot see the folder that it writes to. But it reports the
---capacity of that folder's file system, of which a container has other mounts, such as /etc/hosts.
---@param overlay bench.Mount
---@param all bench.Mount[]
---@return string? device
local function device_under(overlay, all)
  local bytes, inodes = host_fs.capacity(overlay.point)
  ---@param path string
  ---@return string? device if the path is on such a file system
  local function alike(path)
    local device = device_of(path, mount_of(path, all))
    local own_bytes, own_inodes = host_fs.capacity(device and path or "")
    return own_bytes and own_bytes == bytes and own_inodes == inodes and device or nil
  end
  local devices = {}
  for _, mount in ipairs(all) do
    local device = mount.source:find "^/dev/" and alike(mount.point)
    tables.append(devices, not tables.contains(devices, device) and device)
  end
  return overlay.upper and alike(overlay.upper) or not devices[2] and devices[1] or nil
end

---@param path string
---@return bench.Storage storage
---@return string? statistics the file with its device's counters
function machine.storage(path)
  local all = mounts()
  local mount = mount_of(fs.absolute(path), all)
  local file_system = mount.file_system
  local device = file_system == "overlay" and device_under(mount, all) or device_of(path, mount)
  if not device then
    return { file_system = file_system, medium = MEDIA[file_system] or "unknown" }
  end
  local name = fs.name(device)
  local spins = machine.setting(device .. "/queue/rotational") or machine.setting(device .. "/../queue/rotational")
  -- A virtual disk claims to spin whatever is behind it.
  local medium = name:find "^x?vd" and "virtual" or spins == "1" and "hdd" or spins == "0" and "ssd" or "unknown"
  return { file_system = file_system, medium = medium, device = name }, device .. "/stat"
end

return machine
