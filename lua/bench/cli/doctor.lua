local Store = require "bench.store"
local check = require "bench.core.check"
local devices = require "bench.store.devices"
local disk = require "bench.measure.disk"
local document = require "bench.report.document"
local environments = require "bench.core.environment"
local flags = require "bench.cli.flags"
local machine = require "bench.measure.machine"
local machine_checks = require "bench.measure.doctor"
local output = require "bench.cli.output"
local process = require "bench.process"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local units = require "bench.util.units"

local doctor =
  { summary = "Check this machine's counters and noise, or measure a disk.", example = "bench doctor --io /mnt/data" }

---@param parser table
function doctor.define(parser)
  flags.option(parser, "--io", "DIR", "Measure the limits of the device that holds DIR, and keep them.")
  flags.option(parser, "--size", "SIZE", "Of the test file; 1GiB by default.", check.bytes)
  flags.option(parser, "--seconds", "SECONDS", "For each of the four tests; 2 by default.", check.seconds)
  flags.option(parser, "--environment", "NAME", "The name of this machine; by default its CPU, cores and system.")
  flags.lock(parser)
  flags.format(parser, { "text", "json" })
  flags.store(parser)
end

---@param options table
---@param environment string
local function measure_disk(options, environment)
  process.catch_signals()
  local storage = disk.measure(options.io, options.size, options.seconds)
  local store <close> = Store.open(Store.locate(options.store))
  local limits = storage.limits or {}
  devices.save(store, environment, storage.device, limits)
  local lines = terminal.columns({
    { "sequential read", units.format(limits.read_bandwidth, "B/s") },
    { "sequential write", units.format(limits.write_bandwidth, "B/s") },
    { "random read", ("%d IOPS"):format(limits.read_iops) },
    { "random write", ("%d IOPS"):format(limits.write_iops) },
  }, "lr")
  local heading = ("%s (%s, %s), kept for the environment %s\n"):format(
    storage.device,
    storage.file_system,
    storage.medium,
    environment
  )
  local encoded = document.encode(tables.merge(storage, { environment = environment }))
  output.write(options.format == "json" and encoded or heading .. table.concat(lines, "\n") .. "\n")
end

---@param options table
function doctor.run(options)
  local about = machine.describe()
  local environment = options.environment or environments.default_name(about)
  if options.io then
    measure_disk(options, environment)
    return
  end
  local findings = { counters = machine_checks.counters(), noise = machine_checks.noise(about) }
  if options.format == "json" then
    output.write(document.encode(tables.merge(findings, { environment = environment, machine = about })))
    return
  end
  local style = output.style(options)
  local lines = {
    ("%s: %s, %d cores, %s, kernel %s"):format(
      environment,
      about.cpu,
      about.cores,
      units.format(about.memory, "B"),
      about.kernel
    ),
  }
  for _, section in ipairs { { "Counters", findings.counters }, { "Noise", findings.noise } } do
    tables.extend(lines, { "", terminal.paint(style, "bold", section[1]) })
    for _, finding in ipairs(section[2]) do
      local mark = finding.ok and terminal.paint(style, "green", "ok ") or terminal.paint(style, "yellow", "no ")
      lines[#lines + 1] = ("  %s %s%s"):format(mark, finding.name, finding.detail and ": " .. finding.detail or "")
      tables.append(lines, finding.advice and "      " .. finding.advice)
    end
  end
  output.write(table.concat(lines, "\n") .. "\n")
end

return doctor
