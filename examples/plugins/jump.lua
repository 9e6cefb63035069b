-- bench.rule { detector = "jump" }: a step wherever a point is a tenth away from the one before.
local bench = require "bench"

bench.detector {
  name = "jump",
  find = function(points)
    local steps = {}
    for index = 2, #points do
      local before = points[index - 1].value
      bench.tables.append(steps, math.abs(points[index].value - before) > math.abs(before) / 10 and index)
    end
    return steps
  end,
}
