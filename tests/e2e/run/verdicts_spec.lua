-- The ways of comparing, through the real command.
local support = require "support"
local tables = require "bench.util.tables"
local contains, row = support.contains, support.row

local ONLY_COUNTS = 'bench.rule { metric = "*_time", ignore = true }\n'

describe("across", function()
  it("compares cases that differ only in one parameter", function()
    local folder = support.folder():recipe(ONLY_COUNTS .. [[
      bench.workload { name = "w", params = { impl = { 1, 2, 4 }, size = { 10, 30 } }, command = 'echo "cost $(({impl} * {size})) s lower exact" >> "$BENCH_METRICS"' }
    ]])
    local report = folder:json(1, "bench.lua --across impl=2")
    assert.same(
      { 60, 120 },
      { row(report, "w[impl=4,size=30]", "cost").base, row(report, "w[impl=4,size=30]", "cost").head }
    )
    assert.equal("improved", row(report, "w[impl=1,size=10]", "cost").verdict)
    assert.is_nil(row(report, "w[impl=2,size=10]"))
    assert.near(0, report.comparisons[1].geometric_mean, 1e-9)
    contains(select(2, folder:bench(2, "bench.lua --across impl=3")), "its values are 1, 2, 4")
  end)

  it("compares two variants of one commit", function()
    local repo =
      support.counting_repo 'build = "echo {flags} > work", flags = "100", variants = { lto = { flags = "80" } }'
    local report = repo:json(0, "bench.lua --across variant=default")
    assert.same({ "default", "lto", 100, 80 }, {
      report.results[1].variant,
      report.results[2].variant,
      row(report, "count", "work").base,
      row(report, "count", "work").head,
    })
  end)
end)

describe("a duet", function()
  it("runs both sides at once on one core, and judges CPU time", function()
    local repo = support.counting_repo(
      nil,
      [[
      bench.workload { name = "meet", duet = true, timeout = 60, command = [=[
        test -n "${BENCH_PADDING+set}" || exit 0
        grep Cpus_allowed_list /proc/self/status >> {recipe_dir}/.git/met
        until [ $(($(wc -l < {recipe_dir}/.git/met) % 2)) = 0 ]; do sleep 0.01; done ]=] }
    ]]
    )
    repo:commit()
    local report = repo:json(0, "bench.lua -k meet --runs 2")
    local lines = repo:lines ".git/met"
    assert.same({ 4, lines[1], "duet" }, { #lines, lines[2], support.head(report).mode })
    assert.truthy(lines[1]:find "%s%d+$")
    assert.is_true(row(report, "meet", "cpu_time").watched)
    assert.is_nil(row(report, "meet", "wall_time"))
  end)

  it("warns of a workload that mostly waits", function()
    contains(
      select(2, support.folder():bench(0, { "time", "--duet", "-r1", "sleep 0.3", "sleep 0.31" })),
      "is mostly waiting"
    )
  end)
end)

describe("an undecided case", function()
  it("whose budget is too short to decide it draws a warning, even with -q", function()
    local repo =
      support.counting_repo(nil, 'bench.rule { metric = "wall_time", threshold = "0.01%", confidence = "99.9999%" }')
    repo:commit()
    contains(
      select(2, repo:bench(0, "bench.lua -q --budget 0.0001")),
      "count: its budget allows 5 pairs, which did not decide it"
    )
  end)

  it("is one of at most three that are named, and the others are counted", function()
    local repo = support.repo()
    repo:commit()
    repo:recipe [[bench.project { repo = "." }
      bench.workload { name = "w", params = { n = { 1, 2, 3, 4, 5 } }, command = { "true" } }]]
    local _, warnings = repo:bench(0, "bench.lua --runs 2")
    assert.equal(3, select(2, warnings:gsub("did not decide it", "")))
    contains(warnings, "2 more cases had too few pairs to be decided")
  end)

  it("shows what counts say, apart from its verdict", function()
    local repo = support.repo { work = "100" }
    repo:commit { work = "150" }
    repo:recipe [[
      bench.project { repo = ".", variants = { stats = { env = { STATS = 1 } } } }
      bench.workload { name = "w", tiebreak = { variant = "stats", simulate = true },
        command = 'test -z "$STATS" || echo "opcodes $(cat work) lower exact" >> "$BENCH_METRICS"' }
    ]]
    local time = row(repo:json(0, "bench.lua --runs 2"), "w", "wall_time")
    assert.same(
      { "inconclusive", { metric = "opcodes", change = 0.5, source = "variant stats" } },
      { time.verdict, time.counts[1] }
    )
    assert.equal("valgrind", tables.index(time.counts, "metric").instructions.source)
    assert.truthy(
      repo:bench(0, "bench.lua --runs 2 --force"):find "what the counts say\n.*opcodes %+50.0%% %(variant stats%)"
    )
  end)
end)
