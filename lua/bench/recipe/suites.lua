-- Workloads for common harnesses, ready-made: each lists a suite's benchmarks and runs one at a time.
-- Their runs are short, since bench repeats them in pairs.
local tables = require "bench.util.tables"

local suites = {}

---@param given table the user's fields, which win
---@param own string[] those that only the helper understands
---@param made table
---@return bench.Workload
local function workload(given, own, made)
  local fields = tables.merge(made, given)
  for _, name in ipairs(own) do
    fields[name] = nil
  end
  return fields
end

---@param ... string|string[]|nil
---@return string[]
local function words(...)
  local all = {}
  for index = 1, select("#", ...) do
    tables.extend(all, tables.listed((select(index, ...))))
  end
  return all
end

---@param given table a workload's fields, and `paths`, `python` and `args`
---@return bench.Workload
function suites.pytest_benchmark(given)
  local pytest =
    words(given.python or "python3", { "-m", "pytest", "-p", "no:cacheprovider", "--rootdir=.", "--benchmark-only" })
  return workload(given, { "paths", "python", "args" }, {
    name = "pytest",
    format = "pytest-benchmark",
    output = "{scratch}/results.json",
    command = words(
      pytest,
      { "--benchmark-max-time=0.2", "--benchmark-json={scratch}/results.json" },
      given.args,
      "{benchmark}"
    ),
    discover = function(case)
      -- The plugin skips tests that use no benchmark fixture, but collection would list them.
      local lines = case.run(words(pytest, { "--setup-plan", "-o", "addopts=", "--color=no" }, given.args, given.paths))
      return tables.map(lines, function(line)
        local test, fixtures = line:match "^(.+::.+) %(fixtures used: (.*)%)"
        return test and fixtures:find "%f[%w_]benchmark" and test or nil
      end)
    end,
  })
end

---@param given table a workload's fields, and `program` and `args`
---@return bench.Workload
function suites.google_benchmark(given)
  local program = words(given.program or error('google_benchmark needs a "program"', 0))
  local flags =
    { "--benchmark_filter=^{benchmark_pattern}$", "--benchmark_min_time=0.1", "--benchmark_out={scratch}/results.json" }
  return workload(given, { "program", "args" }, {
    name = "benchmark",
    format = "google-benchmark",
    output = "{scratch}/results.json",
    command = words(program, flags, "--benchmark_out_format=json", given.args),
    discover = words(program, "--benchmark_list_tests=true"),
  })
end

---@param given table a workload's fields, and `packages` and `args`
---@return bench.Workload
function suites.go_benchmarks(given)
  return workload(given, { "packages", "args" }, {
    name = "go",
    format = "go",
    cwd = "{package}",
    -- Compiled beforehand, so that the memory is the benchmark's and not the linker's.
    setup = { "go", "test", "-c", "-o", "{state}/test", "." },
    command = words(
      { "{state}/test", "-test.run=^$", "-test.bench=^{test}$", "-test.benchtime=100ms", "-test.benchmem" },
      given.args
    ),
    discover = function(case)
      local entries = {}
      local template = "{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}"
      for _, folder in ipairs(case.run(words({ "go", "list", "-f", template }, given.packages or "./..."))) do
        local package = "." .. folder:sub(#case.build + 1)
        for _, test in ipairs(case.run { "go", "test", "-list", "^Benchmark", package }) do
          local name = (package .. "/"):sub(3) .. test
          entries[#entries + 1] = test:find "^Benchmark%S*$" and { name = name, package = package, test = test } or nil
        end
      end
      return entries
    end,
  })
end

return suites
