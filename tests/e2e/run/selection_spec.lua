-- select = "affected": which cases a commit can affect.
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local contains, PYTHON = support.contains, require("support.suites").PYTHON

local PLAN = [[bench.plan { select = "affected", runs = 2, warmup = 0, %s }
  bench.rule { metric = { "*_time", "peak_*" }, ignore = true }
]]

local function project(files, workloads, fields, plan)
  local repo = support.repo(files)
  repo:sh "echo bench.lua >> .git/info/exclude"
  local declared = ('bench.project { name = "p", repo = ".", ref = "main", %s }\n'):format(fields or "")
  repo:recipe(declared .. PLAN:format(plan or "") .. workloads)
  return repo
end

local function sized(name, command, more)
  local line = ([[echo "size $(%s) B lower exact" >> "$BENCH_METRICS"]]):format(command)
  return ("bench.workload { name = %q, command = %q, %s }\n"):format(name, line, more or "")
end

local function measured(report)
  local cases = tables.filter(support.head(report).cases, function(case)
    return not case.unaffected_since
  end)
  return tables.keys(tables.index(cases, "name"))
end

-- The cases that are measured for a commit with these files.
local function after(repo, files, flags)
  repo:commit(files)
  local outcome = repo:start("bench.lua --no-triage --format json " .. (flags or "")):wait()
  assert.is_true(outcome.code <= 1, outcome.stderr)
  return measured(json.without_nulls(json.decode(outcome.stdout)))
end

local TWO = sized("a", "cat a") .. sized("b", "cat b")

