-- Go's benchmarks, one at a time. Each run is short, since bench repeats it in pairs.
local bench = require "bench"

local tables = bench.tables

bench.suite {
  name = "go_benchmarks",
  options = { "packages", "args" },
  workload = function(given)
    return {
      name = "go",
      format = "go",
      sample_time = 0.02,
      cwd = "{package}",
      -- Compiled beforehand, so that the memory is the benchmark's and not the linker's.
      setup = { "go", "test", "-c", "-o", "{state}/test", "." },
      command = tables.flatten(
        { "{state}/test", "-test.run=^$", "-test.bench=^{test}$", "-test.benchtime={benchtime}", "-test.benchmem" },
        given.args
      ),
      discover = function(case)
        local entries = {}
        local template = "{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}"
        for _, folder in ipairs(case.run(tables.flatten({ "go", "list", "-f", template }, given.packages or "./..."))) do
          local package = "." .. folder:sub(#case.build + 1)
          for _, test in ipairs(case.run { "go", "test", "-list", "^Benchmark", package }) do
            local name = (package .. "/"):sub(3) .. test
            tables.append(entries, test:find "^Benchmark%S*$" and { name = name, package = package, test = test })
          end
        end
        return entries
      end,
    }
  end,
  starter = function(project)
    return project.find("_test%.go$", "\nfunc Benchmark")[1] and { fields = {}, build = "go build ./..." }
  end,
}
