-- Each status and basis, and what the summary makes of it.
local Report = require "bench.report"
local judge = require "bench.judge"
local summary = require "bench.report.summary"
local support = require "support"
local tables = require "bench.util.tables"

local function around(center, spread, count)
  return support.series_of(count or 30, function(index)
    return center + spread * (index % 2 * 2 - 1)
  end)
end

-- Returns the row of the metric "m", and the summary's verdict.
local function judged(base_values, head_values, options)
  options = options or {}
  local fields = { pairing = not options.apart and { id = "first", suite = 1 } or nil }
  local base = base_values and support.result({ c = { m = base_values } }, fields)
  local head = support.result({ c = { m = head_values } }, fields)
  if options.again then
    local second = support.result { base = { m = base_values }, head = { m = options.again } }
    head.cases[1].confirmation = {
      base_result = base.id,
      base_case = "c",
      base = second.cases[1].metrics,
      head = second.cases[2].metrics,
      pairing = { id = "second", suite = 1 },
    }
  end
  local report, untouched = Report.new(), tables.copy { base, head }
  report:add_results(tables.flatten({ base }, { head }))
  report.comparisons[1] = judge.compare(base, head, { rules = support.rules(options.rule), past = options.past })
  assert.same(untouched, { base, head })
  return report.comparisons[1].rows[1], summary.verdict(summary.parts(report))
end

local function past_where(was_breached)
  return {
    was_breached = function()
      return was_breached
    end,
  }
end

describe("a case's memory", function()
  it("is judged by one metric in a measurement and its confirmation, whichever that has", function()
    local fields = { pairing = { id = "first", suite = 1 } }
    local small, large = around(1e7, 1e4), around(9e7, 1e4)
    local base, head =
      support.result({ c = { peak_rss = small } }, fields), support.result({ c = { peak_rss = large } }, fields)
    local second = support.result {
      base = { peak_rss = small, peak_memory = small },
      head = { peak_rss = large, peak_memory = large },
    }
    for _, case in ipairs { base.cases[1], head.cases[1], second.cases[1], second.cases[2] } do
      for _, metric in pairs(case.metrics) do
        metric.unit, metric.reported = "B", nil
      end
    end
    head.cases[1].confirmation = {
      base_result = base.id,
      base_case = "c",
      base = second.cases[1].metrics,
      head = second.cases[2].metrics,
      pairing = { id = "second", suite = 1, memory = "peak_rss" },
    }
    local row = judge.compare(base, head, { rules = support.rules() }).rows[1]
    assert.same({ "peak_rss", "regressed", "new" }, { row.metric, row.verdict, row.status })
  end)
end)

describe("a decision", function()
  local FLAT = around(100, 0)
  local ACCEPTED = {
    acceptances = function()
      return { { point = "other", date = "9999", note = "later" } }
    end,
    reaches = function(a, b)
      return a.date <= b.date
    end,
  }

  for name, about in pairs {
    ["a regression"] = { "new", "1 regression", FLAT, around(120, 1) },
    ["an improvement"] = { "new", "no regression, 1 improvement", FLAT, around(80, 1) },
    ["a regression that is only accepted later"] = { "new", "1 regression", FLAT, around(120, 1), { past = ACCEPTED } },
    ["no change"] = { "settled", "no regression", FLAT, around(100, 1) },
    ["a small doubt"] = { "settled", "no regression", FLAT, around(100, 5) },
    ["a large doubt"] = { "undecided", "1 row not decided", FLAT, around(100, 30) },
    ["a refuted alarm"] = { "refuted", "no regression", FLAT, around(120, 1), { again = around(100, 1) } },
    ["a suspected regression"] = { "suspected", "1 suspected change", FLAT, around(104, 1), { again = around(103, 5) } },
    ["a suspected improvement"] = {
      "suspected",
      "no regression, 1 suspected change",
      FLAT,
      around(96, 1),
      { again = around(97, 5) },
    },
    ["an improvement that may be far worse"] = {
      "undecided",
      "1 row not decided",
      FLAT,
      around(90, 1),
      { again = around(109, 20) },
    },
    ["a changed unit"] = { "unmeasured", "1 row not compared", { 1 }, { 3, unit = "B" } },
    ["no base"] = { "unmeasured", "1 new benchmark", nil, FLAT },
    ["a limit that was breached before"] = {
      "known",
      "no new regression",
      FLAT,
      FLAT,
      { rule = 'bench.rule { metric = "m", limit = 90 }', past = past_where(true) },
    },
  } do
    it("on " .. name .. " is " .. about[1], function()
      local row, verdict = judged(about[3], about[4], about[5])
      assert.same({ about[1], about[2], about[1] == "new" }, { row.status, verdict, row.interesting })
    end)
  end

  it("holds a limit against the quantile that the rule names", function()
    local stalls = support.series_of(200, function(index)
      return index % 10 == 0 and 500 or 100
    end)
    assert.equal("measured", judged(stalls, stalls, { rule = 'bench.rule { metric = "m", limit = 200 }' }).basis)
    for _, base in ipairs { stalls, false } do
      local row = judged(base or nil, stalls, { rule = 'bench.rule { metric = "m", limit = 200, quantile = "95%" }' })
      assert.same({ "limit", "new", 500 }, { row.basis, row.status, row.head })
      assert.equal("the 95% quantile, 500 s, is above the limit of 200 s", row.reason)
    end
  end)

  it("does not depend on the words of a check", function()
    for _, words in ipairs { "too large", "m is above the limit of 9", "accepted: never" } do
      local function status(condition, was_breached)
        local rule = ("bench.rule { check = function(row) return %s, %q end }"):format(condition, words)
        local row = judged(FLAT, around(101, 0), { rule = rule, past = past_where(was_breached) })
        assert.same({ "check", words }, { row.basis, row.notes[1].text })
        return row.status
      end
      -- A level that is too high is news once. Each growth is news.
      assert.same(
        { "new", "known", "new" },
        { status("row.head > 50", false), status("row.head > 50", true), status("row.head > row.base", true) }
      )
    end
  end)

  it("takes the rules only once for all the pairs of a case", function()
    local rules, asked = support.rules(), 0
    table.insert(rules, {
      when = function(row)
        asked = asked + (row.metric == "wall_time" and 1 or 0)
      end,
    })
    local replay = require "support.replay"
    math.randomseed(1)
    assert.same({ 40, 1 }, {
      select(
        2,
        replay.case(replay.drifting(1), 0, { rules = rules, effort = { min_runs = 3, max_runs = 40, budget = 1e9 } })
      ),
      asked,
    })
  end)
end)
