-- Two runs that take turns. Times are only held against the same runs' own clocks, or against a sleep.
local fs = require "bench.fs"
local process = require "bench.process"
local stats = require "bench.stats"
local suites = require "support.suites"
local support = require "support"
local tables = require "bench.util.tables"

local contains, values, it_with = support.contains, support.values, support.needing(it, pending)
local HAS_STRACE = "strace -o /dev/null true"

-- Each thread works for 0.3 s of its own CPU time. The program notes how long that took by the wall's clock.
local PROGRAM = [[
#include "bench_marks.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static double now(clockid_t clock) { struct timespec t; clock_gettime(clock, &t); return t.tv_sec + t.tv_nsec / 1e9; }
static void *work(void *unused) {
  double end = now(CLOCK_THREAD_CPUTIME_ID) + 0.3;
  while (now(CLOCK_THREAD_CPUTIME_ID) < end) for (volatile int i = 0; i < 100000; i++);
  return unused;
}
int main(void) {
  pthread_t other;
  BEFORE;
  double began = now(CLOCK_MONOTONIC);
  pthread_create(&other, 0, work, 0);
  BESIDE;
  work(0);
  pthread_join(other, 0);
  double took = now(CLOCK_MONOTONIC) - began;
  AFTER;
  return dprintf(open("own", O_WRONLY | O_CREAT | O_APPEND, 0666), "%f\n", took) < 0;
}
]]

local function project(base, head, more)
  local function source(parts)
    return {
      ["p.c"] = PROGRAM:gsub(
        "%f[%w]%u+;",
        tables.merge({ ["BEFORE;"] = "", ["BESIDE;"] = "", ["AFTER;"] = "" }, parts)
      ),
    }
  end
  local repo = support.repo(source(base))
  repo:commit(source(tables.merge(base, head)))
  return repo:recipe(
    [[bench.project { repo = ".", ref = "main", build = 'cc -pthread -I"$BENCH_MARKERS" p.c -o p', layouts = false }
    bench.workload { name = "c", command = { "./p" }, env = { SHARED = "{recipe_dir}/.git/shared" },
      teardown = "cp own {recipe_dir}/.git/own.$BENCH_COMMIT" }
    bench.plan { duet = "auto", confirm = false }
    bench.rule { metric = { "wall_time", "peak_*" }, watch = false }
  ]] .. (more or "")
  )
end

