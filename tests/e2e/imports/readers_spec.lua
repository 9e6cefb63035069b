-- What readers keep apart, what they leave unjudged, and what they say of the rest.
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks, read, row = support.contains, support.lacks, support.imported, support.row

local function compared(status, old, new, flags)
  return support.folder({ old = old, new = new }):json(status, "compare old new " .. (flags or ""))
end

describe("rounding", function()
  local function libtest(nanoseconds, rest)
    return ("test a ... bench: %s ns/iter (+/- 0)%s\n"):format(nanoseconds, rest or "")
  end

  it("decides nothing by one step of the last digit, and much by more", function()
    assert.equal("inconclusive", row(compared(0, libtest(4), libtest(5)), "a", "wall_time").verdict)
    assert.equal("undecided", row(compared(0, libtest(4), libtest(4)), "a", "wall_time").status)
    assert.equal("regressed", row(compared(1, libtest(4), libtest(6)), "a", "wall_time").verdict)
    assert.equal("regressed", row(compared(1, libtest "4.00", libtest "5.00"), "a", "wall_time").verdict)
  end)

  it("is no finer in libtest's rate, which comes from the whole nanoseconds", function()
    compared(0, libtest(4, " = 2000 MB/s"), libtest(5, " = 1600 MB/s"))
    compared(1, libtest(4, " = 2000 MB/s"), libtest(8, " = 1000 MB/s"))
  end)

  it("gives way to a finer figure on the same line", function()
    local line = "BenchmarkA-2 1000 3 ns/op %.2f MB/s\n"
    assert.is_true(row(compared(1, line:format(1300), line:format(1010)), "BenchmarkA-2", "bandwidth").interesting)
  end)

  it("holds for hey's four decimals", function()
    local summary = "Summary:\n Slowest: 0.01 secs\n Requests/sec: 900\nLatency distribution:\n 50%% in %s secs\n"
      .. "Status code distribution:\n [200] 9000 responses\n"
    compared(0, summary:format "0.0002", summary:format "0.0003")
    compared(1, summary:format "0.0002", summary:format "0.0009")
  end)

  it("covers what is left of a cycle", function()
    compared(0, "case,value,unit\na,0.004,ns\n", "case,value,unit\na,0.09,ns\n")
    compared(1, "case,value,unit\na,0.004,ns\n", "case,value,unit\na,0.9,ns\n")
  end)
end)

describe("a direction", function()
  local direction = require "bench.read.direction"

  it("comes from the unit, or else from a name that is plain", function()
    for _, example in ipairs {
      { "ops/s", "decode_time", "higher" },
      { "ms", "throughput", "lower" },
      { "", "track_cache_hit_rate", "higher" },
      { "", "error rate", "lower" },
      { "", "opsLatency", "lower" },
      { "x", "track_real_time_factor" },
      { "", "sometimes[size=3]" },
    } do
      assert.same(example, { example[1], example[2], (direction.of(example[1], example[2])) })
    end
  end)

  it("of JMH is that of its unit, whatever the mode", function()
    local text =
      '[{"benchmark": "a", "mode": "avgt", "threads": 1, "primaryMetric": {"score": %d, "scoreUnit": "ops/s"}}]'
    assert.equal(
      "regressed",
      row(compared(1, text:format(900), text:format(400)), "a[mode=avgt]", "throughput").verdict
    )
  end)

  it("that is unknown gives a change, and the rule that settles it", function()
    local folder = support.folder { old = "case,value,unit\nwalk,300,x\n", new = "case,value,unit\nwalk,200,x\n" }
    local printed = folder:bench(0, "compare old new")
    contains(printed, "Changed\n  walk")
    contains(printed, "1 change")
    folder:recipe(printed:match "bench.rule %b{}", "rules.lua")
    contains(folder:bench(1, "compare old new --rules rules.lua"), "1 regression")
  end)
end)

