-- The benchmarks of pytest-benchmark and of pytest-codspeed, one at a time, each for one short round.
local bench = require "bench"

local fs, json, log, tables, text = bench.fs, bench.json, bench.log, bench.tables, bench.text

-- A test runs hundreds of times, and must not leave a `tmp_path` behind each time.
local FLAGS = { "--rootdir=.", "-qq", "--color=no", "-o", "tmp_path_retention_policy=failed" }
local USES_FIXTURE = "def test[%w_]*%([^)]*%f[%w]benchmark%f[^%w_]"
local USES_MARKER = "mark%.[%a_]-benchmark%f[^%w_]"

---@param names string[] of tests
---@param reason string
local function say_left_out(names, reason)
  if names[1] then
    log.warn("%s left out, since %s: %s", text.count(#names, "test"), reason, text.some(names, 3))
  end
end

---@param case table
---@param lister string[]
---@param arguments string[] pytest's
---@return table[] entries
local function discover(case, lister, arguments)
  local path = case.folder .. "/listed.json"
  case.run(tables.flatten(lister, "list", path, arguments))
  local listed = json.decode(fs.read(path) or bench.fail "pytest ended before it had collected its tests")
  say_left_out(listed.deselected, "pytest's options or conftest.py deselect them")
  say_left_out(listed.others, "they have neither the benchmark fixture nor its marker")
  local all_files = json.encode(tables.keys(tables.index(listed.benchmarks, "file")))
  return tables.map(listed.benchmarks, function(test)
    if test.failed then
      log.warn("pytest cannot load %s: %s", test.name, test.failed)
    end
    local entry = { name = test.name, answer = test.name, file = json.encode { test.file }, files = all_files }
    entry.is_unloaded = (test.failed or test.skipped) and true
    return entry
  end)
end

---@param project bench.StarterProject
---@return string[] files that hold benchmarks
---@return string[] packages that they are written for
local function benchmark_files(project)
  local with_fixture = project.find("%.py$", USES_FIXTURE)
  local marked = tables.filter(project.find("%.py$", USES_MARKER), function(path)
    return fs.name(path) ~= "conftest.py" and not tables.contains(with_fixture, path)
  end)
  local files = tables.extend(with_fixture, marked)
  local is_for_codspeed = project.find("%.toml$", "pytest.codspeed")[1]
    or project.find("%.[it][nx][it]$", "pytest.codspeed")[1]
    or project.find("%.py$", "pytest_codspeed")[1]
  return files, { is_for_codspeed and "pytest-codspeed" or "pytest-benchmark" }
end

bench.suite {
  name = "pytest_benchmark",
  options = { "paths", "python", "args" },
  workload = function(given)
    local script = tables.flatten(given.python or "python3", "{bench_suites}/run_pytest.py", "{build}")
    local arguments = tables.flatten(FLAGS, given.args, given.paths)
    local turn = { "{benchmark}", "{iterations}", "{sample_time}", "{scratch}/results.json" }
    return {
      name = "pytest",
      format = "pytest-benchmark",
      output = "{scratch}/results.json",
      sample_time = 0.002,
      call_memory = true,
      worker = tables.flatten(script, "run", "{files}", arguments),
      command = tables.flatten(script, "run", "{file}", arguments, turn),
      discover = function(case)
        return discover(case, script, arguments)
      end,
    }
  end,
  starter = function(project)
    local files, packages = benchmark_files(project)
    if not files[1] then
      return nil
    end
    local overlay = project.with_their_folders(files)
    -- A folder also takes in the benchmarks that are written later, if pytest finds them by their names.
    local are_found_by_name = #tables.filter(files, function(path)
      return fs.name(path):find "^test_" or path:find "_test%.py$"
    end) == #files
    local paths = are_found_by_name and overlay or files
    return { fields = { paths = paths }, python_packages = packages, overlay = overlay }
  end,
}
