-- Go's benchmarks, one at a time. Each run is short, since bench repeats it in pairs.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

local TEST_FILES = "{{.Dir}}{{range .TestGoFiles}}\t{{.}}{{end}}{{range .XTestGoFiles}}\t{{.}}{{end}}"

---@param folder string
---@param files string[]
---@return string[] names that their text declares
local function declared_in(folder, files)
  local names = {}
  for _, file in ipairs(files) do
    for name in (fs.read(folder .. "/" .. file) or ""):gmatch "%f[%w]func%s+(Benchmark[^%s(]*)%s*%(" do
      table.insert(names, name)
    end
  end
  return names
end

---Listing runs a package's TestMain. If that fails, its benchmarks stay cases, so that the failure is told.
---@param case table
---@param given table
---@return table[] entries
local function discover(case, given)
  case.needs("Go", case.run({ "go", "version" })[1]:match " go(%d[%d.]*)", "1.12")
  local entries = {}
  for _, line in ipairs(case.run(tables.flatten({ "go", "list", "-e", "-f", TEST_FILES }, given.packages or "./..."))) do
    local files = text.split(line, "\t")
    local folder = table.remove(files, 1)
    local package, tests = "." .. folder:sub(#case.build + 1), declared_in(folder, files)
    if tests[1] then
      local ok, listed = pcall(case.run, { "go", "test", "-list", "^Benchmark", package })
      tests = ok and listed or tests
    end
    for _, test in ipairs(tests) do
      local entry = { name = (package .. "/"):sub(3) .. test, package = package, test = test, answer = test }
      tables.append(entries, test:find "^Benchmark%S*$" and entry)
    end
  end
  return entries
end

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
        return discover(case, given)
      end,
    }
  end,
  starter = function(project)
    local files = project.find("_test%.go$", "\nfunc Benchmark")
    -- Tests in the same file would use the head's own functions, with which a base does not compile.
    local with_tests = project.find("_test%.go$", "\nfunc Test")
    local overlay = tables.filter(files, function(path)
      return not tables.contains(with_tests, path)
    end)
    return files[1] and { fields = {}, build = "go build ./...", overlay = overlay }
  end,
}
