-- `bench time --export-markdown`: a row for each command.
local bench = require "bench"

local markdown, result, units = bench.markdown, bench.result, bench.units

bench.reporter {
  name = "time-table",
  only_for = "time",
  render = function(report)
    local rows, first = {}, nil
    for _, case in ipairs(report.results[1].cases) do
      if case.status == "ok" then
        local time = case.metrics.wall_time or case.metrics.cpu_time
        local center, least, most = result.center(time), bench.stats.range(time.values)
        first = first or math.max(center, 1e-9)
        rows[#rows + 1] = {
          markdown.code(case.name, true),
          units.format(center, "s"),
          units.format(least, "s"),
          units.format(most, "s"),
          units.format(result.center(case.metrics.peak_rss), "B"),
          ("%.2f"):format(center / first),
        }
      end
    end
    return markdown.table({ "Command", "Median", "Min", "Max", "Peak RSS", "Relative" }, "lrrrrr", rows)
  end,
}
