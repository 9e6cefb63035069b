-- Real result files, which are kept beside the checkout. Without them these specs are skipped.
local fs = require "bench.fs"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local it_reads, contains = support.sampling(it, pending), support.contains
local samples = support.shared .. "/samples"

local function compare(status, arguments, folder)
  return support.folder():json(status, "compare " .. arguments, { cwd = samples .. "/" .. folder })
end

describe("Ray's logs", function()
  it_reads("give the lines of Ray's own script", function()
    for _, name in ipairs(fs.list(samples .. "/ray/expected")) do
      local arguments = ("compare %s %s --format ray"):format(name:match "^(.*)%-(.*)%.txt$")
      local printed = support.folder():bench(0, arguments, { cwd = samples .. "/ray" })
      assert.equal(fs.read(samples .. "/ray/expected/" .. name), printed:match "REGRESSION.*")
    end
  end)

  it_reads("are compared around a broken file", function()
    local report, stderr = compare(2, "1.12.0 1.13.0", "ray")
    contains(stderr, "not valid JSON")
    assert.is_true(#tables.pluck(report.comparisons[1].rows, "change") > 10)
  end)

  it_reads("suspect the dashboard's latency rise in 2.7.0 against the history", function()
    local rows =
      compare(0, "2.6.3 2.7.0 --history 2.2.0 2.3.0 2.4.0 2.5.0 2.6.0 2.6.1 2.6.2", "ray").comparisons[1].rows
    assert.equal(1, #tables.filter(rows, function(row)
      return row.suspected == "regressed"
        and row.metric == "dashboard_p95_latency_ms"
        and math.floor(row.change * 100) == 491
    end))
  end)
end)

describe("CPython's statistics", function()
  it_reads("put LOAD_ATTR first, from raw files and from JSON", function()
    for _, ending in ipairs { "", ".json" } do
      local arguments = ("compare one-class%s eight-classes%s"):format(ending, ending)
      local printed = support.folder():bench(1, arguments, { cwd = samples .. "/pystats/raw-3.13" })
      assert.same(
        text.words "pystats opcode[LOAD_ATTR].hit_rate 100.0% → 13.1%",
        tables.slice(text.words(printed:match "Regressed\n(.*)"), 1, 5)
      )
    end
  end)

  it_reads("give one notice for renumbered opcodes", function()
    local arguments = "pystats-2023-08-13-python-ee40b3e.json pystats-2023-08-20-python-a47c13c.json"
    local comparison = compare(0, arguments, "pystats/weekly").comparisons[1]
    assert.equal(1, #comparison.notes)
    for _, row in ipairs(comparison.rows) do
      support.lacks(row.metric, "opcode[")
    end
  end)
end)

describe("the other samples", function()
  it_reads("give pyperf's own figures", function()
    local report = support
      .folder()
      :start("compare cpython-3.10.11.json.gz cpython-3.11.3.json.gz -v", { cwd = samples .. "/pyperf" })
      :wait()
    assert.truthy(report.stdout:find "nbody +wall_time +137 ms +→ +92.9 ms")
    contains(report.stdout, "geometric mean of times -19.9%")
  end)

  it_reads("bring in asv's whole history, and name its malformed file", function()
    local outcome, stderr = support.folder():json(2, { "import", samples .. "/asv" })
    contains(stderr, "aaaaaaaa-")
    assert.is_true(#outcome.imported >= 38)
  end)

  it_reads("are all recognised", function()
    for folder in
      ("go jmh rust catch2 google-benchmark benchmarkdotnet bencher hyperfine pytest-benchmark github-action-benchmark"):gmatch "%S+"
    do
      for _, name in ipairs(fs.list(samples .. "/" .. folder)) do
        assert.equal(1, #support.folder():json(0, { "import", ("%s/%s/%s"):format(samples, folder, name) }).imported)
      end
    end
  end)
end)
