-- The real harnesses of Python.
local fs = require "bench.fs"
local suites = require "support.suites"
local support = require "support"
local tables = require "bench.util.tables"

local it_with, contains, PYTHON = support.needing(it, pending), support.contains, suites.PYTHON
local HAS_ASV = { PYTHON, "-c", "import asv, pytest_benchmark, pyperf" }

local function options()
  local path = fs.parent(PYTHON) .. ":" .. os.getenv "PATH"
  return { env = tables.merge(suites.offline(), { PATH = path }) }
end

describe("asv's benchmarks", function()
  local BENCHMARKS = [[
import os, time, lib
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_for_params
class Cached:
    params = ([1, 2], ["x", object()])
    param_names = ["size"]
    def setup_cache(self):
        print("cached", file=open(os.environ["NOTES"], "a"))
        open("data", "w").write("7")
        return 100
    def setup(self, cache, size, kind):
        if size == 2 and kind == "x": raise NotImplementedError
        self.extra = int(open("data").read())
    def track_sum(self, cache, size, kind): return cache + size + self.extra + lib.NUMBER
    track_sum.unit = "rows/s"
class Mutating:
    number = 1
    def setup(self): self.items = [1]
    def time_pop(self): self.items.pop()
def timeraw_sleep(): return "import time; time.sleep(0.05)"
def mem_list(): return [0] * 1000
def peakmem_block(): b"x" * 200_000_000
@skip_for_params([(1,)])
def time_some(n):
    if n == 2: raise SkipNotImplemented("later")
time_some.params = [1, 2]
def time_broken(): raise OSError("no disk")
def time_endless(): time.sleep(600)
time_endless.timeout = 3
]]

  it_with(HAS_ASV, "share a slow set-up among samples only where asv would, and are skipped by function", function()
    local repo = support.repo {
      ["asv.conf.json"] = '{"version": 1, "project": "p", "repo": ".", "environment_type": "existing"}',
      ["lib.py"] = "def quick(): return 1\ndef cached(): return 2\n",
      -- The clock is made up, so that no noise can look like a first call that is slower.
      ["benchmarks/__init__.py"] = [[
import os, time, lib
now = [0]
class Base:
    timer = staticmethod(lambda: now[0])
    def setup(self):
        print(type(self).__name__, file=open(os.environ["NOTES"], "a"))
        self.cost = 0.004
        time.sleep(0.01)
    def time_it(self): now[0] += 0.0005
class Fixed(Base):
    number = 1
class TornDown(Base):
    def teardown(self): pass
class WornOut(Base):
    def time_it(self): now[0] += self.cost; self.cost = 0.0005
class Prepared:
    def setup_cache(self): return lib.cached()
    def track_first(self, value): return value
    def track_second(self, value): return value
def time_quick(): lib.quick()
]],
    }
    local notes = support.folder()
    local env = tables.merge(options().env, { NOTES = notes.path .. "/notes" })
    repo:json(0, "asv.conf.json --runs 30 --base none --select all -k *time_it", { env = env })
    local counts = {}
    for _, name in ipairs(notes:lines "notes") do
      counts[name] = (counts[name] or 0) + 1
    end
    assert.is_true(counts.Base < 20, counts.Base)
    assert.is_true(math.min(counts.Fixed, counts.TornDown, counts.WornOut) > 30)

    repo:commit { ["lib.py"] = "def quick(): return 1\ndef cached(): return 1\n" }
    local report = repo:json(0, "asv.conf.json --runs 1 --no-confirm --merge-base HEAD~1", { env = env })
    local cases = tables.index(support.head(report).cases, "name")
    assert.same({ "ok", "ok" }, { cases["Prepared.track_first"].status, cases["Prepared.track_second"].status })
    assert.truthy(cases["Base.time_it"].unaffected_since)
  end)

  it_with(HAS_ASV, "run as in asv, under the names that its own results have", function()
    local repo = support.repo {
      ["speed/asv.conf.json"] = '{"version": 1, "project": "p", "repo": "..", "environment_type": "existing", "branches": ["main"], /* , */}',
      ["speed/benchmarks/__init__.py"] = BENCHMARKS,
      ["lib.py"] = "NUMBER = 1000",
    }
    local notes = support.folder()
    local env = tables.merge(options().env, { NOTES = notes.path .. "/notes", HOME = notes.path })
    local report = repo:json(3, "speed/asv.conf.json --runs 2 --select all", { env = env })
    local found, cases = {}, tables.index(support.head(report).cases, "name")
    for name, case in pairs(cases) do
      found[name] = case.status
    end
    assert.same({
      ["Cached.track_sum[param2=x,size=1]"] = "ok",
      ["Cached.track_sum[param2=x,size=2]"] = "skipped",
      ["Cached.track_sum[param2=<object object>,size=1]"] = "ok",
      ["Cached.track_sum[param2=<object object>,size=2]"] = "ok",
      ["Mutating.time_pop"] = "ok",
      timeraw_sleep = "ok",
      mem_list = "ok",
      peakmem_block = "ok",
      ["time_some[param1=1]"] = "skipped",
      ["time_some[param1=2]"] = "skipped",
      time_broken = "failed",
      time_endless = "timeout",
    }, found)
    local tracked = cases["Cached.track_sum[param2=x,size=1]"].metrics.value
    assert.same({ { 1108, 1108 }, "higher", { "cached" } }, { tracked.values, tracked.better, notes:lines "notes" })
    assert.equal("OSError: no disk", cases.time_broken.failure.message)
    assert.is_true(support.values(cases.timeraw_sleep, "wall_time")[1] >= 0.05)
    assert.is_true(support.values(cases["Mutating.time_pop"], "call_peak_memory")[1] < 1 << 20)
    assert.near(8056, support.values(cases.mem_list, "size")[1], 100)
    assert.near(2.3e8, support.values(cases.peakmem_block, "peak_memory")[1], 3e7)
    assert.equal("", repo:sh "git status --porcelain")

    local asv =
      'cd speed; "$P" -m asv machine --yes; "$P" -m asv run -q -E existing --set-commit-hash $(git rev-parse HEAD); true'
    repo:sh(asv, tables.merge(env, { P = PYTHON, ASV_PYTHONPATH = repo.path }))
    notes:bench(0, { "import", repo.path .. "/speed/results" })
    for name, case in pairs(tables.index(support.head(notes:json(0, "export")).cases, "name")) do
      assert.same({ name, true }, { name, cases[name] ~= nil })
      for metric in pairs(case.metrics) do
        assert.truthy(cases[name].metrics[metric])
      end
      found[name] = nil
    end
    assert.same({}, found)
  end)

  it_with(HAS_ASV, "are built by the configuration's commands, and their regression is bisected", function()
    local files = tables.merge(suites.files("asv", 1), {
      ["asv.conf.json"] = [[{"version": 1, "project": "lib", "repo": ".", "matrix": {"req": {"pyperf": [], "gone": null}, "env": {"FACTOR": ["3"]}},
        "build_command": ["return-code=any false", "OWN=x sh -c 'echo NUMBER = $(($(cat number) * FACTOR)) > lib.py; test ${{OWN}}{commit} = x$ASV_COMMIT'",
          "python -m pip wheel --no-deps -w {build_cache_dir} {build_dir}"]}]],
      ["benchmarks/of_lib.py"] = "import lib, pyperf\ndef track_number(): return lib.NUMBER\ndef track_other(): return 1\n",
      number = "100",
    })
    local repo, given = support.folder({}, "project"), options()
    repo:sh "git init -q"
    repo:commit(files)
    repo:bench(0, "asv.conf.json --runs 3", given)
    local culprit = repo:commit { number = "200" }
    repo:commit { other = "x" }
    local finding = repo:json(1, "asv.conf.json --no-explain", given).findings[1]
    assert.same(
      { culprit, "of_lib.track_number", 300, 600 },
      { finding.commit, finding.rows[1].case, finding.rows[1].base, finding.rows[1].head }
    )
    contains(repo:bench(0, "asv.conf.json", given), "no new commit")
  end)

  it_with(HAS_ASV, "run in asv's environment, which has no other copy of the project, in each variant", function()
    local released, given = support.folder(suites.files("asv", 1)), options()
    released:sh('echo "SIZE = 0" > lib.py; "$P" -c "import backend; backend.build_wheel(\'.\')"', { P = PYTHON })
    given.env.PIP_FIND_LINKS = given.env.PIP_FIND_LINKS
      .. " file://"
      .. released.path:gsub("%W", function(byte)
        return byte ~= "/" and ("%%%02X"):format(byte:byte()) or nil
      end)
    local repo = support.repo(tables.merge(suites.files("asv", 1), {
      ["asv.conf.json"] = [[{"version": 1, "project": "lib", "repo": ".", "pythons": ["2.1", "3"],
        "matrix": {"req": {"lib": []}, "env_nobuild": {"FACTOR": ["2", "3"]}},
        "install_command": ["in-dir={env_dir} python -m pip install {wheel_file}"]}]],
      ["pyproject.toml"] = suites.PYPROJECT:gsub("requires = %[%]", 'requires = ["pyperf"]'),
      ["lib.py"] = "SIZE = 100",
      ["benchmarks/of_lib.py"] = [[
import os, subprocess, pyperf
def track_size():
    assert len(os.environ["ASV_COMMIT"]) == 40
    return int(subprocess.check_output(["python", "-c", "import lib; print(lib.SIZE)"])) * int(os.environ["FACTOR"])
]],
    }))
    for variant, value in pairs { default = 200, ["py3-FACTOR2"] = 200, ["py3-FACTOR3"] = 300 } do
      local report = repo:json(0, { "asv.conf.json", "--runs", "1", "--force", "--variant", variant }, given)
      assert.same({ variant, { value } }, { variant, support.values(support.case(report), "value") })
    end
  end)

  it("have their configuration's mistakes named by line", function()
    local folder = support.folder { ["asv.conf.json"] = '{\n// one\n"repo": ".",\n"a" 1}' }
    contains(select(2, folder:bench(2, "asv.conf.json")), "asv.conf.json: not valid JSON: line 4")
  end)
end)

