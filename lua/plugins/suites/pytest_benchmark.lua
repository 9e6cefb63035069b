-- pytest-benchmark's tests, one at a time. Each run is short, since bench repeats it in pairs.
local bench = require "bench"

local tables = bench.tables

bench.suite {
  name = "pytest_benchmark",
  options = { "paths", "python", "args" },
  workload = function(given)
    local pytest = tables.flatten(
      given.python or "python3",
      { "-m", "pytest", "-p", "no:cacheprovider", "--rootdir=.", "--benchmark-only" }
    )
    return {
      name = "pytest",
      format = "pytest-benchmark",
      output = "{scratch}/results.json",
      command = tables.flatten(
        pytest,
        { "--benchmark-max-time=0.2", "--benchmark-json={scratch}/results.json" },
        given.args,
        "{benchmark}"
      ),
      discover = function(case)
        -- The plugin skips tests that use no benchmark fixture, but collection would list them.
        local lines =
          case.run(tables.flatten(pytest, { "--setup-plan", "-o", "addopts=", "--color=no" }, given.args, given.paths))
        return tables.map(lines, function(line)
          local test, fixtures = line:match "^(.+::.+) %(fixtures used: (.*)%)"
          return test and fixtures:find "%f[%w_]benchmark" and test or nil
        end)
      end,
    }
  end,
}
