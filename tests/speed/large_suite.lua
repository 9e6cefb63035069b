-- 1,000 asv benchmarks, a third with a set-up of 0.1 s. A commit reaches them all, and slows five by 20%.
-- $BENCH_TRIALS is the number of trials with a time limit. With $BENCH_PEER, asv gets a turn too, which takes an hour.
-- $BENCH_CASES asks for a smaller suite, and $BENCH_ONLY_LIMIT leaves out the runs with no limit.
local figure = ...
local json = require "bench.json"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local PER_FILE, SLOWED, LIMIT = 20, 5, 300
local COUNT = math.tointeger(tonumber(os.getenv "BENCH_CASES" or "")) or 1000
local TRIALS = math.tointeger(tonumber(os.getenv "BENCH_TRIALS" or "")) or 10
local CORE = [[SLOWED = {%s}

def work(number):
    total = 0
    for step in range(1200 if number in SLOWED else 1000):
        total += step & 127
    return total
]]

local files = {
  ["core.py"] = CORE:format "-1",
  ["benchmarks/__init__.py"] = "",
  [".gitignore"] = ".asv\n__pycache__\n",
  ["asv.conf.json"] = json.encode { version = 1, project = "core", repo = ".", environment_type = "existing" },
}
for number = 1, COUNT do
  local name = ("benchmarks/part_%02d.py"):format((number - 1) // PER_FILE)
  local setup = number % 3 == 0 and "    def setup(self):\n        time.sleep(0.1)\n" or ""
  local class = ("class B%04d:\n%s    def time_work(self):\n        core.work(%d)\n"):format(number, setup, number)
  files[name] = (files[name] or "import time\nimport core\n") .. class
end
local repo = support.repo(files)
local base = repo:sh("git rev-parse HEAD"):match "%x+"
repo:sh "echo bench.lua >> .git/info/exclude"
repo:recipe(([[bench.project { name = "core", repo = "." }
  bench.asv { python = %q }
  bench.plan { select = "affected" }]]):format(process.which("asv"):gsub("asv$", "python")))

local function run(flags)
  local began = process.now()
  local outcome = repo:start("bench.lua --format json " .. flags, { timeout = 7200 }):wait()
  return json.without_nulls(assert(json.decode(outcome.stdout), outcome.stderr)), process.now() - began
end

local function plant()
  local slowed = {}
  while #tables.keys(slowed) < SLOWED do
    slowed[math.random(COUNT)] = true
  end
  return slowed, repo:commit { ["core.py"] = CORE:format(table.concat(tables.keys(slowed), ", ")) }
end

local function score(names, slowed)
  local found = #tables.filter(names, function(name)
    return slowed[tonumber(name:match "B(%d+)")]
  end)
  return found, #names - found
end

local function flagged(report)
  local rows = tables.filter(tables.flatten(table.unpack(tables.pluck(report.comparisons, "rows"))), function(row)
    return row.interesting
  end)
  return tables.keys(tables.index(rows, "case"))
end

local right, words, longest = 0, {}, 0
for trial = 1, TRIALS do
  local slowed = plant()
  repo:write { [".bench"] = false }
  local report, seconds = run(("--merge-base %s --time-limit %d"):format(base, LIMIT))
  local found, others = score(flagged(report), slowed)
  words[trial] = ("%d+%d, %d left"):format(found, others, #(support.head(report).left or {}))
  right, longest = right + (found == SLOWED and others == 0 and 1 or 0), math.max(longest, seconds)
end
if TRIALS > 0 then
  local counted = ("%d of %d (%s)"):format(right, TRIALS, table.concat(words, "; "))
  figure("all five and no other, in 5 minutes", counted, "9 of 10", right * 10 >= 9 * TRIALS)
  figure("the longest trial", ("%.0f s"):format(longest), "315 s", longest <= 1.05 * LIMIT)
end

if os.getenv "BENCH_ONLY_LIMIT" then
  return
end
local slowed, head = plant()
repo:write { [".bench"] = false }
local report, all_seconds = run("--base " .. base)
local found, others = score(flagged(report), slowed)
figure("with no limit", ("%d found and %d others, in %.0f s"):format(found, others, all_seconds))
repo:commit { README = "words" }
local docs, seconds = run ""
assert(not tables.index(support.head(docs).cases, "status").ok, "a case was measured")
local share = seconds / all_seconds
figure("a commit to the docs, over that", ("%.2f%% (%.1f s)"):format(share * 100, seconds), "2%", share <= 0.02)

if os.getenv "BENCH_PEER" then
  local began = process.now()
  -- With a Python that is there already, asv measures what is checked out.
  for _, commit in ipairs { base, head } do
    local script =
      "git checkout -q %s && asv machine --yes && ASV_PYTHONPATH=$PWD asv run --python=same --set-commit-hash %s"
    assert(process.run(script:format(commit, commit), { cwd = repo.path, env = { HOME = repo.path .. "/.asv" } }).ok)
  end
  local compared = repo:sh(("HOME=$PWD/.asv asv compare --only-changed %s %s"):format(base, head))
  local peer_seconds, names = process.now() - began, {}
  for name in compared:gmatch "B%d+" do
    table.insert(names, name)
  end
  local peer_found, peer_others = score(names, slowed)
  figure("asv", ("%d found and %d others, in %.0f s"):format(peer_found, peer_others, peer_seconds))
  local ratio = all_seconds / peer_seconds
  figure(
    "bench's time over asv's",
    ("%.2f"):format(ratio),
    "0.25, and as many found",
    ratio <= 0.25 and found >= peer_found
  )
end
