-- How the cost grows with ten times the work. Cost is CPU time, with that of the programs that bench starts.
local figure = ...
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local MOST_MEMORY = 300e6

-- Returns the CPU seconds and the memory that a command took.
local function cost(folder, command)
  local outcome = folder:start(command, { timeout = 3600 }):wait()
  assert((outcome.code or 2) <= 1, outcome.stderr)
  return (outcome.counts.user_ns + outcome.counts.system_ns) / 1e9, outcome.counts.peak_rss
end

-- The machine drifts during the large trial, so small ones come before and after it.
local function growth(what, size, most, trial)
  local small = { (trial(size)), (trial(size)) }
  local large, memory = trial(10 * size)
  small = stats.mean(tables.extend(small, { (trial(size)), (trial(size)) }))
  local words = ("%.1f (%s, %s)"):format(large / small, units.format(small, "s"), units.format(large, "s"))
  figure(what, words, "at most " .. most, large / small <= most)
  return memory
end

local function memory_figure(what, memory)
  figure(what, units.format(memory, "B"), "under 300 MB", memory < MOST_MEMORY)
end

local function with_commits(count)
  local repo = support.folder({}, "commits"):recipe [[bench.project { repo = ".", ref = "main" }
    bench.workload { name = "a", timing = false, command = 'echo size 100 lower exact > "$BENCH_METRICS"' }]]
  local commit = "commit refs/heads/main\ncommitter Spec <spec@example.invalid> %d +0000\ndata 0\n"
  repo:write {
    stream = table.concat(support.series_of(count + 1, function(number)
      return commit:format(1700000000 + number)
    end)),
  }
  repo:sh "git init -q && git fast-import --quiet < stream"
  return repo
end

growth("ten times the commits in a range, to 1,000", 100, 11, function(count)
  return cost(with_commits(count), ("bench.lua --range main~%d..main"):format(count))
end)

growth("a night's run after ten times the commits, to 2,000", 200, 3, function(count)
  local repo = with_commits(count + 1)
  cost(repo, ("bench.lua --range main~%d..main~1"):format(count + 1))
  return cost(repo, "bench.lua --new")
end)

local function with_cases(count, fields)
  local repo = support.repo { [".gitignore"] = "bench.lua" }
  repo:commit()
  return repo:recipe(([[local numbers = {}
    for number = 1, %d do numbers[number] = number end
    bench.project { repo = ".", ref = "main" }
    bench.workload { name = "a", params = { n = numbers }, command = { "true" }, %s }]]):format(count, fields))
end

growth("ten times the untimed cases, to 3,000", 300, 11, function(count)
  local repo = with_cases(count, "timing = false")
  cost(repo, "bench.lua --ref main~1")
  return cost(repo, "bench.lua")
end)

memory_figure(
  "  memory",
  growth("ten times the paired cases, to 10,000", 1000, 11, function(count)
    return cost(with_cases(count, "runs = 3, warmup = 0, confirm = false"), "bench.lua")
  end)
)

growth("comparing files of ten times the cases, to 20,000", 2000, 11, function(count)
  local folder = support.folder()
  math.randomseed(1)
  for _, name in ipairs { "old.csv", "new.csv" } do
    folder:write {
      [name] = "case,metric,value,unit\n" .. table.concat(support.series_of(5 * count, function(index)
        local case = (index + 4) // 5
        local level = name == "new.csv" and case % 10 == 0 and 1.5 or 1
        return ("case_%d,wall_time,%.6f,s\n"):format(case, level + 0.02 * math.random())
      end)),
    }
  end
  return cost(folder, "compare old.csv new.csv")
end)

local SERIES = 500

local function findings_after_a_commit(commits, projects)
  local folder = support.folder({}, "findings")
  require "support.history"(folder.path .. "/all.csv", SERIES, commits + 1)
  folder:sh(
    ("head -n -%d all.csv > old.csv; { head -n 1 all.csv; tail -n %d all.csv; } > new.csv"):format(SERIES, SERIES)
  )
  for number = 1, projects do
    folder:bench(0, "import old.csv --project p" .. number)
  end
  cost(folder, "findings")
  folder:bench(0, "import new.csv --project p1")
  return folder
end

local small = findings_after_a_commit(210, 1)
for what, large in
  tables.sorted { commits = findings_after_a_commit(2110, 1), projects = findings_after_a_commit(210, 10) }
do
  local own, peer = cost(large, "findings --project p1"), cost(small, "findings --project p1")
  local words = ("%.1f (%s, %s)"):format(own / peer, units.format(peer, "s"), units.format(own, "s"))
  figure("findings after one new commit, with ten times the " .. what, words, "at most 2", own / peer <= 2)
end

local refusal = support.folder():start("import /dev/zero"):wait()
assert(refusal.code == 2, refusal.stderr)
memory_figure("refusing an endless input: memory", refusal.counts.peak_rss)
