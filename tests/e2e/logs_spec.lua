-- Other tools' files as they really come: inside CI logs, several in one, and with odd values.
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks, read = support.contains, support.lacks, support.imported
local STAMP = "2026-03-02T10:15:00.1234567Z"

describe("a CI service's log", function()
  for service, prefix in pairs {
    ["gh run view"] = "bench (linux)\tRun it\t" .. STAMP .. " ",
    GitLab = STAMP .. " 01O ",
    ["Jenkins's pipelines"] = "[2026-03-02T10:15:00.123Z] ",
    Jenkins = "10:15:00 ",
    TeamCity = "[10:15:00] :\t [Step 1/2] ",
    Buildkite = "\27_bk;t=1772446500000\7",
    ["Cloud Build"] = 'Step #1 - "bench": ',
    kubectl = "2026-03-02T11:15:00.123456789+01:00 ",
    act = "[CI/bench]   | ",
    ["docker compose"] = "bench-1  | ",
    ["docker build in GitHub"] = STAMP .. " #12 3.456 ",
  } do
    it("of " .. service .. " gives what the plain output does, also where only some lines have its prefix", function()
      for _, example in ipairs(require "support.formats") do
        local is_wanted = tables.contains({ "criterion", "divan", "jmh", "catch2", "iai-callgrind" }, example.name)
        local prefixed = is_wanted
          and example.text:gsub("^ ", ""):gsub("[^\n]+", function(line)
            return prefix .. line
          end)
        if prefixed then
          assert.same(example.holds, (read("Starting\n" .. prefixed .. "\n")))
        end
      end
    end)
  end

  it("of GitLab has a line that came in pieces as one", function()
    local log = ("T 01O test a ... \nT 01E a warning\nT 01O+bench:  5 ns/iter (+/- 1)\n"):gsub("T ", STAMP .. " ")
    assert.same({ a = { wall_time = 5e-9 } }, (read(log)))
  end)

  it("of a whole workflow keeps its jobs' equal names apart", function()
    local lines = tables.map({ { "linux", "A 1 5" }, { "linux", "B 1 6" }, { "mac", "A 1 7" } }, function(line)
      return ("%s\tRun\t%s Benchmark%s ns/op\n"):format(line[1], STAMP, line[2])
    end)
    assert.same({
      ["linux:BenchmarkA"] = { wall_time = 5e-9 },
      BenchmarkB = { wall_time = 6e-9 },
      ["mac:BenchmarkA"] = { wall_time = 7e-9 },
    }, (read(table.concat(lines))))
  end)

  it("is not taken for a table with dates in it", function()
    for _, rows in ipairs {
      "date,case,value\n2026-03-02T10:15:00Z ,a,1\n",
      "case\tvalue\tdate\na\t1\t2026-03-02T10:15:00Z\n",
      "case\tvalue\tdate\na\t1\t2026-03-02T10:15:00Z \n",
    } do
      assert.same({ a = { value = 1 } }, (read(rows)))
    end
  end)

  it("is cleaned alike when it is large enough to be read in pieces", function()
    local row = STAMP .. " a,1," .. ("x"):rep(1000) .. "\n"
    local _, cases = read(STAMP .. " case,value,note\n" .. row:rep(9000))
    assert.same({ { "a" }, 9000 }, { tables.keys(cases), #cases.a.metrics.value.values })
  end)
end)

describe("a log of several harnesses", function()
  local LOG = [[
     Running benches/a.rs (target/release/build/k/0a1b2c3d4e5f6071/out/a-0a1b2c3d4e5f6071)
same    time:   [1 ms 2 ms 3 ms]
     Running benches/b.rs (target/release/deps/b-1a2b3c4d5e6f7081)
same    time:   [2 ms 3 ms 4 ms]
     Running benches/counts.rs (target/release/deps/counts-1a2b3c4d5e6f7081)
counts::g::small
  Instructions:    52140|N/A    (*********)
     Running benches/own.rs (target/release/deps/own-1a2b3c4d5e6f7081)
took 15 jiffies
BenchmarkGo 1 5 ns/op
{
  "results": [{"command": "true", "mean": 1}]
}
Name (time in us)     Min     Max
]]

  it("gives the benchmarks of each", function()
    local names = { "BenchmarkGo", "a/same", "b/same", "counts::g::small", "true" }
    assert.same(names, tables.keys((read(LOG))))
    local folder = support.folder { log = LOG }
    folder:recipe 'bench.workload { name = "w", command = "cat log", format = "criterion", runs = 1, warmup = 0 }'
    local report, stderr = folder:json(0, "bench.lua")
    assert.same({ 52140 }, support.values(support.case(report, "w/counts::g::small"), "instructions"))
    contains(stderr, "this output of pytest-benchmark is not read")
  end)

  it("warns of output that it does not read", function()
    local folder = support.folder { log = LOG:gsub("BenchmarkGo[^\n]*", ""), table = "Name (time in us)  Min\n" }
    local _, stderr = folder:bench(0, "import log")
    contains(stderr, "the output of the target own is in no format that bench knows")
    contains(stderr, "log:14: this output of pytest-benchmark is not read; give it --benchmark-json")
    lacks(stderr, "target counts")
    contains(select(2, folder:bench(0, "import log --from criterion")), "its output of iai-callgrind is not read")
    contains(select(2, folder:bench(2, "import table")), "give it --benchmark-json")
  end)
end)

describe("a file", function()
  local function compared(status, old, new)
    return support.folder({ old = old, new = new }):json(status, "compare old new").comparisons[1]
  end

  it("has a rate as higher is better, in every format", function()
    for _, content in ipairs {
      '{"commit_hash": "a", "results": {"track_a": 5}, "benchmarks": {"track_a": {"unit": "rows/s"}}}',
      '[{"name": "a time", "unit": "ops/sec", "value": 5}]',
      '{"benchmarks": [{"metadata": {"name": "a", "unit": "MB/s"}, "runs": [{"values": [5]}]}]}',
      "BenchmarkA 1 5 requests-per-second\n",
      "a  time: [1 Hz 2 Hz 3 Hz]\n",
      "case,value,unit\na,5,GFLOPS\n",
    } do
      local _, case = next(select(2, read(content)))
      assert.same({ content, "higher" }, { content, select(2, next(case.metrics)).better })
    end
  end)

  it("of BenchmarkDotNet has no generated id in a name", function()
    local function file(id, mean)
      local job = '{"FullName": "A", "DisplayInfo": "A: Job-%s(Runtime=.NET %d)", "Statistics": {"Mean": %d}}'
      return ('{"HostEnvironmentInfo": {}, "Benchmarks": [%s, %s]}'):format(
        job:format(id, 8, mean),
        job:format("Q" .. id:sub(2), 9, 5)
      )
    end
    local row = compared(1, file("ABCDEF", 10), file("UVWXYZ", 20)).rows[1]
    assert.same({ "A[job=Runtime=.NET 8]", "regressed" }, { row.case, row.verdict })
  end)

  it("of hyperfine is compared while its exit status stays the same", function()
    local function file(code, time)
      return json.encode {
        results = { { command = "grep", mean = time, times = { time, time }, exit_codes = { code, code } } },
      }
    end
    assert.equal("regressed", compared(1, file(1, 1), file(1, 2)).rows[1].verdict)
    assert.equal("its exit status changed from 0 to 1", compared(3, file(0, 2), file(1, 1)).rows[1].reason)
    assert.equal("exit status 127", compared(3, file(127, 1), file(127, 1)).rows[1].reason)
  end)

  it("of pytest-benchmark has a test that raised as failed, or says that it may have", function()
    local entry = '{"fullname": "t.py::test_%s", "stats": {"median": 1}}'
    local old = ('{"benchmarks": [%s, %s]}\n'):format(entry:format "a", entry:format "b[x - y]")
    local new = ('{"benchmarks": [%s]}\n'):format(entry:format "a")
    contains(compared(0, old, new).notes[1], "t.py::test_b[x - y] may have failed")
    local printed = "FAILED t.py::test_b[x - y] - OSError: no disk\n"
    local row = compared(3, old, printed .. new).rows[2]
    assert.same({ "t.py::test_b[x - y]", "OSError: no disk" }, { row.case, row.reason })
    local folder = support.folder { printed = printed, new = new }
    folder:recipe 'bench.workload { name = "w", format = "pytest-benchmark", output = "{scratch}/o", runs = 1, command = "cat printed; cp new {scratch}/o; exit 1" }'
    assert.equal("failed", support.case(folder:json(3, "bench.lua"), "w/t.py::test_b[x - y]").status)
  end)

  it("of Google Benchmark has less memory as better, and keeps its date and machine", function()
    local folder = support.folder {
      input = [[{"context": {"date": "2026-01-04T03:00:00+01:00", "num_cpus": 8},
        "benchmarks": [{"name": "A", "real_time": 1, "allocs_per_iter": 2, "max_bytes_used": 64}]}]],
    }
    folder:bench(0, "import input")
    local head = support.head(folder:json(0, "export"))
    local metrics = head.cases[1].metrics
    assert.same(
      { "lower", "lower", "B" },
      { metrics.allocs_per_iter.better, metrics.max_bytes_used.better, metrics.max_bytes_used.unit }
    )
    assert.same({ "2026-01-04T02:00:00Z", 8 }, { head.date, head.machine.cores })
    folder:bench(0, "import input --date 2026-02-01 --project later")
    assert.equal("2026-02-01T00:00:00Z", support.head(folder:json(0, "export")).date)
  end)

  it("that cannot be used is refused with the place, and no Lua error", function()
    for content, message in pairs {
      ['{"benchmarks": [{"runs": []}, {"metadata": {}}]}'] = "input: benchmarks[1].runs: not valid as pyperf: it is missing",
      ['[{"benchmark": "a", "primaryMetric": {"score": 1}}, {"benchmark": "b", "primaryMetric": 5}]'] = "[1].primaryMetric",
      ['{"commit_hash": "a", "results": {"time_a": {"result": [1], "params": 5}}}'] = "input: time_a: not valid as asv",
      ['[{"name": "start up", "unit": "ms", "value": null}]'] = "input: start up: the value of value is missing",
    } do
      local _, stderr = support.folder({ input = content }):bench(2, "import input")
      contains(stderr, message)
      lacks(stderr, ".lua")
    end
  end)

  it("that asv keeps beside its results is no stray", function()
    local folder = support.folder {
      ["r/benchmarks.json"] = '{"version": 2}',
      ["r/m/machine.json"] = '{"version": 1, "machine": "m"}',
      ["r/m/a-py.json"] = '{"commit_hash": "a", "params": {"machine": "m"}, "results": {"time_a": 1}}',
    }
    assert.equal("", select(2, folder:bench(0, "import r")))
  end)
end)

describe("an export", function()
  local function exported(rows, format)
    local folder = support.folder { ["a.csv"] = "case,metric,value,unit\n" .. rows }
    folder:bench(0, "import a.csv")
    return (folder:bench(0, "export a --format " .. format))
  end

  it("for Go does not carry a package over to a case without one", function()
    local printed = exported("x.BenchmarkA,wall_time,1,s\nz,wall_time,2,s\n", "go")
    assert.same({ "BenchmarkZ", "x.BenchmarkA" }, tables.keys((read(printed))))
  end)

  it("for Bencher keeps long names of measures within its limit, and apart", function()
    local long = ("é"):rep(40)
    local names = tables.keys(json.decode(exported(("a,%s1,1,\na,%s2,2,\n"):format(long, long), "bencher")).a)
    assert.same({ 2, true, true }, { #names, #names[1] <= 64, utf8.len(names[1]) ~= nil })
  end)
end)
