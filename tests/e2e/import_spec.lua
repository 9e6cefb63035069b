local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

local read = support.imported

local function refusal(content, flags)
  local folder = support.folder { input = content }
  local _, stderr = folder:bench(2, "import input " .. (flags or ""))
  assert.same({}, folder:json(0, "export").results)
  lacks(stderr, "traceback")
  return stderr
end

local function utf16(content)
  return "\255\254"
    .. content:gsub(utf8.charpattern, function(character)
      return string.pack("<I2", utf8.codepoint(character))
    end)
end

describe("a format", function()
  for _, example in ipairs(require "support.formats") do
    it(example.name .. " is recognised and read, however it was saved", function()
      assert.same(example.holds, (read(example.text)))
      assert.same(example.holds, (read("\u{feff}" .. example.text:gsub("\n", "\r\n"))))
      assert.same(example.holds, (read(utf16(example.text))))
      assert.same(example.holds, (read((example.text:gsub("[^\n]+", "2026-01-04T03:00:00.1234567Z %0")))))
      assert.same(example.holds, (read(example.text, "--from " .. example.name)))
    end)
  end

  it("in text is read through colour codes and a log's other lines", function()
    local log = "2026-01-01 starting\n\27[32mBenchmarkA-2\27[0m   10   5.0 ns/op\nuploading\n"
    assert.same({ ["BenchmarkA-2"] = { wall_time = 5e-9 } }, (read(log)))
  end)

  it("perf-stat adds up the intervals and CPUs of a run, but not runs or events", function()
    local function faults(starts)
      local lines = starts:gsub("(%S+)", "%1,,page-faults,1000,100.00,,"):gsub(" ", "\n"):gsub("#%S*", "# started on")
      return select(2, read(lines)).input.metrics.page_faults.values
    end
    assert.same({ 49, 50 }, faults "49 50")
    assert.same({ 3, 7 }, faults "CPU0,1 CPU1,2 CPU0,3 CPU1,4")
    assert.same({ 3 }, faults "S0-D0-C0,2,1 S0-D0-C1,2,2")
    assert.same({ 3, 4 }, faults "0.100000001,1 0.200000001,2 0.100000002,4")
    assert.same({ 1, 2 }, faults "# 0.010000001,1 # 0.010000002,2")
    assert.same({ 10 }, faults "0.100000001,CPU0,1 0.100000001,CPU1,2 0.200000001,CPU0,3 0.200000001,CPU1,4")
    assert.same({ 3 }, faults "0.100000001,1 0.200000001,2 3")
    local events = "1,,cpu/event=0x3c,umask=0/,9,100.00,,\n2,,cpu/event=0x3c,umask=1/,9,100.00,,\n"
      .. "3,,cs:u,9,100.00,,\n4,,cs,9,100.00,,\n"
    assert.same(
      { ["cpu/event=0x3c,umask=0/"] = 1, ["cpu/event=0x3c,umask=1/"] = 2, ["cs:u"] = 3, cs = 4 },
      read(events).input
    )
    contains(select(2, support.folder({ input = events .. "5,,cyc" }):bench(0, "import input")), "line 5 is left out")
  end)

  it("perf-stat adds up two kinds of core, each of which perf has scaled to the whole run", function()
    local lines = "400,,cpu_atom/instructions/u,250,25.00,,\n1200,,cpu_core/instructions/u,750,75.00,,\n"
    assert.equal(1000, read(lines).input.instructions)
    lines = "<not counted>,,cpu_atom/instructions/,0,0.00,,\n1200,,cpu_core/instructions/,750,100.00,,\n"
    assert.equal(1200, read(lines).input.instructions)
  end)

  it("criterion fails what starts and never ends, in whatever order its two streams came", function()
    local function start(name)
      return ("Benchmarking %s: Warming up for 1.0 s\n"):format(name)
    end
    local a, b = "a  time: [1 ms 2 ms 3 ms]\n", "b  time: [1 s 2 s 3 s]\n"
    local holds = { a = { wall_time = 0.002 }, b = { wall_time = 2 }, c = "failed" }
    assert.same(holds, (read(start "a" .. a .. start "b" .. b .. start "c")))
    assert.same(holds, (read(start "a" .. start "b" .. a .. start "c" .. b)))
    assert.same(holds, (read(a .. b .. start "a" .. start "b" .. start "c")))
  end)

  it("go fails a package whose benchmarks never ran, in text and in events", function()
    local log = "FAIL\tm/a [build failed]\npkg: m/b\nBenchmarkB-2 10 5 ns/op\n    b_test.go:3: BenchmarkNo 1 2 ns/op\n"
      .. "--- FAIL: BenchmarkC\nFAIL\tm/b\t0.1s\npanic: at once\nFAIL\tm/c\t0.1s\nFAIL\n"
    local holds = {
      ["m/a"] = "failed",
      ["m/b.BenchmarkB-2"] = { wall_time = 5e-9 },
      ["m/b.BenchmarkC-2"] = "failed",
      ["m/c"] = "failed",
    }
    assert.same(holds, (read(log)))
    local events = log:gsub("[^\n]*\n", function(line)
      return json.encode { Action = "output", Package = "m", Output = line } .. "\n"
    end)
    assert.same(holds, (read('go: downloading\n{"ImportPath":"m/a","Action":"build-fail"}\n' .. events)))
  end)

  it("warns of names that only their order tells apart, and of a panic that no benchmark owns", function()
    local line = "test a ... bench: 5 ns/iter\n"
    local _, stderr = support.folder({ input = line .. line .. "thread 'main' panicked at x" }):bench(0, "import input")
    contains(stderr, 'several benchmarks are called "a"')
    contains(stderr, "benchmarks may be missing: thread 'main' panicked at x")
  end)

  it("says when a value is no number to go by", function()
    local folder = support.folder { input = '{"a": {"latency": {"value": NaN}}}' }
    contains(select(2, folder:bench(0, "import input")), "a latency has no finite value")
    contains(
      select(2, folder:write({ ["h.csv"] = "name,value\na,1" }):bench(2, "import h.csv")),
      'the columns "case" and "value"'
    )
  end)

  it("can be added by one file", function()
    local folder = support.folder { old = "SCORE 100", new = "SCORE 50" }
    folder:recipe(
      [[bench.format {
        name = "score",
        detect = function(input) return input.text:find "^SCORE" end,
        read = function(input, out) out:add("game", "score", tonumber(input.text:match "%d+"), { better = "higher" }) end,
      }]],
      "score.lua"
    )
    assert.equal(-0.5, support.row(folder:json(1, "compare old new --load score.lua"), "game").change)
  end)

  it("that is broken or unknown is refused with file, place and cause", function()
    contains(refusal '{"results": [\n  {"command": "a", "times": [1, 2', "input: not valid JSON: line 2, column")
    contains(refusal "nothing of interest", "in no format that bench knows")
    contains(refusal "", "the file is empty")
    contains(refusal "\31\139\8\0", "the gzip data ends early")
    contains(refusal("x", "--from jhm"), 'did you mean "jmh"')
    local odd = '{"perf_metrics": [{"perf_metric_name": "m", "perf_metric_value": 1, "perf_metric_type": "SIZE"}]}'
    contains(refusal(odd), 'input: m: the type "SIZE"')
  end)
end)

