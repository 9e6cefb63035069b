-- Every planted change here is large or exact, so that no spec depends on the machine's noise.
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local services = require "support.services"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks
local it_with = support.needing(it, pending)
local PYTHON = os.getenv "BENCH_PYTHON" or "python3"
local SAMPLER = fs.parent(fs.parent(process.bench)) .. "/libexec/bench/bench-sample"
local it_sampling = process.run({ SAMPLER, "/dev/null", "1000000", "true" }).ok and it or pending

-- Two commits: the files with each «OLD|NEW» as it was, and as it becomes.
local function changed(files, workload, build, more)
  local repo = support.folder()
  repo:sh "git init -q && echo bench.lua > .git/info/exclude"
  repo:recipe(([[bench.project { name = "p", repo = ".", ref = "main", build = %q }
    bench.workload { name = "w", %s } %s]]):format(build or "true", workload, more or ""))
  for _, side in ipairs { "%1", "%2" } do
    local versions = {}
    for name, content in pairs(files) do
      versions[name] = content:gsub("«(.-)|(.-)»", side)
    end
    repo:commit(versions)
  end
  return repo
end

local function explained(repo, flags, options)
  return repo:json(0, "explain bench.lua --runs 10 " .. (flags or "--metric wall_time"), options).explanations[1]
end

local function first(explanation, fields)
  local cause = assert(explanation.causes[1], json.encode(explanation))
  return tables.map(require("bench.util.text").words(fields), function(field)
    return cause[field] or false
  end)
end

local LOOPS = [[
volatile unsigned long sink;
#define APART __attribute__((noinline))
static inline __attribute__((always_inline)) void spin(long n) {
  for (long i = 0; i < n; i++) sink += i;
}
APART void steady(void) {
  for (long i = 0; i < 20000000; i++) sink ^= i;
}
]]
local SLOWER = LOOPS
  .. [[
APART void work(void) {
  for (long i = 0; i < «10000000|60000000»; i++) sink += i * 3;
}
]]
local MAIN, CC, RUN = "int main(void) { steady(); work(); return 0; }\n", "cc -O2 -g -o w w.c", 'command = { "./w" }'

