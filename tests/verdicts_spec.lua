-- The ways of comparing, through the real command.
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"
local contains, lacks, row = support.contains, support.lacks, support.row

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
  it("whose budget could never decide it draws a warning, even with -q", function()
    local repo =
      support.counting_repo(nil, 'bench.rule { metric = "wall_time", threshold = "0.01%", confidence = "99.9999%" }')
    repo:commit()
    contains(
      select(2, repo:bench(0, "bench.lua -q --budget 0.0001")),
      "count: its budget allows 5 pairs, which could never decide it"
    )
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

describe("history and accept", function()
  it("show steps in commit order, and quieten a known regression", function()
    local repo, first = support.counting_repo(nil, ONLY_COUNTS)
    local commits = { first, repo:commit(), repo:commit { work = "150" }, repo:commit() }
    for _, index in ipairs { 4, 1, 3, 2 } do
      repo:bench(0, { "bench.lua", "--ref", commits[index], "--base", "none" })
    end
    local series = repo:json(0, "history --metric work").series[1]
    assert.same(
      { commits, { 100, 100, 150, 150 } },
      { tables.pluck(series.points, "commit"), tables.pluck(series.points, "value") }
    )
    assert.same({ 1, commits[3] }, { #series.steps, series.steps[1].commit })
    assert.near(0.5, series.steps[1].change, 1e-9)
    assert.truthy(
      repo:bench(0, "history"):find("▁▁██.*step at " .. commits[3]:sub(1, 9) .. ": %+50.0%%, regressed")
    )

    repo:bench(1, { "bench.lua", "--base", first })
    repo:bench(0, { "accept", commits[3], "--note", "worth it" })
    contains(repo:bench(0, "history"), "accepted: worth it")
    assert.equal("accepted: worth it", row(repo:json(0, { "bench.lua", "--base", first }), "count", "work").reason)
    repo:commit { work = "160" }
    repo:bench(1, { "bench.lua", "--base", first })
  end)
end)

describe("bisect", function()
  local function project(broken, recipe)
    local repo = support.counting_repo('build = "test ! -e broken"', ONLY_COUNTS .. (recipe or ""))
    local commits = {}
    for index = 1, 16 do
      commits[index] = repo:commit(
        { work = index >= 11 and "130" or "100", broken = broken[index] and "" or false },
        "commit " .. index
      )
    end
    return repo, commits
  end

  it("finds the commit past ones that do not build, and leaves the history alone", function()
    local repo, commits = project { [8] = true, [12] = true }
    local found = repo:json(0, "bisect bench.lua HEAD~16..HEAD -k count")
    assert.same({ commits[11], "work", true }, { found.commit, found.metric, found.confirmed })
    assert.is_true(tables.contains(found.skipped, commits[8]))
    assert.same({}, repo:json(0, "history").series)
  end)

  it("finds it through noise, by pairs", function()
    local repo, commits = project(
      {},
      [[
      bench.workload { name = "noisy", command = 'echo "cost $(($(cat work) + $(od -An -N1 -tu1 /dev/urandom) / 12)) lower" >> "$BENCH_METRICS"' }
    ]]
    )
    contains(repo:bench(0, "bisect bench.lua HEAD~16..HEAD -k noisy --metric cost"), commits[11] .. ' "commit 11"')
  end)

  it("names no commit when a broken one hides the answer, or the ends do not differ", function()
    local repo, commits = project { [10] = true }
    local found = repo:json(0, "bisect bench.lua HEAD~16..HEAD")
    assert.same({ json.null, { commits[10], commits[11] } }, { found.commit, found.candidates })
    contains(repo:bench(0, "bisect bench.lua HEAD~3..HEAD --metric work"), "the two ends do not differ")
    contains(select(2, repo:bench(2, "bisect bench.lua HEAD..HEAD~3")), "HEAD~3 has no commit that HEAD lacks")
    contains(select(2, repo:bench(2, "bisect bench.lua HEAD~3..HEAD --metric wrok")), 'did you mean "work"')
  end)

  -- The tag "release", on a branch that leaves the main one at a commit.
  local function release(repo, from, files)
    repo:sh("git checkout -q -b maintenance " .. from)
    local sha = repo:commit(files, "release")
    repo:sh "git tag release && git checkout -q -"
    return sha
  end

  it("starts from a tag on another branch, also in a shallow clone", function()
    local repo, commits = project {}
    release(repo, commits[3], { version = "1" })
    assert.equal(commits[11], repo:json(0, "bisect bench.lua release..HEAD").commit)
    repo:sh 'git clone -q --depth 1 "file://$PWD" shallow && cp bench.lua shallow'
    assert.equal(commits[11], repo:sub("shallow"):json(0, "bisect bench.lua release..HEAD").commit)
  end)

  it("blames no commit for lacking what only that branch has", function()
    local repo, commits = project {}
    local tag = release(repo, commits[12], { work = "100" })
    local found = repo:json(0, "bisect bench.lua release..HEAD")
    assert.same({ json.null, commits[12] .. ".." .. tag }, { found.commit, found.next_range })
    assert.equal(tag, repo:json(0, "bisect bench.lua " .. found.next_range).commit)
  end)

  it("blames no innocent commit when the tag was merged in", function()
    local repo, commits = project {}
    release(repo, commits[3], { work = "50" })
    repo:sh "git merge -q -X theirs release"
    local culprit = repo:commit { work = "100" }
    assert.equal(culprit, repo:json(0, "bisect bench.lua release..HEAD").commit)
  end)

  it("finds a change from before the tag was merged in", function()
    local repo, commits = project {}
    release(repo, commits[3], { version = "1" })
    repo:sh "git merge -q release"
    assert.equal(commits[11], repo:json(0, "bisect bench.lua release..HEAD").commit)
  end)

  it("leads from a merge into its branch", function()
    local repo, commits = project {}
    repo:sh("git checkout -q -b topic " .. commits[13])
    local culprit = repo:commit { work = "200" }
    repo:commit { notes = "" }
    local merge = repo:sh "git checkout -q - && git merge -q topic && git rev-parse HEAD"
    local printed = repo:bench(0, "bisect bench.lua HEAD~3..HEAD")
    contains(printed, merge .. ' "Merge')
    assert.equal(culprit, repo:json(0, "bisect bench.lua " .. printed:match "%x+%.%.%x+").commit)
  end)
end)

describe("a report", function()
  local judge = require "bench.judge"
  local function report_of(base, head)
    local report = require("bench.report").new()
    report:add_results {
      support.result(base, { label = "old", id = "a" }),
      support.result(head, { label = "new", id = "b", date = "2024-01-02T03:04:05Z" }),
    }
    report.comparisons[1] = judge.compare(report.results[1], report.results[2], { rules = support.rules() })
    return report
  end
  local function exact(value)
    return { m = { value, exact = true } }
  end

  it("leads with the worst, and folds the rest", function()
    local base = { bad = exact(1), worse = exact(1), good = exact(0.002), same = exact(1), gone = exact(1) }
    local head = { bad = exact(1.1), worse = exact(2), good = exact(0.001), same = exact(1), fresh = exact(3) }
    assert.equal(
      [[
p: new
against old

Regressed
  worse  m  1 s  →     2 s   +100%
      exact count; threshold 1%
  bad    m  1 s  →  1.10 s  +10.0%
      exact count; threshold 1%

Improved
  good  m  2 ms  →  1 ms  -50.0%
      exact count; threshold 1%

New
  fresh  m  3 s

Removed
  gone  m  1 s

2 regressions, 1 improvement, 1 new benchmark, 1 removed benchmark; 1 unchanged, geometric mean of times +2.4%
]],
      report_of(base, head):render "text"
    )
  end)

  it("keeps names as text", function()
    local name = '=a|b `c` <i> @d\27[31m\n"e"'
    local report = report_of({ [name] = exact(1) }, { [name] = exact(2) })
    lacks(report:render "text", "\27")
    contains(report:render "markdown", '| `` =a\\|b `c` <i> @d "e" `` |')
    contains(report:render "csv", '\n,2024-01-02T03:04:05Z,"\'=a|b `c` <i> @d\27[31m\n""e""",m,2,s,lower,p,default,e\n')
    assert.equal(name, json.decode(report:render "json").comparisons[1].rows[1].case)
  end)
end)
