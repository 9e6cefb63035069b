-- What a run leaves undone, and how the next one finishes it.
local db = require "bench.db"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks, row = support.contains, support.lacks, support.row

local TO_FILE = [[bench.publisher { name = "file", send = function(report, _, context)
  bench.fs.append(context.recipe_dir .. "/.git/sent", report:render "text") end }]]

local function with_publisher(more)
  local repo = support.sized_repo('publish = "file"', more)
  return repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("bench.plan", TO_FILE .. " %0") }
end

describe("what is owed", function()
  local TYPO = 'bench.rule { metric = "size", check = function(row) return row.haed > row.base end }'

  it("is judged once the rule is mended, also after later commits", function()
    local repo = with_publisher(TYPO)
    local culprit = repo:commit { a = "200" }
    repo:bench(2, "bench.lua")
    repo:commit()
    repo:bench(2, "bench.lua")
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("haed", "head") }
    local report, stderr = repo:json(1, "bench.lua")
    lacks(stderr, "measuring")
    assert.same({ culprit }, tables.pluck(report.findings, "commit"))
    assert.equal(1, select(2, repo:read(".git/sent"):gsub("Regressed", "")))
    assert.same({ "", "" }, { repo:bench(0, "-q bench.lua") })
  end)

  it("reaches the publishers although a run with --no-publish judged it", function()
    local repo = with_publisher(TYPO)
    repo:commit { a = "200" }
    repo:bench(2, "bench.lua")
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("haed", "head") }
    repo:bench(1, "bench.lua --no-publish")
    assert.is_nil(repo:read ".git/sent")
    repo:bench(0, "bench.lua")
    contains(repo:read ".git/sent", "Regressed")
  end)

  it("stays owed if the report cannot be printed", function()
    local repo = support.sized_repo()
    repo:commit { a = "200" }
    assert.equal("4", repo:sh('"$BENCH" bench.lua > /dev/full; echo $?', { BENCH = require("bench.process").bench }))
    contains(repo:bench(1, "-q bench.lua"), "Regressed")
    repo:bench(0, "-q bench.lua")
  end)

  it("is kept aside for as long as the database is busy", function()
    local repo = support.sized_repo(
      nil,
      'bench.workload { name = "wait", timing = false, command = "touch {recipe_dir}/.git/at; until [ -e {recipe_dir}/.git/go ]; do sleep 0.02; done" }'
    )
    repo:commit { a = "200" }
    local job <close> = repo:start "bench.lua --lock-timeout 1"
    support.eventually(function()
      return repo:read ".git/at"
    end)
    local database = assert(db.open(repo.path .. "/.bench/results.db"))
    assert(database:exec "BEGIN IMMEDIATE")
    repo:write { [".git/go"] = "" }
    local outcome = job:wait()
    database:close()
    assert.equal(4, outcome.code)
    contains(outcome.stderr, "database is locked")
    local stdout, stderr = repo:bench(1, "bench.lua")
    contains(stdout, "+100%")
    lacks(stderr, "measuring")
  end)

  it("is told once, although a second run waited for the store", function()
    local repo =
      support.sized_repo 'on_finish = function() if not os.getenv "SECOND" then bench.fs.write(".git/at", "") repeat bench.process.sleep(0.02) until bench.fs.exists ".git/go" end end'
    repo:commit { a = "200" }
    local first <close> = repo:start "-q bench.lua"
    support.eventually(function()
      return repo:read ".git/at"
    end)
    assert.equal("", (repo:bench(0, "-q bench.lua", { env = { SECOND = 1 } })))
    repo:write { [".git/go"] = "" }
    assert.equal(1, first:wait().code)
  end)
end)

describe("a case's base", function()
  it("does not advance to a commit whose build failed once", function()
    local repo, first = support.sized_repo("new = true", nil, [[build = "test ! -e {recipe_dir}/.git/down"]])
    repo:bench(0, "bench.lua")
    repo:write({ [".git/down"] = "" }):commit { a = "200" }
    repo:bench(3, "bench.lua")
    local last = repo:write({ [".git/down"] = false }):commit()
    assert.same({ first, last }, repo:json(1, "bench.lua").findings[1].range)
  end)

  it("is the fork after a force push", function()
    local repo = support.sized_repo "new = true"
    repo:commit()
    repo:commit({}, "measured")
    repo:bench(0, "bench.lua")
    repo:sh "git reset -q --hard HEAD~1"
    local culprit = repo:commit { a = "200" }
    repo:commit()
    assert.equal(culprit, repo:json(1, "bench.lua").findings[1].commit)
  end)

  it("stays behind a commit at which only other cases were measured", function()
    local repo = support.sized_repo "new = true"
    repo:bench(0, "bench.lua")
    repo:commit { b = "200" }
    repo:bench(0, "bench.lua -k a")
    repo:commit()
    assert.equal(1, row(repo:json(1, "bench.lua"), "b", "size").change)
  end)

  it("is not blamed for a full disk", function()
    local repo = support.sized_repo(nil, nil, [[build = "echo x > /dev/full || cat a > /dev/full"]])
    contains(select(2, repo:bench(4, "bench.lua")), "the disk became full")
  end)
end)