describe("an explanation of time #uninstrumented", function()
  it_sampling("names the function, with its place, its interval and the files for other viewers", function()
    local repo = changed({ ["w.c"] = SLOWER .. MAIN }, RUN, CC)
    local found = explained(repo)
    assert.same({ "work", "w.c", 9, true }, first(found, "name file line changed"))
    local cause = found.causes[1]
    assert.is_true(
      0 < cause.interval[1] and cause.interval[1] < cause.difference and cause.difference < cause.interval[2]
    )
    assert.same({ "perf_events", "s", 10, true }, { found.method, found.unit, found.pairs, found.layouts })
    assert.near(cause.head - cause.base, cause.difference, 1e-12)
    assert.truthy(repo:read(".bench/" .. found.artifacts[2]):find "main;work %d+\n")
    contains(repo:read(".bench/" .. found.artifacts[1]), ">work</button>")
    local again = repo:json(0, { "explain", ".bench/" .. found.artifacts[2], ".bench/" .. found.artifacts[3] })
    assert.equal("work", again.explanations[1].causes[1].name)
  end)

  it_sampling("credits inlined code to its source function, and names the caller that the diff touches", function()
    local source = LOOPS .. "APART void work(void) {\n  spin(«10000000|60000000»);\n}\n" .. MAIN
    assert.same(
      { "spin", false, "work", true },
      first(explained(changed({ ["w.c"] = source }, RUN, CC)), "name changed caller caller_changed")
    )
  end)

  it_sampling("covers a thread in a shared library of a child process, and demangles C++", function()
    local files = {
      ["l.cc"] = "namespace text {\ntemplate <class T> struct Hash {\n"
        .. SLOWER:gsub("^volatile", "static inline volatile"):gsub("APART void", "static APART void")
        .. "};\n}\nvoid *run(void *) { text::Hash<int>::steady(); text::Hash<int>::work(); return 0; }\n",
      ["w.cc"] = "#include <pthread.h>\nvoid *run(void *);\nint main() { pthread_t t; pthread_create(&t, 0, run, 0); return pthread_join(t, 0); }\n",
    }
    local build =
      [[c++ -std=c++17 -O2 -g -shared -fPIC -o libl.so l.cc && c++ -o w w.cc -L. -ll -pthread -Wl,-rpath,'$ORIGIN']]
    assert.same(
      { "text::Hash<int>::work", "l.cc", true },
      first(explained(changed(files, 'command = "./w; true"', build)), "name file changed")
    )
  end)

  it_sampling("counts only marked regions", function()
    local source = '#include "bench_marks.h"\n'
      .. SLOWER
      .. [[
APART void prepare(void) {
  for (long i = 0; i < «1000|60000000»; i++) sink -= i;
}
int main(void) { prepare(); bench_start(); steady(); work(); bench_stop(); prepare(); return 0; }
]]
    local found = explained(changed({ ["w.c"] = source }, RUN, CC .. ' -I"$BENCH_MARKERS"'))
    assert.equal("work", found.causes[1].name)
    assert.is_nil(tables.index(found.causes, "name").prepare)
  end)

  it_sampling("explains one benchmark of a suite", function()
    local source = SLOWER .. "int main(int n, char **words) { steady(); if (words[1][0] == 'b') work(); return 0; }\n"
    local repo = changed({ ["w.c"] = source }, [[discover = "echo a; echo b", command = { "./w", "{benchmark}" }]], CC)
    assert.same({ "work" }, first(explained(repo, "-k w/b --metric wall_time"), "name"))
    contains(select(2, repo:bench(2, "explain bench.lua --runs 1")), "needs one case")
  end)

  it_sampling("says how a stripped program can keep its symbols", function()
    contains(
      explained(changed({ ["w.c"] = SLOWER .. MAIN }, RUN, "cc -O2 -s -o w w.c")).notes[1],
      "w has no symbols. Build it without -s"
    )
  end)

  it("falls back on counting instructions where the kernel refuses to sample", function()
    local repo = changed({ ["w.c"] = SLOWER:gsub("0000000", "000000") .. MAIN }, RUN, CC)
    repo:sh(("cc -o .git/refuse %q"):format(support.root .. "/tests/support/refuse.c"))
    local words = {
      ".git/refuse",
      "perf_event_open",
      process.bench,
      "explain",
      "bench.lua",
      "-r3",
      "--metric=wall_time",
      "--format=json",
    }
    local found = json.decode(assert(process.output(words, { cwd = repo.path }))).explanations[1]
    assert.same({ "callgrind", "work" }, { found.method, found.causes[1].name })
    contains(found.notes[1], "a seccomp filter")
  end)

  it("names a Python script's function, in a thread behind a shell, within its marks", function()
    local script = [[
import os, sys, threading
sys.path.insert(0, os.environ["BENCH_MARKERS"])
sys.dont_write_bytecode = True
import bench_marks
def steady():
    return sum([i % 7 for i in range(200000)])
def prepare():
    return sum([i % 7 for i in range(«1|1200000»)])
def work():
    total = 0
    for i in range(«100000|5000000»):
        total += i
prepare()
with bench_marks.region():
    steady()
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
]]
    local found = explained(changed({ ["w.py"] = script }, ('command = "%s w.py; true"'):format(PYTHON)))
    assert.same({ "work", "w.py", 9, true }, first(found, "name file line changed"))
    assert.is_nil(tables.index(found.causes, "name").prepare)
  end)

  it("names the work on an event loop's thread, and not the frames that wait for it", function()
    local script = [[
import asyncio, threading
def decode():
    total = 0
    for i in range(«40000|1600000»):
        total += i
async def read():
    await asyncio.sleep(0)
    decode()
loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()
for _ in range(5):
    asyncio.run_coroutine_threadsafe(read(), loop).result()
]]
    local found = explained(changed({ ["w.py"] = script }, ('command = "%s w.py"'):format(PYTHON)))
    assert.same({ "decode", true }, first(found, "name changed"))
    for _, cause in ipairs(found.causes) do
      assert(not cause.name:find "wait" and not cause.name:find "select", cause.name)
    end
  end)

  it("names the source of a Python function that runs from an installed copy", function()
    local files = { ["src/lib.py"] = "def work():\n    for _ in range(«200000|8000000»):\n        pass\n" }
    local fields = [[setup = "mkdir -p env/site-packages; cp src/lib.py env/site-packages",
      env = { PYTHONPATH = "{build}/env/site-packages" }, command = { %q, "-c", "import lib; lib.work()" }]]
    local found = explained(changed(files, fields:format(PYTHON)))
    assert.same({ "work", "src/lib.py", true }, first(found, "name file changed"))
  end)

  it("gives a function no more time than the whole run gained", function()
    local files = {
      ["w.py"] = "def work():\n    for _ in range(«400000|8000000»):\n        pass\nwork()\n",
      ["start.sh"] = "i=0; while [ $i -lt 40000 ]; do i=$((i + 1)); done",
    }
    local report = changed(files, ('command = "sh start.sh; %s w.py"'):format(PYTHON)):json(
      0,
      "explain bench.lua --runs 8 --metric wall_time --profiler python"
    )
    local explanation, row = report.explanations[1], tables.index(report.comparisons[1].rows, "metric").wall_time
    assert.same({ "work", true }, first(explanation, "name changed"))
    assert(explanation.causes[1].difference < 3 * (row.head - row.base), json.encode(explanation))
  end)

  it("says what the diff touches in isolation too", function()
    local repo = changed(
      { ["w.py"] = "def work():\n    for _ in range(«200000|8000000»):\n        pass\nwork()\n" },
      ('command = "%s w.py"'):format(PYTHON)
    )
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("bench.project {", "%0 isolate = true,") }
    assert.same({ "work", true }, first(explained(repo), "name changed"))
  end)

  local LUA =
    "local function steady() for _ = 1, 1e6 do end end\nlocal function work()\n  for _ = 1, «5e5|5e6» do end\nend\nsteady() work()\n"

  it("names a function of a workload that is written in Lua", function()
    local repo = changed({ ["w.lua"] = LUA }, 'run = function() dofile "w.lua" end')
    assert.same({ "work", "w.lua", 2, true }, first(explained(repo), "name file line changed"))
  end)

  it_with("lua5.4 -v", "names a function of a Lua script", function()
    assert.same(
      { "work", true },
      first(explained(changed({ ["w.lua"] = LUA }, 'command = "lua5.4 w.lua"')), "name changed")
    )
  end)

  it("names the system call and its file, for waiting and for I/O", function()
    local script = "sleep «0.01|0.15»; head -c «1000|501000» /dev/zero > out.bin"
    local repo = changed({ ["w.sh"] = script }, 'command = "sh w.sh"')
    local found = explained(repo)
    assert.same({ "strace", "clock_nanosleep" }, { found.method, found.causes[1].name })
    assert.same({ "write out.bin", 500000 }, first(explained(repo, "--metric write_bytes"), "name difference"))
  end)
