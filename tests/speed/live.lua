-- Duets on this machine's own noise, with a CPU-bound program of 150 ms.
local figure = ...
local process = require "bench.process"
local support = require "support"

local TRIES = 10
local tools = support.folder({}, "live")
tools:sh([[cc -O1 -I"$ROOT/markers" -o load "$ROOT/tests/support/load.c"]], { ROOT = support.root })
local millions = 100
  * 0.15
  / require("bench.stats").median(
    support.values(support.case(tools:json(0, { "time", "./load count 100" })), "cpu_time")
  )

local function project()
  local repo = support.folder()
  repo:sh "git init -q && echo bench.lua > .git/info/exclude"
  return repo:recipe(([[bench.project { repo = "." }
    bench.workload { name = "count", command = function(case) return { %q, "count", bench.fs.read(case.build .. "/work") } end }
  ]]):format(tools.path .. "/load"))
end

for _, more in ipairs { 0.01, 0 } do
  local repo, found, longest = project(), 0, 0
  repo:commit { work = tostring(millions) }
  repo:commit { work = tostring(millions * (1 + more)) }
  for _ = 1, TRIES do
    local began = process.now()
    local status = repo:start("bench.lua --duet --threshold 0.5% --no-confirm --force"):wait().code
    assert(status <= 1)
    found, longest = found + status, math.max(longest, process.now() - began)
  end
  local words = ("%d of %d, in up to %.0f s"):format(found, TRIES, longest)
  if more > 0 then
    figure("duet: 1% more work is found", words, "9 of 10 within 30 s", found >= 9 and longest <= 30)
  else
    figure("duet: no change raises an alarm", words, "none", found == 0)
  end
end
