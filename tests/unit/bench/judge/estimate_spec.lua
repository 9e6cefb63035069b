local judge = require "bench.judge"
local replay = require "support.replay"
local support = require "support"
local tables = require "bench.util.tables"

local contains = support.contains

local function using(body, rule)
  return support.rules(
    ('bench.rule { estimator = "mine", %s }\nbench.estimator { name = "mine", estimate = function(evidence)\n%s\nend }'):format(
      rule or "",
      body
    )
  )
end

local function compare(rules, base, head)
  local fields = { pairing = { id = "x", suite = 1 } }
  local before, after =
    support.result({ c = { m = base or { 3, 1, 2 } } }, fields),
    support.result({ c = { m = head or { 4, 2, 3 } } }, fields)
  local copies = tables.copy { before, after }
  local comparison = judge.compare(before, after, { rules = rules })
  assert.same(copies, { before, after })
  return comparison.rows[1], comparison
end

describe("an estimator", function()
  it("gives the row its change and interval, and the rules then give the verdict", function()
    local answer = "return { change = 0.04, interval = { 0.02, 0.06 } }"
    local row = compare(using(answer))
    assert.same({ "regressed", 0.04, { 0.02, 0.06 }, "paired" }, { row.verdict, row.change, row.interval, row.method })
    assert.equal("mine on 3 pairs; threshold 2%", row.reason)
    assert.equal("unchanged", compare(using(answer, 'threshold = "10%"')).verdict)
    assert.same({ 0.04, 0.12 }, compare(using(answer, 'threshold = "50ms"')).difference_interval)
    assert.equal("inconclusive", compare(using "return { change = 5 }").verdict)
  end)

  it("sees the pairs in their order, and cannot change the results", function()
    local rules = using [[
      assert(evidence.paired and evidence.confidence == 0.99 and table.concat(evidence.base_values) == "312")
      table.sort(evidence.base_values)
      evidence.head_values[1] = 0
      return { change = 0, interval = { 0, 0 } }]]
    assert.equal("unchanged", compare(rules).verdict)
  end)

  it("leaves a row to the one before it by returning nothing, or where the base is zero", function()
    contains(compare(using "").reason, "t-test on only 3 pairs")
    local row = compare(
      using "return { change = evidence.head / evidence.base - 1 }",
      { 0, 0, exact = true },
      { 5, 5, exact = true }
    )
    assert.same({ "regressed", "exact count; threshold 1%" }, { row.verdict, row.reason })
  end)

  for body, expected in pairs {
    ['error "no luck"'] = "bench.lua:4: no luck",
    ["return 0.04"] = 'bench.lua:3: the estimator "mine" must return a table',
    ["return {}"] = 'must return a "change" that is a finite number, not nil (for m of c)',
    ["return { change = 0 / 0 }"] = "that is a finite number",
    ['return { change = "4%" }'] = 'not "4%"',
    ["return { change = 0, interval = { 1, -1 } }"] = "the lower one first",
    ["return { change = 0, interval = { 0 / 0, 1 } }"] = "an interval of two numbers",
    ["return { change = 0, reason = {} }"] = '"reason" that is a string',
  } do
    it("is named with its file and line for: " .. body, function()
      contains(tostring(select(2, pcall(compare, using(body)))), expected)
    end)
  end

  it("that does not exist is a mistake at its rule", function()
    contains(
      tostring(select(2, pcall(support.rules, 'bench.rule {\n estimator = "sing" }'))),
      'bench.lua:3: there is no estimator "sing"; did you mean "sign"?'
    )
  end)

  it("cannot end the measuring before a test that allows for every look could", function()
    math.randomseed(1)
    local _, used =
      replay.case(replay.drifting(0.01), 1, { rules = using "return { change = 1, interval = { 0.9, 1.1 } }" })
    assert.equal(10, used)
  end)
end)

describe("a number that decides a verdict", function()
  it("is a rule's field: the margin for few pairs", function()
    local base, head = { 1, 1, 1 }, { 1.3, 1.301, 1.302 }
    assert.equal("regressed", compare(support.rules(), base, head).verdict)
    assert.equal("inconclusive", compare(support.rules 'bench.rule { few_pairs_margin = "60%" }', base, head).verdict)
  end)

  it("is a rule's field: the suite's rate of false alarms", function()
    local function pairs_used(source)
      math.randomseed(1)
      return select(2, replay.case(replay.drifting(0.01), 9, { rules = support.rules(source), suite = 100 }))
    end
    assert.is_true(pairs_used 'bench.rule { false_alarm_rate = "0.01%" }' > pairs_used())
  end)
end)

describe("a confidence that cannot be had", function()
  it("is noted, whether it is too high for the pairs or too low for the rate of false alarms", function()
    local function notes(source)
      return select(2, compare(support.rules(source))).notes
    end
    contains(
      notes('bench.rule { confidence = "99.9999%" }')[1],
      "c: a confidence of 99.9999% takes at least 21 pairs, and there were 3"
    )
    local low = support.rules 'bench.rule { confidence = "60%" }'
    contains(select(2, compare(low, { 1, 1, 1, 1, 1, 1 }, { 2, 2, 2, 2, 2, 2 })).notes[1], "60% was raised to 90%")
    assert.is_nil(notes())
  end)
end)

describe("a rule's functions", function()
  it("see the raw values in check, and cannot change a row or a result", function()
    local row = compare(support.rules [[bench.rule {
      when = function(row) row.case = "other" return true end,
      check = function(row)
        table.sort(row.head_values)
        return row.head_values[3] > 3, "slowest run after " .. table.concat(row.base_values, " ")
      end }]])
    assert.same({ "c", "regressed", "slowest run after 3 1 2" }, { row.case, row.verdict, row.reason, row.base_values })
  end)
end)
