-- Existing suites: a workload whose harness measures benchmarks of its own, and writes a format.
local Input = require "bench.read.input"
local cases = require "bench.recipe.cases"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"
local reader = require "bench.read"
local result = require "bench.core.result"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local suite = {}

local TIMEOUT = 3600 -- some harnesses name their benchmarks only as they run them

local warned = {}

---@param format string
---@param path string a file, or a folder of files
---@param shown string what to call it in a message
---@param run? { case?: string, printed?: string } the name under which to warn, and the log if it failed
---@return bench.CaseResult[]? benchmarks
---@return string? problem
function suite.read(format, path, shown, run)
  if not fs.exists(path) then
    return nil, ("the harness wrote nothing to %s"):format(shown)
  end
  local ok, read = errors.catch(function()
    if fs.is_folder(path) then
      local found = reader.read(path, { from = format, encoding = "UTF-8", of_workload = true }, "")
      reader.insist(found)
      return found.results
    end
    local input = Input.open(path, { encoding = "UTF-8", of_workload = true })
    input.path, input.printed = shown, run and run.printed and text.without_colour(text.decode(run.printed))
    local case = run and run.case
    local collection, unread = reader.read_all(input, reader.format_of(input, format))
    for _, warning in tables.each(case and not warned[case] and unread) do
      warned[case or ""] = true
      log.alert("%s: %s", case, warning)
    end
    return collection and collection.results
  end)
  process.check_interrupt()
  local benchmarks = ok and read[1] and read[#read].cases or {}
  if #benchmarks == 0 then
    return nil, not ok and read.message or shown .. " holds no benchmark"
  end
  return benchmarks
end

---@param version string
---@return string key that sorts as the versions do
local function sortable(version)
  return (version:gsub("%d+", function(number)
    return ("%10s"):format(number)
  end))
end

---Refuses a harness that is too old.
---@param harness string
---@param version? string nil if it is not known
---@param least string
local function needs(harness, version, least)
  if version and sortable(version) < sortable(least) then
    errors.usage("bench needs %s %s or later, and this is %s", harness, least, version)
  end
end

---@param case bench.Case
---@param build bench.Build
---@param log_path string
---@return table[]? entries each with a `name`, and perhaps values for placeholders
---@return string? problem
local function list(case, build, log_path)
  local places =
    { build = build.dir, recipe_dir = build.recipe_dir, markers = step.MARKERS, bench_suites = step.SUITES }
  local folder = errors.must(fs.temporary_folder())
  local _ <close> = errors.finally(function()
    fs.remove(folder)
  end)
  local values, discover = tables.merge(places, case.params), case.workload.discover
  local options = {
    cwd = build.dir,
    env = step.environment(values, build.env, case.workload.env),
    inherit = false,
    timeout = TIMEOUT,
  }
  ---@param command bench.Command
  ---@return string[] lines
  local function run(command)
    local outcome = process.run(placeholders.command(command, values), options)
    fs.write(log_path, (outcome.stdout or "") .. (outcome.stderr or ""))
    return tables.map(
      text.split(outcome.ok and text.decode(outcome.stdout) or errors.usage("%s", outcome.problem), "\n"),
      function(line)
        return line:find "%S" and text.trim(line) or nil
      end
    )
  end
  ---@param format string
  ---@param path string
  ---@return bench.CaseResult[]
  local function read(format, path)
    local benchmarks, problem = suite.read(format, path, fs.name(path))
    return benchmarks or errors.usage("%s", problem)
  end
  local tools = { run = run, read = read, folder = folder, needs = needs }
  local is_function = type(discover) == "function"
  local ok, listed = errors.try(
    is_function and discover or run --[[@as function]],
    is_function and cases.context(case, tables.merge(places, tools)) or discover
  )
  process.check_interrupt()
  local entries = ok
      and tables.is_list(listed)
      and tables.map(listed, function(entry)
        entry = type(entry) == "table" and entry or { name = entry }
        return type(entry.name) == "string" and entry or nil
      end)
    or {}
  if ok and tables.is_list(listed) and #listed == 0 then
    return nil, "discover found no benchmark"
  elseif #entries == 0 or #entries < #listed then
    return nil, "discover failed: " .. (not ok and listed.message or "it must give the names of benchmarks")
  end
  return entries
end

---@param case bench.Case
---@param build bench.Build
---@param store_dir string
---@return bench.Case[]? cases one for each benchmark that the build has
---@return bench.Failure? failure
function suite.discover(case, build, store_dir)
  local log_path = ("%s/logs/discover-%s.log"):format(store_dir, result.new_id():sub(1, 8))
  local entries, problem = list(case, build, log_path)
  if not entries then
    return nil, step.failure(problem or "", fs.exists(log_path) and log_path or nil)
  end
  fs.remove(log_path)
  local found, listed = {}, {}
  for number, same in
    ipairs(tables.group(entries, function(entry)
      return entry.name
    end))
  do
    local name = same[1].name
    local id = type(same[1].benchmark) == "string" and same[1].benchmark or name
    local values = tables.merge(same[1], { benchmark = id, benchmark_pattern = text.escape_regex(id) })
    local own = type(values.workload) == "table" and values.workload or nil
    listed[id], listed[values.answer or id] = true, true
    values.name, values.workload = nil, not own and values.workload or nil
    found[number] = tables.merge(case, {
      name = text.one_line(text.redact(case.workload.prefix == false and name or case.name .. "/" .. name)),
      workload = own and tables.merge(case.workload, own),
      suite = case.name,
      whole_suite = case,
      listed = listed,
      values = values,
      number = number,
    })
  end
  return found
end

---@param benchmarks bench.Case[]
---@param globs string[]
---@return bench.Case[]
function suite.pick(benchmarks, globs)
  return tables.filter(benchmarks, function(benchmark)
    return cases.is_benchmark_picked(globs, benchmark.name, benchmark.suite)
  end)
end

return suite
