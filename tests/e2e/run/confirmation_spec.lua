local support = require "support"

local contains, lacks, row = support.contains, support.lacks, support.row

-- The workload reports a cost. `cost` is shell code that may use the commit's $work, and $run, which
-- counts the runs of that commit.
local function project(cost, fields, plan)
  local repo = support.repo { work = "100" }
  repo:commit { work = "200" }
  local command = [[work=$(cat work); echo >> "$RUNS/$work"; run=$(wc -l < "$RUNS/$work"); %s
    echo "cost $cost lower" >> "$BENCH_METRICS"]]
  local source = [[bench.project { repo = ".", ref = "main", env = { RUNS = "{recipe_dir}/.git" } }
    bench.workload { name = "c", warmup = 0, command = %q, %s }
    bench.rule { metric = { "*_time", "peak_*" }, ignore = true }
    bench.plan { %s }]]
  return repo:recipe(source:format(command:format(cost), fields or "", plan or ""))
end

local function runs_of(repo, work)
  return #repo:read(".git/" .. work)
end

local REAL = "cost=$((work + run % 3))"
-- The head's first twelve runs are unlucky.
local BY_CHANCE = 'cost=$((1000 + run % 3)); [ "$work" = 200 ] && [ "$run" -le 12 ] && cost=1300'