describe("pytest-benchmark's tests", function()
  it_with(
    HAS_ASV,
    "keep their fixtures, assertions, skips and pedantic rounds, and import the commit's own code",
    function()
      local repo = support.repo {
        ["src/lib.py"] = "NUMBER = 1",
        ["conftest.py"] = "import pytest\n@pytest.fixture\ndef items(): return [1]\n",
        ["test_it.py"] = [[
import lib, pytest
def test_asserts(benchmark): assert benchmark(lambda: lib.NUMBER) == 2
def test_once(benchmark, items): benchmark.pedantic(items.pop)
def test_rounds(benchmark): benchmark.pedantic(list.pop, setup=lambda: (([1],), {}), rounds=50)
def test_skipped(benchmark): pytest.skip("later")
]],
      }
      repo:recipe(('bench.project { repo = "." } bench.pytest_benchmark { python = %q, runs = 3 }'):format(PYTHON))
      local cases = support.head(repo:json(3, "bench.lua")).cases
      assert.same({ "failed", "ok", "ok", "skipped" }, tables.pluck(cases, "status"))
      assert.same({ "assert 1 == 2", "Skipped: later" }, { cases[1].failure.message, cases[4].reason })
    end
  )
end)

describe("pyperf's scripts", function()
  it_with(HAS_ASV, "run in each of pyperformance's ways, and one that is broken fails alone", function()
    local folder = support.folder {
      ["bm_a/run_benchmark.py"] = [[
import pyperf
runner = pyperf.Runner()
runner.argparser.add_argument("kind")
kind = runner.parse_args().kind
runner.bench_time_func(kind, lambda loops: loops * len(kind) / 1000)
]],
      ["bm_a/pyproject.toml"] = '[tool.pyperformance]\nextra_opts = ["one"]\n',
      ["bm_a/bm_three.toml"] = "[tool.pyperformance]\nextra_opts = ['three']\n",
      ["bm_b/run_benchmark.py"] = "import missing",
    }
    folder:recipe(('bench.pyperf { scripts = "bm_*/run_benchmark.py", python = %q, runs = 1 }'):format(PYTHON))
    local report = folder:json(3, "bench.lua")
    assert.near(0.003, support.values(support.case(report, "pyperf/one"), "wall_time")[1], 1e-12)
    assert.near(0.005, support.values(support.case(report, "pyperf/three"), "wall_time")[1], 1e-12)
    contains(support.case(report, "pyperf/bm_b").failure.output, "No module named 'missing'")
  end)
end)
