local history = require "bench.judge.history"
local replay = require "support.replay"
local rules = require "bench.judge.rules"
local support = require "support"
local tables = require "bench.util.tables"

local series_of = support.series_of

before_each(function()
  math.randomseed(7)
end)

describe("a history", function()
  local function read(count, point_at, kind)
    local points = series_of(count, function(index)
      local point = point_at(index)
      return tables.merge({ commit = "c" .. index, unit = "s" }, type(point) == "table" and point or { value = point })
    end)
    local row = tables.merge({ case = "c", metric = "m", unit = "s", better = "lower" }, kind)
    return history.read(points, row, (rules.settings(support.rules(), row)))
  end
  local function noise(size)
    return math.exp(size * replay.gaussian())
  end

  it("has steps where the level moved, and none in noise or at a spike", function()
    local reading = read(120, function(index)
      return noise(0.02) * (index >= 40 and 1.2 or 1) * (index >= 90 and 0.7 or 1) * (index == 15 and 3 or 1)
    end)
    assert.same(
      { { 40, 90 }, { "regressed", "improved" }, {} },
      { tables.pluck(reading.steps, "at"), tables.pluck(reading.steps, "verdict"), reading.creep }
    )
    assert.near(0.2, reading.steps[1].change, 0.02)
    for _ = 1, 30 do
      assert.same(
        { steps = {}, creep = {}, breaks = {}, levels = {} },
        read(math.random(1, 200), function()
          return noise(0.1)
        end)
      )
    end
  end)

  it("shows a plain step after a few points, and an exact one at once", function()
    assert.equal(
      4,
      read(6, function(index)
        return noise(0.01) * (index >= 4 and 2 or 1)
      end).steps[1].at
    )
    assert.equal(2, read(2, tonumber, { exact = true }).steps[1].at)
  end)

  it("calls a slope creep, and blames no commit", function()
    for _, size in ipairs { 0, 0.005, 0.02 } do
      for _, flat in ipairs { 0, 60 } do
        local reading = read(100 + 2 * flat, function(index)
          return noise(size) * 1.003 ^ math.min(math.max(index - flat, 0), 100)
        end)
        assert.same({}, reading.steps)
        assert.near(0.35, reading.creep[1].change, 0.08)
      end
    end
  end)

  it("believes paired ratios over the machine's drift", function()
    local function paired_point(index, change)
      return {
        value = index >= 10 and 2 or 1,
        base_commit = "c" .. index - 1,
        paired_change = change,
        paired_low = change - 0.01,
        paired_high = change + 0.01,
      }
    end
    local reading = read(30, function(index)
      return paired_point(index, index == 20 and 0.05 or 0.003 * replay.gaussian())
    end)
    assert.same({ { 20 }, {} }, { tables.pluck(reading.steps, "at"), reading.creep })
    reading = read(30, function(index)
      return paired_point(index, 0.005 + 0.003 * replay.gaussian())
    end)
    assert.same({}, reading.steps)
    assert.near(0.155, reading.creep[1].change, 0.05)
  end)

  it("has a break, not a step, where the case was redefined", function()
    assert.same(
      { steps = {}, creep = {}, breaks = { 11 }, levels = {} },
      read(20, function(index)
        return { value = index > 10 and 2 or 1, fingerprint = tostring(index > 10) }
      end)
    )
  end)
end)
