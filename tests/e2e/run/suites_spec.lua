-- What the real tools write, and their suites run as workloads.
local json = require "bench.json"
local result = require "bench.core.result"
local suites = require "support.suites"
local support = require "support"
local tables = require "bench.util.tables"

local it_with, contains = support.needing(it, pending), support.contains
local HAS_PREBUILT = 'test -e "$BENCH_PREBUILT/stamp"'
local PYTHON = os.getenv "BENCH_PYTHON" or "python3"

local function imported(folder, path)
  folder:bench(0, "import " .. path)
  return tables.index(support.head(folder:json(0, "export")).cases, "name")
end

local function names(report)
  return tables.keys(tables.index(support.head(report).cases, "name"))
end

local function statuses(cases)
  local found = {}
  for name, case in pairs(cases) do
    found[name] = case.status
  end
  return found
end

describe("a workload with a format", function()
  local HARNESS = [[for name in $(cat names); do
      [ -z "$1" ] || [ "$1" = $name ] || continue
      echo "Unit work/op assume=exact"
      for sample in 1 2 3; do echo "Benchmark$name 1 $(cat $name) work/op"; done
    done]]
  local function project(fields)
    local repo = support.folder()
    repo:sh "git init -q && echo bench.lua > .git/info/exclude"
    repo:recipe(
      ('bench.project { repo = "." } bench.workload { name = "s", format = "go", runs = 2, %s }'):format(fields)
    )
    repo:commit { ["harness.sh"] = HARNESS, names = "A\nB\nGone\n", A = "100", B = "100", Gone = "1" }
    return repo
  end

  it("has its benchmarks as cases, and one observation from each invocation", function()
    local repo = project 'command = "sh harness.sh"'
    repo:commit { B = "150", names = "A\nB\n" }
    local report = repo:json(1, "bench.lua")
    assert.same({ 150, 150 }, support.values(support.case(report, "s/BenchmarkB"), "work/op"))
    assert.equal("regressed", support.row(report, "s/BenchmarkB").verdict)
    assert.equal("unchanged", support.row(report, "s/BenchmarkA").verdict)
    assert.equal("removed", support.row(report, "s/BenchmarkGone").verdict)
  end)

  it("with discover runs each by itself, for -k and bisect", function()
    local repo = project 'command = "sh harness.sh {benchmark}", discover = "cat names"'
    repo:commit()
    local culprit = repo:commit { B = "150" }
    repo:commit { names = "A\nB\n" }
    local report = repo:json(1, "bench.lua -k B --base HEAD~3")
    assert.same({ "s/B" }, names(report))
    assert.truthy(support.case(report).metrics.peak_rss)
    report = repo:json(0, "bench.lua")
    assert.same({ { "s/A" }, "removed" }, { names(report), support.row(report, "s/Gone").verdict })
    contains(repo:bench(0, "bench.lua"), "no new commit")
    assert.equal(culprit, repo:json(0, "bisect bench.lua HEAD~3..HEAD -k B --metric work/op").commit)
  end)

  it("lists a build's benchmarks only once, also with --jobs", function()
    local repo = project [[command = "sh harness.sh {benchmark}", timing = false,
      discover = "echo >> {recipe_dir}/.git/listings; cat names"]]
    local report = repo:json(0, "bench.lua --base none --jobs 2")
    assert.same({ { "s/A", "s/B", "s/Gone" }, "\n" }, { names(report), repo:read ".git/listings" })
  end)

  it("does not ask the base for a benchmark that it does not list", function()
    local repo = project 'command = "cat {benchmark} && sh harness.sh {benchmark}", discover = "cat names"'
    repo:commit { names = "A\nNew\n", New = "5" }
    local report = repo:json(0, "bench.lua -k New")
    assert.same({ "added", {} }, { support.row(report, "s/New").verdict, report.results[1].cases })
    repo:commit { names = "" }
    contains(repo:bench(3, "bench.lua"), "discover found no benchmark")
  end)
end)

