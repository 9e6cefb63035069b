-- time_limit: one limit for the whole run. The workloads sleep for a known time, and report made-up values.
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

local contains, row = support.contains, support.row

-- Each value lies within 10% of the number in the case's file, or else within 10% of 100.
local function project(count, seconds, plan)
  local repo = support.repo { README = "1" }
  repo:sh "echo bench.lua >> .git/info/exclude"
  repo:recipe(([[bench.project { name = "p", repo = ".", ref = "main" }
    math.randomseed(1)
    for number = 1, %d do
      local name = ("c%%02d"):format(number)
      bench.workload { name = name, warmup = 0,
        command = ("echo %%s >> {recipe_dir}/.git/order; sleep %s; cat %%s 2>/dev/null || echo 100"):format(name, name),
        parse = function(level)
          return { cost = { value = tonumber(level) * (0.9 + math.random() / 5), unit = "s", better = "lower" } }
        end }
    end
    bench.rule { metric = { "*_time", "peak_*" }, ignore = true }
    bench.plan { %s }]]):format(count, seconds, plan or ""))
  return repo
end

local function report_of(repo, flags)
  local outcome = repo:start("bench.lua --format json " .. flags):wait()
  return json.without_nulls(assert(json.decode(outcome.stdout), outcome.stderr)), outcome.code
end

describe("a time limit", function()
  it("leaves cases that it has no time for, says so, and has the next run begin with them", function()
    local repo = project(4, 0, "runs = 1")
    repo:bench(0, "bench.lua")
    repo:write {
      ["bench.lua"] = repo:read "bench.lua"
        .. '\nbench.collector { name = "w", before = function() bench.process.sleep(tonumber(os.getenv "WAIT" or 0)) end, after = function() end }',
    }
    repo:commit { c04 = "300" }
    local said = repo:bench(0, "bench.lua --time-limit 4", { env = { WAIT = 2.5 } })
    contains(said, "the time limit left no time for")
    contains(said, "cases not measured")
    support.lacks(said, "no regression")
    assert.truthy(tables.index(repo:json(0, "findings").gaps, "case").c04)
    local report = repo:json(1, "bench.lua --runs 10")
    assert.near(2, row(report, "c04", "cost").change, 0.6)
    assert.same({}, tables.index(repo:json(0, "findings").gaps, "case").c04 or {})
  end)

  it("stops a warm-up that would use it up, and finds the regression behind that case", function()
    local repo = project(20, 0)
    repo:write {
      ["bench.lua"] = repo
        :read("bench.lua")
        :gsub("sleep 0;", "test -f %%s.hangs && sleep 600;")
        :gsub("name, name%)", "name, name, name)")
        :gsub("warmup = 0", "runs = 10"),
    }
    repo:commit { ["c01.hangs"] = "", c02 = "300" }
    local report, status = report_of(repo, "--base HEAD~1 --time-limit 25")
    assert.same({ 1, "c01" }, { status, support.head(report).left[#support.head(report).left] })
    assert.is_true(row(report, "c02", "cost").interesting)
  end)

  it("holds for a pull request whose only case is too slow", function()
    local repo = project(1, 600)
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("warmup = 0", "runs = 10") }
    repo:commit { README = "2" }
    assert.same({ "c01" }, support.head((report_of(repo, "--merge-base HEAD~1 --time-limit 5"))).left)
  end)

  it("screens every case first, and then turns to the one that looks worse", function()
    local repo = project(6, 0)
    repo:commit { c05 = "160" }
    local report, status = report_of(repo, "--base HEAD~1 --time-limit 1h")
    local order = repo:lines ".git/order"
    assert.same({ 1, true }, { status, row(report, "c05", "cost").confirmed })
    assert.same({ "c01", "c02", "c06", "c05" }, { order[10], order[11], order[60], order[61] })
  end)

  it("leaves the commits that it has no time for to the next run", function()
    local repo = project(1, 1.5, "runs = 1, new = true")
    repo:bench(0, "bench.lua --base none")
    for number = 2, 4 do
      repo:commit { README = tostring(number) }
    end
    contains(repo:bench(0, "bench.lua --time-limit 2"), "the time limit leaves")
    assert.is_true(#repo:json(0, "bench.lua --dry-run").work >= 2)
  end)
end)

describe("without a time limit", function()
  it("a large suite is screened first too, and its summary leads with the bound that holds for all", function()
    local repo = project(20, 0, "max_runs = 30")
    repo:commit { README = "2" }
    local said = repo:bench(0, "bench.lua --base HEAD~1")
    assert.equal("c20", repo:lines(".git/order")[200])
    assert.truthy(said:find "; %d+ cases are no worse than %+%d+%.%d%%", said)
  end)
end)

describe("a dry run", function()
  it("names a suite's benchmarks, and estimates the time from what they took last", function()
    local repo = support.counting_repo(
      nil,
      'bench.workload { name = "s", discover = "seq 2", command = "sleep 0.2", runs = 1, warmup = 0 }'
    )
    repo:bench(0, "bench.lua")
    local cases = support.head(repo:json(0, "export")).cases
    repo:commit()
    local work = repo:json(0, "bench.lua --dry-run").work[1]
    assert.same({ "count", "s/1", "s/2" }, work.cases)
    assert.is_true(cases[2].seconds >= 0.2)
    assert.near(cases[1].seconds + cases[2].seconds + cases[3].seconds, work.seconds, 1e-9)
    contains(repo:bench(0, "bench.lua --dry-run --time-limit 0.1"), "the time limit cuts that to 100 ms")
  end)
end)
