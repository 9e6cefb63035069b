local TimeLimit = require "bench.run.time_limit"
local focus = require "bench.run.focus"

describe("further pairs", function()
  local function look(name, worst, pair)
    local session = {
      name = name,
      standing = { worst = worst, furthest = math.abs(worst) },
      done = 1,
      elapsed = pair,
      seconds = 1,
      overhead = 0,
    }
    return { session = session }
  end

  it("go first to the worst of the quick cases, then to a slow one, then to those that look the same", function()
    local order = {}
    local open = {
      look("same", 0, 0.01),
      look("slow", 20, 2),
      look("bad", 5, 0.01),
      look("worse", 10, 0.05),
      look("far better", -12, 0.01),
    }
    for _, one in ipairs(open) do
      one.session.is_paused = true
    end
    focus.run(open, TimeLimit.of { time_limit = 3600 }, function(next_one)
      table.insert(order, next_one.session.name)
      next_one.session.is_paused = false
    end)
    assert.same({ "worse", "bad", "far better", "slow", "same" }, order)
  end)
end)
