local judge = require "bench.judge"
local support = require "support"

local function around(center, spread, count)
  local values = {}
  for index = 1, count do
    values[index] = center + spread * ((index - 0.5) / count - 0.5) * 2
  end
  return values
end

-- The first measurement found +10%. `again` is the head's values in the second, against a base of 100.
local function judged(again, fields, other_base, first)
  local pairing = { id = "first", suite = 1 }
  local base = support.result({ c = { m = around(100, 0, 20) } }, { pairing = pairing, commit = "a" })
  local head = support.result({ c = { m = around(first or 110, 1, 20) } }, { pairing = pairing, commit = "b" })
  local second = support.result { base = { m = around(100, 0, #again) }, head = { m = again } }
  head.cases[1].confirmation = require("bench.util.tables").merge({
    base_result = other_base or base.id,
    base_case = "c",
    base = second.cases[1].metrics,
    head = second.cases[2].metrics,
    pairing = { id = "second", suite = 1 },
  }, fields)
  return judge.compare(base, head, { rules = support.rules() }).rows[1]
end

local function outcome(row)
  return { row.verdict, row.interesting, row.confirmed, row.suspected }
end

describe("a confirmation", function()
  it("alone gives the row its figures", function()
    local row = judged(around(104, 1, 30))
    assert.same({ "regressed", true, true }, outcome(row))
    assert.near(0.04, row.change, 1e-3)
    assert.near(0.1, row.first_change, 1e-3)
  end)

  it("refutes by ruling out the threshold, or by a small change that is far from the first", function()
    assert.same({ "unchanged", false, false }, outcome(judged(around(100, 1, 30))))
    assert.same({ "inconclusive", false, false }, outcome(judged(around(100, 8, 30))))
    assert.same({ "inconclusive", false, false }, outcome(judged(around(90, 1, 30))))
  end)

  it("that finds a regression is news, although the first measurement found an improvement", function()
    assert.same({ "regressed", true, true }, outcome(judged(around(105, 1, 30), {}, nil, 96)))
  end)

  it("leaves a suspect where it cannot tell", function()
    assert.same({ "inconclusive", false, nil, "regressed" }, outcome(judged(around(100, 40, 30))))
    assert.same({ "inconclusive", false, nil, "regressed" }, outcome(judged(around(103, 10, 30))))
  end)

  it("says nothing of another base", function()
    assert.same({ "regressed", true }, outcome(judged(around(100, 1, 30), {}, "another")))
  end)

  it("names a fixed layout only where the change is small enough for that", function()
    support.contains(judged(around(110, 1, 30), { fixed_layout = "no linker" }).reason, "no linker")
    support.lacks(judged(around(300, 1, 30), { fixed_layout = "no linker" }).reason, "no linker")
  end)
end)
