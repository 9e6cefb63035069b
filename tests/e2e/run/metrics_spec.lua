-- What is counted in a run. These specs check counts and large effects, never times.
local counters = require "bench.counters"
local fs = require "bench.fs"
local machine = require "bench.measure.machine"
local process = require "bench.process"
local support = require "support"
local text = require "bench.util.text"
local contains, values = support.contains, support.values

local MIB = 1 << 20

local programs = support.folder({}, "programs")
local LOAD = programs.path .. "/load"
assert(process.output {
  "cc",
  "-O1",
  "-pthread",
  "-I" .. support.root .. "/markers",
  "-o",
  LOAD,
  support.root .. "/tests/support/load.c",
})

local function measure(command, events)
  local measured, outcome = counters.measure(
    type(command) == "string" and command:gsub("LOAD", LOAD) or command,
    { cwd = programs.path },
    events
  )
  assert(outcome.ok, outcome.stderr)
  return measured, outcome
end

local function assert_between(least, most, value)
  assert(value and value >= least and value <= most, ("%s is not from %s to %s"):format(value, least, most))
end

local function first_case(recipe, status, arguments)
  local folder = support.folder():recipe(recipe)
  local report, stderr = folder:json(status or 0, "bench.lua " .. (arguments or "--runs 2 --warmup 0"))
  return support.case(report), folder, stderr
end

local has_disk = machine.storage(programs.path).device and it or pending
local it_with = support.needing(has_disk, pending)
local CAN_OVERLAY = "unshare --mount true && grep -q overlay /proc/filesystems"

