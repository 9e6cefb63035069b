local judge = require "bench.judge"
local replay = require "support.replay"
local support = require "support"
local tables = require "bench.util.tables"
local contains = support.contains

local DEFAULTS = support.rules()

local function compare(base, head, options)
  options = options or {}
  local name, fields = options.metric or "m", { pairing = options.paired and { id = "x", suite = 1 } or nil }
  local past = options.earlier and {
    values = function()
      return options.earlier
    end,
  }
  local context = { rules = options.rules and support.rules(options.rules) or DEFAULTS, past = past }
  local after = support.result({ case = { [name] = head } }, fields)
  after.cases[1].params = options.params
  return judge.compare(base and support.result({ case = { [name] = base } }, fields), after, context).rows[1]
end

local series_of = support.series_of

before_each(function()
  math.randomseed(7)
end)

describe("side by side", function()
  local function verdicts(trials, seconds, slowdown, options)
    local counts, most = setmetatable({}, {
      __index = function()
        return 0
      end,
    }), 0
    for _ = 1, trials do
      local row, used = replay.case(replay.drifting(seconds), slowdown, tables.merge({ rules = DEFAULTS }, options))
      counts[row.verdict], most = counts[row.verdict] + 1, math.max(most, used)
    end
    return counts, most
  end

  it("drift raises no alarm, and a slowdown is found early", function()
    assert.is_true(verdicts(100, 0.01, 0).regressed <= 1)
    assert.equal(50, verdicts(50, 0.01, 0.05).regressed)
    assert.is_true(select(2, verdicts(20, 0.01, 1)) <= 20)
  end)

  it("stops at the budget, but not before the least number of pairs", function()
    local strict = support.rules 'bench.rule { threshold = "0.001%" }'
    assert.equal(200, select(2, verdicts(3, 0.001, 0, { rules = strict })))
    assert.equal(50, select(2, verdicts(3, 0.001, 0, { rules = strict, fast = true })))
    assert.is_true(select(2, verdicts(3, 1, 0, { rules = strict })) <= 20)
    assert.equal(40, select(2, verdicts(3, 10, 0, { effort = { min_runs = 40 } })))
  end)

  it("gives a case that takes minutes a verdict only when the change is plain", function()
    local found, most = verdicts(100, 120, 1)
    assert.is_true(found.regressed >= 55 and most == 5)
    assert.equal(200, verdicts(200, 120, 0).inconclusive)
  end)

  it("does not take a machine that flips between two speeds for a change", function()
    local function flipping()
      return 120 * (math.random(2) == 1 and 1 or 1.5) * (1 + 0.002 * replay.gaussian())
    end
    for _, effort in ipairs { {}, { runs = 3 }, { runs = 4 }, { runs = 5 } } do
      local alarms = 0
      for _ = 1, 1000 do
        local verdict =
          replay.case(flipping, 0, { rules = DEFAULTS, effort = effort, confirm = effort.runs ~= nil }).verdict
        alarms = alarms + (verdict == "inconclusive" and 0 or 1)
      end
      assert.is_true(alarms <= 10, alarms)
    end
  end)

  it("says unchanged only when that is shown, and else what is ruled out", function()
    local flat = series_of(30, function()
      return 1
    end)
    local function noisy(size)
      return series_of(30, function(index)
        return 1 + size * (index % 2 * 2 - 1)
      end)
    end
    assert.equal("unchanged", compare(flat, noisy(0.01), { paired = true }).verdict)
    local row = compare(flat, noisy(0.1), { paired = true })
    assert.equal("inconclusive", row.verdict)
    contains(row.reason, "beyond +10.0% is ruled out")
  end)

  it("is stricter in a larger suite", function()
    assert.is_true(select(2, verdicts(1, 0.01, 9, { suite = 500 })) > select(2, verdicts(1, 0.01, 9)))
  end)
end)