describe("the real", function()
  it_with({ PYTHON, "-c", "import pytest_benchmark" }, "pytest-benchmark runs unchanged", function()
    local folder = support.folder {
      ["test_it.py"] = [[
import pytest
@pytest.mark.parametrize("size", [1, "a b"])
def test_sum(benchmark, size): benchmark(sum, range(100))
def test_broken(benchmark): benchmark(lambda: 1 / 0)
def test_plain(): pass
]],
    }
    folder:recipe(("bench.pytest_benchmark { python = %q, runs = 1, warmup = 0 }"):format(PYTHON))
    local report, prefix = folder:json(3, "bench.lua"), "pytest/test_it.py::test_"
    assert.same({ prefix .. "broken", prefix .. "sum[1]", prefix .. "sum[a b]" }, names(report))
    assert.equal("failed", support.case(report, prefix .. "broken").status)
    assert.is_true(support.values(support.case(report, prefix .. "sum[1]"), "wall_time")[1] < 0.01)
  end)

  it_with(
    "test -e /usr/include/benchmark/benchmark.h && c++ --version",
    "Google Benchmark is read, and runs",
    function()
      local folder = support.folder {
        ["b.cc"] = [[#include <benchmark/benchmark.h>
        static void Sum(benchmark::State& s) { for (auto _ : s) benchmark::DoNotOptimize(s.range(0)); s.SetComplexityN(s.range(0)); }
        BENCHMARK(Sum)->Arg(1)->Arg(16)->Complexity();
        static void Broken(benchmark::State& s) { s.SkipWithError("no disk"); for (auto _ : s) {} }
        BENCHMARK(Broken);
        BENCHMARK_MAIN();]],
      }
      folder:sh "c++ -o b b.cc -lbenchmark -lpthread && ./b --benchmark_min_time=0.01 --benchmark_repetitions=3 --benchmark_out=out.json"
      local cases = imported(folder, "out.json")
      assert.same({ "Broken", "Sum/1", "Sum/16" }, tables.keys(cases))
      assert.same({ 3, "no disk" }, { #cases["Sum/1"].metrics.wall_time.values, cases.Broken.failure.message })
      folder:recipe 'bench.google_benchmark { program = "./b", runs = 1, warmup = 0 }'
      assert.same({ "benchmark/Sum/1", "benchmark/Sum/16" }, names(folder:json(0, "bench.lua -k Sum*")))
    end
  )

  it_with(HAS_PREBUILT, "Catch2 is read, also after a failure", function()
    local long = ("a_long_name"):rep(8) .. " and some more words, cut at a space"
    local source = [[#define CATCH_CONFIG_ENABLE_BENCHMARKING
      #include <catch2/catch.hpp>
      #include <unistd.h>
      static int calls;
      TEST_CASE("good") {
        BENCHMARK("sleep 2 ms") { return usleep(2000); };
        BENCHMARK("LONG") { return usleep(1); };
        puts("a line between two");
        BENCHMARK("100") { return usleep(1); };
        BENCHMARK("prints") { return printf("hello\n") + usleep(2000); };
        SECTION("inner") { BENCHMARK("100") { return usleep(1); }; }
      }
      TEST_CASE("throws") { BENCHMARK("a") { throw std::runtime_error("no disk"); }; }
      TEST_CASE("requires") { BENCHMARK("a") { REQUIRE(calls == 5); }; }
      TEST_CASE("checks") { BENCHMARK("a") { if (!calls++) CHECK(calls == 5); return usleep(1); }; }
      TEST_CASE("after") { BENCHMARK("a") { return usleep(2000); }; }
      TEST_CASE("crashes") { BENCHMARK("a") { abort(); }; }]]
    local built = support.folder { ["c.cc"] = source:gsub("LONG", long) }
    built:sh 'c++ -o c c.cc "$BENCH_PREBUILT/catch2.o"'
    for flag, mean in pairs { [""] = "\n +", ["--benchmark-no-analysis"] = " 5 +%d+ +" } do
      local printed = built:sh(("./c --benchmark-samples 5 --benchmark-warmup-time 1 %s; true"):format(flag))
      local cases = imported(support.folder { out = printed }, "out")
      assert.same({
        ["good/sleep 2 ms"] = "ok",
        ["good/" .. long] = "ok",
        ["good/100"] = "ok",
        ["good/prints"] = "ok",
        ["good inner/100"] = "ok",
        ["throws/a"] = "failed",
        ["requires/a"] = "failed",
        ["checks/a"] = "failed",
        ["after/a"] = "ok",
        ["crashes/a"] = "failed",
      }, statuses(cases))
      local spelt = printed:match("sleep 2 ms.-" .. mean .. "([%d.]+ m?s)")
      assert.same({ (require("bench.util.units").parse(spelt)) }, cases["good/sleep 2 ms"].metrics.wall_time.values)
      assert.is_true(cases["after/a"].metrics.wall_time.values[1] >= 0.002)
    end
  end)

  it_with("/usr/bin/rustc --version", "libtest is read", function()
    local folder = support.folder {
      ["l.rs"] = [[#![feature(test)]
        extern crate test;
        #[bench] fn broken(_: &mut test::Bencher) { panic!("no disk") }
        #[bench] #[ignore] fn later(_: &mut test::Bencher) {}
        #[bench] fn fill(b: &mut test::Bencher) { b.bytes = 99999; b.iter(|| vec![1u8; 99999]) }
        #[test] fn plain() {}]],
    }
    folder:sh "RUSTC_BOOTSTRAP=1 /usr/bin/rustc -O --test l.rs && { ./l --bench > out 2>&1; true; }"
    local cases = imported(folder, "out")
    local nanoseconds, megabytes = folder:read("out"):gsub(",", ""):match "(%d+) ns/iter .- = (%d+) MB/s"
    assert.same({ broken = "failed", fill = "ok" }, statuses(cases))
    assert.near(nanoseconds / 1e9, cases.fill.metrics.wall_time.values[1], 1e-15)
    assert.equal(megabytes * 1e6, cases.fill.metrics.bandwidth.values[1])
  end)

  it_with(HAS_PREBUILT, "Criterion is read", function()
    local function target(name, body)
      return ([[use criterion::*;
        fn all(c: &mut Criterion) {
          c.bench_function("same", |b| b.iter(|| vec![1u8; 999]));
          c.bench_function("%s", |b| b.iter(|| %s));
        }
        criterion_group!(group, all);
        criterion_main!(group);]]):format(name, body)
    end
    local long = "a name too long for its column"
    local folder = support.folder {
      ["Cargo.toml"] = [[bench = [{ name = "a", harness = false }, { name = "b", harness = false }]
        package = { name = "k", version = "0.1.0", edition = "2021" }
        dev-dependencies = { criterion = { version = "*", default-features = false } }
        profile.bench.package."*".opt-level = 0]],
      ["home/config.toml"] = 'source.crates-io.replace-with = "d"\nsource.d.directory = "/usr/share/cargo/registry"',
      ["benches/a.rs"] = target(long, "vec![1u8; 99999]"),
      ["benches/b.rs"] = target("broken", 'assert!(black_box(false), "no disk")'),
    }
    local flags = "--warm-up-time 1 --measurement-time 1 --sample-size 10 --nresamples 1001 --noplot"
    folder:sh(
      suites.WITH_CRITERION .. ("cargo bench --offline --no-fail-fast -- %s > out 2>&1; true"):format(flags),
      { PATH = "/usr/bin:/bin", CARGO_HOME = folder.path .. "/home" }
    )
    local cases = imported(folder, "out")
    assert.same({ ["a/same"] = "ok", ["b/same"] = "ok", [long] = "ok", broken = "failed" }, statuses(cases))
    contains(cases.broken.failure.message, "no disk")
    local estimates = json.decode(folder:read(("target/criterion/%s/new/estimates.json"):format(long)))
    local typical = estimates.slope ~= json.null and estimates.slope or estimates.mean
    assert.near(1, cases[long].metrics.wall_time.values[1] * 1e9 / typical.point_estimate, 1e-3)
  end)

  it_with("go version", "Go is read, and runs", function()
    local source = [[package p
      import "testing"
      var kept []byte
      func BenchmarkMake(b *testing.B) { for i := 0; i < b.N; i++ { kept = make([]byte, 64) } }
      func BenchmarkBroken(b *testing.B) { b.Fatal("no") }]]
    local folder =
      support.folder({ ["go.mod"] = "module m\n", ["a/a_test.go"] = source, ["b/b_test.go"] = source }, "go")
    local env = { GOCACHE = folder.path .. "/.cache", GOMAXPROCS = "2" }
    folder:sh("go test -bench . -benchtime 100000x -benchmem -count 2 ./... > out.txt; true", env)
    local cases = imported(folder, "out.txt")
    assert.same({ 64, 64 }, cases["m/b.BenchmarkMake-2"].metrics.bytes_per_op.values)
    assert.equal("failed", cases["m/a.BenchmarkBroken-2"].status)
    local report =
      folder:recipe("bench.go_benchmarks { runs = 1, warmup = 0 }"):json(0, "bench.lua -k *Make", { env = env })
    assert.same({ "go/a/BenchmarkMake", "go/b/BenchmarkMake" }, names(report))
    assert.same({ 64 }, support.values(support.case(report), "bytes_per_op"))
  end)

  it_with({ PYTHON, "-c", "import pyperf" }, "pyperf is read without its warm-ups", function()
    local folder = support.folder()
    folder:sh(
      '"$P" -m pyperf timeit -q -p 2 -n 3 -w 2 --min-time 0.001 --name sum -o out.json "sum(range(9))"',
      { P = PYTHON }
    )
    assert.equal(6, #imported(folder, "out.json").sum.metrics.wall_time.values)
  end)

  it_with({ PYTHON, "-c", "import asv" }, "asv is read with its parameters", function()
    local folder = support.repo {
      ["asv.conf.json"] = '{"version": 1, "project": "p", "repo": ".", "environment_type": "existing", "branches": ["main"]}',
      ["benchmarks/__init__.py"] = [[
def track_n(size, kind):
    if size == 3: raise RuntimeError
    return size * 10
track_n.params, track_n.param_names, track_n.unit = [ [1, 3], ["x"] ], ["size", "kind"], "things"
]],
    }
    local asv = '"$P" -m asv machine --yes; "$P" -m asv run -E existing --set-commit-hash $(git rev-parse HEAD); true'
    folder:sh(asv, { P = PYTHON, HOME = folder.path })
    local cases = imported(folder, "results")
    assert.same({ 10 }, cases["track_n[kind=x,size=1]"].metrics.value.values)
    assert.equal("failed", cases["track_n[kind=x,size=3]"].status)
  end)

  it_with({ PYTHON, "-c", "import memray" }, "memray is read", function()
    local folder = support.folder { ["a.py"] = "kept = bytearray(50_000_000)" }
    folder:sh('"$P" -m memray run -o a.bin a.py && "$P" -m memray stats --json -o s.json a.bin', { P = PYTHON })
    assert.near(5e7, result.center(imported(folder, "s.json")["s.json"].metrics.peak_memory), 5e6)
  end)

  it_with("hyperfine --version", "hyperfine is read", function()
    local folder = support.folder()
    folder:sh "hyperfine -N -i -r 3 --export-json out.json true false"
    local cases = imported(folder, "out.json")
    assert.same({ 3, 1 }, { #cases["true"].metrics.wall_time.values, cases["false"].exit_code })
  end)

  it_with("valgrind --version", "callgrind is read", function()
    local folder = support.folder()
    local said = folder:sh "valgrind --tool=callgrind --callgrind-out-file=out true 2>&1"
    assert.same({ tonumber(said:match "Collected : (%d+)") }, imported(folder, "out").out.metrics.instructions.values)
  end)

  it_with("perf stat -e task-clock true", "perf stat is read", function()
    local folder = support.folder()
    folder:sh "for run in 1 2; do perf stat -x ';' -e page-faults,task-clock --append -o out true; done"
    local first, second = folder:read("out"):match "(%d+);;page%-faults.-(%d+);;page%-faults"
    assert.same({ tonumber(first), tonumber(second) }, imported(folder, "out").out.metrics.page_faults.values)
  end)

  it_with("fio --version", "fio is read", function()
    local folder = support.folder()
    folder:sh "fio --name=j --size=1m --rw=write --output-format=json --output=out.json"
    local bandwidth = json.decode(folder:read "out.json").jobs[1].write.bw_bytes
    assert.same({ bandwidth }, imported(folder, "out.json").j.metrics.write_bandwidth.values)
  end)
end)