describe("CSV", function()
  it("of a comparison holds only the cases that were asked for", function()
    local folder = support.folder { old = "case,value\na,1\nb,2", new = "case,value\na,1\nb,2" }
    local printed = folder:bench(0, "compare old new -k b --format csv")
    assert.same({ 2, 0 }, { select(2, printed:gsub(",b,value,2,", "")), select(2, printed:gsub(",a,", "")) })
  end)

  local wanted = { a = { t = 1234.5 }, ["b, c"] = { t = 0.25 } }
  for name, content in
    tables.sorted {
      clean = 'case,metric,value\na,t,1234.5\n"b, c",t,0.25\n',
      ["semicolons and decimal commas"] = "case;metric;value\na;t;1.234,5\nb, c;t;0,25\n",
      tabs = "case\tmetric\tvalue\na\tt\t1234.5\nb, c\tt\t0.25",
      ["a title, a loose header and empty rows"] = 'Results,,\n\n Case , METRIC,Value \n,,\na,t,"1,234.5"\n\n"b, c",t,.25\n',
    }
  do
    it("with " .. name .. " gives the same values", function()
      assert.same(wanted, (read(content)))
    end)
  end

  it("takes other spellings of a date", function()
    for _, date in ipairs { "2026-03-14", "14.03.2026", "3/14/2026", "14 Mar 2026", '"March 14, 2026"', "46095" } do
      local folder = support.folder { ["h.csv"] = "date,case,value\n" .. date .. ",a,1\n" }
      folder:bench(0, "import h.csv")
      assert.equal("2026-03-14T00:00:00Z", support.head(folder:json(0, "export")).date)
    end
  end)

  it("is refused where it is ambiguous, until a flag settles it", function()
    contains(refusal "case;value\na;1,234\n", 'input:2: "1,234" has either a decimal comma or a thousands separator')
    assert.same({ a = { value = 1.234 } }, (read("case;value\na;1,234\n", "--decimal comma")))
    contains(refusal "date,case,value\n01/02/2026,a,1\n", "input:2: in the date")
    contains(refusal "case,value\na,1\nb,fast\n", 'input:3: the value "fast" is not a number')
  end)

  it("that bench writes keeps a formula as text, and reads back", function()
    local folder = support.folder { ["in.json"] = '[{"name": "=1+1", "unit": "ms", "value": 2}]' }
    folder:bench(0, "import in.json")
    local written = folder:bench(0, "export --format csv")
    contains(written, ",'=1+1,")
    assert.same({ "=1+1" }, tables.keys((read(written))))
  end)
end)
