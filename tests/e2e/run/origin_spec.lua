-- A case runs its own commit's code, and the benchmark that it asked for.
local support = require "support"
local tables = require "bench.util.tables"

local contains = support.contains

describe("a program of the build", function()
  it("fails where it would load another copy of the project's library", function()
    local other = support.folder { ["own.c"] = "int own(void) { return 0; }" }
    other:sh "cc -shared -fPIC own.c -o libown.so"
    local repo = support.repo {
      ["own.c"] = "int count; int own(void) { return count; }",
      ["main.c"] = "int own(void); int main(void) { return own(); }",
    }
    local recipe = [[
      bench.project {
        repo = ".",
        build = "cc -shared -fPIC own.c -o libown.so && cc main.c -L. -lown -o main",
        env = { LD_LIBRARY_PATH = %q },
      }
      bench.workload { name = "main", command = { "./main" } }
    ]]
    repo:recipe(recipe:format(other.path))
    local failure = support.case(repo:json(3, "bench.lua --runs 1")).failure
    contains(failure.message, ("it would run %s/libown.so, and not this commit's own libown.so"):format(other.path))
    repo:recipe(recipe:format "{build}")
    repo:bench(0, "bench.lua --runs 1")
  end)
end)

describe("a harness's answer", function()
  local function report_of(status, printed)
    local folder = support.folder { printed = printed }
    folder:recipe [[
      bench.workload { name = "own", format = "go", discover = "echo BenchmarkA; echo BenchmarkB", command = "cat printed" }
    ]]
    return folder:json(status, "bench.lua --runs 1")
  end

  it("is not stored under another benchmark's name", function()
    local cases = support.head(report_of(3, "BenchmarkA 1 5 ns/op\n")).cases
    assert.same({ "ok", "failed" }, tables.pluck(cases, "status"))
    contains(cases[2].failure.message, "bench asked the harness for BenchmarkB, and it ran BenchmarkA")
  end)

  it("is picked from those of its neighbours", function()
    local report = report_of(0, "BenchmarkA 1 5 ns/op\nBenchmarkB 1 7 ns/op\n")
    assert.near(7e-9, support.values(support.case(report, "own/BenchmarkB"), "wall_time")[1], 1e-15)
    assert.equal(2, #support.head(report).cases)
  end)

  it("fails its case if another case has given it already", function()
    local report = report_of(3, "BenchmarkC 1 5 ns/op\nBenchmarkD 1 7 ns/op\n")
    local message = support.case(report, "own/BenchmarkB").failure.message
    assert.equal("it reports the benchmark own/BenchmarkC, and so does own/BenchmarkA", message)
  end)
end)

describe("bench list", function()
  it("takes --repo, suggests a near name, and fails with the end of a broken build's log", function()
    local repo, folder = support.repo { names = "first\nsecond" }, support.folder()
    folder:recipe [[
      bench.project { build = "cat names >/dev/null" }
      bench.workload { name = "own", format = "go", discover = "cat names", command = "true" }
    ]]
    assert.equal("own/first\nown/second\n", (folder:bench(0, { "list", "--repo", repo.path })))
    contains(select(2, folder:bench(2, { "list", "--repo", repo.path, "-k", "secnod" })), 'did you mean "second"?')
    repo:commit { names = false }
    contains(select(2, folder:bench(3, { "list", "--repo", repo.path })), "cat: names: No such file")
  end)
end)
