-- Two threads that take 4 s a run, with default settings and duet = "auto". All of it takes about three hours.
-- $BENCH_TRIALS is the most trials of each kind.
local figure = ...
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"

local SECONDS, MOST_TRIALS = 4, tonumber(os.getenv "BENCH_TRIALS" or "") or math.huge
local NEIGHBOUR =
  [[pause() { awk -v seed=$(od -An -N2 -tu2 /dev/urandom) 'BEGIN { srand(seed); print 1 + 4 * rand() }'; }
  while :; do timeout $(pause) sh -c 'while :; do :; done'; sleep $(pause); done]]

local repo = support.repo { ["threads.c"] = fs.read(support.root .. "/tests/speed/threads.c"), work = "1000" }
local BUILD = "cc -O2 -pthread -DWORK=$(cat work) threads.c -o program"
repo:sh("echo program >> .git/info/exclude; " .. BUILD)
local usual = support.values(support.case(repo:json(0, "time --runs 5 ./program")), "wall_time")
local work = math.floor(1000 * SECONDS / stats.median(usual))

local function commit(factor, note)
  return repo:commit { work = tostring(math.floor(work * factor)), note = note }
end
local base, same, five, ten = commit(1), commit(1, "harmless"), commit(1.05), commit(1.1)
repo:recipe(([[bench.project { repo = ".", build = %q }
  bench.workload { name = "run", command = { "./program" } }
  bench.plan { duet = "auto" }]]):format(BUILD))

-- Each trial has a new store, so its time includes the builds.
local function trials(count, head)
  return support.series_of(math.min(count, MOST_TRIALS), function()
    repo:write { [".bench"] = false }
    local began, flags = process.now(), ("bench.lua --ref %s --base %s --format json"):format(head, base)
    local report = json.without_nulls(json.decode(repo:start(flags, { timeout = 3600 }):wait().stdout))
    return tables.merge(support.row(report, "run", "wall_time"), { seconds = process.now() - began })
  end)
end

local function tell(what, rows, holds, least, of)
  local count, seconds = #tables.filter(rows, holds), tables.pluck(rows, "seconds")
  local words = ("%d of %d, in %.0f to %.0f s"):format(count, #rows, stats.range(seconds))
  figure(what, words, ("%d of %d"):format(least, of), count * of >= least * #rows)
end

local function is_found(row)
  return row.verdict == "regressed" and row.confirmed
end

do
  local _ <close> = process.start(NEIGHBOUR)
  tell("a neighbour: 10% more work is confirmed within 3 minutes", trials(20, ten), function(row)
    return is_found(row) and row.seconds <= 180
  end, 19, 20)
  local rows = trials(40, same)
  tell("a neighbour, no change: 10% is ruled out", rows, function(row)
    return row.interval and row.interval[2] < 0.1
  end, 18, 20)
  tell("a neighbour, no change: no alarm", rows, function(row)
    return not row.interesting
  end, 40, 40)
end
tell("a quiet machine: 5% more work is found", trials(10, five), is_found, 9, 10)
