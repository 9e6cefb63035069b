-- `bench explain` with its defaults, on changes that are planted in programs of about 0.1 s.
local figure = ...
local process = require "bench.process"
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"

local FUNCTIONS, SLOWDOWNS, OTHERS, HARMLESS = 8, 10, 3, 10 -- the last three for each language
local PYTHON = os.getenv "BENCH_PYTHON" or "python3"

local LANGUAGES = {
  C = {
    file = "w.c",
    recipe = [[build = "cc -O2 -g -o w w.c" } bench.workload { name = "w", command = { "./w" } }]],
    head = "#include <stdlib.h>\n#include <string.h>\nvolatile unsigned long sink;\nchar *volatile kept;\n",
    body = "const char data_$N[$SIZE] = {1};\n__attribute__((noinline)) void part_$N(void) {\n  $COMMENT\n  kept = memset(malloc($BYTES), 1, $BYTES);\n  unsigned long x = sink;\n  for (long i = 0; i < $ROUNDS; i++) x = (x ^ x >> $SHIFT) * 31 + i;\n  sink = x;\n}\n",
    main = function(calls)
      return "int main(void) { " .. table.concat(calls, "; ") .. "; return 0; }\n"
    end,
    comment = "sink++; /* a note */",
    rounds = 60000000,
  },
  Python = {
    file = "w.py",
    recipe = ([[} bench.workload { name = "w", command = { %q, "w.py" } }]]):format(PYTHON),
    head = "kept = []\n",
    body = "def part_$N():\n    $COMMENT\n    kept.append(bytearray($BYTES))\n    x = 0\n    for i in range($ROUNDS):\n        x = (x + (i >> $SHIFT)) & 255\n",
    main = function(calls)
      return table.concat(calls, "\n") .. "\n"
    end,
    comment = "y = 1  # a note",
    rounds = 1800000,
  },
}
local SIZE =
  [[bench.workload { name = "size", timing = false, command = 'echo size $(stat -c %s w) B lower exact >> "$BENCH_METRICS"' }]]

local function source_of(language, parts)
  local bodies, calls = {}, {}
  for number, part in ipairs(parts) do
    bodies[number] = language.body:gsub(
      "%$(%u+)",
      tables.merge(part, { N = number, SHIFT = number + 2, ROUNDS = math.floor(part.share * language.rounds) })
    )
    calls[number] = ("part_%d()"):format(number)
  end
  return { [language.file] = language.head .. table.concat(bodies) .. language.main(calls) }
end

local seconds = {}

-- The functions have random shares of the time, and `change` alters one of them.
local function trial(language, flags, change)
  local parts, total = {}, 0
  for number = 1, FUNCTIONS do
    parts[number] = { share = math.random() ^ 2 + 0.05, SIZE = 100 * number, BYTES = 1000 * number, COMMENT = "" }
    total = total + parts[number].share
  end
  for _, part in ipairs(parts) do
    part.share = part.share / total
  end
  local repo, culprit = support.repo(source_of(language, parts)), math.random(FUNCTIONS)
  change(parts[culprit])
  repo:commit(source_of(language, parts))
  repo:recipe('bench.project { repo = ".", ref = "main", ' .. language.recipe .. SIZE)
  local began = process.now()
  local causes = repo:json(0, "explain bench.lua " .. flags).explanations[1].causes
  tables.append(seconds, flags:find "wall_time" and process.now() - began)
  return causes[1] and causes[1].name:find("_" .. culprit .. "$"), causes[1] == nil
end

local function count(tries, which, ...)
  local hits = 0
  for _ = 1, tries do
    hits = hits + (select(which, trial(...)) and 1 or 0)
  end
  return hits
end

local function report(what, hits, tries, share)
  figure(what, ("%d of %d"):format(hits, tries), ("%.0f%%"):format(share * 100), hits >= share * tries)
end

math.randomseed(15)
local quiet = 0
for name, language in tables.sorted(LANGUAGES) do
  report(
    name .. ": a 5% slowdown in one function, which is first",
    count(SLOWDOWNS, 1, language, "-k w --metric wall_time", function(part)
      part.share = part.share + 0.05
    end),
    SLOWDOWNS,
    0.9
  )
  report(
    name .. ": 10 MiB more from one site, which is first",
    count(OTHERS, 1, language, "-k w --metric peak_rss", function(part)
      part.BYTES = part.BYTES + (10 << 20)
    end),
    OTHERS,
    1
  )
  quiet = quiet
    + count(HARMLESS, 2, language, "-k w --metric wall_time", function(part)
      part.COMMENT = language.comment
    end)
end
report(
  "C: 10 KiB more in one symbol, which is first",
  count(2 * OTHERS, 1, LANGUAGES.C, "-k size --metric size", function(part)
    part.SIZE = part.SIZE + (10 << 10)
  end),
  2 * OTHERS,
  1
)
report("a harmless commit: no cause", quiet, 2 * HARMLESS, 0.95)
local longest = select(2, stats.range(seconds))
figure(
  "seconds to explain time, with the builds: median and most",
  ("%.1f, %.1f"):format(stats.median(seconds), longest),
  "under 20",
  longest < 20
)
