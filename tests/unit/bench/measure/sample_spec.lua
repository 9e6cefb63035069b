local Distribution = require "bench.measure.distribution"
local Percentiles = require "bench.measure.percentiles"
local result = require "bench.core.result"
local samples = require "bench.measure.sample"
local support = require "support"

local function read(content)
  local sample = { values = {}, kinds = {} }
  return sample, samples.read_file(sample, support.folder({ metrics = content }).path .. "/metrics")
end

local function distribution_of(count)
  local distribution = Distribution.new { unit = "s", better = "lower" }
  for value = 1, count do
    distribution:add(value)
  end
  return distribution
end

describe("a run's metrics", function()
  it("come in base units, and the last line of a name counts", function()
    local sample = read "t 9 s\r\n# note\nt 1500 µs lower\nsize 2 KiB lower exact\n"
    assert.same({ t = 0.0015, size = 2048 }, sample.values)
    assert.same({ unit = "B", better = "lower", exact = true, reported = true }, sample.kinds.size)
  end)

  it("keep two names apart that are not UTF-8", function()
    assert.same({ ["a\u{fffd}F6"] = 1, ["a\u{fffd}FC"] = 2 }, read("a\246 1\na\252 2\n").values)
  end)

  it("are refused with their line", function()
    support.contains(select(2, read "a 1\nb 1,5\n"), 'line 2 of $BENCH_METRICS, "b 1,5": "1,5" is not a number')
  end)

  it("stay paired where some runs lack one, and keep their unit", function()
    local base, head = result.new_case "c", result.new_case "c"
    for run, lines in ipairs { { "m 1", "m 10" }, { "", "m 20" }, { "m 3", "m 30" } } do
      samples.add_run(base, read(lines[1]), run)
      samples.add_run(head, read(lines[2]), run)
    end
    assert.same({ { 1, 3 }, { 10, 30 } }, { result.aligned(base.metrics.m, head.metrics.m) })
    assert.equal('the metric m came in "", then in "s"', samples.add_run(base, read "m 1 s", 4))
  end)
end)

describe("percentiles", function()
  it("are within half a per cent", function()
    for _, percent in ipairs { 50, 90, 99 } do
      assert.near(100 * percent, distribution_of(10000):percentile(percent), percent / 2)
    end
  end)

  it("wait for enough samples on both sides, and then close in the same round", function()
    local cases = { result.new_case "c", result.new_case "c" }
    local sides = { Percentiles.new(cases[1]), Percentiles.new(cases[2]) }
    for round = 1, 4 do
      sides[1]:add { t = distribution_of(2000) }
      sides[2]:add { t = distribution_of(500) }
      Percentiles.close_round(sides, round)
    end
    for _, case in ipairs(cases) do
      assert.same({ 4, { 2, 4 } }, { #case.metrics.t_p90.values, case.metrics.t_p99.runs })
    end
  end)
end)
