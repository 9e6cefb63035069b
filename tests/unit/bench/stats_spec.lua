local stats = require "bench.stats"

describe("statistics", function()
  it("match the tables", function()
    for _, known in ipairs { { 0.01, 1, 63.657 }, { 0.01, 2, 9.925 }, { 0.05, 5, 2.571 }, { 0.01, 30, 2.750 } } do
      assert.near(known[3], stats.t_critical(known[1], known[2]), 0.001)
    end
    assert.near(1 - 6 * 4 / (5 * 24), stats.drift({ 9, 2, 1, 4, 3, 5 }, 2, 6), 1e-12)
    assert.same({ -1, 0 }, { stats.drift({ 3, 2, 1 }, 1, 3), stats.drift({ 7, 7, 7 }, 1, 3) })
    assert.same({ 2, 2.5 }, { stats.median { 3, 1, 2 }, stats.median { 4, 1, 2, 3 } })
  end)
end)
