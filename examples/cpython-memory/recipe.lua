-- Which of yesterday's commits made CPython take more memory?
local bench = require "bench"

-- A folder that holds a memray for the Python being built. Without one, pip builds it for each commit.
local memray = bench.option("memray", "")

bench.project {
  name = "cpython",
  repo = "https://github.com/python/cpython",
  ref = "HEAD",
  build = "./configure {flags} && make -j$(nproc)"
    .. (memray == "" and " && ./python -m venv venv && venv/bin/pip install --target packages memray" or ""),
  variants = { jit = { flags = "--enable-experimental-jit" } },
  build_timeout = "2h",
  -- What the memory tracker wants to know of a build.
  metadata = function(build)
    local script = [[
import json, sys, sysconfig
version = dict(zip(["major", "minor", "micro"], sys.version_info))
print(json.dumps({"version": version, "configure_vars": {"CONFIG_ARGS": sysconfig.get_config_var("CONFIG_ARGS")}}))]]
    return bench.json.decode(assert(bench.process.output({ "./python", "-c", script }, { cwd = build.dir })))
  end,
}

for _, name in ipairs { "objects", "json_round_trip", "compile_source" } do
  bench.workload {
    name = name,
    command = ([[cd {scratch} &&
      {build}/python -m memray run --quiet --trace-python-allocators -o trace.bin {recipe_dir}/benchmarks/%s.py &&
      {build}/python -m memray stats --json -o stats.json trace.bin &&
      {build}/python -m memray flamegraph -o flamegraph.html trace.bin]]):format(name),
    env = { PYTHONPATH = memray ~= "" and memray or "{build}/packages", PYTHONHASHSEED = "0" },
    format = "memray",
    output = "{scratch}/stats.json",
    artifacts = "{scratch}/flamegraph.html",
    timing = false,
  }
end

local tracker = bench.option("tracker", "")

bench.plan {
  date = "yesterday",
  variants = { "default", "jit" },
  publish = { tracker ~= "" and { "memory_tracker", url = tracker } or nil },
}