end)

describe("an exact explanation #uninstrumented", function()
  local SMALL = LOOPS:gsub("20000000", "200000")

  it("of instructions gives each function's count", function()
    local source = SMALL
      .. "APART void work(void) {\n  for (long i = 0; i < «100000|200000»; i++) sink += i;\n}\n"
      .. MAIN
    local cause = explained(
      changed({ ["w.c"] = source }, RUN .. ", simulate = true, timing = false", CC),
      "--metric instructions"
    ).causes[1]
    assert.same(
      { "work", 0, { cause.difference, cause.difference } },
      { cause.name, cause.difference % 100000, cause.interval }
    )
  end)

  for what, source in pairs {
    renamed = "APART void «old|new»(void) { spin(300000); }\nAPART void work(void) { «old|new»(); sink++; }\n",
    inlined = "«APART|static inline» void part(void) { spin(300000); }\nAPART void work(void) { part(); sink++; }\n",
    split = "«|APART void part(void) { spin(200000); }»\nAPART void work(void) { «spin(200000)|part()»; spin(100000); }\n",
  } do
    it("shows no gain beside a loss for a function that was " .. what, function()
      local repo =
        changed({ ["w.c"] = SMALL .. source .. MAIN }, RUN .. ", simulate = true, timing = false", "cc -O2 -o w w.c")
      assert.same({}, explained(repo, "--metric instructions").causes)
    end)
  end

  local TABLE = [[
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) char *table(size_t size) {
  return memset(malloc(size), 1, size);
}
__attribute__((noinline)) char *load(void) {
  char *loaded = table(«1|11» << 20);
  return loaded[1] ? loaded : 0;
}
char *volatile kept[2];
int main(void) { kept[0] = table(1 << 22); kept[1] = load(); return 0; }
]]
  for method, command in pairs { heaptrack = RUN, massif = 'command = "./w; true"' } do
    it("of native memory names the site, with " .. method, function()
      local found = explained(changed({ ["w.c"] = TABLE }, command, "cc -O1 -g -o w w.c"), "--metric peak_rss")
      assert.same({ "table", 10 << 20, "load", true }, first(found, "name difference caller caller_changed"))
      assert.equal(method, found.method)
    end)
  end

  it_with({ PYTHON, "-c", "import memray" }, "of Python's memory names the site", function()
    local script = "def load():\n    return bytearray(«1|11» << 20)\nkept = load()\n"
    local found =
      explained(changed({ ["w.py"] = script }, ('command = { %q, "w.py" }'):format(PYTHON)), "--metric peak_rss")
    assert.same({ "load", "w.py", 2, 10 << 20 }, first(found, "name file line difference"))
  end)

  it("of CPython's statistics names the misses and failures", function()
    local counts = [[
opcode[LOAD_ATTR].execution_count : 100
opcode[LOAD_ATTR].specialization.hit : «9000|6000»
opcode[LOAD_ATTR].specialization.miss : «100|3000»
opcode[LOAD_ATTR].specialization.failure_kinds[3] : «10|300»
opcode[CALL].specialization.miss : «5|9000»
]]
    local repo = changed({ stats = counts }, 'command = "cat stats", format = "pystats", timing = false')
    local found = explained(repo, "--metric opcode[LOAD_ATTR].hit_rate")
    assert.same(
      { { "opcode[LOAD_ATTR] miss", "opcode[LOAD_ATTR] failure_kinds[3]" }, { 2900, 290 } },
      { tables.pluck(found.causes, "name"), tables.pluck(found.causes, "difference") }
    )
  end)
