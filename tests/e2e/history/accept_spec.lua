local support = require "support"
local tables = require "bench.util.tables"
local contains, row = support.contains, support.row

local ONLY_COUNTS = 'bench.rule { metric = "*_time", ignore = true }\n'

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
