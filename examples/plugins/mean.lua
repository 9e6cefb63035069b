-- bench.rule { estimator = "mean" }: a t-test on the pairs, which also feels a few very slow runs.
local bench = require "bench"

bench.estimator {
  name = "mean",
  estimate = function(evidence)
    local count, differences = #evidence.head_values, {}
    if evidence.paired and count >= 10 then
      for index, value in ipairs(evidence.head_values) do
        differences[index] = (value - evidence.base_values[index]) / bench.stats.mean(evidence.base_values)
      end
      local change, spread = bench.stats.mean(differences), bench.stats.deviation(differences)
      local half = bench.stats.t_critical(1 - evidence.confidence, count - 1) * spread / math.sqrt(count)
      return { change = change, interval = { change - half, change + half } }
    end
  end,
}