describe("an alarm", function()
  it("is confirmed by runs of its own, which are stored apart from the first", function()
    local repo = project(REAL)
    local report = repo:json(1, "bench.lua --runs 12")
    local found, case = row(report, "c", "cost"), support.case(report)
    assert.same({ "regressed", true, true }, { found.verdict, found.interesting, found.confirmed })
    assert.equal(12, #case.metrics.cost.values)
    assert.equal(12 + #case.confirmation.head.cost.values, runs_of(repo, 200))
    assert.equal(runs_of(repo, 100), runs_of(repo, 200))
    assert.is_true(row(repo:json(1, "compare HEAD~1 HEAD"), "c", "cost").confirmed)
  end)

  it("is refuted, says why, and leaves no step in the history", function()
    local repo = project(BY_CHANCE)
    repo:bench(0, "bench.lua --ref HEAD~1 --base none --runs 1")
    local report = repo:json(0, "bench.lua --runs 12")
    local found = row(report, "c", "cost")
    assert.same({ "unchanged", false, false }, { found.verdict, found.interesting, found.confirmed })
    assert.near(0.3, found.first_change, 0.01)
    contains(found.reason, "at first, but refuted when measured again")
    contains((repo:bench(0, "compare HEAD~1 HEAD")), "1 alarm refuted")
    local series = repo:json(0, "history --metric cost").series[1]
    assert.same({}, series.steps)
    assert.near(series.points[1].level, series.points[2].level, 5)
  end)

  it("is news at once with --no-confirm, or confirm = false", function()
    for flags, repo in pairs {
      ["--no-confirm"] = project(BY_CHANCE),
      [""] = project(BY_CHANCE, "", "confirm = false"),
    } do
      assert.is_nil(row(repo:json(1, "bench.lua --runs 12 " .. flags), "c", "cost").confirmed)
      assert.equal(12, runs_of(repo, 200))
    end
  end)

  it("of an improvement is measured again too", function()
    local found = row(project((BY_CHANCE:gsub("1300", "700"))):json(0, "bench.lua --runs 12"), "c", "cost")
    assert.same({ false, false }, { found.interesting, found.confirmed })
  end)

  it("is suspected, and shown even under -q, if the second measurement fails", function()
    local repo = project(REAL .. '; [ "$run" -le 12 ] || exit 9')
    local output = repo:bench(0, "bench.lua --runs 12 -q")
    contains(output, "Suspected")
    contains(output, "not confirmed, since the second measurement failed: exit status 9")
    lacks(output, "no regression")
  end)

  it("is suspected if the run is interrupted before it is confirmed", function()
    local repo = project(REAL .. '; [ "$run" -le 12 ] || { touch "$RUNS/waiting"; sleep 100; }')
    local job = repo:start "bench.lua --runs 12"
    support.eventually(function()
      return repo:read ".git/waiting"
    end)
    support.kill(repo, "INT")
    contains(job:wait().stdout, "not confirmed, since measuring was cut short")
  end)

  it("of a limit is measured again", function()
    local repo = project('cost=1000; [ "$run" -gt 1 ] || cost=2000', "timing = false")
    repo:write { [".git/rules.lua"] = 'require("bench").rule { metric = "cost", limit = 1500 }' }
    local found = row(repo:json(0, "bench.lua --base none --rules .git/rules.lua"), "c", "cost")
    contains(found.reason, "2000 is above the limit of 1500, but refuted")
  end)
end)

describe("an untimed workload", function()
  local function second_commit(cost, status)
    local repo = project(cost, "timing = false")
    repo:bench(0, "bench.lua --ref HEAD~1 --base none")
    return repo:json(status, "bench.lua"), repo
  end

  it("raises no alarm for one unlucky run", function()
    local report = second_commit('cost=1000; [ "$work$run" != 2001 ] || cost=1350', 0)
    assert.is_false(row(report, "c", "cost").confirmed)
    assert.same({ 1350 }, support.case(report).metrics.cost.values)
  end)

  it("runs its stored base again to confirm a real change", function()
    local report, repo = second_commit(REAL, 1)
    assert.is_true(row(report, "c", "cost").confirmed)
    assert.is_true(runs_of(repo, 100) >= 1 + 3)
    assert.equal("paired", repo:json(0, "history --metric cost").series[1].steps[1].method)
  end)
end)

describe("a quiet commit", function()
  it("costs no run more, and neither does an exact count", function()
    local repo = project "cost=1000"
    assert.is_nil(support.case(repo:json(0, "bench.lua --runs 12")).confirmation)
    assert.equal(12, runs_of(repo, 200))
    repo = project 'cost=1; echo "count $work lower exact" >> "$BENCH_METRICS"'
    repo:bench(1, "bench.lua --runs 2")
    assert.equal(2, runs_of(repo, 200))
  end)
end)

describe("the time that decided cases leave", function()
  local function runs_of_noisy(is_default_budget)
    local repo = support.repo { work = "1" }
    repo:commit { work = "2" }
    repo:recipe [[bench.project { repo = ".", ref = "main" }
      bench.workload { name = "noisy", command = 'sleep 0.05; echo "cost $(od -An -N2 -tu2 /dev/urandom) lower" >> "$BENCH_METRICS"' }
      bench.workload { name = "quiet", params = { n = { 1, 2, 3, 4 } }, command = 'echo "cost 1 lower" >> "$BENCH_METRICS"' }
      bench.rule { metric = { "*_time", "peak_*" }, ignore = true }
      bench.rule { case = "noisy", confidence = "99.9999%" }]]
    return require("support.run").within(repo, "", function(workspace, cases)
      local task = require("bench.run.planning").tasks(workspace, cases)[1]
      task.limits = { least = 3, most = 30, budget = 2, is_default_budget = is_default_budget }
      local noisy = require "bench.run.measure_commit"(workspace, task).head.cases[1]
      assert.equal(noisy.runs, #noisy.metrics.cost.values)
      return noisy.runs
    end)
  end

  it("goes to an undecided one, unless someone chose the budget", function()
    assert.is_true(runs_of_noisy(false) <= 21)
    assert.is_true(runs_of_noisy(true) > 21)
  end)
end)

describe("an alarm that only a steady suite shows", function()
  it("is confirmed too", function()
    local folder = support.folder { slow = "1000" }
    -- Each run is 6% off, which by itself would hide a change of 20%.
    folder:recipe [[bench.workload { name = "w", params = { n = { 1, 2, 3, 4, 5, 6 } }, runs = 20, warmup = 0,
        command = 'echo >> runs{n}; level=1000; [ {n} != 1 ] || level=$(cat slow); echo "wall_time $((level * (94 + $(wc -l < runs{n}) % 3 * 6))) us lower" >> "$BENCH_METRICS"' }
      bench.rule { metric = "peak_*", ignore = true }]]
    folder:bench(0, "bench.lua")
    folder:write { slow = "1200" }
    local report = folder:start("bench.lua --format json"):wait().stdout
    local found = support.row(require("bench.json").decode(report), "w[n=1]", "wall_time")
    assert.same({ "regressed", true }, { found.verdict, found.confirmed })
  end)
end)
