local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

local contains = support.contains

describe("compare", function()
  local function bmf(value, unit)
    return json.encode { { name = "a", unit = unit or "ms", value = value } }
  end

  it("takes two files whatever their names, packed or not, and in different units", function()
    local folder = support.folder { before = bmf(900, "µs"), ["after.txt"] = bmf(1.1) }
    folder:sh "gzip after.txt"
    assert.near(2 / 9, support.row(folder:json(1, "compare before after.txt.gz"), "a").change, 1e-9)
  end)

  it("says why, and ends with 2, if the sides have no case in common", function()
    local folder = support.folder { old = "BenchmarkPut-8 50 70 ns/op\n", new = "BenchmarkPut-16 50 90 ns/op\n" }
    local _, stderr = folder:bench(2, "compare old new")
    contains(stderr, "no case in common: the old has BenchmarkPut-8, and the new BenchmarkPut-16")
  end)

  it("uses the error that a harness states", function()
    local function verdicts(write, stated)
      local folder = support.folder { old = write(2000, stated), new = write(2400, stated) }
      local rows = json.decode(folder:start("compare old new --format json"):wait().stdout).comparisons[1].rows
      return tables.pluck(rows, "verdict")
    end
    local function libtest(value, stated)
      return ("test sort ... bench: %d ns/iter (+/- %d)\n"):format(value, stated)
    end
    local function jmh(value, stated)
      local metric = { score = value, scoreError = stated, scoreUnit = "ns/op" }
      local secondary = { ["gc.alloc.rate.norm"] = tables.merge(metric, { scoreUnit = "B/op" }) }
      return json.encode {
        { benchmark = "sort", mode = "sample", threads = 1, primaryMetric = metric, secondaryMetrics = secondary },
      }
    end
    assert.same({ { "regressed" }, { "inconclusive" } }, { verdicts(libtest, 20), verdicts(libtest, 800) })
    assert.same({ "regressed", "regressed" }, verdicts(jmh, 20))
    assert.same({ "inconclusive", "inconclusive" }, verdicts(jmh, 800))
  end)

  it("takes an extension in any case", function()
    local folder = support.folder { ["old/t.csv"] = "case,value\na,1\n", ["new/t.csv"] = "case,value\na,2\n" }
    folder:sh "gzip -S .GZ new/t.csv"
    assert.equal("regressed", support.row(folder:json(1, "compare old new"), "t.csv:a").verdict)
    contains(select(2, folder:write({ ["new/b.JSON"] = "" }):bench(2, "compare old new")), "b.JSON: the file is empty")
  end)

  it("goes on past a broken file in a tree, and ends with 2", function()
    local folder =
      support.folder { ["a/x.json"] = bmf(1), ["b/x.json"] = bmf(2), ["a/y.json"] = bmf(1), ["b/y.json"] = "[{" }
    local report, stderr = folder:json(2, "compare a b")
    contains(stderr, "b/y.json")
    assert.same({ "x.json:a" }, tables.pluck(report.comparisons[1].rows, "case"))
  end)

  it("takes as history only what came before, in version order", function()
    local folder = support.folder()
    for version, value in pairs {
      ["1.2"] = 100,
      ["1.3"] = 101,
      ["1.8"] = 99,
      ["1.9"] = 100,
      ["1.10"] = 101,
      ["1.11"] = 500,
    } do
      folder:write { ["logs/" .. version .. "/x.json"] = bmf(value) }
    end
    local history = "--history logs/1.10 logs/1.11 logs/1.2 logs/1.3 logs/1.8 logs/1.9"
    contains(support.row(folder:json(0, "compare logs/1.9 logs/1.10 " .. history), "x.json:a").reason, "over 4 results")
  end)

  it("in Ray's format names what is missing, then every worsening", function()
    local function log(metrics)
      return json.encode {
        perf_metrics = tables.map(tables.keys(metrics), function(name)
          local kind = name:find "^t" and "THROUGHPUT" or "LATENCY"
          return { perf_metric_name = name, perf_metric_value = metrics[name], perf_metric_type = kind }
        end),
      }
    end
    local folder = support.folder {
      ["old/a.json"] = log { t1 = 10, t2 = 10.0, l1 = 4, l0 = 0, lost = 1 },
      ["new/a.json"] = log { t1 = 9, t2 = 5.0, l1 = 5, l0 = 1, lucky = 1 },
      ["old/gone.json"] = log { t = 1 },
      ["new/fresh.json"] = "{}",
    }
    assert.equal(
      [[
new does not have gone.json
old does not have fresh.json
new/a.json does not have lost
old/a.json does not have lucky
REGRESSION 50.00%: t2 (THROUGHPUT) regresses from 10.0 to 5.0 (50.00%) in new/a.json
REGRESSION 10.00%: t1 (THROUGHPUT) regresses from 10 to 9 (10.00%) in new/a.json
REGRESSION from zero: l0 (LATENCY) regresses from 0 to 1 (from zero) in new/a.json
REGRESSION 25.00%: l1 (LATENCY) regresses from 4 to 5 (25.00%) in new/a.json
]],
      (folder:bench(0, "compare old new --format ray"))
    )
  end)

  it("gives a fallen hit rate with the misses that grew, and refuses a run that counted nothing", function()
    local function counts(hit, miss)
      local template =
        "opcode[LOAD_ATTR].execution_count : 1000\n  opcode[LOAD_ATTR].specialization.hit : %d\n  opcode[LOAD_ATTR].specialization.miss : %d\n"
      return template:format(hit, miss)
    end
    local folder = support.folder {
      ["old/1.txt"] = counts(9000, 0),
      ["old/2.txt"] = counts(9000, 0),
      ["new/1.txt"] = counts(5000, 4000),
      none = "Calls to PyEval_EvalDefault: 0\nopcode[NOP].specializable : 1\n",
    }
    local row = support.row(folder:json(1, "compare old new"), "pystats", "opcode[LOAD_ATTR].hit_rate")
    assert.same({ 0.9, 0.5, true }, { row.base, row.head, row.interesting })
    contains(folder:bench(1, "compare old new"), "with miss +4000")
    contains(folder:bench(1, "compare old new --format markdown"), "Specialisation by family")
    contains(select(2, folder:bench(2, "compare old none")), "no instruction was counted")
  end)
end)
