-- bench.scripts { folder = "benchmarks" }: each shell script in a folder is a benchmark.
local bench = require "bench"

bench.suite {
  name = "scripts",
  options = { "folder" },
  required = { "folder" },
  workload = function(given)
    return { name = "scripts", discover = { "ls", given.folder }, command = { "sh", given.folder .. "/{benchmark}" } }
  end,
}
