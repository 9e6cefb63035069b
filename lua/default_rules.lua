-- The rules that come before every recipe's. Later rules override earlier ones, field by field.
local bench = require "bench"

-- A change must be shown with this confidence, and be at least this large.
bench.rule { confidence = "99%", threshold = "2%" }

-- A row that leaves a change of this size possible is not decided, and the summary says so.
bench.rule { large_change = "10%" }

-- Where the linker puts the code explains no change beyond this, so its confirmation needs no relinking.
bench.rule { layout_limit = "50%" }

-- The chance that an unchanged commit raises any alarm. In a large suite, this raises each row's confidence.
bench.rule { false_alarm_rate = "5%" }

-- The test that suits each kind of evidence. Where a later one has no answer, an earlier one is asked.
bench.rule { estimator = "welch" }
for method, estimator in pairs { paired = "sign", history = "history", exact = "exact" } do
  bench.rule {
    estimator = estimator,
    when = function(row)
      return row.method == method
    end,
  }
end

-- This one adds rare stalls, which a median does not see, to the answer of those.
bench.rule { estimator = "stalls" }

-- This one answers only where a rule names a `quantile` of the runs.
bench.rule { estimator = "quantile" }

-- How many earlier results it takes to learn a series' spread, and how many are used. A level that
-- the series has gone to this often is no news; once could be a mended bug that is back.
bench.rule { min_history = 3, max_history = 30, known_flips = 2 }

-- A step needs this many points on each side, and this gain in log-likelihood.
bench.rule { detector = "pairs", step_points = 3, step_evidence = 4.5, creep_confidence = "99.8%" }

-- Two results that were measured apart differ by more than the runs within either. Until a history
-- shows by how much, the interval is at least this many spreads of the runs, and only a large change counts.
bench.rule { apart_spreads = 2 }
bench.rule {
  threshold = "10%",
  when = function(row)
    return row.method == "apart"
  end,
}

-- Counts that repeat exactly have no noise to allow for.
bench.rule {
  threshold = "1%",
  when = function(row)
    return row.exact
  end,
}

-- Memory moves in pages and arenas.
bench.rule {
  metric = { "*memory*", "*rss*", "total_bytes_allocated" },
  threshold = "5%",
  min_difference = "1MiB",
  when = function(row)
    return row.unit == "B"
  end,
}

-- A ratio such as a hit rate is judged in points, and not when it rests on a handful of events.
bench.rule {
  threshold = "2pt",
  min_events = 1000,
  when = function(row)
    return row.unit == "ratio"
  end,
}

-- A tail rests on few samples, and moves far more by chance than the middle does.
for metric, size in pairs { ["*_p90"] = { "5%", "25%" }, ["*_p99"] = { "10%", "50%" } } do
  bench.rule {
    metric = metric,
    threshold = size[1],
    large_change = size[2],
    when = function(row)
      return row.source == "load" or row.source == "samples"
    end,
  }
end

-- One failed request in a thousand is news.
bench.rule {
  metric = "error_rate",
  threshold = "0.1pt",
  when = function(row)
    return row.source == "load"
  end,
}

-- A service that has little to do spends much of its time on waking up.
bench.rule { metric = "service_cpu_time", threshold = "5%", min_difference = "1ms", large_change = "25%" }

-- What can be interesting. The other metrics are there to explain these.
bench.rule {
  watch = true,
  when = function(row)
    if row.explains then
      return false
    elseif row.reported then
      return row.better ~= nil
    end
    return row.metric == (row.duet and not row.auto_duet and "cpu_time" or "wall_time")
      or row.stands_for == "peak_memory"
      or row.metric == "service_cpu_time"
      or row.metric == "service_peak_memory"
  end,
}

-- Some files list the scatter of a benchmark as if it were another benchmark.
bench.rule { case = { "*_stddev", "*_stdev", "*_cv", "*_iqr", "*_variance" }, metric = "value", watch = false }