describe("figures of scatter", function()
  it("are not judged", function()
    compared(0, "case,value,unit\nsort_stddev,1,s\n", "case,value,unit\nsort_stddev,9,s\n")
    compared(0, "case,metric,value,unit\na,time_cv,1,s\n", "case,metric,value,unit\na,time_cv,9,s\n")
  end)

  it("of Google Benchmark in the action's files give way to the median, or to the repetitions", function()
    local entries = tables.map(
      { "a_mean", "a_median", "a_stddev", "a_cv", "b", "b_mean", "b_stddev", "c_mean" },
      function(name)
        return { name = name, value = #name, unit = "s" }
      end
    )
    assert.same({ "a_median", "b", "c_mean" }, tables.keys((read(json.encode(entries)))))
  end)
end)

describe("repeats", function()
  it("are samples, and units keep benchmarks apart", function()
    local entries = { { "a", 1, "ms" }, { "a", 64, "bytes" }, { " a ", 3, "ms" } }
    local _, cases = read(json.encode(tables.map(entries, function(entry)
      return { name = entry[1], value = entry[2], unit = entry[3] }
    end)))
    assert.same({ { 0.001, 0.003 }, { 64 } }, { cases.a.metrics.value.values, cases["a [B]"].metrics.value.values })
  end)

  it("of a Cargo target are samples too", function()
    local run = "     Running benches/x.rs (target/release/deps/x-0123abcd)\ntest a ... bench: %d ns/iter (+/- 1)\n"
    assert.same({ 500e-9, 700e-9 }, select(2, read(run:format(500) .. run:format(700))).a.metrics.wall_time.values)
  end)
end)

describe("two files", function()
  it("are compared by what each benchmark is, whatever their order and their other benchmarks", function()
    local function scan(...)
      return json.encode {
        results = tables.map({ ... }, function(level)
          return { command = "pack", times = { level, level }, parameters = { level = tostring(level // 10) } }
        end),
      }
    end
    local report = compared(1, scan(30, 90), scan(10, 39, 90))
    assert.near(0.3, row(report, "pack[level=3]", "wall_time").change, 1e-9)
    local target = "     Running benches/x.rs (target/release/deps/%s-0123abcd)\ntest a ... bench: %d ns/iter (+/- 1)\n"
    report = compared(1, target:format("x", 500), target:format("w", 300) .. target:format("x", 1000))
    assert.near(1, row(report, "a", "wall_time").change, 1e-9)
  end)

  local function on(cpu, seconds)
    return json.encode {
      machine_info = { cpu = { brand_raw = cpu } },
      benchmarks = support.series_of(#seconds, function(index)
        return { name = "t" .. index, stats = { median = seconds[index] } }
      end),
    }
  end

  it("from different CPUs blame the commit only for what a CPU does not explain", function()
    local old = on("Slate 1", { 1, 1, 1, 1, 1, 1, 1, 1 })
    local folder = support.folder { old = old, new = on("Flint 2", { 1.4, 1.4, 1.4, 1.4, 1.4, 1.4, 1.4, 1.4 }) }
    contains(folder:bench(0, "compare old new"), "different CPUs (Slate 1 → Flint 2)")
    assert.equal("regressed", row(folder:json(0, "compare old new"), "t1", "wall_time").suspected)
    local report = compared(1, old, on("Flint 2", { 1.4, 1.4, 1.4, 1.4, 1.4, 1.4, 1.4, 9 }))
    assert.same({ "suspected", "new" }, { row(report, "t1").status, row(report, "t8").status })
    compared(1, old, on("Slate 1", { 1.4, 1.4, 1.4, 1.4, 1.4, 1.4, 1.4, 1.4 }))
  end)

  it("with many rows raise an alarm only for one that stands out among all", function()
    local function release(number, last)
      return "case,value,unit\n"
        .. table.concat(support.series_of(200, function(case)
          return ("c%d,%f,s\n"):format(case, case == 1 and last or 1 + 0.02 * ((number + case) % 2))
        end))
    end
    local folder, names = support.folder(), {}
    for number = 10, 20 do
      names[#names + 1] = folder:write { ["v" .. number] = release(number) } and "v" .. number
    end
    local arguments = "compare v20 v21 --history " .. table.concat(names, " ")
    assert.equal("regressed", row(folder:write({ v21 = release(21, 1.1) }):json(0, arguments), "c1").suspected)
    assert.is_true(row(folder:json(1, arguments .. " -k c1"), "c1").interesting)
    assert.is_true(row(folder:write({ v21 = release(21, 1.3) }):json(1, arguments), "c1").interesting)
  end)
end)

describe("load tests", function()
  local function k6(more)
    local metrics = { http_reqs = { count = 4000, rate = 100 }, http_req_duration = { med = 10, max = 50 } }
    return json.encode { metrics = tables.merge(metrics, more) }
  end

  it("of k6 have their checks, scenarios and browser's figures", function()
    local function summary(passes, milliseconds)
      return k6 {
        checks = { passes = passes, fails = 100 - passes },
        ["http_req_duration{scenario:pay}"] = { med = milliseconds, max = 900 },
        ["http_req_duration{scenario:idle}"] = { med = 0, max = 0 },
        browser_web_vital_lcp = { med = milliseconds, max = 900 },
      }
    end
    local rows = tables.filter(compared(1, summary(100, 50), summary(70, 100)).comparisons[1].rows, function(one)
      return one.interesting
    end)
    assert.same({ "browser_web_vital_lcp_p50", "check_failure_rate", "latency_p50" }, tables.pluck(rows, "metric"))
    assert.equal("scenario:pay", rows[3].case)
    assert.equal("failed", read(summary(0, 50)).input)
  end)

  local WRK = "Running 9s test @ http://h/\n Latency 290ms 1ms 1.4s 70%%\n%s 9000 requests in 9s\nRequests/sec: 1000\n"

  it("of wrk2 have the corrected latencies, and of wrk no placeholders", function()
    local both = " Latency Distribution (HdrHistogram - Recorded Latency)\n 99.000% 900ms\n"
      .. " Latency Distribution (HdrHistogram - Uncorrected Latency)\n 99.000% 2ms\n"
    local figures = read(WRK:format(both)).input
    assert.same({ 0.9, 0.002 }, { figures.latency_p99, figures.uncorrected_latency_p99 })
    local _, cases = read(WRK:format " 50% 0.00us\n")
    assert.same({ nil, { 0.29 } }, { cases.input.metrics.latency_p50, cases.input.metrics.latency_mean.values })
    assert.is_nil(cases.input.metrics.latency_mean.explains)
  end)

  it("of fio have the latency of their syncs", function()
    local job =
      { jobname = "wal", sync = { total_ios = 9, lat_ns = { mean = 2e6, percentile = { ["99.000000"] = 5e6 } } } }
    assert.same(
      { wal = { sync_latency = 0.002, sync_latency_p99 = 0.005 } },
      (read(json.encode { ["fio version"] = "3", jobs = { job } }))
    )
  end)
end)

describe("what is left out", function()
  it("is told in one line for each kind, over all files", function()
    local folder, names = support.folder(), {}
    for number = 1, 20 do
      names[number] = number .. ".txt"
      folder:write { [names[number]] = ("a x %d ops/sec ±1%% (9 runs sampled)\nb x 5 ops/sec ±NaN%%\n"):format(number) }
    end
    local _, said = folder:bench(0, tables.flatten("import", names))
    assert.equal(1, select(2, said:gsub("\n", "")))
    contains(said, "1.txt: line 2 is left out")
    contains(said, "and 19 more like it")
  end)

  it("is not a line with a web page's spaces", function()
    assert.same({ a = { throughput = 1200 } }, (read "a\u{a0}x\u{a0}1,200 ops/sec\u{a0}±1% (9 runs sampled)\n"))
  end)

  it("is never an entry without a name, which is pointed out", function()
    local folder = support.folder {
      action = '[{"name": "a", "value": 1, "unit": "s"}, {"name": " ", "value": 2, "unit": "s"}]',
      pytest = '{"machine_info": {}, "benchmarks": [{"name": "a", "stats": {"median": 1}}, {"stats": {"median": 1}}]}',
    }
    contains(select(2, folder:bench(2, "import action")), "entry number 2 has no name")
    local _, said = folder:bench(2, "import pytest")
    contains(said, 'the benchmark after "a" has no name')
    lacks(said, "traceback")
  end)
end)
