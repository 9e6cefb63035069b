-- A Google Benchmark program's benchmarks, one at a time. Each run is short, since bench repeats it in pairs.
local bench = require "bench"

local tables = bench.tables

bench.suite {
  name = "google_benchmark",
  options = { "program", "args" },
  required = { "program" },
  workload = function(given)
    local program = tables.flatten(given.program)
    local flags = {
      "--benchmark_filter=^{benchmark_pattern}$",
      "--benchmark_min_time=0.1",
      "--benchmark_out={scratch}/results.json",
    }
    return {
      name = "benchmark",
      format = "google-benchmark",
      output = "{scratch}/results.json",
      command = tables.flatten(program, flags, "--benchmark_out_format=json", given.args),
      discover = tables.flatten(program, "--benchmark_list_tests=true"),
    }
  end,
}
