-- One rule of each kind. Use a file like this with `--rules FILE`, or put the rules in a recipe.
local bench = require "bench"

-- The smallest change worth hearing of.
bench.rule { case = "compress*", metric = "wall_time", threshold = "3%" }
bench.rule { metric = "*hit_rate", threshold = "2pt" }

-- A ceiling; for a metric where higher is better, a floor. It needs no base.
bench.rule { metric = "peak_memory", limit = "512MiB" }

-- Measured and stored, but never interesting.
bench.rule { params = { level = 1 }, ignore = true }

-- Any condition at all.
bench.rule {
  metric = "output_bytes",
  check = function(row)
    return row.head > row.base, "the output grew"
  end,
}