describe("a night that is too noisy to decide", function()
  -- $NOISE is how much every other pair moves the head up, and the ones between down.
  local function noisy_repo(runs)
    local repo = support.folder()
    repo:sh "git init -q && echo bench.lua > .git/info/exclude"
    repo:recipe(([[bench.project { name = "p", repo = ".", ref = "main" }
      local counts, noise = {}, tonumber(os.getenv "NOISE" or "0")
      bench.workload { name = "c", runs = %d, warmup = 0, command = { "cat", "work" }, parse = function(work)
        counts[work] = (counts[work] or 0) + 1
        local swing = work == "100" and 0 or counts[work] %% 2 == 0 and noise or -noise
        return { cost = { value = tonumber(work) * (1 + swing + counts[work] / 1e5), unit = "s", better = "lower" } }
      end }
      bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]):format(runs or 20))
    local first = repo:commit { work = "100" }
    repo:bench(0, "-q bench.lua")
    return repo, first
  end
  local NOISY = { env = { NOISE = 0.2 } }

  it("keeps its base, so the next night finds the slowdown", function()
    local repo, first = noisy_repo()
    repo:commit { work = "118" }
    assert.is_true(row(repo:json(0, "bench.lua", NOISY), "c", "cost").undecided)
    local last = repo:commit()
    local report = repo:json(1, "bench.lua")
    assert.near(0.18, row(report, "c", "cost").change, 0.01)
    assert.same({ first, last }, report.findings[1].range)
    repo:commit()
    assert.same({}, repo:json(0, "bench.lua").findings)
    assert.equal(1, #repo:json(0, "history --metric cost").series[1].steps)
  end)

  it("is tried again without a new commit, and its pairs add up", function()
    local repo = noisy_repo(5)
    repo:commit { work = "112" }
    local unsteady = { env = { NOISE = 0.02 } }
    assert.is_true(row(repo:json(0, "bench.lua --no-confirm", unsteady), "c", "cost").undecided)
    contains(row(repo:json(1, "bench.lua --no-confirm", unsteady), "c", "cost").reason, "earlier tries")
    contains(repo:bench(0, "bench.lua --no-confirm"), "no new commit")
  end)

  it("is given up after three tries, which is said once, and decided later", function()
    local repo = noisy_repo()
    repo:commit { work = "118" }
    assert.equal("", repo:bench(0, "-q bench.lua", NOISY) .. repo:bench(0, "-q bench.lua", NOISY))
    local said = repo:bench(0, "-q bench.lua", NOISY)
    assert.truthy(said:find "c cost cannot be decided for %x+%.%.%x+ after 3 tries.*quieter machine", said)
    contains(repo:bench(0, "bench.lua", NOISY), "no new commit")
    repo:commit()
    assert.equal("undecided", repo:json(0, "findings").gaps[1].cause)
    -- Once the case can be decided again, so can its gap.
    local report = repo:json(1, "bench.lua")
    assert.same({ "unchanged", {} }, { row(report, "c", "cost").verdict, report.gaps })
    assert.near(0.18, report.findings[1].rows[1].change, 0.01)
  end)

  it("does not hide what later commits do to the case's other rows", function()
    local repo = noisy_repo()
    repo:write {
      ["bench.lua"] = repo:read("bench.lua"):gsub(
        "return { cost",
        'return { size = { value = tonumber(work), better = "lower", exact = true }, cost'
      ),
    }
    repo:bench(0, "-q bench.lua")
    local better = repo:commit { work = "95" }
    repo:bench(0, "bench.lua", NOISY)
    local worse = repo:commit { work = "98" }
    local report = repo:json(1, "bench.lua", NOISY)
    assert.near(98 / 95 - 1, row(report, "c", "size").change, 1e-9)
    assert.same({ "open", { better, worse } }, { report.findings[1].state, report.findings[1].range })
    repo:commit()
    assert.is_true(row(repo:json(0, "bench.lua", NOISY), "c", "size").known)
    assert.equal(1, #repo:json(0, "findings").findings)
  end)

  it("lets the base advance if a large change is ruled out", function()
    local repo = noisy_repo()
    repo:commit { work = "101" }
    assert.equal("inconclusive", row(repo:json(0, "bench.lua", { env = { NOISE = 0.05 } }), "c", "cost").verdict)
    contains(repo:bench(0, "bench.lua"), "no new commit")
  end)
end)