describe("a verdict", function()
  it("is mirrored when the sides are swapped, and the same in any unit", function()
    local mirror =
      { regressed = "improved", improved = "regressed", unchanged = "unchanged", inconclusive = "inconclusive" }
    local seen = {}
    for trial = 1, 300 do
      local count, shift, noise = math.random(1, 25), replay.gaussian() / 10, math.random() / 20
      local function side(offset)
        return series_of(count, function()
          return math.exp(offset + noise * replay.gaussian())
        end)
      end
      local function scaled(values)
        return tables.map(values, function(value)
          return value * 1024
        end)
      end
      local base, head, options = side(0), side(shift), { paired = trial % 2 == 0 }
      local verdict = compare(base, head, options).verdict
      assert.same(
        { mirror[verdict], verdict },
        { compare(head, base, options).verdict, compare(scaled(base), scaled(head), options).verdict }
      )
      seen[verdict] = true
    end
    assert.equal(4, #tables.keys(seen))
  end)

  it("follows the default thresholds", function()
    local MIB = 1 << 20
    local function verdict(base, head, kind, metric)
      return compare(tables.merge({ base }, kind), tables.merge({ head }, kind), { metric = metric }).verdict
    end
    local count, ratio =
      { unit = "count", exact = true }, { unit = "ratio", better = "higher", exact = true, events = 1e6 }
    assert.same({ "unchanged", "regressed" }, { verdict(1000, 1009, count), verdict(1000, 1010, count) })
    assert.same({ "unchanged", "regressed" }, { verdict(0.1, 0.085, ratio), verdict(0.9, 0.875, ratio) })
    assert.equal("inconclusive", verdict(0.9, 0.5, tables.merge(ratio, { events = 10 })))
    for _, known in ipairs { { 2, 2.9, "unchanged" }, { 100, 104, "unchanged" }, { 100, 106, "regressed" } } do
      assert.equal(known[3], verdict(known[1] * MIB, known[2] * MIB, { unit = "B" }, "peak_memory"))
    end
    assert.same({ "unchanged", "regressed" }, { verdict(1, 1.08), verdict(1, 1.12) })
    contains(compare({ 1 }, { 1.12 }).reason, "no history")
  end)

  it("handles zero, negative values and a changed unit without NaN or infinity", function()
    local row = compare({ 0 }, { 5 })
    assert.same({ "regressed", 5 }, { row.verdict, row.difference, row.change })
    assert.same({ "unchanged", "improved" }, { compare({ 0 }, { 0 }).verdict, compare({ -2 }, { -4 }).verdict })
    assert.equal(-1, compare({ 3 }, { 0 }).change)
    contains(compare({ 1 }, { 1000, unit = "B" }).reason, "its unit changed")
    for _, sides in ipairs {
      { 0, 5 },
      { -1, 1 },
      { 1e-320, 1e308 },
      { -1e308, 1e308 },
      { math.mininteger, math.maxinteger },
    } do
      local report = require("bench.report").new()
      report:add_results {
        support.result { c = { m = { sides[1], sides[1] } } },
        support.result { c = { m = { sides[2], sides[2] } } },
      }
      report.comparisons[1] = judge.compare(report.results[1], report.results[2], { rules = DEFAULTS })
      assert.equal("regressed", report.comparisons[1].rows[1].verdict)
      assert.falsy((report:render "text" .. report:render "markdown"):lower():find "%f[%a][ni][an][nf]%f[%A]")
    end
  end)

  it("learns a series' own spread", function()
    local steady, jumpy = { 1, 1.001, 0.999, 1.002, 1, 1.001 }, { 1, 1.3, 0.8, 1.15, 0.7, 1.05 }
    assert.equal("regressed", compare({ 1 }, { 1.05 }, { earlier = steady }).verdict)
    assert.equal("inconclusive", compare({ 1 }, { 1.4 }, { earlier = jumpy }).verdict)
    contains(compare({ 1 }, { 9 }, { earlier = jumpy }).reason, "own spread over 7 results")
    contains(compare({ 1 }, { 9 }, { earlier = series_of(50, tonumber) }).reason, "own spread over 31 results")
  end)

  it("is no news for a series that flips, but is for a mended bug that returns", function()
    assert.is_false(compare({ 1 }, { 2 }, { earlier = { 1, 1, 1, 2, 2, 2, 1, 1, 1, 2, 2, 2, 1, 1 } }).interesting)
    assert.is_true(compare({ 1 }, { 2 }, { earlier = { 1, 1, 1, 2, 2, 2, 1, 1, 1 } }).interesting)
  end)
end)

describe("a rule", function()
  it("overrides earlier ones field by field", function()
    local rules =
      'bench.rule { metric = "m", threshold = "50%", limit = 1.3 }\nbench.rule { case = "ca*", threshold = "1%" }'
    assert.is_true(compare({ 1 }, { 1.02 }, { rules = rules }).interesting)
    contains(compare({ 1.4 }, { 1.4 }, { rules = rules }).reason, "above the limit")
  end)

  it("sets a limit that needs no base, and is a floor where higher is better", function()
    assert.is_true(
      compare(
        nil,
        { 3 << 20, unit = "B" },
        { metric = "peak_rss", rules = 'bench.rule { metric = "peak_memory", limit = "2MiB" }' }
      ).interesting
    )
    local floor = { rules = 'bench.rule { limit = "90%" }' }
    assert.is_true(compare(nil, { 0.8, unit = "ratio", better = "higher" }, floor).interesting)
    assert.is_false(compare(nil, { 0.95, unit = "ratio", better = "higher" }, floor).interesting)
    assert.is_false(compare(nil, { 5 }, floor).interesting)
  end)

  it("checks anything, or ignores by parameter", function()
    local row = compare(
      { 100 },
      { 101 },
      { rules = 'bench.rule { check = function(row) return row.head > row.base, "output grew" end }' }
    )
    assert.same({ "regressed", true, "output grew" }, { row.verdict, row.interesting, row.reason })
    local rules = "bench.rule { params = { level = 1 }, ignore = true }"
    assert.is_false(compare({ 1 }, { 2 }, { rules = rules, params = { level = 1 } }).interesting)
    assert.is_true(compare({ 1 }, { 2 }, { rules = rules, params = { level = 9 } }).interesting)
  end)

  it("that applies to nothing draws a warning", function()
    local repo = support.counting_repo(nil, 'bench.rule { metric = "wrok", limit = 1 }')
    contains(select(2, repo:bench(0, "bench.lua")), "bench.lua:4: this rule applies to no case and metric")
  end)
end)
