-- What should hold up a release of Ray. Each series' own spread is learnt from the history first.
local bench = require "bench"

-- The microbenchmarks are steady enough for a lower bar than the cluster tests.
bench.rule { threshold = "15%" }
bench.rule { case = "microbenchmark.json", threshold = "10%" }

-- The slowest hundredth of a few dashboard requests is mostly luck.
bench.rule { metric = "dashboard_p99*", ignore = true }

-- Whatever the history says, the dashboard must answer. Ray gives these in milliseconds.
bench.rule { metric = "dashboard_p50*", limit = 1000 }
