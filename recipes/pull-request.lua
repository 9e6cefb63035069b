-- Does a pull request make bench worse than its merge base? Copy this file for your own project.
--
--   bench recipes/pull-request.lua --pr 12
--   bench recipes/pull-request.lua --repo https://github.com/FORK/bench --ref BRANCH
--
-- examples/automation has workflows that run it on a label.
local bench = require "bench"

bench.project {
  name = "bench",
  repo = "..",
  build = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j$(nproc)",
  path = { "build/bin" },
  overlay = { "recipes/workloads" }, -- an edited benchmark is no regression
}

bench.workload { name = "start-up", command = { "bench", "--version" } }
bench.workload { name = "spawn", command = { "bench", "exec", "recipes/workloads/spawn.lua", "100" } }

bench.rule { metric = "wall_time", threshold = "5%" }

bench.plan {
  pull_request = true, -- the target is CI's, or the default branch; merge_base names another
  select = "affected", -- skip the cases that use nothing which it changes
  budget = 10,
  duet = "auto",
  explain = true, -- the comment says where a regression arose
  -- Away from CI, the report only goes to standard output.
  publish = { os.getenv "GITHUB_REPOSITORY" and "github" or os.getenv "CI_PROJECT_ID" and "gitlab" or nil },
}
