-- Did the commits since the last run make bench worse? Copy this file for your own project, and
-- change the project and the workloads. From cron, -q mails only news:
--
--   0 3 * * 1  cd ~/bench && git pull -q && build/bin/bench -q recipes/weekly.lua
local bench = require "bench"

bench.project {
  name = "bench",
  repo = "..", -- a path, relative to this file, or a URL
  ref = "HEAD", -- without one: the working tree, uncommitted changes and all
  build = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j$(nproc)",
  path = { "build/bin" }, -- so `bench` below is the commit's own
  overlay = { "recipes/workloads" }, -- both sides run the head's scripts
  metadata = function(build)
    return { compiler = bench.process.output("cc --version | head -n 1", { cwd = build.dir }) }
  end,
}

-- Prepared once, and kept until this definition changes.
local numbers = bench.dataset {
  name = "numbers",
  prepare = "(echo '['; seq -s , -f %.4f 1 0.37 20000; echo ']') > {dataset}/numbers.json",
}

-- A command runs in the built copy of a commit. A list is run without a shell.
bench.workload { name = "start-up", command = { "bench", "--version" } }

-- Each choice of parameters is a case: json[task=read] and json[task=write].
bench.workload {
  name = "json",
  dataset = numbers,
  params = { task = { "read", "write" } },
  command = { "bench", "exec", "recipes/workloads/json.lua", "{task}", "{dataset}/numbers.json" },
}

bench.workload { name = "spawn", command = { "bench", "exec", "recipes/workloads/spawn.lua", "100" } }

-- A workload can report metrics of its own.
bench.workload {
  name = "size",
  command = 'echo "spawner_size $(stat -c %s build/libexec/bench/bench-spawn) B lower exact" >> "$BENCH_METRICS"',
  timing = false,
}

-- The defaults are in lua/default_rules.lua; recipes/rules.lua shows each kind of rule.
bench.rule { metric = "wall_time", threshold = "5%" }
bench.rule { metric = "spawner_size", threshold = "10%" }
bench.rule { metric = "peak_memory", limit = "128MiB" }

bench.plan {
  base = "previous", -- the last commit that was measured, built and run again beside the new one
  select = "affected", -- skip the cases that use nothing which has changed since then
  budget = 10, -- seconds for each case
  duet = "auto", -- both at once on one core, or in short turns, where trial runs show that this is safe
  triage = true, -- bisect a regression down to its commit, for up to an hour in each run
  explain = true, -- and profile both sides, to say where it arose
}
