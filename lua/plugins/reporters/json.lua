-- The report as one JSON document.
local bench = require "bench"

bench.reporter {
  name = "json",
  render = function(report)
    return bench.document.encode(bench.document.fields(report))
  end,
}