end)

describe("explain = true", function()
  local SIZE = [[timing = false, command = 'echo size $(stat -c %s w) B lower exact >> "$BENCH_METRICS"']]
  local SOURCE =
    { ["w.c"] = "const char other[9000] = {1};\nconst char blob[«100|10340»] = {1};\nint main(void) { return 0; }\n" }
  local function sized(plan, more)
    return changed(
      SOURCE,
      SIZE,
      "cc -o w w.c",
      ('bench.rule { metric = "peak_*", ignore = true } bench.plan { %s } %s'):format(
        plan or "explain = true",
        more or ""
      )
    )
  end

  it("names the symbol in the mail, the issue and the JSON, for the commit that triage found", function()
    local service <close> = services()
    local repo = sized(
      ('explain = true, triage = true, publish = { { "github_issue", repository = "o/r", api_url = %q } }'):format(
        service.url
      )
    )
    local options = { env = { GITHUB_TOKEN = service.token } }
    repo:bench(0, "bench.lua --ref HEAD~1", options)
    repo:commit()
    local stdout, stderr = repo:bench(1, "bench.lua --output-dir .git/out", options)
    assert.truthy(stdout:find "Why w size regressed\n +%+10 KiB  blob +w.c:2, changed\n", stdout)
    assert.equal(1, select(2, stderr:gsub("profiling", "")))
    contains(service.issues()[1].body, "- `blob` +10 KiB: `w.c:2`, changed")
    assert.equal(10240, json.decode(repo:read ".git/out/report.json").explanations[1].causes[1].difference)
    contains(repo:bench(0, "findings -v"), "blob")
    lacks(select(2, repo:bench(0, "bench.lua", options)), "profiling")
  end)

  it("explains the percentiles of one latency once, and says how to repeat it in a named store", function()
    local repo = changed(
      { slow = "«1|2»" },
      [[runs = 2, command = 'for p in 50 90; do echo latency_p$p $(cat slow) s lower exact; done >> "$BENCH_METRICS"']],
      nil,
      [[bench.rule { metric = { "*_time", "peak_*" }, ignore = true }
      bench.profiler { name = "own", order = 0, exact = true,
        profile = function(_, case) return { wait = case.side == "head" and 2 or 1 }, { unit = "s" } end }]]
    )
    local stdout = repo:bench(1, "bench.lua --explain --store elsewhere")
    assert.same({ 2, 1 }, { select(2, stdout:gsub("\n  w  latency_p", "")), (select(2, stdout:gsub("\nWhy ", ""))) })
    assert.truthy(stdout:find "To repeat it: [^\n]* %-%-store [^\n]*elsewhere", stdout)
  end)

  it("says that -g would give more, only of a build without it #uninstrumented", function()
    for flags, count in pairs { [""] = 1, ["-g"] = 0 } do
      local source = { ["w.c"] = "int main(void) { volatile int n = 0; while (n < «1000|90000») n++; }\n" }
      local repo = changed(source, 'command = { "./w" }, timing = false, simulate = true', "cc -o w w.c " .. flags)
      assert.equal(
        count,
        select(2, repo:bench(0, "explain bench.lua --metric instructions"):gsub("%-g would give", ""))
      )
    end
  end)

  it("is in a pull request's comment, also when another job sends it, with both sides' profiles", function()
    local repo = sized()
    local report = repo:json(1, "bench.lua --merge-base HEAD~1 --output-dir .git/out")
    contains(repo:read ".git/out/report.md", "- `blob` +10 KiB")
    for _, path in ipairs(report.explanations[1].artifacts) do
      contains(repo:read((".git/out/%s/%s"):format(support.head(report).commit, path)), "blob")
    end
    local service <close> = services()
    repo:bench(
      0,
      "publish .git/out/report.json --store .git/other --to github --pr 7",
      { env = { GITHUB_TOKEN = service.token, GITHUB_REPOSITORY = "o/r", GITHUB_API_URL = service.url } }
    )
    contains(service.comments()[1].body, "- `blob` +10 KiB")
  end)

  it("is off by default, and explains a working tree's changes with the flag", function()
    local repo = sized ""
    repo:write {
      ["bench.lua"] = repo:read("bench.lua"):gsub('ref = "main", ', ""),
      ["w.c"] = repo:read("w.c"):gsub("9000", "29000"),
    }
    lacks(repo:bench(1, "bench.lua"), "Why")
    assert.same(
      { "other", 20000, true },
      first(repo:json(1, "bench.lua --explain").explanations[1], "name difference changed")
    )
  end)

  it("takes a recipe's own profiler", function()
    local own =
      'bench.profiler { name = "mine", profile = function(_, case) return { ["main;parse"] = case.side == "base" and 100 or 200, ["main;lex"] = 100 } end }'
    local found = sized(nil, own):json(1, "bench.lua").explanations[1]
    assert.same({ "mine", { "parse" } }, { found.method, tables.pluck(found.causes, "name") })
  end)

  it("takes the example's profiler from a file", function()
    local repo = changed(
      { ["w.sh"] = [[echo '{"load": 0.5, "query;parse": «0.25|1»}' > "${TRACE_FILE:-/dev/null}"]] },
      'command = "sh w.sh"'
    )
    local flags = {
      "explain",
      "bench.lua",
      "-r4",
      "--metric=wall_time",
      "--load",
      support.root .. "/examples/plugins/own_trace.lua",
    }
    assert.same({ "parse", 0.75, "query" }, first(repo:json(0, flags).explanations[1], "name difference caller"))
  end)

  it("changes no verdict and loses no report when a profiler fails, or kills bench", function()
    local failing = 'bench.profiler { name = "mine", profile = function() %s end }'
    for body, said in pairs {
      ['error "broken"'] = "broken",
      ["return { 1 }"] = "must return numbers by stack",
      ['return nil, "no such tool"'] = "no such tool",
    } do
      local stdout = sized('explain = true, profiler = "mine"', failing:format(body)):bench(1, "-q bench.lua")
      assert.truthy(stdout:find("Regressed.*not explained: [^\n]*" .. said), stdout)
    end
    local repo = sized(nil, failing:format 'os.execute "kill -KILL $PPID"')
    assert.equal(9, repo:start("bench.lua"):wait().signal)
    assert.truthy(repo:bench(1, "-q bench.lua"):find "Regressed.*not explained: profiling was cut short")
  end)

  it("names the package of a tool that is missing", function()
    local repo, tools = sized(), support.folder({}, "tools")
    repo:bench(1, "bench.lua --no-explain")
    tools:sh 'for tool in git sh cc as ld stat; do ln -s "$(command -v $tool)" .; done'
    contains(
      repo:bench(1, "bench.lua --force", { env = { PATH = tools.path } }),
      "not explained: symbols: readelf is not installed (the package is binutils)\n"
    )
  end)
end)

