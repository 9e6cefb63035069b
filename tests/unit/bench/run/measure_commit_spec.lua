local measure_commit = require "bench.run.measure_commit"
local planning = require "bench.run.planning"
local results = require "bench.store.results"
local run = require "support.run"
local support = require "support"
local tables = require "bench.util.tables"

local function measure(repo)
  return run.within(repo, "", function(workspace, cases)
    return measure_commit(workspace, planning.tasks(workspace, cases)[1]), results.list(workspace.store, {})
  end)
end

describe("measuring a commit", function()
  it("stores and judges it, and leaves the paired change and the recipe's rule with its metric", function()
    local repo = support.counting_repo(nil, 'bench.rule { metric = "work", threshold = "7%" }')
    repo:commit { work = "150" }
    local outcome, stored = measure(repo)
    local metric = outcome.head.cases[1].metrics.work
    assert.same({ { 0.5, 0.5, 0.5 }, 0.07 }, { metric.paired, metric.rule.threshold.value })
    assert.same({ 1, { "base", "head" } }, { outcome.report:status(), tables.keys(tables.index(stored, "role")) })
  end)

  it("keeps the cases that it finished when a function of the recipe fails", function()
    local outcome, stored =
      measure((support.counting_repo(nil, 'bench.workload { name = "bad", command = function() error "no" end }')))
    support.contains(outcome.raised.message, "bench.lua:4: no")
    local head = outcome.report.results[1]
    assert.same(
      { { "count" }, true, head.id },
      { tables.pluck(head.cases, "name"), head.interrupted, stored[1].id, outcome.head }
    )
  end)

  it("keeps the result when a rule fails", function()
    local repo = support.counting_repo(nil, 'bench.rule { check = function() error "odd" end }')
    repo:commit()
    local outcome, stored = measure(repo)
    support.contains(outcome.raised.message, "bench.lua:4: odd")
    assert.same({ 2, {} }, { #stored, outcome.report.comparisons })
  end)

  it("compares an untimed case with its stored base, which it does not build", function()
    local repo = support.counting_repo('build = "echo >> {recipe_dir}/.git/built"', "bench.plan {}")
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("runs = 2", "timing = false") }
    local first = measure(repo).head
    repo:commit { work = "200" }
    repo:sh "rm -r .bench/builds"
    assert.equal(first.id, measure(repo).report.comparisons[1].base)
    assert.equal("\n\n", repo:read ".git/built")
  end)
end)
