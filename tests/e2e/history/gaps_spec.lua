-- Whatever leaves commits without a verdict, a later run closes the gap or tells of it once.
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local contains = support.contains

local function open_commits(repo)
  return tables.pluck(repo:json(0, "findings").findings, "commit")
end

local function outline(gaps)
  return tables.map(gaps, function(gap)
    return { gap.case, gap.metric ~= require("bench.json").null and gap.metric, gap.cause, table.unpack(gap.range) }
  end)
end

-- A project that is measured up to its first commit, and then has a guilty one among three.
local function with_culprit(plan, more)
  local repo, first = support.sized_repo(plan, more)
  repo:bench(0, "-q bench.lua")
  local culprit = repo:commit { a = "150" }
  return repo, culprit, { first, repo:commit(), repo:commit() }
end

describe("a gap", function()
  for _, flags in ipairs { "--base HEAD~1", "--base none", "-k b" } do
    it("that a run with " .. flags .. " left is listed, and closed by the next night", function()
      local repo, culprit, commits = with_culprit "new = true"
      repo:bench(0, "-q bench.lua --range HEAD~1..HEAD " .. flags)
      local gap = repo:json(0, "findings -k a").gaps[1]
      assert.same({ "a", "default", commits[1] }, { gap.case, gap.variant, gap.range[1] })
      contains(repo:bench(0, "findings"), "has not been compared yet")
      assert.is_true(#repo:json(0, "bench.lua --dry-run").work > 0)
      assert.same({}, repo:json(1, "bench.lua").gaps)
      assert.same({ culprit }, open_commits(repo))
      assert.equal("", (repo:bench(0, "-q bench.lua")))
    end)
  end

  it("leaves the night's own commit as the last result", function()
    local repo = with_culprit()
    repo:bench(0, "-q bench.lua --base HEAD~1")
    local tip = repo:commit()
    local report = repo:json(1, "bench.lua")
    assert.equal(2, #report.comparisons)
    assert.equal(tip, support.head(report).commit)
  end)

  it("that too few runs left is closed with the recipe's own number, and no other row is told again", function()
    local repo = support.folder()
    repo:sh "git init -q && echo bench.lua > .git/info/exclude"
    repo:recipe [[bench.project { name = "p", repo = ".", ref = "main" }
      local count = 0
      bench.workload { name = "c", runs = 10, warmup = 0, command = { "cat", "work" }, parse = function(work)
        count = count + 1
        return { cost = { value = work + count / 1e3, unit = "s", better = "lower" }, size = { value = work + 0, better = "lower", exact = true } }
      end }
      bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]
    repo:commit { work = "100" }
    repo:bench(0, "-q bench.lua")
    repo:commit { work = "150" }
    repo:bench(1, "-q bench.lua --runs 1")
    assert.same({ "cost" }, tables.pluck(repo:json(1, "bench.lua").comparisons[1].rows, "metric"))
    assert.equal(2, #repo:json(0, "findings").findings[1].rows)
    assert.equal("", (repo:bench(0, "-q bench.lua")))
  end)

  it("of a lost night is closed, also by a night that has no commits", function()
    local repo = support.sized_repo()
    repo:sh "git update-ref -d refs/heads/main"
    repo:commit({}, "first", "2020-01-01T12:00:00Z")
    repo:bench(0, "-q bench.lua --date 2020-01-01")
    local culprit = repo:commit({ a = "150" }, "guilty", "2020-01-02T12:00:00Z")
    repo:commit({}, "harmless", "2020-01-02T13:00:00Z")
    repo:commit({ b = "150" }, "too late", "2020-01-04T12:00:00Z")
    repo:bench(1, "-q bench.lua --date 2020-01-03")
    assert.same({ culprit }, open_commits(repo))
  end)

  for kind, fields in
    tables.sorted {
      listed = [[discover = "cat list", command = 'echo "size $(cat {benchmark}) B lower exact" > "$BENCH_METRICS"']],
      reported = [[format = "csv", command = 'echo case,metric,value,better,exact; for b in $(cat list); do echo $b,size,$(cat $b),lower,true; done']],
    }
  do
    it("of a lost night is closed for a benchmark that a suite first " .. kind .. " within it", function()
      local repo = support.folder()
      repo:sh "git init -q && echo bench.lua > .git/info/exclude"
      repo:recipe(([[bench.project { name = "p", repo = ".", ref = "main" }
        bench.workload { name = "s", timing = false, %s }
        bench.rule { metric = "peak_*", ignore = true }]]):format(fields))
      repo:commit({ list = "old", old = "100" }, "first", "2020-01-01T12:00:00Z")
      repo:bench(0, "-q bench.lua --date 2020-01-01")
      repo:commit({ list = "old\nnew", new = "100" }, "adds one", "2020-01-02T12:00:00Z")
      local culprit = repo:commit({ new = "150" }, "guilty", "2020-01-02T13:00:00Z")
      repo:commit({}, "harmless", "2020-01-03T12:00:00Z")
      repo:bench(1, "-q bench.lua --date 2020-01-03")
      assert.same({ culprit }, open_commits(repo))
    end)
  end

  it("is left by no machine of a pool, which also fix each other's findings", function()
    local repo, culprit = with_culprit "new = true"
    local function elsewhere(arguments)
      local command =
        tables.flatten({ "taskset", "-c", require("bench.host.system").cpus()[1], process.bench }, arguments)
      return process.run(command, { cwd = repo.path })
    end
    assert.equal(1, elsewhere({ "-q", "bench.lua" }).code)
    assert.same({ culprit }, open_commits(repo))
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    repo:commit { a = "100" }
    contains(repo:bench(0, "-q bench.lua"), "Fixed")
    assert.same({}, open_commits(repo))
  end)

  it("is closed by a machine with a new name, although named machines each measure for themselves", function()
    local repo, culprit = with_culprit 'new = true, environment = "old"'
    assert.equal(culprit, repo:json(1, "bench.lua --environment new").findings[1].commit)
    assert.equal(3, repo:json(1, "bench.lua").summary.measured)
  end)

  it("is told once where a metric is missing, and closed when that is back", function()
    local repo = support.sized_repo(
      "new = true",
      [[bench.workload { name = "m", timing = false, command = 'cat m >> "$BENCH_METRICS"' }]]
    )
    local first = repo:commit { m = "kept 1 lower exact\nheap 100 lower exact\n" }
    repo:bench(0, "-q bench.lua --base none")
    local lacking = repo:commit { m = "kept 1 lower exact\n" }
    contains(repo:bench(0, "-q bench.lua"), "m heap has no verdict")
    repo:commit()
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    assert.same({ { "m", "heap", "missing", first, lacking } }, outline(repo:json(0, "findings").gaps))
    local back = repo:commit { m = "kept 1 lower exact\nheap 150 lower exact\n" }
    local report = repo:json(1, "bench.lua")
    assert.same({ { first, back }, {} }, { report.findings[1].range, report.gaps })
  end)

  it("is news where a unit changes, or a benchmark is renamed, whose finding then ends", function()
    local repo = support.sized_repo(
      "new = true",
      [[bench.workload { name = "s", timing = false, discover = "cat list", command = 'cat m >> "$BENCH_METRICS"' }]]
    )
    repo:commit { list = "old", m = "heap 100 objects lower exact" }
    repo:bench(0, "-q bench.lua --base none")
    local before = repo:commit { m = "heap 200 objects lower exact" }
    repo:bench(1, "-q bench.lua")
    local unit = repo:commit { m = "heap 900 objs lower exact" }
    contains(repo:bench(0, "-q bench.lua"), 'its unit changed from "objects" to "objs"')
    local renamed = repo:commit { list = "new" }
    contains(repo:bench(0, "-q bench.lua"), "s/old has no verdict")
    repo:commit()
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    local listed = repo:json(0, "findings --all")
    assert.same(
      { { "s/old", false, "gone", unit, renamed }, { "s/old", "heap", "unit", before, unit } },
      outline(listed.gaps)
    )
    assert.same({ "withdrawn", renamed }, { listed.findings[1].state, listed.findings[1].gone_at })
  end)

  it("is not made by another recipe of the project, nor by a pick of cases", function()
    local repo = support.sized_repo "new = true"
    repo:recipe(
      'bench.project { name = "p", repo = "..", ref = "main" } bench.workload { name = "c", timing = false, command = "true" }',
      ".git/other.lua"
    )
    for _, arguments in ipairs { "bench.lua", ".git/other.lua --store .bench", "bench.lua -k a", "bench.lua" } do
      repo:commit()
      assert.equal("", (repo:bench(0, "-q " .. arguments)))
    end
    assert.same({}, repo:json(0, "findings").gaps)
  end)

  it("whose base no longer builds is tried three times, and told once", function()
    local repo, first = support.sized_repo("", nil, [[build = "test ! -e {recipe_dir}/.git/no-$BENCH_COMMIT"]])
    repo:bench(0, "-q bench.lua")
    local last = repo:commit { a = "150" }
    repo:write { [".git/no-" .. first] = "", [".bench/builds"] = false }
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("timing = false", "runs = 1") }
    local told = support.series_of(4, function()
      return repo:start("-q bench.lua -k a"):wait().stdout:find "after 3 tries" ~= nil
    end)
    assert.same({ false, false, true, false }, told)
    assert.same({ "a", false, "failed", first, last }, outline(repo:json(0, "findings -k a").gaps)[1])
  end)
end)

describe("a report that went into a closed pipe", function()
  it("is still owed", function()
    local repo = with_culprit()
    repo:sh(
      'mkfifo .git/pipe; exec 3<> .git/pipe 4> .git/pipe 3<&-; "$BENCH" -q bench.lua >&4; true',
      { BENCH = process.bench }
    )
    contains(repo:bench(1, "-q bench.lua"), "+50.0%")
    assert.equal("", (repo:bench(0, "-q bench.lua")))
  end)
end)

describe("a regression without a repository", function()
  it("is told however often its series has been at that level", function()
    local folder = support.folder():recipe [[local count = 0
      bench.workload { name = "c", runs = 5, warmup = 0, command = { "cat", "work" }, parse = function(work)
        count = count + 1
        return { cost = { value = work + count / 10, unit = "s", better = "lower" } }
      end }
      bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]
    local last = 1000
    for index = 1, 17 do
      local work = (index == 5 or index == 9 or index == 17) and 1500 or 1000
      folder:write({ work = tostring(work) }):bench(work > last and 1 or 0, "-q bench.lua")
      last = work
    end
    assert.equal(1, #folder:json(0, "findings").findings)
  end)
end)
