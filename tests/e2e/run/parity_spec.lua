-- Each harness's suite by its own command and through bench. The benchmarks report known figures.
local fs = require "bench.fs"
local result = require "bench.core.result"
local suites = require "support.suites"
local support = require "support"
local tables = require "bench.util.tables"

local it_with, contains, PYTHON = support.needing(it, pending), support.contains, suites.PYTHON
local HAS_PYTHON = { PYTHON, "-c", "import asv, pytest_benchmark, pyperf" }
local VITEST = support.root .. "/node_modules/.bin/vitest"

local CARGO_PACKAGE =
  'package = { name = %q, version = "0.1.0" }\nlib.bench = false\nbench = [{ name = "speed", harness = false }]'
local CARGO_BENCH = [[fn main() {
  let factor: u32 = std::env::var("FACTOR").unwrap().parse().unwrap();
  let added: u32 = std::env::var("ADDED").unwrap().parse().unwrap();
  println!("test {} ... bench: {} ns/iter (+/- 0)", env!("CARGO_PKG_NAME"), %d * factor + added);
}]]

-- `own` leaves the harness's results in the file or folder "own". `times` are in seconds.
local HARNESSES = {
  pytest_benchmark = {
    needs = HAS_PYTHON,
    fields = ("python = %q"):format(PYTHON),
    own = '"$PYTHON" -B -m pytest -q --benchmark-enable --benchmark-json=own',
    times = { 0.125, 0.25, 0.5 },
    files = {
      ["pytest.ini"] = "[pytest]\naddopts = --benchmark-disable --benchmark-max-time=0.001 -k 'not left_out'",
      ["test_it.py"] = [[
import pytest
now = 0
def spend(seconds):
    global now; now += seconds
def clock():
    spend(2 ** -40); return now
pytestmark = pytest.mark.benchmark(timer=clock)
@pytest.mark.parametrize("seconds", [0.125, 0.25])
def test_call(benchmark, seconds): spend(9); benchmark(spend, seconds)
def test_pedantic(benchmark): benchmark.pedantic(spend, (0.5,), iterations=4, rounds=2)
def test_left_out(benchmark): benchmark(spend, 1)
]],
    },
  },
  asv = {
    needs = HAS_PYTHON,
    own = [[export HOME=$PWD; "$PYTHON" -m asv machine --yes
      "$PYTHON" -m asv run -E existing --set-commit-hash $(git rev-parse HEAD)]],
    times = { 0.125, 0.25, 3 },
    files = {
      ["asv.conf.json"] = [[{"version": 1, "project": "p", "repo": ".", "environment_type": "existing",
        "branches": ["main"], "results_dir": "own"}]],
      ["benchmarks/__init__.py"] = [[
now = 0
def time_call(seconds):
    global now; now += seconds
time_call.params, time_call.timer, time_call.warmup_time = [0.125, 0.25], lambda: now, 0
def track_samples(): return {"samples": [1, 3, 8], "number": 1}
track_samples.unit = "seconds"
]],
    },
  },
  pyperf = {
    needs = HAS_PYTHON,
    fields = ('scripts = "bm.py", python = %q'):format(PYTHON),
    own = '"$PYTHON" bm.py -p 1 -o own',
    times = { 0.125, 0.25 },
    files = {
      ["bm.py"] = [[
import pyperf
runner = pyperf.Runner()
for each in 0.125, 0.25: runner.bench_time_func(f"of {each}", lambda loops, each: loops * each, each)
]],
    },
  },
  google_benchmark = {
    needs = "test -e /usr/include/benchmark/benchmark.h",
    build = "c++ speed.cc -lbenchmark -o speed",
    fields = 'program = "./speed", args = { "--benchmark_filter=kept" }',
    own = "c++ speed.cc -lbenchmark -o speed && ./speed --benchmark_filter=kept --benchmark_out=own",
    times = { 0.001, 0.008 },
    files = {
      ["speed.cc"] = [[#include <benchmark/benchmark.h>
        static void kept(benchmark::State& s) { for (auto _ : s) s.SetIterationTime(s.range(0) / 1e3); }
        BENCHMARK(kept)->Arg(1)->Arg(8)->UseManualTime();
        BENCHMARK(kept)->Name("dropped")->Arg(9)->UseManualTime();
        BENCHMARK_MAIN();]],
    },
  },
  go_benchmarks = {
    needs = "go version",
    own = "go test -run '^$' -bench . -benchtime 1x ./... | grep -v FAIL > own",
    times = { 5e-9, 7e-9 },
    files = {
      ["go.mod"] = "module m\n",
      ["fast/a_test.go"] = [[package fast; import "testing"
        func BenchmarkA(b *testing.B) { for i := 0; i < b.N; i++ {}; b.ReportMetric(5, "ns/op") }
        func BenchmarkAll(b *testing.B) { for i := 0; i < b.N; i++ {}; b.ReportMetric(7, "ns/op") }]],
      ["db/a_test.go"] = 'package db; import ("os"; "testing"); func TestMain(m *testing.M) { os.Exit(1) }',
    },
  },
  cargo_bench = {
    needs = "/usr/bin/cargo --version",
    fields = 'cargo_args = { "--workspace" }',
    own = "cargo bench --workspace > own",
    times = { 103e-9, 903e-9 },
    files = {
      ["Cargo.toml"] = 'workspace.members = ["a", "b"]',
      [".cargo/config.toml"] = "env.FACTOR = '100'\ntarget.'cfg(unix)'.runner = ['env', 'ADDED=3']",
      ["a/Cargo.toml"] = CARGO_PACKAGE:format "a",
      ["b/Cargo.toml"] = CARGO_PACKAGE:format "b",
      ["a/src/lib.rs"] = "",
      ["b/src/lib.rs"] = "",
      ["a/benches/speed.rs"] = CARGO_BENCH:format(1),
      ["b/benches/speed.rs"] = CARGO_BENCH:format(9),
    },
  },
  vitest = {
    needs = { "test", "-x", VITEST },
    fields = ('vitest = %q, args = { "--no-cache" }'):format(VITEST),
    own = '"$VITEST" bench --run --no-cache --outputJson own',
    times = { 0.002, 0.008 },
    files = {
      ["package.json"] = '{"type": "module"}',
      ["timed.js"] = [[import { bench } from "vitest"
        let now = 0
        export const timed = (each) => bench("parse", () => { now += each }, { now: () => now })]],
      ["index.bench.js"] = 'import { timed } from "./timed.js"; timed(2)',
      ["sub/index.bench.js"] = 'import { timed } from "../timed.js"; timed(8)',
    },
  },
}

