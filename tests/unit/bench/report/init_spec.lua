local json = require "bench.json"
local support = require "support"
local contains, lacks = support.contains, support.lacks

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

  it("on many commits names the rows that are not decided", function()
    local report, last = require("bench.report").new(), nil
    for index, values in ipairs { { 9, 10, 11 }, { 4, 10, 25 }, { 4, 10, 25 } } do
      local head = support.result({ shaky = { m = values }, firm = exact(1) }, { commit = ("c%d"):format(index) })
      report:add_results { head }
      report.comparisons[index - 1] = last and judge.compare(last, head, { rules = support.rules() })
      last = head
    end
    for _, format in ipairs { "text", "markdown" } do
      contains(report:render(format), "not decided in c2: shaky m\n")
      lacks(report:render(format), "firm")
    end
  end)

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