describe("memory", function()
  it("of a small command is its own, after a large one and while the host is large #uninstrumented", function()
    local ballast = ("x"):rep(200 * MIB)
    assert_between(200 * MIB, 210 * MIB, measure({ LOAD, "hold", 200 }).peak_rss)
    assert_between(1, 3 * MIB, measure({ "true" }).peak_rss)
    assert.equal(200 * MIB, #ballast)
  end)

  it("of a small command does not depend on what was run before it", function()
    local script = [[
      local process = require "bench.process"
      local function of_true()
        return process.run({ "true" }, { counters = true }).counts.peak_rss
      end
      local first, most, long_line = of_true(), 0, { "true" }
      for index = 2, 19 do
        long_line[index] = ("x"):rep(100000)
      end
      for _, command in ipairs { long_line, { "sleep", "1" } } do
        assert(process.run(command, { counters = true }).ok)
        most = math.max(most, of_true())
      end
      print(most - first)]]
    local growth = tonumber((support.folder({ script = script }):bench(0, "exec script")))
    assert_between(-MIB, MIB - 1, growth)
  end)

  it("of processes that run at once adds up", function()
    local measured = measure { LOAD, "fork", 2, "hold", 100, "sleep", 3000 }
    assert_between(295 * MIB, 310 * MIB, measured.peak_memory)
    assert_between(100 * MIB, 130 * MIB, measured.peak_rss)
  end)

  for action, how in pairs { undumpable = "that is not dumpable", thread = "whose main thread has ended" } do
    it("counts a process " .. how .. " #uninstrumented", function()
      -- Root may read any process.
      local as_user = process.output "id -u" == "0" and "setpriv --bounding-set -all --inh-caps -all " or ""
      local script = 'print(require("bench.counters").measure({ table.unpack(arg) }).peak_memory)'
      local command = as_user .. '"$BENCH" exec -e "$SCRIPT" ./load fork 2 %s 1 hold 40 sleep 2000'
      local peak = programs:sh(command:format(action), { BENCH = process.bench, SCRIPT = script })
      assert_between(118 * MIB, 130 * MIB, tonumber(peak))
    end)
  end

  it("that is shared counts once, and mapped files not at all", function()
    assert_between(98 * MIB, 130 * MIB, measure({ LOAD, "hold", 100, "fork", 3, "sleep", 500 }).peak_memory)
    programs:sh "head -c 100M /dev/zero > file"
    local measured = measure { LOAD, "sleep", 100, "map", "file", "sleep", 100 }
    assert_between(0, 30 * MIB, measured.peak_memory)
    assert_between(90 * MIB, 130 * MIB, measured.peak_rss)
  end)

  it("is caught when it peaks at the very end", function()
    assert_between(98 * MIB, 110 * MIB, measure({ LOAD, "sleep", 300, "hold", 100 }).peak_memory)
  end)
end)

describe("counters", function()
  it("give exactly the bytes and calls of the whole tree, and none of bench's own", function()
    local measured = measure "LOAD write 1000 & LOAD write 234; wait; echo printed >&2"
    assert.same({ 1234 * 4096 + #"printed\n", 1235 }, { measured.write_bytes, measured.write_calls })
    assert.equal(measure({ "true" }).read_bytes, measure({ "true" }).read_bytes)
    assert.equal(0, measure({ "true" }).write_calls)
  end)

  it("include a child that outlives its parent, which is then ended", function()
    local measured, outcome =
      measure "rm -f done; setsid LOAD write 500 hold 50 touch done sleep 600000 & echo $! > pid; until [ -e done ]; do :; done"
    assert.equal(1, outcome.leftovers)
    assert_between(500 * 4096, 501 * 4096, measured.write_bytes)
    assert_between(50 * MIB, 80 * MIB, measured.peak_rss)
    assert.is_false(support.is_running(tonumber(programs:read "pid")))
  end)

  it("give CPU time, and label what is machine-wide", function()
    local case = first_case(("bench.workload { name = 'w', command = { %q, 'spin', '150' } }"):format(LOAD))
    assert_between(0.15, 5, values(case, "cpu_time")[1])
    assert.is_true(case.metrics.machine_cpu_utilization.machine_wide and case.metrics.network_sent_bytes.machine_wide)
    assert.not_nil(case.metrics[("machine_cpu_utilization[%d]"):format(require("bench.host.system").cpus()[1])])
    assert.is_nil(case.metrics.read_bytes.machine_wide)
    -- Never zero: either counted, or absent with the reason.
    assert.is_true((case.metrics.instructions and values(case, "instructions")[1] > 0) or #case.absent.instructions > 0)
  end);

  (counters.event_problem "user_page_faults" and pending or it)(
    "read perf events of the whole tree, run after run",
    function()
      for _ = 1, 3 do
        local measured = measure("LOAD hold 20; LOAD hold 20", { "user_page_faults", "task_clock" })
        assert_between(40 * 256, 40 * 256 + 2000, measured.user_page_faults)
        assert.is_true(measured.task_clock > 0)
      end
    end
  )

  it("keep an event that is listed after eight others", function()
    local wanted = text.words(("task_clock "):rep(8) .. "user_page_faults")
    local measured = measure({ "true" }, wanted)
    assert.equal(not counters.event_problem "user_page_faults", (measured.user_page_faults or 0) > 0)
    assert.error_matches(function()
      process.run({ "true" }, { events = text.words(("1:1 "):rep(19)) })
    end, "at most 18 entries, not 19")
  end)

  it("scale events that took turns on the hardware", function()
    local counts = select(2, measure { "true" }).counts
    counts.events = {
      [counters.EVENTS.cache_references] = { count = 1000, enabled_ns = 100, running_ns = 25 },
      [counters.EVENTS.cache_misses] = { count = 100, enabled_ns = 100, running_ns = 50 },
      [counters.EVENTS.cycles] = { count = 7, enabled_ns = 100, running_ns = 0 },
    }
    local measured = counters.metrics(counts, { "cache_references", "cache_misses", "cycles" })
    assert.same(
      { 4000, 200, 0.95 },
      { measured.cache_references, measured.cache_misses, measured.cache_hit_ratio, measured.cycles }
    )
  end)

  it("add up an event over two kinds of core, without scaling either", function()
    local units = support.folder {
      ["cpu_atom/type"] = "10\n",
      ["cpu_atom/cpus"] = "16-23\n",
      ["cpu_core/type"] = "4\n",
      ["cpu_core/cpus"] = "0-15\n",
      ["software/type"] = "1\n",
    }
    local codes = counters.codes("instructions", counters.core_types(units.path))
    assert.same({ "0:" .. (10 << 32 | 1), "0:" .. (4 << 32 | 1) }, codes)
    local function total(on_atom, on_core)
      return counters.total({
        [codes[1]] = { count = 100, enabled_ns = 100, running_ns = on_atom },
        [codes[2]] = { count = 900, enabled_ns = 100, running_ns = on_core },
      }, codes)
    end
    assert.same({ 1000, 2000 }, { total(25, 75), total(10, 40) })
    assert.same({}, counters.core_types(units:write({ cpu_atom = false }).path))
  end)

  it_with(CAN_OVERLAY, "include those of the device under an overlay, as in a container", function()
    local folder = support.folder({}, "overlay")
    folder:recipe 'bench.workload { name = "w", command = "dd if=/dev/zero of={scratch}/f bs=1M count=8 conv=fsync" }'
    local script = [[mkdir lower upper work root && cp bench.lua lower &&
      mount -t overlay -o "lowerdir=$PWD/lower,upperdir=$PWD/upper,workdir=$PWD/work" overlay root &&
      cd root && "$0" bench.lua --runs 1 --format json]]
    local report = require("bench.json").decode(folder:sh { "unshare", "--mount", "sh", "-c", script, process.bench })
    assert.is_true(values(support.case(report), "device_write_bandwidth")[1] > 0)
  end)
end)

describe("marks", function()
  local markers = support.root .. "/markers"

  it("catch a peak that is gone by the stop, and not one from before the start", function()
    local function peak(before, within)
      local script =
        "import sys; sys.path.insert(0, sys.argv[1]); import bench_marks as m; b'x' * %d; m.start(); b'x' * %d; m.stop()"
      local command = { "python3", "-B", "-c", script:format(before, within), markers }
      return require("bench.counters").measure(command, { marks = true }).peak_memory
    end
    assert.near(210e6, peak(0, 200e6), 15e6)
    assert.is_true(peak(200e6, 0) < 50e6)
  end)
  local python = [[
import os, sys
sys.path.insert(0, sys.argv[1])
import bench_marks
out = os.open("/dev/null", os.O_WRONLY)
for _ in range(2):
    os.write(out, bytes(4096 * 900))
    with bench_marks.region():
        os.write(out, bytes(4096 * 50))
]]
  for language, command in pairs {
    C = { LOAD, "write", 900, "start", 0, "write", 50, "stop", 0, "write", 900, "start", 0, "write", 50, "stop", 0 },
    Python = { "python3", "-B", "-c", python, markers },
    shell = {
      "sh",
      "-ec",
      '. "$0/bench_marks.sh"; for i in 1 2; do "$1" write 900; bench_start; "$1" write 50; bench_stop; done',
      markers,
      LOAD,
    },
  } do
    it("in " .. language .. " leave out what lies between regions, and do nothing outside bench", function()
      local measured, outcome = measure(command)
      assert.equal(2, outcome.regions)
      assert_between(100 * 4096, 100 * 4096 + 100, measured.write_bytes)
      assert.same({ true, "" }, { process.run(command).ok, process.run(command).stdout })
    end)
  end

  it("leave out time, CPU time and memory", function()
    local measured =
      measure { LOAD, "spin", 500, "start", 0, "hold", 10, "sleep", 20, "stop", 0, "hold", 100, "sleep", 3000 }
    assert_between(0.02, 2.9, measured.wall_time)
    assert_between(0, 0.4, measured.cpu_time)
    assert_between(10 * MIB, 20 * MIB, measured.peak_memory)
  end)

  it("that do not pair up fail the case", function()
    contains(
      first_case(("bench.workload { name = 'w', command = { %q, 'stop', '0' } }"):format(LOAD), 3).failure.message,
      "a stop without a start"
    )
  end)

  it("surround a workload that is a Lua function, in a child process", function()
    local case = first_case(
      [[
      local size = bench.option("size", 1)
      bench.workload { name = "w", params = { n = 1000 }, run = function(case)
        assert(bench.fs.append(case.scratch .. "/out", ("x"):rep(case.n * size)))
      end }
    ]],
      0,
      "--runs 1 --set size=50"
    )
    assert_between(50000, 50100, values(case, "write_bytes")[1])
    assert_between(0, 100, values(case, "read_bytes")[1])
    contains(
      first_case("bench.workload { name = 'w', run = function() error 'boom' end }", 3).failure.output,
      "bench.lua:2: boom"
    )
  end)
end)

describe("a workload's own metrics", function()
  local function reporting(lines, more)
    return ("bench.workload { name = 'w', command = { 'sh', '-c', 'printf \"$0\" >> \"$BENCH_METRICS\"', %q } }\n%s"):format(
      lines,
      more or ""
    )
  end

  it("come from $BENCH_METRICS, in base units", function()
    local metrics = first_case(
      reporting [[\357\273\277latency 1.5 ms lower\r\n\n# note\nhits 9007199254740993 exact\nrate 2 MiB/s higher\nshare 25 %%]]
    ).metrics
    assert.same({ unit = "s", better = "lower", reported = true, values = { 0.0015, 0.0015 } }, metrics.latency)
    assert.same({ 9007199254740993, true }, { metrics.hits.values[1], metrics.hits.exact })
    assert.same(
      { 2 * MIB, "B/s", 0.25, "ratio" },
      { metrics.rate.values[1], metrics.rate.unit, metrics.share.values[1], metrics.share.unit }
    )
  end)

  it("that are rubbish fail the case, with the line", function()
    for lines, cause in pairs {
      ["a 1\nb nan"] = "line 2",
      ["a 1,5"] = '"1,5" is not a number',
      ["a 1 s lowre"] = '"lowre"',
      a = "no value",
      ["a 1e999"] = "not a number",
    } do
      contains(first_case(reporting(lines), 3).failure.message, cause)
    end
  end)

  it("come from parse, derive and collectors", function()
    local case = first_case [[
      bench.workload { name = "w", command = "echo hits=30 misses=10; echo x >&2; echo 12345 > {scratch}/out",
        parse = function(stdout)
          return { hits = { value = stdout:match "hits=(%d+)", exact = true }, misses = { tonumber(stdout:match "misses=(%d+)"), exact = true } }
        end }
      bench.derive { name = "hit_rate", unit = "ratio", better = "higher", value = function(m) return m.hits / (m.hits + m.misses), m.hits + m.misses end }
      bench.derive { name = "speed", value = function(m) return m.hits / m.wall_time end }
      bench.derive { name = "other", value = function(m) return m.unknown * 2 end }
      bench.collector {
        before = function(case) return #bench.fs.list(case.scratch) end,
        after = function(case, files) return { made = #bench.fs.list(case.scratch) - files } end }
    ]]
    assert.same(
      { unit = "ratio", better = "higher", exact = true, events = 40, reported = true, values = { 0.75, 0.75 } },
      case.metrics.hit_rate
    )
    assert.same({ 30 / values(case, "wall_time")[1] }, { values(case, "speed")[1], case.metrics.speed.exact })
    assert.same({ { 1, 1 }, "it needs the metric unknown" }, { values(case, "made"), case.absent.other })
  end)
end)

describe("a workload", function()
  it("has unmeasured steps around its runs, and an empty scratch folder for each", function()
    local case, folder = first_case(
      [[
      local function note(word) return "head -c 99999 /dev/zero >/dev/null; echo " .. word .. " >> log" end
      bench.workload { name = "w", setup = note "setup", before_each = note "before", after_each = note "after", teardown = note "teardown",
        command = 'echo run $(ls {scratch}) $V $(head -c 5) >> log; touch {scratch}/x; exit 3', exit_codes = { 0, 3 },
        env = { V = "{n}" }, params = { n = 7 }, stdin = "bench.lua", warmup = 1, metadata = { impl = "zarr" }, tags = "io" }
    ]],
      0,
      "--runs 1"
    )
    assert.equal(
      "setup before run 7 local after before run 7 local after teardown",
      table.concat(folder:lines "log", " ")
    )
    assert_between(1, 1000, values(case, "write_bytes")[1])
    assert.same({ 1, { impl = "zarr" }, { "io" } }, { case.runs, case.metadata, case.tags })
  end)

  it("is torn down after a failed setup, and not run when skipped", function()
    local case, folder =
      first_case('bench.workload { name = "w", setup = "exit 2", command = "touch ran", teardown = "touch torn" }', 3)
    assert.same({ "setup failed: exit status 2", "" }, { case.failure.message, folder:read "torn", folder:read "ran" })
    assert.equal("skipped", first_case('bench.workload { name = "w", command = "false", skip = "not here" }').status)
  end)

  it("that is not timed runs once, against the stored base, with no verdict on time", function()
    local repo = support.repo { work = "100" }
    repo:recipe [[bench.project { repo = "." }
      bench.workload { name = "w", timing = false, command = 'echo x >> {recipe_dir}/.git/runs; echo "work $(cat work) lower exact" >> "$BENCH_METRICS"' }]]
    local stored = support.head(repo:json(0, "bench.lua"))
    repo:commit { work = "102" }
    local report = repo:json(1, "bench.lua")
    assert.same({ 2, stored.id }, { #repo:lines ".git/runs", report.comparisons[1].base })
    assert.is_nil(support.row(report, "w", "wall_time"))
  end)

  it("can be simulated, for an instruction count that repeats", function()
    local folder = support.folder():recipe(
      ("bench.workload { name = 'w', simulate = true, params = { n = { 1, 2 } }, command = %q }"):format(
        LOAD .. " count {n}; :"
      )
    )
    local first, again =
      folder:json(0, "bench.lua --runs 1 --base none"), folder:json(0, "bench.lua --runs 1 --base none")
    local one, two = support.head(first).cases[1], support.head(first).cases[2]
    assert_between(3e6, 12e6, values(two, "instructions")[1] - values(one, "instructions")[1])
    assert_between(0.9999, 1.0001, values(support.case(again), "instructions")[1] / values(one, "instructions")[1])
    assert_between(0.9, 1, values(one, "cache_hit_ratio")[1])
  end)

  it("can be traced, and shown as sparklines", function()
    local case, folder = first_case(
      ("bench.workload { name = 'w', command = %q }"):format(LOAD .. " sleep 500 hold 50 sleep 1000"),
      0,
      "--runs 1 -w 0 --trace"
    )
    assert.is_true(#case.trace.time >= 4 and #case.trace.time <= case.metrics.wall_time.values[1] * 10 + 1)
    assert_between(50 * MIB, 60 * MIB, math.max(table.unpack(case.trace.memory)))
    assert.truthy(folder:bench(0, "show"):find "memory +▁.*█")
  end)
end)

describe("a dataset", function()
  it("is prepared once for each choice of its parameters, and again when its definition changes", function()
    local recipe = [[
      local data = bench.dataset { name = "d", params = { size = { 1, 2 } }, prepare = "echo {size} | tee -a {recipe_dir}/made > {dataset}/n" }
      bench.workload { name = "w", dataset = data, params = { mode = { "a", "b" } }, command = "grep {size} {dataset}/n", timing = false }
    ]]
    local folder = support.folder():recipe(recipe)
    assert.equal(4, #support.head(folder:json(0, "bench.lua")).cases)
    folder:recipe("-- moved down\n" .. recipe):bench(0, "bench.lua")
    assert.same({ "1", "2" }, folder:lines "made")
    folder:recipe((recipe:gsub("echo", "echo "))):bench(0, "bench.lua")
    assert.equal(4, #folder:lines "made")
  end)

  it("is never left half-made", function()
    local folder = support.folder():recipe [[
      bench.dataset { name = "d", prepare = function(data)
        bench.fs.append(data.dataset .. "/n", "half")
        assert(not os.getenv "FAIL", "no luck")
        return os.getenv "KILL" and "kill -9 " .. require("bench.host.system").pid
      end }
      bench.workload { name = "w", dataset = "d", command = "test $(cat {dataset}/n) = half", timing = false }
    ]]
    contains(folder:bench(3, "bench.lua", { env = { FAIL = 1 } }), "bench.lua:4: no luck")
    assert.equal(9, folder:start("bench.lua", { env = { KILL = 1 } }):wait().signal)
    folder:bench(0, "bench.lua")
  end)

  has_disk("is read from disk when cold, and from memory when warm", function()
    local folder = support.folder():recipe [[
      local data = bench.dataset { name = "d", dir = "{disk}", prepare = "head -c 32M /dev/urandom > {dataset}/f" }
      for _, cache in ipairs { "cold", "warm" } do
        bench.workload { name = cache, cache = cache, dataset = data, params = { disk = "other" }, command = { "cksum", "{dataset}/f" } }
      end
    ]]
    local cold, warm = table.unpack(support.head(folder:json(0, "bench.lua --runs 2")).cases)
    for run = 1, 2 do
      assert_between(32 * MIB, 33.6 * MIB, values(cold, "disk_read_bytes")[run])
      assert_between(0, MIB, values(warm, "disk_read_bytes")[run])
      assert_between(32 * MIB, 33 * MIB, values(warm, "read_bytes")[run])
      assert.is_true(values(cold, "device_iops")[run] > 0)
    end
    assert.same(
      { 2, machine.storage(folder.path).file_system },
      { #fs.list(folder.path .. "/other/bench-datasets"), cold.storage.file_system }
    )
  end)

  it("that cannot leave memory fails a cold case", function()
    local memory = assert(fs.temporary_folder "/dev/shm")
    finally(function()
      fs.remove(memory)
    end)
    local case = first_case(
      ([[bench.dataset { name = "d", dir = %q, prepare = "seq 99999 > f" }
      bench.workload { name = "w", dataset = "d", cache = "cold", command = "true" }]]):format(memory),
      3
    )
    contains(case.failure.message, "stays in memory")
    assert.equal("memory", case.storage.medium)
  end)

  has_disk("with sync, what a run wrote reaches the device within the run", function()
    local case =
      first_case 'bench.workload { name = "w", sync = true, dir = "out", command = "head -c 16M /dev/urandom > {scratch}/f" }'
    assert_between(16 * MIB, 17 * MIB, values(case, "disk_write_bytes")[1])
    assert.is_true(values(case, "device_write_bandwidth")[1] * values(case, "wall_time")[1] >= 15.9 * MIB)
  end)
end)

describe("a service", function()
  local SERVER = [[
import os, socket, sys, time
time.sleep(0.2)
open(sys.argv[2], "a").write(f"{os.getpid()} {sys.argv[1]}\n")
held = b"x" * (60 << 20)
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    client = server.accept()[0]
    if client.recv(1):
        os.write(os.open("/dev/null", os.O_WRONLY), bytes(1000000))
        client.send(open("work", "rb").read())
    client.close()
]]
  local CLIENT = [[exec 3<>/dev/tcp/127.0.0.1/{port}; echo >&3; echo "work $(cat <&3) lower exact" >> "$BENCH_METRICS"]]

  it("runs for each side on its own port, is awaited, counted and stopped", function()
    local repo = support.repo { ["server.py"] = SERVER, work = "100" }
    repo:commit { work = "50" }
    repo:recipe(
      ([[bench.project { repo = "." }
      bench.workload { name = "w", command = { "bash", "-c", %q },
        service = { command = "python3 server.py {port} {recipe_dir}/.git/started", count = true } }]]):format(
        CLIENT
      )
    )
    local report = repo:json(0, "bench.lua --runs 2")
    assert.same({ 100, 50 }, { support.row(report, "w", "work").base, support.row(report, "w", "work").head })
    assert_between(1000000, 1001000, values(support.case(report), "write_bytes")[2])
    assert_between(60 * MIB, 100 * MIB, values(support.case(report), "peak_memory")[2])
    local a, b = table.unpack(require("bench.util.tables").map(repo:lines ".git/started", text.words))
    assert.not_equal(a[2], b[2])
    assert.is_false(support.is_running(tonumber(a[1])) or support.is_running(tonumber(b[1])))
  end)

  it("that dies or never gets ready fails the case", function()
    local case =
      first_case('bench.workload { name = "w", command = "true", service = { command = "echo no config; exit 1" } }', 3)
    assert.same({ "no config", "failed" }, { case.failure.output, case.status })
    case = first_case(
      'bench.workload { name = "w", command = "true", service = { command = "sleep 600", ready = "false", timeout = 0.2 } }',
      3
    )
    assert.equal("timeout", case.status)
  end)
end)
