-- Has a hit rate of CPython's specialising interpreter fallen since the last run?
local bench = require "bench"

-- An installed Python that has pyperf, and perhaps pyperformance.
local python = bench.option("python", "python3")

bench.project {
  name = "cpython",
  repo = "https://github.com/python/cpython", -- --repo and --ref name another fork and ref
  ref = "HEAD",
  build = "./configure --enable-pystats CFLAGS=-O1 && make -j$(nproc)", -- counts do not depend on -O
}

-- The built Python has no packages. pyperf needs only itself, and its metadata to find its hooks.
local pyperf = bench.dataset {
  name = "pyperf",
  prepare = [[at=$("$PYTHON" -c 'import pyperf; print(pyperf.__path__[0])') && cp -r "$at" "$at"-*-info .]],
  env = { PYTHON = python },
}

-- The cases are stats/total, and stats/NAME for each benchmark.
bench.workload {
  name = "stats",
  dataset = pyperf,
  command = { python, "{recipe_dir}/collect.py", "{build}/python", "{dataset}", "{scratch}" },
  env = {
    BENCHMARKS = bench.option("benchmarks", ""), -- with commas; all by default
    FAST = bench.option("fast", false) and "1" or "",
    PYTHONHASHSEED = "0",
  },
  format = "pystats",
  output = "{scratch}",
  timing = false,
  timeout = "12h",
}

bench.plan { base = "previous" }