local function environment()
  local path = "/usr/bin:" .. os.getenv "PATH"
  return tables.merge(
    os.getenv "BENCH_PYTHON" and suites.offline() or nil,
    { PYTHON = PYTHON, VITEST = VITEST, PATH = fs.parent(PYTHON) .. ":" .. path }
  )
end

---Each benchmark's name and time, from the shortest time.
local function by_time(report)
  local found = tables.map(support.head(report).cases, function(case)
    return { name = case.name, time = result.center(case.metrics.wall_time) }
  end)
  table.sort(found, function(a, b)
    return a.time < b.time
  end)
  return found
end

describe("bench gives the benchmarks and the values of", function()
  for name, harness in pairs(HARNESSES) do
    it_with(harness.needs, name, function()
      local repo, env, store = support.repo(harness.files), environment(), support.folder()
      local project = harness.build and ("build = %q"):format(harness.build) or ""
      repo:recipe(('bench.project { repo = ".", %s } bench.%s { %s }'):format(project, name, harness.fields or ""))
      local ours =
        by_time(repo:json(0, { "bench.lua", "--runs", "1", "--store", store.path .. "/ours" }, { env = env }))
      repo:sh(harness.own, env)
      store:bench(0, { "import", repo.path .. "/own" })
      local own = by_time(store:json(0, "export"))
      assert.same({ #harness.times, #harness.times }, { #own, #ours })
      for index, time in ipairs(harness.times) do
        assert.near(time, own[index].time, time * 1e-6)
        assert.near(time, ours[index].time, time * 1e-6)
        -- Go's own names have the module before them, and the number of processors after.
        contains(ours[index].name, own[index].name:match "(Benchmark%w+)%-%d+$" or own[index].name)
      end
    end)
  end
end)
