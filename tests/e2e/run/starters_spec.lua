-- The real harnesses, through the recipes that `bench init` writes.
local fs = require "bench.fs"
local suites = require "support.suites"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local it_with, contains, PYTHON = support.needing(it, pending), support.contains, suites.PYTHON
local NODE_MODULES = support.root .. "/node_modules"
local HAS_ASV = { PYTHON, "-c", "import asv, pytest_benchmark, pyperf" }

local function options(name)
  local path = name == "cargo_bench" and "/usr/bin:/bin" or fs.parent(PYTHON) .. ":" .. os.getenv "PATH"
  return { env = tables.merge(suites.offline(), { PATH = path }) }
end

describe("bench init finds", function()
  -- Each explanation takes ten seconds of both cores or more.
  math.randomseed(support.seed)
  local explained = support.sample(
    { "asv", "pyperf", "go_benchmarks", "google_benchmark", "pytest_benchmark", "vitest", "cargo_bench" },
    1
  )
  for name, about in pairs {
    asv = { HAS_ASV, "of_lib.time_first", "of_lib.time_second", "of_lib.time_third" },
    pytest_benchmark = {
      HAS_ASV,
      "pytest/test_lib.py::test_first",
      "pytest/test_lib.py::test_second",
      "pytest/test_lib.py::test_third",
    },
    pyperf = { HAS_ASV, "pyperf/first", "pyperf/second", "pyperf/third" },
    go_benchmarks = {
      { PYTHON, "-c", "import asv, shutil; assert shutil.which('go')" },
      "go/BenchmarkFirst",
      "go/BenchmarkSecond",
      "go/BenchmarkThird",
    },
    google_benchmark = {
      'test -e /usr/include/benchmark/benchmark.h -a -n "$BENCH_PYTHON"',
      "benchmark/speed/first",
      "benchmark/speed/second",
      "benchmark/speed/third[a]{b}",
    },
    cargo_bench = {
      'test -e "$BENCH_PREBUILT/stamp"',
      "cargo/speed/first",
      "cargo/speed/second",
      "cargo/speed/third (a+b)",
    },
    vitest = {
      { "test", "-x", NODE_MODULES .. "/.bin/vitest" },
      "vitest/lib.bench.js > a (group) > first",
      "vitest/lib.bench.js > a (group) > first again",
      "vitest/lib.bench.js > third",
    },
  } do
    it_with(about[1], name .. ", whose benchmarks are listed, run one by one, and explained", function()
      local repo, given = suites.repo(name, 50000), options(name)
      contains(repo:bench(0, "init"), name)
      if name == "vitest" then -- in place of the download
        local link = ("ln -s %s node_modules"):format(text.shell_quote(NODE_MODULES))
        repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("npm install %-%-no%-package%-lock", link) }
      elseif name == "cargo_bench" then
        repo:write {
          ["bench.lua"] = repo:read("bench.lua"):gsub("cargo bench %-%-no%-run", suites.WITH_CRITERION .. "%0"),
        }
      end
      local listed = text.split(text.trim(repo:bench(0, "list", given)), "\n")
      table.sort(listed)
      assert.same(tables.slice(about, 2), listed)
      if tables.contains(explained, name) then
        local report = repo:json(
          0,
          { "explain", "bench.lua", "-k", about[2], "--metric", "wall_time", "--runs", "4", "--layouts", "off" },
          given
        )
        assert.is_true(support.row(report, about[2], "wall_time").change > 4)
        local names = tables.pluck(report.explanations[1].causes, "name")
        assert.truthy(table.concat(names, " "):find(name == "vitest" and "[a-z]" or "work"))
      end
      local report = repo:json(0, { "bench.lua", "-k", about[4], "--runs", "1", "--base", "none" }, given)
      assert.same(
        { { about[4] }, "ok" },
        { tables.pluck(support.head(report).cases, "name"), support.case(report).status }
      )
    end)
  end

  it("asv's benchmarks in a repository of their own, and measures the one that they name", function()
    local measured, commit = support.repo { ["lib.py"] = "" }
    local repo = support.repo { ["asv.conf.json"] = require("bench.json").encode { version = 1, repo = measured.path } }
    repo:bench(0, "init")
    contains(repo:bench(0, "bench.lua --dry-run"), commit:sub(1, 9))
  end)

  it("a CodSpeed suite, with the requirements that the project declares, and overlays only its own files", function()
    local repo = support.repo {
      ["pyproject.toml"] = [[
[project]
[project.optional-dependencies]
tests = ["a"]
docs = ["b"]
[dependency-groups]
base = ["c>=1"]
benchmark = [{ include-group = "base" }, "pytest-codspeed"]
lint = ["d"]
]],
      ["requirements/test.txt"] = "",
      ["tests/benchmarks/test_a.py"] = "pytestmark = pytest.mark.benchmark",
      ["lib/test_b.py"] = "def test_b(codspeed_benchmark): pass",
    }
    repo:bench(0, "init")
    contains(repo:read "bench.lua", [[--quiet '.[tests]' 'c>=1' pytest-codspeed -r requirements/test.txt"]])
    contains(repo:read "bench.lua", 'overlay = { "lib/test_b.py", "tests/benchmarks" }')
  end)

  it("JMH's jar from Maven's and Gradle's files", function()
    local pom = "<uberjar.name>speed</uberjar.name> jmh-core maven-shade-plugin"
    for jar, files in pairs {
      ["b/target/speed.jar"] = { ["b/pom.xml"] = pom },
      ["build/libs/*-jmh.jar"] = { ["build.gradle.kts"] = 'id("me.champeau.jmh")' },
    } do
      local repo = support.repo(files)
      repo:bench(0, "init")
      contains(repo:read "bench.lua", ("bench.jmh { jar = %q }"):format(jar))
      assert.equal("jmh\n", (repo:bench(0, "list --no-build")))
    end
  end)
end)
