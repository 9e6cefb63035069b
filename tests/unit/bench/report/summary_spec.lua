local Report = require "bench.report"
local judge = require "bench.judge"
local support = require "support"

local contains, lacks = support.contains, support.lacks

local function compared(base, head, is_apart, counters)
  local fields, report = { pairing = not is_apart and { id = "p", suite = 1 } or nil }, Report.new()
  report:add_results { support.result(base, fields), support.result(head, fields) }
  for _, subject in ipairs(report.results) do
    for _, name in ipairs(counters or {}) do
      subject.cases[1].metrics[name].reported = nil
    end
  end
  report.comparisons[1] = judge.compare(report.results[1], report.results[2], { rules = support.rules() })
  return report:render("text", { verbose = true }), report.comparisons[1].rows
end

local function of_values(base, head)
  local output, rows = compared({ c = { m = base } }, { c = { m = head } })
  return output, rows[1]
end

local function twelve(value, unit)
  local values = { unit = unit }
  for index = 1, 12 do
    values[index] = value
  end
  return values
end

describe("a report's line", function()
  it("has a base, a head and a change that agree, although the machine changed its speed", function()
    local output, row = of_values({ 40, 40, 40, 20, 20 }, { 40, 40, 20, 20, 20 })
    assert.same({ 40, 40, 0, 0 }, { row.base, row.head, row.difference, row.change })
    lacks(output, "20.0 s")
  end)

  it("calls fifty times slower a regression in three pairs", function()
    assert.equal("regressed", select(2, of_values({ 217e-6, 600e-6, 150e-6 }, { 12.5e-3, 11e-3, 19e-3 })).verdict)
  end)

  it("gives a constant no interval", function()
    local output, row = of_values({ 15, 15, 15 }, { 15, 15, 15 })
    assert.equal("unchanged", row.verdict)
    lacks(output, "[")
  end)

  it('reads "not decided" for a bound that means nothing, and so does the summary', function()
    local output = of_values({ 1, 2, 1 }, { 3, 1, 1.5 })
    contains(output, "[not decided]")
    contains(output, "\n1 row not decided;")
    lacks(output, "no worse than")
  end)

  it("names only the counters that bear on it, and really moved", function()
    local counters = { "wall_time", "system_time", "page_faults", "context_switches" }
    local function side(ratio, seconds, scale)
      local metrics =
        { compression = twelve(ratio, ""), wall_time = twelve(seconds), system_time = twelve(1e-3 * scale) }
      metrics.page_faults, metrics.context_switches = twelve(1000 * scale, ""), twelve(2 * scale, "")
      return { c = metrics }
    end
    lacks(compared(side(2, 1, 1), side(3, 1, 2), false, counters), "with ")
    contains(compared(side(2, 1, 1), side(2, 2, 2), false, counters), "with page_faults +100%\n")
  end)
end)

describe("an exact count", function()
  it("keeps its threshold however long and lively its history", function()
    local past = {
      values = function()
        return { 500, 540, 490, 560, 510 }
      end,
    }
    local base, head =
      support.result { c = { m = { 520, exact = true } } }, support.result { c = { m = { 530, exact = true } } }
    local row = judge.compare(base, head, { rules = support.rules(), past = past }).rows[1]
    assert.same({ "exact", "regressed" }, { row.method, row.verdict })
  end)
end)

describe("a suite that was measured apart", function()
  local function verdict_of_first(changes)
    local base, head = {}, {}
    for index, change in ipairs(changes) do
      base["c" .. index] = { wall_time = { 0.98, 0.99, 1, 1.01, 1.02 } }
      head["c" .. index] = { wall_time = { 0.98 * change, 0.99 * change, change, 1.01 * change, 1.02 * change } }
    end
    return select(2, compared(base, head, true))[1].verdict
  end

  it("has a regression in a row that moves against a steady rest, or with it", function()
    assert.equal("regressed", verdict_of_first { 1.2, 1, 1.01, 0.99, 1, 1.02, 0.98, 1 })
    assert.equal("regressed", verdict_of_first { 1.2, 0.5, 1.01, 0.99, 1, 1.02, 0.98, 1, 1 })
    assert.equal("regressed", verdict_of_first { 1.2, 1.2, 1.3, 1.15, 1.2, 1.25, 1.2, 1.2 })
  end)

  it("has none where the rest goes as far both ways", function()
    assert.equal("inconclusive", verdict_of_first { 1.2, 0.8, 1.15, 0.85, 1, 1.25, 0.9, 1.1 })
  end)
end)
