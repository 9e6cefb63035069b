local bench = require "bench"
local replay = require "support.replay"

local function estimate(differences, alpha, most)
  return bench.plugin("estimator", "sign").estimate {
    base_values = bench.tables.map(differences, function()
      return 0
    end),
    head_values = differences,
    paired = true,
    alpha = alpha,
    most_pairs = most,
    relative = true,
    scale = tonumber,
    rule = { few_pairs_margin = { 0 } },
  }
end

describe("the sign test", function()
  it("has the interval of the tables", function()
    local differences = {}
    for index = 1, 20 do
      differences[index] = index
    end
    local found = estimate(differences, 0.01)
    assert.same({ 10.5, { 4, 17 }, 8 }, { found.shift, found.shift_interval, found.fewest_pairs })
  end)

  it("keeps its error rate however often one looks", function()
    math.randomseed(7)
    local wrong = 0
    for _ = 1, 1500 do
      local differences = {}
      for count = 1, 60 do
        differences[count] = replay.gaussian()
        local found = estimate(differences, 0.1, 60)
        if count >= found.fewest_pairs and (found.shift_interval[1] > 0 or found.shift_interval[2] < 0) then
          wrong = wrong + 1
          break
        end
      end
    end
    assert.is_true(wrong >= 60 and wrong <= 150)
  end)
end)
