-- An existing pytest-benchmark suite, unchanged: each of its benchmarks becomes a case.
local bench = require "bench"

bench.pytest_benchmark { python = bench.option("python", "python3"), paths = "test_indexing.py", runs = 3 }
