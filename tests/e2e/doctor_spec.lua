local fs = require "bench.fs"
local machine = require "bench.measure.machine"
local support = require "support"
local contains, values = support.contains, support.values

local programs = support.folder({}, "programs")

local has_disk = machine.storage(programs.path).device and it or pending

describe("bench doctor", function()
  it("lists counters and noise, each problem with advice", function()
    local found = support.folder():json(0, "doctor")
    assert.is_true(found.counters[1].ok and #found.noise > 3)
    for _, finding in ipairs(require("bench.util.tables").extend(found.counters, found.noise)) do
      assert.is_true(finding.ok or #finding.advice > 0)
    end
  end)

  has_disk("keeps a device's limits, and reports then give a share of them", function()
    local folder = support.folder():recipe [[
      bench.dataset { name = "d", prepare = "head -c 64M /dev/urandom > f" }
      bench.workload { name = "read", dataset = "d", cache = "cold", command = { "cksum", "{dataset}/f" } }
    ]]
    local measured = folder:json(0, "doctor --io . --size 32MiB --seconds 0.1")
    assert.is_true(measured.limits.read_bandwidth > 0 and measured.limits.read_iops > 0)
    assert.same({ ".bench", "bench.lua" }, fs.list(folder.path))
    local case = support.case(folder:json(0, "bench.lua --runs 1"))
    assert.same(measured.limits, case.storage.limits)
    case.storage.limits = { read_bandwidth = 4 * values(case, "disk_read_bytes")[1] / values(case, "wall_time")[1] }
    contains(require("bench.report.summary").disk_share(case), "25% of the disk's read limit")
  end)
end)
