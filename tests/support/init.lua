-- What the specs share: scratch folders, real git repositories, and the real bench command.
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local tables = require "bench.util.tables"

local support = {}

support.root = fs.parent(fs.parent(fs.parent(fs.absolute(debug.getinfo(1, "S").source:sub(2)))))

-- Real data that is kept beside the checkout, if it is there.
support.shared = os.getenv "BENCH_SHARED" or support.root .. "/../shared"

-- `./dev exhaustive` tries everything, and at length. Otherwise a spec tries a sample, which BENCH_SEED picks.
support.is_exhaustive = os.getenv "BENCH_EXHAUSTIVE" ~= nil
support.seed = tonumber(os.getenv "BENCH_SEED" or "") or 14

function support.sample(list, count)
  local left, picked = tables.slice(list, 1), {}
  if support.is_exhaustive then
    return left
  end
  while left[1] and #picked < count do
    table.insert(picked, table.remove(left, math.random(#left)))
  end
  return picked
end

-- A count of rounds, which is ten times as many in an exhaustive pass.
function support.rounds(count)
  return support.is_exhaustive and count * 10 or count
end

local Folder = {}
Folder.__index = Folder

local function at(path)
  assert(fs.mkdir(path))
  return setmetatable({ path = path }, Folder)
end

-- Every spec runs under a name that needs quoting.
function support.folder(files, name)
  return at(assert(fs.temporary_folder()) .. "/" .. (name or "it's a földer")):write(files or {})
end

function Folder:sub(name)
  return at(self.path .. "/" .. name)
end

function Folder:write(files)
  for name, content in pairs(files) do
    assert(content and fs.write(self.path .. "/" .. name, content) or fs.remove(self.path .. "/" .. name))
  end
  return self
end

function Folder:read(name)
  return (fs.read(self.path .. "/" .. name))
end

function Folder:lines(name)
  return tables.map(require("bench.util.text").split(self:read(name) or "", "\n"), function(line)
    return line ~= "" and line or nil
  end)
end

function Folder:sh(command, env)
  return (assert(process.output(command, { cwd = self.path, env = env })))
end

function Folder:commit(files, message, date)
  self:write(files or {})
  local env = { MESSAGE = message or "change", GIT_COMMITTER_DATE = date, GIT_AUTHOR_DATE = date }
  return self:sh('git add -A && git commit -q --allow-empty -m "$MESSAGE" && git rev-parse HEAD', env)
end

function support.repo(files, date)
  local folder = support.folder()
  folder:sh "git init -q"
  return folder, folder:commit(files, "first", date)
end

function Folder:recipe(source, name)
  return self:write { [name or "bench.lua"] = 'local bench = require "bench"\n' .. source }
end

local function words_of(arguments)
  return tables.extend(
    { process.bench },
    type(arguments) == "string" and require("bench.util.text").words(arguments) or arguments
  )
end

function Folder:start(arguments, options)
  return process.start(words_of(arguments), tables.merge({ cwd = self.path, timeout = 600 }, options))
end

-- Runs bench, checks its exit status, and returns what it printed.
function Folder:bench(status, arguments, options)
  local outcome = self:start(arguments, options):wait()
  if outcome.code ~= status then
    error(
      ("expected status %d, got %s\n%s%s"):format(
        status,
        outcome.problem or 0,
        outcome.stdout:sub(1, 600),
        outcome.stderr
      ),
      2
    )
  end
  return outcome.stdout, outcome.stderr
end

function Folder:json(status, arguments, options)
  local words = tables.extend(tables.slice(words_of(arguments), 2), { "--format", "json" })
  local stdout, stderr = self:bench(status, words, options)
  return assert(json.decode(stdout)), stderr
end

function support.row(report, case, metric)
  for _, comparison in ipairs(report.comparisons) do
    for _, row in ipairs(comparison.rows) do
      if row.case == case and (row.metric == metric or not metric) then
        return row
      end
    end
  end
end

-- The last result is the head.
function support.head(report)
  return report.results[#report.results]
end

function support.case(report, name)
  local cases = support.head(report).cases
  return name and tables.index(cases, "name")[name] or cases[1]
end

function support.values(case, metric)
  return assert(case.metrics[metric], "no metric " .. metric).values
end

function support.contains(haystack, needle)
  if not haystack:find(needle, 1, true) then
    error(("expected %q in:\n%s"):format(needle, haystack:sub(1, 4000)), 2)
  end
end

function support.lacks(haystack, needle)
  if haystack:find(needle, 1, true) then
    error(("did not expect %q in:\n%s"):format(needle, haystack:sub(1, 4000)), 2)
  end
end

function support.eventually(condition)
  local deadline = process.now() + 120
  while not condition() do
    assert(process.now() < deadline, "it never happened")
    process.sleep(0.02)
  end
end

-- An `it` for specs that need another program, which `./dev tools` installs. These take half of all the time, so
-- a run of the whole suite takes a quarter of them. In CI all of them run, and no program may be missing.
function support.needing(it, pending)
  return function(probe, name, spec)
    local lot = tonumber(require("bench.util.text").sha256(support.seed .. name):sub(1, 4), 16)
    local is_wanted = support.is_exhaustive or not os.getenv "BENCH_WHOLE_SUITE" or lot % 4 == 0
    local define = (os.getenv "BENCH_ALL_TOOLS" or is_wanted and process.run(probe).ok) and it or pending
    define(name .. " #tools", spec)
  end
end

-- An `it` for specs on the real samples.
function support.sampling(it, pending)
  return fs.is_folder(support.shared .. "/samples") and it or pending
end

function support.is_running(pid)
  return (fs.read(("/proc/%d/stat"):format(pid)) or ") Z"):find "%) [^Z]" ~= nil
end

-- A project whose only metric is the number in its file "work": exact, so no spec depends on time.
support.COUNTING = [[
bench.workload { name = "count", command = 'echo "work $(cat work) count lower exact" >> "$BENCH_METRICS"', runs = 2, warmup = 0 }
]]

function support.counting_repo(project, more)
  local repo = support.folder()
  repo:sh "git init -q && echo bench.lua > .git/info/exclude"
  repo:recipe(
    ('bench.project { name = "p", repo = ".", %s }\n'):format(project or "") .. support.COUNTING .. (more or "")
  )
  return repo, repo:commit({ work = "100" }, "first")
end

-- A project with a case for each file, "a" and "b", whose only watched metric is the number in that file.
function support.sized_repo(plan, more, project)
  local repo = support.folder()
  repo:sh "git init -q && echo bench.lua > .git/info/exclude"
  repo:recipe(([[bench.project { name = "p", repo = ".", ref = "main", %s }
    for _, name in ipairs { "a", "b" } do
      bench.workload { name = name, timing = false, command = 'echo size $(cat ' .. name .. ') B lower exact >> "$BENCH_METRICS"' }
    end
    bench.rule { metric = "peak_*", ignore = true }
    bench.plan { %s }
    %s]]):format(project or "", plan or "", more or ""))
  return repo, repo:commit({ a = "100", b = "100" }, "first")
end

-- Five commits with timed, untimed, skipped and discovered cases, all with exact metrics.
function support.sharded_repo(project)
  local repo = support.counting_repo(
    project,
    [[local report = 'echo "work $(($(cat work) * {n})) count lower exact" >> "$BENCH_METRICS"'
      bench.workload { name = "once", params = { n = { 1, 2 } }, command = report, timing = false }
      bench.workload { name = "never", command = "false", skip = true }
      bench.workload { name = "suite", discover = "seq 3", command = report:gsub("{n}", "{benchmark}"), runs = 2, warmup = 0 }
      bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]
  )
  for _, work in ipairs { "100", "150", "150", "300" } do
    repo:commit { work = work }
  end
  return repo
end

-- What must be the same however the work was spread: each commit's cases, exact values and verdicts.
function support.essence(document)
  local found, by_id = {}, tables.index(document.results, "id")
  for _, result in ipairs(document.results) do
    for _, case in ipairs(result.in_history and result.cases or {}) do
      local key = result.commit .. case.name
      assert(not found[key], key)
      found[key] = { case.status, case.metrics.work and case.metrics.work.values, result.mode }
    end
  end
  for _, comparison in ipairs(document.comparisons) do
    for _, row in ipairs(comparison.rows) do
      local key = by_id[comparison.head].commit .. row.case
      tables.extend(
        found[key],
        row.metric == "work" and { by_id[comparison.base].commit, row.verdict, row.change } or nil
      )
    end
  end
  return assert(next(found) and found)
end

-- Signals the bench that works in a folder's store.
function support.kill(folder, signal)
  local inode = fs.stat(folder.path .. "/.bench/lock").inode
  folder:sh(
    ("kill -%s %s"):format(signal, fs.read("/proc/locks"):match("FLOCK +%S+ +%S+ +(%d+) +%x+:%x+:" .. inode .. " "))
  )
end

-- A result made from plain values: { case = { metric = { 1, 2, unit = "s" } } }.
function support.result(cases, fields)
  local result = require "bench.core.result"
  local made = result.new(tables.merge({ project = "p", environment = "e", in_history = true }, fields))
  made.pairing = nil
  for name, metrics in tables.sorted(cases) do
    local case = tables.merge(result.new_case(name), { pairing = fields and fields.pairing })
    for metric, given in pairs(metrics) do
      case.metrics[metric] =
        { unit = given.unit or "s", better = given.better or "lower", reported = true, values = tables.slice(given, 1) }
      case.metrics[metric].exact, case.metrics[metric].events = given.exact, given.events
    end
    table.insert(made.cases, case)
  end
  return made
end

-- What a file holds: { case = { metric = center } }, or a case's status. Also the cases themselves.
function support.imported(content, flags, name)
  local folder = support.folder { [name or "input"] = content }
  folder:bench(0, "import -q " .. (name or "input") .. " " .. (flags or ""))
  local found, cases = {}, support.head(folder:json(0, "export")).cases
  for _, case in ipairs(cases) do
    found[case.name] = case.status ~= "ok" and case.status or {}
    for metric_name, metric in pairs(case.metrics) do
      found[case.name][metric_name] = tonumber(("%.12g"):format(require("bench.core.result").center(metric)))
    end
  end
  return found, tables.index(cases, "name")
end

function support.series_of(count, value_at)
  local values = {}
  for index = 1, count do
    values[index] = value_at(index)
  end
  return values
end

-- The default rules, then some written as in a recipe.
function support.rules(source)
  local recipe = source and require("bench.recipe").load(support.folder():recipe(source).path .. "/bench.lua")
  return require("bench.recipe.rules").of(recipe, {})
end

return support
