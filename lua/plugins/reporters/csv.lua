-- The report's results as CSV, one row for each value.
local bench = require "bench"

bench.reporter {
  name = "csv",
  render = function(report)
    local rows = bench.tables.map(report.results, function(subject)
      return bench.csv.rows(subject, report.picked)
    end)
    return bench.csv.HEADER .. table.concat(rows)
  end,
}
