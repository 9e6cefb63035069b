local replay = require "support.replay"
local support = require "support"
local tables = require "bench.util.tables"

local DEFAULTS = support.rules()

before_each(function()
  math.randomseed(11)
end)

local function steady(seconds)
  return function()
    return seconds * math.exp(0.005 * replay.gaussian())
  end
end

local function stalling(share, factor)
  return function(side)
    return side ~= "base" and math.random() < share and factor - 1 or 0
  end
end

local function rows_of(trials, next_time, slowdown, effort)
  return support.series_of(trials, function()
    return (replay.case(next_time, slowdown, { rules = DEFAULTS, confirm = true, effort = effort }))
  end)
end

local function count(rows, verdict)
  return #tables.filter(rows, function(row)
    return row.verdict == verdict
  end)
end

describe("stalls", function()
  it("of one run in ten are found, at what they add to the mean", function()
    local rows = rows_of(40, steady(0.1), stalling(0.1, 5))
    assert.is_true(count(rows, "regressed") >= 38)
    assert.near(0.4, require("bench.stats").median(tables.pluck(rows, "change")), 0.1)
    support.contains(require("bench.core.reasons").of(rows[1]), "runs of the head stalled")
  end)

  it("that a commit has removed are an improvement", function()
    local rows = rows_of(20, steady(0.1), function(side)
      return side == "base" and stalling(0.3, 5)() or 0
    end)
    assert.is_true(count(rows, "improved") >= 15 and count(rows, "regressed") == 0)
  end)

  it("outweigh a better median, and do not shrink a change that most runs have", function()
    local rows = rows_of(20, steady(0.01), function(side)
      return side == "head" and (math.random() < 0.2 and 9 or -0.3) or 0
    end)
    assert.equal(20, count(rows, "regressed"))
    local row = rows_of(1, steady(0.01), stalling(0.7, 20), { runs = 100 })[1]
    assert.near(19, row.change, 1)
  end)

  it("count for no more than the mean has gained, where the other runs became faster", function()
    local count_of_head = 0
    local row = rows_of(1, steady(0.1), function(side)
      count_of_head = count_of_head + (side == "head" and 1 or 0)
      return side == "head" and 1.18 * (count_of_head % 2 == 0 and 1.4 or 0.6) - 1 or 0
    end, { runs = 40 })[1]
    assert.near(0.18, row.change, 0.02)
  end)

  it("on both sides raise no alarm", function()
    local rows = rows_of(100, function()
      return steady(0.01)() * (1 + stalling(0.1, 5)())
    end, 0)
    assert.same({ 0, 0 }, { count(rows, "regressed"), count(rows, "improved") })
  end)

  it("that are too few to be sure of leave the row undecided", function()
    local run = 0
    local row = rows_of(1, steady(0.1), function(side)
      run = run + (side == "head" and 1 or 0)
      return side == "head" and run % 10 == 0 and 19 or 0
    end, { runs = 30 })[1]
    assert.same({ "inconclusive", "undecided" }, { row.verdict, row.status })
  end)
end)

describe("a case of seconds", function()
  local function pairs_used(slowdown, effort)
    return select(2, replay.case(replay.drifting(4), slowdown, { rules = DEFAULTS, effort = effort }))
  end

  it("takes the pairs that it needs beyond the default budget, but not beyond one that was set", function()
    assert.is_true(count(rows_of(20, replay.drifting(4), 0.2), "regressed") >= 19)
    assert.is_true(pairs_used(0) > 5)
    assert.equal(5, pairs_used(0, { budget = 30 }))
  end)

  it("is judged by how well its few pairs agree", function()
    assert.equal(20, count(rows_of(20, steady(60), 0.1), "regressed"))
    assert.equal(0, count(rows_of(200, steady(60), 0), "regressed"))
  end)
end)