-- The head's measured time, over that of the same runs' own clocks.
local function share_of_own_time(report, repo)
  local measured, own =
    values(support.case(report), "wall_time"), repo:lines(".git/own." .. support.head(report).commit)
  return stats.mean(measured) / stats.mean(tables.map(tables.slice(own, #own - #measured + 1), tonumber))
end

describe("slices #uninstrumented", function()
  it_with(HAS_STRACE, "are chosen for threads, leave the stops out, and go on in the same series", function()
    local repo = project()
    local report, said = repo:json(0, "bench.lua --runs 3 -v")
    local case = support.case(report)
    contains(said, "c runs in slices")
    assert.near(0.55, share_of_own_time(report, repo), 0.25)
    assert.equal("slices would distort it", case.absent.context_switches)
    contains(support.row(report, "c", "wall_time").reason, "slices, t-test on only 3 pairs")
    local plain = support.case(repo:json(0, "bench.lua --runs 1 --force --base none"))
    assert.same({ case.fingerprint, true }, { plain.fingerprint, case.pairing.slices })
  end)

  it("leave the stops out of a marked region, although the program sends its own time", function()
    local repo = project { ["BEFORE;"] = "work(0); bench_start();", ["AFTER;"] = "bench_stop();" }
    local report = repo:json(0, "bench.lua --runs 3 --duet slices")
    assert.near(0.55, share_of_own_time(report, repo), 0.25)
  end)

  it("that were asked for still count a sleep in full", function()
    local repo = project({ ["AFTER;"] = "bench_start(); usleep(1000); bench_stop();" }, {
      ["AFTER;"] = "",
      ["BEFORE;"] = "bench_start(); usleep(400000); bench_stop();",
    })
    local case = support.case(repo:json(0, "bench.lua --runs 3 --duet=slices"))
    assert.is_true(case.pairing.slices and stats.range(values(case, "wall_time")) >= 0.4)
  end)

  for what, planted in
    tables.sorted {
      ["it waits, in clock_nanosleep"] = "usleep(100000);",
      ["it waits, in fsync"] = 'fsync(open("p.c", O_RDONLY));',
      ["both sides write /"] = 'close(open(getenv("SHARED"), O_WRONLY | O_CREAT, 0666));',
    }
  do
    it_with(HAS_STRACE, "are not chosen if " .. what .. " beside a thread that works", function()
      local said = select(2, project({ ["BESIDE;"] = planted }):json(0, "bench.lua --runs 1 -v"))
      contains(said, "c runs in pairs")
      contains(said, what)
    end)
  end

  it("are not chosen, nor is a duet, if the two sides do not fit in memory together", function()
    local repo = project(nil, nil, 'require("default_tuning").sharing.memory = 1e-9')
    contains(select(2, repo:json(0, "bench.lua --runs 1 -v")), "in pairs, since the sides need")
  end)

  it("are refused for a workload whose own clock would count the stops", function()
    local repo = project { ["AFTER;"] = 'fprintf(fopen(getenv("BENCH_METRICS"), "w"), "took %f s\\n", took);' }
    local report, said = repo:json(0, "bench.lua --runs 1 --duet slices")
    contains(said, "c is not run in slices: it reports took")
    assert.is_nil(support.case(report).pairing.slices)
  end)

  it_with(HAS_STRACE, "give way to pairs if a stop makes a run fail", function()
    local repo = project { ["BEFORE;"] = "void (*signal(int, void (*)(int)))(int); signal(18, _exit);" }
    local report, said = repo:json(0, "bench.lua --runs 2 -v")
    contains(said, "goes on in pairs, since a run failed in slices: exit status 18")
    assert.same({ 2, nil }, { support.case(report).runs, support.case(report).pairing.slices })
  end)

  for _, victim in ipairs { "bench", "spawner" } do
    it("leave nothing stopped when the " .. victim .. " is killed", function()
      local repo = support.repo { ["run.sh"] = "" }
      repo:commit {
        ["run.sh"] = [[[ -e "$PIDS.$BENCH_COMMIT" ] || exec touch "$PIDS.$BENCH_COMMIT"
          setsid sh -c 'echo $$ $0 >> "$PIDS"; while :; do :; done' $PPID; true]],
      }
      repo:commit {}
      repo:recipe [[bench.project { repo = ".", ref = "main" }
        bench.workload { name = "c", command = { "sh", "run.sh" }, env = { PIDS = "{recipe_dir}/.git/pids" } }]]
      local job <close> = repo:start "bench.lua --duet slices"
      local stopped, spawner
      support.eventually(function()
        for _, line in ipairs(repo:lines ".git/pids") do
          local pid, parent = line:match "(%d+) (%d+)"
          if (fs.read("/proc/" .. pid .. "/stat") or ""):find "%) T" then
            stopped, spawner = tonumber(pid), parent
          end
        end
        return stopped
      end)
      -- bench stands still first, so that the turn does not change.
      local host = fs.read("/proc/" .. spawner .. "/stat"):match "%) . (%d+)"
      assert(
        process.run({ "sh", "-c", "kill -STOP $0; kill -KILL $1", host, victim == "bench" and host or spawner }).ok
      )
      support.eventually(function()
        return not support.is_running(stopped)
      end)
      process.run { "sh", "-c", "kill -KILL $0", host }
      assert.is_false(job:wait().ok)
    end)
  end
end)

describe("a Python suite's long calls run in slices, timed without the stops, #uninstrumented", function()
  local LIBRARY = [[
import os, time
def work():
    began, end = time.perf_counter(), time.process_time() + 0.4
    while time.process_time() < end:
        sum(range(10000))
    print(time.perf_counter() - began, file=open(os.environ["OWN"] + "." + os.environ["BENCH_COMMIT"], "a"))
]]
  local FILES = {
    ["lib.py"] = LIBRARY,
    ["asv.conf.json"] = '{"version": 1, "repo": "."}',
    ["benchmarks/__init__.py"] = "",
    ["benchmarks/all.py"] = "import lib, time\ndef time_work(): lib.work()\ndef time_own(): lib.work()\n"
      .. "time_own.timer = lambda: time.perf_counter()\n",
    ["test_lib.py"] = "import lib\ndef test_work(benchmark): benchmark(lib.work)\n",
  }
  local HAS_ALL = ("strace -o /dev/null %s -c 'import asv_runner, pytest_benchmark'"):format(suites.PYTHON)

  local function measured(suite, flags)
    local repo = support.repo(FILES)
    repo:commit {}
    repo:recipe(([[bench.project { repo = ".", ref = "main", env = { OWN = "{recipe_dir}/.git/own" } }
      bench.plan { duet = "auto", confirm = false }
      bench.rule { metric = "*", watch = false }
      bench.%s python = %q, call_memory = false }]]):format(suite, suites.PYTHON))
    local report, said = repo:json(0, "bench.lua -v --runs 3 " .. flags)
    return share_of_own_time(report, repo), said
  end

  for _, suite in ipairs { "asv {", "pytest_benchmark {", "pytest_benchmark { worker = false," } do
    it_with(HAS_ALL, "with " .. suite .. " }", function()
      local share, said = measured(suite, "-k *_work")
      contains(said, "runs in slices")
      assert.near(0.55, share, 0.25)
    end)
  end

  it_with(HAS_ALL, "unless the project has a timer of its own", function()
    local share, said = measured("asv {", "-k *_own")
    contains(said, "runs in pairs")
    assert.near(1, share, 0.25)
  end)
end)