describe("bench explain OLD NEW", function()
  local function of_files(folder, old, new)
    return folder:json(0, { "explain", old or "old", new or "new" }).explanations[1]
  end

  it("reads folded stacks, and says that there are no intervals", function()
    local folder =
      support.folder { old = "main;parse 100\nmain;lex 50\n", new = "\u{feff}main;parse 180\r\nmain;lex 50\r\n\r\n" }
    assert.same(
      { { name = "parse", base = 100, head = 180, difference = 80, inclusive_difference = 80, caller = "main" } },
      of_files(folder).causes
    )
    contains(folder:bench(0, "explain old new"), "no intervals")
  end)

  it("names the function that holds a difference which is spread over its callees", function()
    local function spread(weight)
      return "main;other 10000\n"
        .. table.concat(support.series_of(40, function(index)
          return ("main;render;part%d %d\n"):format(index, weight)
        end))
    end
    assert.same(
      { "render", true, 800 },
      first(of_files(support.folder { old = spread(100), new = spread(120) }), "name inclusive difference")
    )
    local renamed = spread(100):gsub("render", "draw")
    assert.same({}, of_files(support.folder { old = spread(100), new = renamed }).causes)
  end)

  it("keeps names as text in the terminal, in Markdown and in the flame graph", function()
    local name = "<script>alert(1)</script> @all `x` \27]0\7"
    local folder = support.folder { old = name .. " 1\n", new = name .. " 9\n" }
    lacks(folder:bench(0, "explain old new --output-dir out"), "\27")
    lacks(folder:read "out/flame-graph.html", "<script>alert")
    contains(folder:bench(0, "explain old new --format markdown"), "`` <script>alert(1)</script> @all `x`")
  end)

  it("refuses what is no profile, with the place", function()
    local folder = support.folder {
      good = "a 1\n",
      bad = "a 1\nb many\n",
      other = "{}",
      counts = "events: Ir\nfn=a\n1 5\n",
      cut = "\10\4\8\1\16\0012\0002\9a",
    }
    for file, said in pairs {
      bad = "bad:2: ",
      other = "no profile that bench can read",
      counts = "counts instructions",
      cut = "no whole pprof",
      absent = "cannot read",
    } do
      contains(select(2, folder:bench(2, "explain good " .. file)), said)
    end
  end)

  local function recorded(command)
    local repo = changed({ ["w.c"] = SLOWER .. MAIN }, RUN)
    repo:sh(("for side in new old; do %s && %s; git checkout -q HEAD~1 || true; done"):format(CC, command))
    return of_files(repo)
  end

  it("reads callgrind's files #uninstrumented", function()
    local found = recorded "valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file=$side ./w"
    assert.same(
      { "instructions", "work", "main", 0 },
      { found.metric, found.causes[1].name, found.causes[1].caller, found.causes[1].difference % 50000000 }
    )
  end)

  it_with("perf record -o /dev/null -e cpu-clock true", "reads perf script, with and without stacks", function()
    for _, flag in ipairs { "", "--call-graph dwarf" } do
      local found = recorded(
        "perf record -q -N -e cpu-clock -F 999 " .. flag .. " -o .git/data ./w && perf script -i .git/data > $side"
      )
      assert.same({ "perf_script", "s", "work" }, { found.method, found.unit, found.causes[1].name })
    end
  end)

  it_with("go version", "reads Go's pprof", function()
    local folder = support.folder {
      ["go.mod"] = "module w\n",
      ["w.go"] = [[package main
import ("os"; "runtime"; "runtime/pprof"; "strconv")
var kept []byte
//go:noinline
func load(size int) { kept = make([]byte, size<<20) }
func main() {
  runtime.MemProfileRate = 1
  size, _ := strconv.Atoi(os.Args[1]); load(size); runtime.GC()
  pprof.WriteHeapProfile(os.Stdout)
}]],
    }
    folder:sh(
      "go build -o w . && ./w 1 > old && ./w 11 > new",
      { GOCACHE = folder.path .. "/.cache", GOFLAGS = "-buildvcs=false" }
    )
    assert.same({ "main.load", 10 << 20, "main.main" }, first(of_files(folder), "name difference caller"))
  end)
end)
