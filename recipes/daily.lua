-- Every commit since the last run, in each variant, for time and memory. Copy this file for your own
-- project. --date 2026-01-31 or --range A..B fills in the past; --shard and --slurm spread the work.
--
--   0 23 * * *  cd ~/bench && git pull -q && build/bin/bench -q recipes/daily.lua
local bench = require "bench"

bench.project {
  name = "bench",
  repo = "..",
  ref = "HEAD", -- "origin/main" would be fetched first
  build = "cmake -S . -B build {flags} && cmake --build build -j$(nproc)",
  flags = "-DCMAKE_BUILD_TYPE=Release",
  variants = { small = { flags = "-DCMAKE_BUILD_TYPE=MinSizeRel" } },
  incremental = true, -- CMake knows what a commit has changed
  path = { "build/bin" },
  overlay = { "recipes/workloads" },
}

local numbers = bench.dataset {
  name = "numbers",
  prepare = "(echo '['; seq -s , 200000; echo ']') > {dataset}/numbers.json",
}

bench.workload {
  name = "read-json",
  dataset = numbers,
  command = { "bench", "exec", "recipes/workloads/json.lua", "read", "{dataset}/numbers.json" },
}

-- Run once and compared with the stored result of the commit before. Its table is kept.
bench.workload {
  name = "sections",
  command = [[size -A build/bin/bench > {scratch}/sections.txt
    awk '$1 == ".text" { print "code_size", $2, "B lower exact" }' {scratch}/sections.txt >> "$BENCH_METRICS"]],
  artifacts = "{scratch}/sections.txt",
  timing = false,
}

bench.rule { metric = { "wall_time", "code_size" }, threshold = "5%" }

bench.plan {
  new = true,
  variants = { "default", "small" },
  jobs = 2,
  select = "affected",
  budget = 10,
  duet = "auto",
  triage = true,
  explain = true,
}
