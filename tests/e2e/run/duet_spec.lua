local support = require "support"

local contains, row = support.contains, support.row

local needing = support.needing(it, pending)

local function with_strace(name, spec)
  needing("strace -o /dev/null true", name, spec)
end

local LOOP = "i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done\n"

local function project(base, head, more)
  local repo = support.repo { ["run.sh"] = base }
  repo:commit { ["run.sh"] = head, other = "" }
  return repo:recipe([[bench.project { repo = ".", ref = "main", env = { SHARED = "{recipe_dir}/.git/shared" } }
    bench.workload { name = "c", command = { "sh", "run.sh" } }
    bench.plan { duet = "auto" }
  ]] .. (more or ""))
end

describe('duet = "auto"', function()
  local function choice(script)
    return select(2, project(script, script):bench(0, "bench.lua --runs 1 -v"))
  end

  with_strace("chooses a duet for one busy thread, and rules on wall_time apply", function()
    local report =
      project(LOOP, LOOP, 'bench.rule { metric = "wall_time", limit = "1us" }'):json(1, "bench.lua --runs 3")
    local case = support.case(report)
    assert.is_true(case.auto_duet)
    assert.same(case.metrics.cpu_time.values, case.metrics.wall_time.values)
    contains(row(report, "c", "wall_time").reason, "above the limit")
    assert.is_falsy(row(report, "c", "cpu_time").watched)
  end)

  with_strace("catches a head that adds a sleep, in the same series", function()
    local repo = project(LOOP, LOOP)
    local before = support.case(repo:json(0, "bench.lua --runs 2"))
    repo:commit { ["run.sh"] = LOOP .. "sleep 0.3" }
    local report = repo:json(1, "bench.lua")
    assert.equal("regressed", row(report, "c", "wall_time").verdict)
    assert.is_nil(support.case(report).duet)
    assert.equal(before.fingerprint, support.case(report).fingerprint)
  end)

  with_strace(
    "chooses no duet for threads, parallel processes, ports, shared files and a workload's own clock",
    function()
      contains(choice "python3 -c 'import threading; threading.Thread().start()'", ", since it ")
      contains(choice(("spin() { %s}; spin & spin; wait"):format(LOOP:gsub("3000", "100000"))), "more than one core")
      contains(choice [[python3 -c 'import socket; socket.socket().bind(("127.0.0.1", 0))']], "it uses a socket")
      contains(choice 'echo > "$SHARED"', "both sides write")
      contains(choice 'echo "step 5 ms lower" > "$BENCH_METRICS"', "it reports step")
      contains(choice "echo > own; echo > /dev/null", "runs as a duet")
    end
  )
end)

describe("a duet", function()
  with_strace("is chosen behind a wrapper script, and for a command that prints much", function()
    local script = 'folder=$(echo "$0" | sed "s/x//")\n'
      .. LOOP:gsub("3000", "100000")
      .. "exec head -c 50000000 /dev/zero"
    contains(select(2, project(script, script):bench(0, "bench.lua --runs 1 -v")), "runs as a duet")
  end)

  with_strace("counts a sleep that its trial runs did not have", function()
    local late = LOOP .. "echo >> runs; [ $(wc -l < runs) -lt 6 ] || sleep 0.5"
    local case =
      support.case(project(LOOP, late, 'bench.rule { metric = "*", watch = false }'):json(0, "bench.lua --runs 5"))
    assert.is_true(case.auto_duet and support.values(case, "wall_time")[5] >= 0.25)
  end)

  needing("strace -o /dev/null test -e /usr/include/benchmark/benchmark.h", "is chosen for Google Benchmark", function()
    local repo = require("support.suites").repo("google_benchmark", 3000)
    repo:recipe [[bench.project { repo = ".", build = "c++ -O2 speed.cc -lbenchmark_main -lbenchmark -o speed", layouts = false }
      bench.google_benchmark { program = "./speed", duet = "auto" }]]
    local report = repo:json(1, "bench.lua -k *first")
    local found, case = row(report, "benchmark/first", "wall_time"), support.case(report)
    assert.same({ "regressed", true }, { found.verdict, case.auto_duet })
    assert.is_true(found.change > 1 and support.values(case, "cpu_time")[1] < 0.001)
  end)
end)

describe("output that nothing reads", function()
  it("goes through no pipe once a run has shown that it is much, and never to /dev/null", function()
    local script = 'seq $(cat lines); sink=$(readlink /proc/$$/fd/1); echo "$sink" >> "$SHARED"\n'
    for lines, sink in pairs { [10] = "^pipe:", [100000] = "^/dev/zero$" } do
      local repo = project(script, script)
      repo:commit { lines = tostring(lines) }
      repo:bench(0, "bench.lua --runs 1 --base none")
      assert.truthy(repo:lines(".git/shared")[2]:find(sink))
    end
  end)
end)

describe("a busy machine", function()
  it("is named in the report", function()
    local process, jobs = require "bench.process", {}
    local _ <close> = require("bench.util.errors").finally(function()
      for _, job in ipairs(jobs) do
        job:stop()
      end
    end)
    for index = 1, tonumber(process.output "getconf _NPROCESSORS_ONLN") do
      jobs[index] = process.start "while :; do :; done"
    end
    contains(project("sleep 0.06", "sleep 0.06"):bench(0, "bench.lua --runs 7"), "the machine was busy during 1 case")
  end)
end)
