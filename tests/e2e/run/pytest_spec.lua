-- Suites of pytest-benchmark and pytest-codspeed, as their projects configure them.
local json = require "bench.json"
local suites = require "support.suites"
local support = require "support"
local tables = require "bench.util.tables"

local it_with, contains, PYTHON = support.needing(it, pending), support.contains, suites.PYTHON
local HAS_PYTEST = { PYTHON, "-c", "import pytest_benchmark" }

local function repo_of(files, fields, project)
  local repo = support.repo(files)
  local recipe = 'bench.project { repo = ".", %s } bench.pytest_benchmark { python = %q, %s }'
  repo:recipe(recipe:format(project or "", PYTHON, fields or ""))
  return repo
end

local function statuses(report)
  local found = {}
  for _, case in ipairs(support.head(report).cases) do
    found[case.name:match "^pytest/(.*)$"] = case.status
  end
  return found
end

describe("a pytest suite", function()
  it_with(HAS_PYTEST, "runs in isolation, with one worker for several benchmarks", function()
    local test = "def test_%s(benchmark):\n    benchmark(sum, range(100))\n"
    local repo = repo_of({ ["test_it.py"] = test:format "a" .. test:format "b" }, nil, "isolate = true")
    local report = repo:json(0, "bench.lua --runs 2")
    assert.same({ ["test_it.py::test_a"] = "ok", ["test_it.py::test_b"] = "ok" }, statuses(report))
  end)

  it_with(HAS_PYTEST, "keeps each fixture for its scope, and takes all down", function()
    local notes = support.folder()
    local repo = repo_of({
      ["tests/conftest.py"] = [[
import os, pytest
def noting(scope):
    @pytest.fixture(scope=scope, autouse=True)
    def fixture():
        with open(os.environ["NOTES"], "a") as notes: print(os.getpid(), scope, file=notes)
        yield
        with open(os.environ["NOTES"], "a") as notes: print(os.getpid(), "end of", scope, file=notes)
    return fixture
per_session, per_module = noting("session"), noting("module")
@pytest.fixture(autouse=True)
def mode(monkeypatch): monkeypatch.setenv("MODE", "on")
]],
      ["tests/test_a.py"] = 'import os\ndef test_a(benchmark): assert benchmark(os.getenv, "MODE")\ntest_b = test_a\n',
      ["tests/test_c.py"] = 'import os\ndef test_c(benchmark): assert benchmark(os.getenv, "MODE")\n',
    }, ("env = { NOTES = %q }"):format(notes.path .. "/notes"))
    assert.equal(3, #support.head(repo:json(0, "bench.lua --runs 2")).cases)
    for _, lines in
      ipairs(tables.group(notes:lines "notes", function(line)
        return line:match "^%d+"
      end))
    do
      local life = table.concat(lines, ","):gsub("%d+ ", "")
      local modules = select(2, life:gsub("end of module", ""))
      assert.equal("session," .. ("module,end of module,"):rep(math.min(modules, 2)) .. "end of session", life)
    end
  end)

  local NOTING = [[
import os, time, pytest
def note(what):
    with open(os.environ["NOTES"], "a") as notes: print(what, file=notes)
]]
  local function paired(test, runs)
    local notes = support.folder()
    local repo = repo_of({ ["test_it.py"] = NOTING .. test }, ("env = { NOTES = %q }"):format(notes.path .. "/notes"))
    repo:commit { README = "words" }
    local outcome =
      repo:start("bench.lua --base HEAD~1 --time-limit 1h --no-confirm --format json --runs " .. runs):wait()
    local report = assert(json.decode(outcome.stdout), outcome.stderr)
    return support.head(report).cases[1], table.concat(notes:lines "notes", " ")
  end
  local function count(notes, word)
    return select(2, notes:gsub(word, ""))
  end

  it_with(HAS_PYTEST, "takes several turns from one slow set-up, and ends every test that it began", function()
    local case, notes = paired(
      'def test_it(benchmark):\n    note("up")\n    time.sleep(0.1)\n    benchmark(sum, range(100))\n    note("down")\n',
      5
    )
    assert.same({ "ok", 5, "B" }, { case.status, case.runs, case.metrics.call_peak_memory.unit })
    assert.equal("up down up down up up down down", notes)
  end)

  it_with(HAS_PYTEST, "gives a pedantic benchmark no more than its rounds from one set-up", function()
    local case, notes = paired(
      [[
def test_it(benchmark):
    note("up")
    time.sleep(0.1)
    items = [1, 2, 3, 4]
    benchmark.pedantic(lambda: time.sleep(items.pop() * 0 + 0.01), rounds=3, warmup_rounds=1)
]],
      5
    )
    assert.same({ "ok", 5 }, { case.status, case.runs })
    assert.is_true(count(notes, "up") <= 14, notes) -- with one for each call there would be 16 or more
  end)

  it_with(HAS_PYTEST, "runs a test whole if both sides cannot have it set up at once", function()
    local case, notes = paired(
      [[
@pytest.fixture
def lock():
    note("up")
    os.mkdir(os.environ["NOTES"] + ".lock")
    time.sleep(0.1)
    yield
    os.rmdir(os.environ["NOTES"] + ".lock")
def test_it(benchmark, lock):
    benchmark(sum, range(100))
]],
      4
    )
    assert.same({ "ok", 4 }, { case.status, case.runs })
    assert.is_true(count(notes, "up") > 8, notes)
  end)

  it_with(HAS_PYTEST, "follows addopts, but for what turns benchmarks off, and says what is left out", function()
    local repo = repo_of {
      ["pytest.ini"] = [[
[pytest]
addopts = --import-mode=importlib --benchmark-disable --benchmark-skip --strict-markers -m "not benchmark and not slow"
markers = slow
filterwarnings = error
]],
      ["a/test_speed.py"] = [[
import pytest
@pytest.mark.benchmark(group="a")
def test_a(benchmark, cache): benchmark(dict, target=1)
@pytest.mark.slow
def test_slow(benchmark): benchmark(int)
def test_plain(): pass
]],
      ["b/test_speed.py"] = "def test_b(benchmark): benchmark.pedantic(int, (), None, None)",
      ["b/test_broken.py"] = "import missing\ndef test_c(benchmark): pass",
      ["b/test_optional.py"] = "import pytest\npytest.importorskip('missing')\ndef test_d(benchmark): pass",
      ["b/test_unrelated.py"] = "import missing",
    }
    local _, said = repo:bench(0, "list")
    contains(said, "1 test left out, since pytest's options or conftest.py deselect them: a/test_speed.py::test_slow")
    contains(said, "neither the benchmark fixture nor its marker: a/test_speed.py::test_plain")
    local report = repo:json(3, "bench.lua --runs 1")
    assert.same({
      ["a/test_speed.py::test_a"] = "ok",
      ["b/test_speed.py::test_b"] = "ok",
      ["b/test_broken.py"] = "failed",
      ["b/test_optional.py"] = "skipped",
    }, statuses(report))
    contains(support.case(report, "pytest/b/test_broken.py").failure.message, "No module named 'missing'")
  end)

  it_with(HAS_PYTEST, "may be written for CodSpeed, with or without a plugin", function()
    local files = {
      ["conftest.py"] = [[
import pytest
now = 0
def spend(seconds):
    global now; now += seconds
@pytest.fixture(autouse=True)
def clock(monkeypatch): monkeypatch.setattr("time.perf_counter", lambda: now)
]],
      ["test_it.py"] = [[
import gc, pytest
from conftest import spend
@pytest.mark.benchmark
def test_marked(): spend(0.25); assert not gc.isenabled()
def test_called(codspeed_benchmark):
    spend(9); codspeed_benchmark.extra_info["a"] = 1; codspeed_benchmark(spend, seconds=0.5)
def test_pedantic(codspeed_benchmark):
    codspeed_benchmark.pedantic(spend, setup=lambda: spend(9) or ((0.125,), {}), teardown=lambda _: spend(9), rounds=5)
]],
    }
    for _, args in ipairs { "", '"-p", "no:benchmark"' } do
      local report = repo_of(files, ("args = { %s }"):format(args)):json(0, "bench.lua --runs 1")
      assert.same(
        { 0.25, 0.5, 0.125 },
        tables.map(support.head(report).cases, function(case)
          return support.values(case, "wall_time")[1]
        end)
      )
    end
  end)

  it_with(HAS_PYTEST, "has the memory of the benchmarked call, native or not, behind a larger set-up", function()
    local test = [[
import lib, mmap
def test_call(benchmark):
    len(b"x" * 150_000_000)
    benchmark(lambda: mmap.mmap(-1, lib.SIZE, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close())
]]
    local repo = repo_of { ["lib.py"] = "SIZE = 4 << 20", ["test_it.py"] = test }
    repo:commit { ["lib.py"] = "SIZE = 60 << 20" }
    local report = repo:json(1, "bench.lua --base HEAD~1 --runs 3 --no-confirm")
    local row = support.row(report, "pytest/test_it.py::test_call", "call_peak_memory")
    assert.equal("regressed", row.verdict)
    assert.near(4 << 20, row.base, 1 << 20)
    assert.near(60 << 20, row.head, 1 << 20)
    assert.is_true(support.row(report, "pytest/test_it.py::test_call", "peak_rss").head > 150e6)
  end)

  it_with(HAS_PYTEST, "fails where it loads the project from outside the build, unless that is meant", function()
    local other = support.folder { ["lib.py"] = "" }
    local files = {
      ["lib.py"] = "",
      ["test_it.py"] = ("import sys; sys.path.insert(0, %q)\nimport lib\ndef test_a(benchmark): benchmark(int)"):format(
        other.path
      ),
    }
    local failure = support.case(repo_of(files):json(3, "bench.lua --runs 1")).failure
    contains(failure.message, ("the project's module lib came from %s/lib.py"):format(other.path))
    repo_of(files, "check_origin = false"):bench(0, "bench.lua --runs 1")
  end)

  it_with(HAS_PYTEST, "is compared with the base's own file if the head's does not load there", function()
    local test = "from lib import %s\ndef test_a(benchmark): benchmark(int)\n"
    local repo =
      repo_of({ ["lib.py"] = "old = 1", ["test_it.py"] = test:format "old" }, "", 'overlay = { "test_it.py" }')
    repo:commit { ["lib.py"] = "old = new = 1", ["test_it.py"] = test:format "new" }
    local rows = repo:json(0, "bench.lua --base HEAD~1 --runs 1").comparisons[1].rows
    assert.same({ "pytest/test_it.py::test_a" }, tables.keys(tables.index(rows, "case")))
    assert.equal("paired", tables.index(rows, "metric").wall_time.method)
  end)
end)