describe("a case that uses nothing which a commit changes", function()
  it("is unchanged without a run, leaves no gap, and shows as carried over", function()
    local repo = project({ a = "100", b = "100" }, TWO .. sized("c", "echo >> " .. "{recipe_dir}/.git/runs; cat a"))
    local first = support.head(repo:json(0, "bench.lua")).commit
    local runs, second = repo:read ".git/runs", repo:commit { README = "words" }
    contains(repo:bench(0, "bench.lua"), "no regression; 3 cases unaffected")
    assert.equal(runs, repo:read ".git/runs")
    contains(repo:bench(0, "bench.lua"), "no new commit")
    local row = repo:json(0, "export").comparisons[2].rows[1]
    assert.same({ "a", "unchanged", "unaffected", "settled" }, { row.case, row.verdict, row.basis, row.status })
    assert.same({}, repo:json(0, "findings").gaps)
    local carried = repo:json(0, "history -k a --metric size").series[1].carried
    assert.same({ 1, second, first, 100 }, { #carried, carried[1].commit, carried[1].since, carried[1].value })
    assert.same({ "a", "b", "c" }, measured(repo:json(0, "bench.lua --select all")))
  end)

  it("keeps its base, and the commit that does change it is named", function()
    local repo = project({ a = "100", b = "100" }, TWO)
    local first = support.head(repo:json(0, "bench.lua")).commit
    assert.same({ "b" }, after(repo, { b = "100\n" }))
    assert.same({}, after(repo, { README = "words" }))
    local culprit = repo:commit { a = "200" }
    local stdout, stderr = repo:bench(1, "bench.lua -v --format json")
    local report = json.decode(stdout)
    contains(stderr, "a is measured, since the commit touches a")
    contains(stderr, "is not measured, since it is the same to a as an end")
    assert.equal(first, support.case(report, "a").pairing.base_commit)
    assert.equal(culprit, report.findings[1].commit)
    assert.equal(1, support.row(repo:json(1, "compare HEAD~1 HEAD"), "a", "size").change)
  end)

  it("is skipped on a pull request with an empty store", function()
    local repo = project({ a = "100", b = "100" }, TWO)
    repo:sh "git checkout -qb change"
    repo:commit { b = "200" }
    local report = repo:json(1, "bench.lua --ref change --merge-base main")
    assert.same({ "b" }, measured(report))
    assert.equal(1, support.row(report, "b", "size").change)
  end)

  it("is known to a fresh machine from the results repository", function()
    local remote = support.folder()
    remote:sh "git init -q --bare"
    local counted = sized("a", ("echo >> %s/runs; cat a"):format(text.shell_quote(remote.path)))
    local repo = project({ a = "100" }, counted, nil, ('publish = { { "repository", url = %q } }'):format(remote.path))
    repo:bench(0, "bench.lua")
    local runs = remote:read "runs"
    assert.same({}, after(repo, { README = "words" }, "--store .git/fresh"))
    assert.equal(runs, remote:read "runs")
  end)

  it("takes the benchmarks that its harness reports with it", function()
    local harness = 'bench.workload { name = "go", format = "go", command = "cat results" }'
    local repo = project({ results = "BenchmarkA 1 5 ns/op\nBenchmarkB 1 5 ns/op\n" }, harness)
    repo:bench(0, "bench.lua")
    assert.same({}, after(repo, { README = "words" }))
    assert.same({}, repo:json(0, "findings").gaps)
  end)

  it("does not take another case with it whose name begins like its own", function()
    local repo = project({ a = "100", b = "100" }, sized("a", "cat a", 'tags = "one"') .. sized("a/b", "cat b"))
    repo:bench(0, "bench.lua")
    repo:commit { b = "200" }
    assert.equal(1, #support.head(repo:json(0, "bench.lua --tag one")).cases)
    assert.equal(1, support.row(repo:json(1, "bench.lua"), "a/b", "size").change)
  end)

  it("gets spare time, which finds what its footprint has missed", function()
    -- A file's permissions for others are no part of its state.
    local repo = project({ a = "1", mode = "600" }, sized("a", "stat -c %a a"), 'build = "chmod $(cat mode) a"')
    repo:bench(0, "bench.lua")
    assert.same({}, after(repo, { mode = "666" }, "--time-limit 1h"))
    local culprit = repo:sh "git rev-parse HEAD"
    repo:commit { README = "words" }
    assert.equal(culprit:match "%x+", repo:json(1, "bench.lua --time-limit 1h").findings[1].commit)
  end)
end)

describe("a footprint", function()
  it("has what a case looked for in vain, what it listed, and its inputs", function()
    local repo = project(
      { a = "1", ["data/x"] = "1", ["other/y"] = "1" },
      sized("sought", "cat override 2>/dev/null || cat a")
        .. sized("listed", "ls data | wc -l")
        .. sized("entered", "cd other && wc -c < y")
        .. sized("named", "echo 1", 'inputs = "*.conf"')
    )
    repo:bench(0, "bench.lua")
    assert.same({ "sought" }, after(repo, { override = "1" }))
    assert.same({}, after(repo, { a = "2", ["data/x"] = "2" }))
    assert.same({ "listed" }, after(repo, { ["data/z"] = "1" }))
    assert.same({ "entered" }, after(repo, { ["other/y"] = "2" }))
    assert.same({ "named" }, after(repo, { ["etc/new.conf"] = "1" }))
  end)

  it("takes programs for equal that differ in comments, build ids, folders and dates", function()
    local main =
      '#include <stdio.h>\nint answer(void);\nint main(void) { fputs(__DATE__ __TIME__ FOLDER, stderr); printf("%d", answer()); }\n'
    local build =
      [[sleep 1; cc -g -shared -fPIC f.c -o libf.so && cc -g -DFOLDER="\"$PWD\"" main.c -L. -lf "-Wl,-rpath,$PWD" -o main]]
    local repo = project(
      { ["main.c"] = main, ["f.c"] = "int answer(void) { return 1; }\n" },
      sized("c", "./main"),
      ("build = %q"):format(build)
    )
    repo:bench(0, "bench.lua --base none")
    assert.same({}, after(repo, { ["main.c"] = "// a comment\n" .. main }))
    assert.same({ "c" }, after(repo, { ["f.c"] = "int answer(void) { return 2; }\n" }, "--layouts off"))
  end)

  it("is not trusted where the case can tell the commits apart in another way", function()
    local port = require("bench.host.system").free_port()
    local repo = project(
      { a = "1", ["id.sh"] = "echo ${#BENCH_COMMIT}" },
      sized("any", "cat a", 'inputs = "any"')
        .. sized("variable", "sh id.sh")
        .. sized("git", "git rev-parse HEAD | wc -c")
        .. sized("socket", ("bash -c ': > /dev/tcp/127.0.0.1/%d' 2>/dev/null; cat a"):format(port))
        .. sized("function", "cat a", 'setup = function(case) io.open(case.build .. "/a"):close() end')
        .. sized("harmless", "cat a", "setup = function(case) assert(case.scratch) end")
    )
    repo:bench(0, "bench.lua")
    assert.same({ "any", "function", "git", "socket", "variable" }, after(repo, { README = "words" }))
  end)

  it("is not waited for beyond a part of the time limit", function()
    local slow_if_traced = "grep -q 'TracerPid:.0' /proc/self/status || sleep 1000; cat a"
    local repo = project({ a = "100" }, sized("a", slow_if_traced))
    repo:commit { README = "words" }
    local _, stderr = repo:bench(0, "bench.lua --merge-base HEAD~1 --time-limit 30 -v")
    contains(stderr, "a is measured, since the time limit leaves no time to learn what it uses")
  end)

  it("does not hold once the recipe, or a file outside the repository, has changed", function()
    local outside = support.folder { number = "1" }
    local repo =
      project({ b = "1" }, sized("a", "cat " .. text.shell_quote(outside.path .. "/number")) .. sized("b", "cat b"))
    repo:bench(0, "bench.lua")
    outside:write { number = "2" }
    assert.same({ "a" }, after(repo, { README = "1" }))
    assert.same({}, after(repo, { README = "2" }))
    repo:write { ["bench.lua"] = repo:read "bench.lua" .. '\nbench.rule { metric = "size", limit = "1MiB" }' }
    assert.same({ "a", "b" }, after(repo, { README = "3" }))
  end)
end)

describe("a Python case", function()
  local LIBRARY = [[
"""About it."""
LIMIT = 3
def used(step=1):
    """Its words."""
    return 10 + step
def unused():
    return 20
def lazy():
    yield 1
def compiled():
    return 30
class Thing:
    @property
    def size(self):
        return 40
]]
  local function python(name, code)
    return sized(name, ("python3 -c %q"):format("import lib; " .. code))
  end
  local function edited(repo, old, new)
    return after(repo, { ["lib.py"] = repo:read("lib.py"):gsub(text.escape_pattern(old), new) })
  end

  it("depends on the functions that it ran, and on all that is outside a function", function()
    local repo = project(
      { ["lib.py"] = LIBRARY },
      python("used", "print(lib.used())")
        .. python("property", "print(lib.Thing().size)")
        .. python("code", "print(lib.compiled.__code__.co_consts[-1])")
        .. python("source", "print(len(open(lib.__file__).read()))")
        .. python("words", "print(len(lib.used.__doc__))")
        .. python("thread", "import threading as t; t.Thread(target=lambda: print(lib.used())).start()")
    )
    local ALL = { "code", "property", "source", "thread", "used", "words" }
    repo:bench(0, "bench.lua")
    assert.same({ "source" }, edited(repo, "return 20", "return  21 # a comment"))
    assert.same({ "source", "thread", "used" }, edited(repo, "return 10", "return 11"))
    assert.same({ "property", "source" }, edited(repo, "return 40", "return 41"))
    assert.same({ "code", "source" }, edited(repo, "return 30", "return 31"))
    assert.same({ "source", "words" }, edited(repo, "Its words.", "Other words."))
    assert.same(ALL, edited(repo, "step=1", "step=2"))
    assert.same(ALL, edited(repo, "yield 1", "return 1"))
    assert.same(ALL, after(repo, { ["threading.txt"] = "", ["lib/__init__.py"] = repo:read "lib.py" }))
  end)

  support.needing(it, pending)({ PYTHON, "-c", "import pytest_benchmark" }, "of pytest is skipped too", function()
    local tests =
      "import lib\ndef test_used(benchmark): benchmark(lib.used)\ndef test_unused(benchmark): benchmark(lib.unused)\n"
    local suite = ("bench.pytest_benchmark { python = %q }"):format(PYTHON)
    local repo = project({ ["lib.py"] = LIBRARY, ["test_lib.py"] = tests, README = "words" }, suite)
    assert.same(
      { "pytest/test_lib.py::test_used" },
      after(
        repo,
        { ["lib.py"] = LIBRARY:gsub("return 10", "return 11"), README = "more" },
        "--merge-base HEAD~1 --no-confirm"
      )
    )
  end)

  it("depends on its package's release, and not on the version that git gives each commit", function()
    local INSTALL = [[
version=$(cat release).dev$(git rev-list --count HEAD)+g$(git rev-parse --short HEAD)
info=site/lib-$version.dist-info
mkdir -p $info && cp lib.py site
printf "# file generated by setuptools-scm\n__version__ = version = '%s'\n" $version >site/_version.py
printf 'Name: lib\nVersion: %s\nRequires-Dist: %s\n\n' $version $(cat needs) | cat - README >$info/METADATA
for file in site/*.py $info/METADATA; do echo "${file#site/},sha256=$(sha256sum <$file),1"; done >$info/RECORD
]]
    local function installed(name, code)
      return sized(name, ("cd site && python3 -c %q"):format("import importlib.metadata as m, lib; " .. code))
    end
    local repo = project(
      { ["lib.py"] = LIBRARY, ["install.sh"] = INSTALL, release = "3.1", needs = "a", README = "words" },
      installed("module", "import _version; print(lib.used())")
        .. installed("metadata", "print(len(m.requires('lib')) + len(m.files('lib')))"),
      'build = "sh install.sh"'
    )
    repo:bench(0, "bench.lua")
    assert.same({}, after(repo, { README = "other words", ["site/NEWS"] = "words" }))
    assert.same({ "module" }, edited(repo, "return 10", "return 11"))
    assert.same({ "metadata" }, after(repo, { needs = "b" }))
    assert.same({ "metadata", "module" }, after(repo, { release = "3.2" }))
  end)

  it("depends on whole files where its functions cannot be watched", function()
    local repo = project(
      { ["lib.py"] = LIBRARY },
      python("watched", "print(lib.used())") .. sized("alone", "python3 -E -c 'import lib; print(lib.used())'")
    )
    repo:bench(0, "bench.lua")
    assert.same({ "alone" }, edited(repo, "return 20", "return 21"))
  end)
end)
