-- How often the starter recipe decides the time of a CPU-bound case of 0.1 s that has not changed.
local figure = ...
local fs = require "bench.fs"
local support = require "support"
local tables = require "bench.util.tables"

local COMMITS = 10
local repo = support.repo {
  ["layout.c"] = fs.read(support.root .. "/tests/speed/layout.c"),
  Makefile = "program: layout.c\n\tcc -O2 -DWORK=1500 layout.c -o program\n",
}
repo:bench(0, "init")
repo:write {
  ["bench.lua"] = repo:read "bench.lua"
    .. 'bench.workload { name = "run", params = { part = { "calls", "dispatch" } }, command = { "./program", "{part}" } }\n',
}
for index = 1, COMMITS do
  repo:commit { NEWS = tostring(index) }
end

local rows = {}
for _, comparison in
  ipairs(repo:json(0, ("bench.lua -k run* --range HEAD~%d..HEAD"):format(COMMITS), { timeout = 3600 }).comparisons)
do
  tables.extend(
    rows,
    tables.filter(comparison.rows, function(row)
      return row.metric == "wall_time"
    end)
  )
end
local decided = #tables.filter(rows, function(row)
  return row.verdict ~= "inconclusive"
end)
local words = ("%d of %d, for runs of %.0f ms"):format(
  decided,
  #rows,
  require("bench.stats").median(tables.pluck(rows, "base")) * 1000
)
figure("time rows that are decided", words, "80%", decided >= 0.8 * #rows)
