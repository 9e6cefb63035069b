-- The rules that come before every recipe's. Later rules override earlier ones, field by field.
local bench = require "bench"

-- A change must be shown with this confidence, and be at least this large.
bench.rule { confidence = "99%", threshold = "2%" }

-- Two sittings differ by more than the runs within either. Until a history shows by how much,
-- only a large change counts.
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

-- What can be interesting. The other metrics are there to explain these.
bench.rule {
  watch = true,
  when = function(row)
    if row.explains then
      return false
    elseif row.reported then
      return row.better ~= nil
    end
    return row.metric == (row.duet and "cpu_time" or "wall_time") or row.stands_for == "peak_memory"
  end,
}
