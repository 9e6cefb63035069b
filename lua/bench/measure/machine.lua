-- What a result says of the machine and the storage that it was measured on.
local fs = require "bench.fs"
local system = require "bench.host.system"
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

---Never the host's name: on CI that changes with every job.
---@param about table from machine.describe
---@return string environment
function machine.environment(about)
  local model = about.cpu:lower():gsub("%(r%)", ""):gsub("%(tm%)", ""):gsub("%d+%-core", ""):gsub("processor", "")
  local name = ("%s %dc %s"):format(model:gsub(" cpu", ""):gsub("@.*", ""), about.cores, about.system:lower())
  return (text.trim(name):gsub("[^%w]+", "-"))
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

---@param path string real
---@return string file_system
---@return string source
local function mount_of(path)
  local found, longest = { "unknown", "" }, -1
  for line in (fs.read "/proc/self/mountinfo" or ""):gmatch "[^\n]+" do
    local point = text.words(line)[5]:gsub("\\(%d%d%d)", function(octal)
      return string.char(tonumber(octal, 8))
    end)
    local prefix = point == "/" and "/" or point .. "/"
    if (path .. "/"):sub(1, #prefix) == prefix and #prefix >= longest then
      found, longest = { line:match " %- (%S+) (%S*)" }, #prefix
    end
  end
  return found[1], found[2]
end

---@param path string
---@return bench.Storage storage
---@return string? statistics the file with its device's counters
function machine.storage(path)
  local status = fs.stat(path)
  local file_system, source = mount_of(fs.absolute(path))
  -- Btrfs gives its files a device number that no disk has.
  local device = status and fs.realpath(("/sys/dev/block/%d:%d"):format(status.major, status.minor))
    or source:find "^/dev/" and fs.realpath("/sys/class/block/" .. fs.name(fs.absolute(source)))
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
