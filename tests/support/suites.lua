-- Small projects for each harness. In each, the benchmark "first" does as much work as SIZE says.
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local suites = {}

suites.PYTHON = os.getenv "BENCH_PYTHON" or "python3"

suites.PREBUILT = os.getenv "BENCH_PREBUILT" or "/nonexistent"

-- A command that starts Cargo's folder off with Criterion compiled.
suites.WITH_CRITERION = ("cp -a %s/criterion/target . && "):format(text.shell_quote(suites.PREBUILT))

local wheels

-- The variables with which pip, Cargo and Go need no network.
function suites.offline()
  if not wheels then
    wheels = support.folder({}, "wheels").path
    local names = { "asv_runner", "pympler", "wheel", "build", "pytest-benchmark", "py-cpuinfo", "pyperf" }
    assert(process.output(tables.flatten(suites.PYTHON, support.root .. "/tests/support/wheels.py", wheels, names)))
  end
  local crates = os.getenv "BENCH_CRATES" or "/usr/share/cargo/registry"
  local home = support.folder(
    { ["config.toml"] = ('source.crates-io.replace-with = "d"\nsource.d.directory = %q'):format(crates) },
    "cargo"
  )
  return {
    PIP_NO_INDEX = "1",
    PIP_FIND_LINKS = wheels,
    PIP_DISABLE_PIP_VERSION_CHECK = "1",
    CARGO_HOME = home.path,
    GOCACHE = home.path .. "/go",
  }
end

-- A build back end of its own, so that pip needs no other. It packs the project's lib.py.
suites.PYPROJECT =
  '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n[project]\nname = "lib"\nversion = "1"\n'
suites.BACKEND = [[
import glob, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    name = "lib-1-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.write(glob.glob("**/lib.py", recursive=True)[0], "lib.py")
        wheel.writestr("lib-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lib\nVersion: 1\n")
        wheel.writestr("lib-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("lib-1.dist-info/RECORD", "")
    return name
]]

local PYTHON_LIBRARY = [[
def work(count):
    total = 0
    for index in range(count):
        total += index * index
    return total
def first(): return work(SIZE)
def second(): return sorted(str(index) for index in range(300))
def third(): return {index: index for index in range(500)}
]]

local PROJECTS = {
  pytest_benchmark = {
    ["lib.py"] = PYTHON_LIBRARY,
    ["test_lib.py"] = [[
import lib
def test_first(benchmark): benchmark(lib.first)
def test_second(benchmark): benchmark(lib.second)
def test_third(benchmark): benchmark(lib.third)
]],
  },
  pyperf = {
    ["lib.py"] = PYTHON_LIBRARY,
    ["benchmarks/bm_lib.py"] = [[
import lib, pyperf
runner = pyperf.Runner()
for function in lib.first, lib.second, lib.third:
    runner.bench_func(function.__name__, function)
]],
  },
  asv = {
    ["lib.py"] = PYTHON_LIBRARY,
    ["pyproject.toml"] = suites.PYPROJECT,
    ["backend.py"] = suites.BACKEND,
    [".gitignore"] = "env\nresults\n__pycache__\n.asv-machine.json\n",
    ["asv.conf.json"] = [[{
      // "repo": "https://example.org/a//b",
      "version": 1, "project": "lib", "repo": ".", "branches": ["main"], "environment_type": "virtualenv",
      "build_command": ["python -m pip wheel --no-deps -w {build_cache_dir} {build_dir}",],
    }]],
    ["benchmarks/__init__.py"] = "",
    ["benchmarks/of_lib.py"] = [[
import lib
def time_first(): lib.first()
def time_second(): lib.second()
def time_third(): lib.third()
]],
  },
  google_benchmark = {
    ["CMakeLists.txt"] = [[cmake_minimum_required(VERSION 3.10)
      project(p CXX)
      option(P_BENCHMARKS "" OFF)
      if(P_BENCHMARKS)
        find_package(benchmark REQUIRED)
        add_executable(speed speed.cc)
        target_link_libraries(speed benchmark::benchmark_main)
      endif()]],
    ["speed.cc"] = [[#include <benchmark/benchmark.h>
      __attribute__((noinline)) static void work(long count) {
        unsigned long x = 1;
        for (long i = 0; i < count; i++) { x = (x ^ x >> 3) * 31 + i; benchmark::DoNotOptimize(x); }
      }
      static void first(benchmark::State& s) { for (auto _ : s) work(SIZE); }
      static void second(benchmark::State& s) { for (auto _ : s) work(300); }
      static void third(benchmark::State& s) { for (auto _ : s) work(5000); }
      BENCHMARK(first); BENCHMARK(second); BENCHMARK(third)->Name("third[a]{b}");]],
  },
  go_benchmarks = {
    ["go.mod"] = "module m\n",
    ["m_test.go"] = [[package m
import "testing"
var kept uint64
//go:noinline
func work(count int) { x := kept; for i := 0; i < count; i++ { x = (x ^ x >> 3) * 31 + uint64(i) }; kept = x }
func BenchmarkFirst(b *testing.B) { for i := 0; i < b.N; i++ { work(SIZE) } }
func BenchmarkSecond(b *testing.B) { for i := 0; i < b.N; i++ { work(300) } }
func BenchmarkThird(b *testing.B) { for i := 0; i < b.N; i++ { work(5000) } }
]],
  },
  cargo_bench = {
    ["Cargo.toml"] = [[bench = [{ name = "speed", harness = false }]
      package = { name = "k", version = "0.1.0", edition = "2021" }
      dev-dependencies = { criterion = { version = "*", default-features = false } }
      profile.bench.package."*".opt-level = 0]],
    ["src/lib.rs"] = [[#[inline(never)]
      pub fn work(count: u64) -> u64 { (0..count).fold(1, |x: u64, i| (x ^ x >> 3).wrapping_mul(31).wrapping_add(i)) }]],
    ["benches/speed.rs"] = [[use criterion::*;
      fn all(c: &mut Criterion) {
        c.bench_function("first", |b| b.iter(|| k::work(black_box(SIZE))));
        c.bench_function("second", |b| b.iter(|| k::work(black_box(300))));
        c.bench_function("third (a+b)", |b| b.iter(|| k::work(black_box(5000))));
      }
      criterion_group!(group, all);
      criterion_main!(group);]],
  },
  vitest = {
    ["package.json"] = '{"type": "module"}',
    ["lib.js"] = "export const work = (count) => Array.from({ length: count }, (_, i) => i * i)\nexport const first = () => work(SIZE)\n",
    ["lib.bench.js"] = [[import { bench, describe } from "vitest"
      import { first, work } from "./lib.js"
      const short = { time: 50, warmupTime: 20 }
      describe("a (group)", () => {
        bench("first", first, short)
        bench("first again", () => work(300), short)
        bench.skip("later", () => {})
      })
      bench("third", () => work(5000), short)]],
  },
}

function suites.files(name, size)
  local files = {}
  for path, content in pairs(PROJECTS[name]) do
    files[path] = content:gsub("SIZE", size)
  end
  return files
end

-- A repository whose last commit takes "first" from 1000 steps to this many.
function suites.repo(name, size, more)
  local repo = support.folder({}, "project")
  repo:sh "git init -q"
  repo:commit(tables.merge(suites.files(name, 1000), more))
  return repo, repo:commit(tables.merge(suites.files(name, size), more))
end

return suites
