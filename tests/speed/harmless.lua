-- Commits that only move code, and commits that add 5% more work, on a compiled program. The settings are the defaults.
-- $BENCH_TRIALS is the most commits of each kind.
local figure = ...
local fs = require "bench.fs"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local MOST = math.tointeger(tonumber(os.getenv "BENCH_TRIALS" or "")) or 40
local HARMLESS, PLANTED, BUDGETS = MOST, math.min(MOST, 20), 2 * require("default_tuning").stopping.budget
math.randomseed(1)

local function unused(name)
  local steps = ("y = y * 7 + 1; "):rep(math.random(14))
  return ("int %s(int x) { volatile int y = x; %sreturn y; }\n"):format(name, steps)
end

local functions, note, comments, work = { unused "first", unused "second" }, "", "", 1000
local CHANGES = {
  function()
    table.insert(functions, unused("unused_" .. #functions))
  end,
  function()
    table.insert(functions, table.remove(functions, 1))
  end,
  function()
    note = note .. ("x"):rep(math.random(300))
  end,
  function()
    comments = comments .. "// a comment\n"
  end,
}

local function files()
  return {
    ["more.c"] = ('%s%sconst char *note(void) { return "%s"; }\n'):format(comments, table.concat(functions), note),
    work = tostring(work),
  }
end

local repo = support.repo(tables.merge(files(), { ["layout.c"] = fs.read(support.root .. "/tests/speed/layout.c") }))
for index = 1, HARMLESS + PLANTED do
  CHANGES[index <= HARMLESS and ({ 1, 2, 1, 3, 1, 4 })[index % 6 + 1] or 1]()
  work = index > HARMLESS and math.floor(work * 1.05 + 0.5) or work
  repo:commit(files(), index <= HARMLESS and "harmless" or "planted")
end
repo:recipe [[bench.project { repo = ".", ref = "main", build = "cc -O2 -DWORK=$(cat work) more.c layout.c -o program" }
  bench.workload { name = "run", params = { part = { "calls", "dispatch" } }, command = { "./program", "{part}" } }
  bench.plan { duet = bench.option "duet" }]]

local function count(comparisons, holds)
  return #tables.filter(comparisons, function(comparison)
    return tables.filter(comparison.rows, holds)[1]
  end)
end

for _, mode in ipairs { { "duets", "--set duet=auto" }, { "pairs", "" } } do
  local function run(from, to)
    local flags = ("--range main~%d..main~%d --environment %s %s --format json"):format(from, to, mode[1], mode[2])
    local all =
      require("bench.json").decode(repo:start("bench.lua " .. flags, { timeout = 14400 }):wait().stdout).comparisons
    assert(#all == from - to)
    return all
  end
  local began = process.now()
  local harmless = run(HARMLESS + PLANTED, PLANTED)
  local share = (process.now() - began) / HARMLESS / BUDGETS
  local planted = run(PLANTED, 0)
  local first, alarms, suspects =
    count(harmless, function(row)
      return row.interesting or row.confirmed == false or row.suspected
    end), count(harmless, function(row)
      return row.interesting
    end), count(harmless, function(row)
      return row.suspected
    end)
  local found = count(planted, function(row)
    return row.interesting and row.verdict == "regressed"
  end)
  local words = ("%d of %d; %d at first, and %d left suspected"):format(alarms, HARMLESS, first, suspects)
  figure(mode[1] .. ": harmless commits called better or worse", words, "at most 1 of 40", alarms * 40 <= HARMLESS)
  figure(mode[1] .. ": their time, over the cases' budgets", ("%.2f"):format(share), "at most 1.5", share <= 1.5)
  figure(
    mode[1] .. ": 5% more work is found",
    ("%d of %d"):format(found, PLANTED),
    "19 of 20",
    found * 20 >= 19 * PLANTED
  )
end
