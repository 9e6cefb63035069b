-- How many times as fast one command is as its peer. The two take turns, in random order.
local process = require "bench.process"
local shuffle = require("bench.measure.round").shuffle
local stats = require "bench.stats"
local units = require "bench.util.units"

return function(ours, peer, count)
  local commands, times, ratios = { ours, peer }, { {}, {} }, {}
  for round = 1, count do
    for _, side in ipairs(shuffle { 1, 2 }) do
      local outcome = process.run(commands[side])
      assert((outcome.code or 2) <= 1, outcome.stderr)
      times[side][round] = outcome.counts.elapsed_ns / 1e9
    end
    ratios[round] = times[2][round] / times[1][round]
  end
  local ratio, own, other = stats.median(ratios), stats.median(times[1]), stats.median(times[2])
  return ratio, ("%.1f (%s, %s)"):format(ratio, units.format(own, "s"), units.format(other, "s"))
end
