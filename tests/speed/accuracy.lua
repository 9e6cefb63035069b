-- Workloads of known cost, as bench, hyperfine, GNU time and fio see them.
local figure = ...
local counters = require "bench.counters"
local json = require "bench.json"
local process = require "bench.process"
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local folder = support.folder({}, "accuracy")
folder:sh([[cc -O1 -I"$ROOT/markers" -o load "$ROOT/tests/support/load.c"]], { ROOT = support.root })

local function megabytes(bytes)
  return ("%.1f MB"):format(bytes / 1e6)
end

local function hyperfine(commands)
  assert(
    process.output(
      tables.extend({ "hyperfine", "-N", "-r3", "--export-json", "out.json" }, commands),
      { cwd = folder.path }
    )
  )
  local results = json.decode(folder:read "out.json").results
  return stats.median(results[#results].memory_usage_byte)
end

local function timed(arguments, metric, index)
  return support.values(support.head(folder:json(0, tables.extend({ "time" }, arguments))).cases[index or 1], metric)
end

local after_large = select(2, stats.range(timed({ "-r20", "./load hold 191", "true" }, "peak_rss", 2)))
figure(
  "peak_rss of true beside a 200 MB command, the largest of 20",
  megabytes(after_large),
  "under 1.5 MB",
  after_large < 1.5e6
)
figure("  hyperfine", megabytes(hyperfine { "./load hold 191", "true" }))
local ballast = ("x"):rep(200e6)
local in_large = counters.measure({ "true" }).peak_rss
figure(
  ("peak_rss of true while the host holds %s"):format(megabytes(#ballast)),
  megabytes(in_large),
  "under 1.5 MB",
  in_large < 1.5e6
)

local three = "./load fork 2 hold 96 sleep 300"
local together = stats.range(timed({ "-r10", three }, "peak_memory"))
figure(
  "peak_memory of three 100 MB processes, the least of 10",
  megabytes(together),
  "at least 290 MB",
  together >= 290e6
)
figure("  hyperfine", megabytes(hyperfine { three }))
figure("  GNU time", megabytes(1024 * tonumber(folder:sh("/usr/bin/time -f %M " .. three .. " 2>&1"))))

folder:recipe [[
  bench.dataset { name = "d", prepare = "head -c 256000000 /dev/urandom > f" }
  bench.workload { name = "cold", dataset = "d", cache = "cold", command = { "cksum", "{dataset}/f" } }
  bench.workload { name = "warm", dataset = "d", cache = "warm", command = { "cksum", "{dataset}/f" } }
]]
local report = folder:json(0, "bench.lua --runs 5")
local cold, warm =
  stats.median(support.values(support.case(report, "cold"), "disk_read_bytes")),
  stats.median(support.values(support.case(report, "warm"), "disk_read_bytes"))
figure("a cold read of 256 MB, from disk", megabytes(cold), "within 5%", math.abs(cold / 256e6 - 1) <= 0.05)
figure("a warm read of 256 MB, from disk", megabytes(warm), "under 1 MB", warm < 1e6)

-- A virtual disk's speed wanders, so the two take turns.
local ratios, limits = {}, nil
-- On a fast disk, fio's defaults measure its own bookkeeping, and how scattered its buffers are.
local FIO = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1 fio --iodepth_batch_complete_max=32 --gtod_reduce=1 --norandommap "
  .. "--name=f --filename=fio.data --size=1g --direct=1 --ioengine=libaio --iodepth=32 --output-format=json "
folder:sh(FIO .. "--rw=write --bs=1m")
for _ = 1, 9 do
  limits = folder:json(0, "doctor --io .").limits
  for name, job in
    tables.sorted {
      read_bandwidth = "read --bs=1m",
      write_bandwidth = "write --bs=1m",
      read_iops = "randread --bs=4k",
      write_iops = "randwrite --bs=4k",
    }
  do
    local side =
      json.decode(folder:sh(FIO .. "--end_fsync=1 --time_based --runtime=2 --rw=" .. job)).jobs[1][name:match "^%a+"]
    ratios[name] = tables.extend(ratios[name] or {}, { limits[name] / side[name:find "iops" and "iops" or "bw_bytes"] })
  end
end
for name, list in tables.sorted(ratios) do
  local least, most = stats.range(list)
  local words = ("%.2f (from %.2f to %.2f; %s)"):format(
    stats.median(list),
    least,
    most,
    units.format(limits[name], name:find "iops" and "ops/s" or "B/s")
  )
  figure(("the device's %s, over fio's"):format(name), words, "within 25%", math.abs(stats.median(list) - 1) <= 0.25)
end

local region = stats.median(timed({ "-r10", "./load sleep 225 start 0 sleep 50 stop 0 sleep 225" }, "wall_time"))
figure(
  "a marked 50 ms region in a 500 ms process",
  ("%.2f ms"):format(region * 1e3),
  "within 2 ms",
  math.abs(region - 0.05) <= 0.002
)
