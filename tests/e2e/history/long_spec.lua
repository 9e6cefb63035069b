local dashboard = require "support.dashboard"
local support = require "support"
local tables = require "bench.util.tables"

describe("a long history", function()
  -- The steps lie before, at and after the places where its two parts meet, for 520 and for 570 commits.
  local STEPS = { 100, 349, 351, 449, 450, 451, 452, 499, 501, 510 }
  local function values(count)
    local all = {}
    math.randomseed(1)
    for _, at in ipairs(STEPS) do
      all["from" .. at] = tables.slice(
        support.series_of(570, function(index)
          return (index >= at and 1.2 or 1) + math.random() / 100
        end),
        1,
        count
      )
    end
    return all
  end
  local function commits(folder)
    local found = tables.map(folder:json(0, "findings").findings, function(finding)
      return #finding.rows == 1 and tonumber(finding.commit:sub(2))
    end)
    table.sort(found)
    return found
  end

  it("has each step once, and the same with and without its cache", function()
    local folder = dashboard.imported(values(520))
    local fresh = folder:bench(0, "history --format json")
    assert.same(STEPS, commits(folder))
    assert.truthy(folder:read ".bench/results.db.outlines")
    assert.equal(fresh, (folder:bench(0, "history --format json")))
    folder:write { [".bench/results.db.outlines"] = ("damaged"):rep(999) }
    assert.equal(fresh, (folder:bench(0, "history --format json")))
  end)

  it("follows new commits, acceptances and other rules", function()
    local folder = dashboard.imported(values(520))
    local ids = tables.keys(tables.index(folder:json(0, "findings").findings, "id"))
    assert.same({}, folder:json(0, "findings --threshold 50%").findings)
    folder:write({ ["h.csv"] = dashboard.csv(values(570)) }):bench(0, "import h.csv")
    assert.same(ids, tables.keys(tables.index(folder:json(0, "findings").findings, "id")))
    folder:bench(0, "accept c100 --note fine")
    assert.same(tables.slice(STEPS, 2), commits(folder))
    assert.equal("fine", folder:json(0, "history -k from100").series[1].steps[1].accepted)
  end)
end)
