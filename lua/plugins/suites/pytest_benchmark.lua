-- pytest-benchmark's tests, one at a time, each for one short round.
local bench = require "bench"

local tables = bench.tables

local FLAGS = { "-p", "no:cacheprovider", "--rootdir=.", "--benchmark-only" }

bench.suite {
  name = "pytest_benchmark",
  options = { "paths", "python", "args" },
  workload = function(given)
    local python = given.python or "python3"
    local worker =
      tables.flatten(python, "{bench_suites}/run_pytest.py", "{build}", FLAGS, "-qq", given.args, given.paths)
    return {
      name = "pytest",
      format = "pytest-benchmark",
      output = "{scratch}/results.json",
      sample_time = 0.002,
      worker = worker,
      command = tables.flatten(
        worker,
        { "--", "{benchmark}", "{iterations}", "{sample_time}", "{scratch}/results.json" }
      ),
      discover = function(case)
        -- The plugin skips tests that use no benchmark fixture, but collection would list them.
        local flags = { "--setup-plan", "-o", "addopts=", "--color=no" }
        local lines = case.run(
          tables.flatten(python, "{bench_suites}/run_pytest.py", "{build}", FLAGS, flags, given.args, given.paths)
        )
        return tables.map(lines, function(line)
          local test, fixtures = line:match "^(.+::.+) %(fixtures used: (.*)%)"
          return test and fixtures:find "%f[%w_]benchmark" and test or nil
        end)
      end,
    }
  end,
  starter = function(project)
    local paths = project.find("%.py$", "def test[%w_]*%([^)]*%f[%w_]benchmark%f[^%w_]")
    return paths[1] and { fields = { paths = paths }, python_packages = { "pytest-benchmark" } }
  end,
}
