-- Runs the specs inside the host: bench exec tests/run.lua [FILES AND FOLDERS] [busted's flags]
-- Each file gets a process of its own, and BENCH_JOBS of them run at a time.
local fs = require "bench.fs"
local process = require "bench.process"
local tables = require "bench.util.tables"

local script = fs.absolute(arg[0])
local tests = fs.parent(script)

local function run_here()
  package.path = ("%s/?.lua;%s/?/init.lua;"):format(tests, tests) .. package.path
  require("bench.recipe").require_from "/" -- what is found beside a script is forgotten when a recipe loads
  local sandbox, exit = require "support.sandbox", os.exit
  table.insert(arg, 1, "--output=support.output")
  table.insert(arg, 1, "--no-auto-insulate")
  os.exit = function(status) -- luacheck: ignore
    fs.remove(sandbox)
    exit(status, true)
  end
  require "busted.runner" { standalone = false }
  fs.remove(sandbox)
end

-- These start first, and then the others by size, so that no core waits long for the last one.
local SLOWEST =
  require("bench.util.text").words "browser browser_views explain starters manual harnesses services suites slurm layouts slices model"

local function rank_of(file)
  local is_slow = tables.contains(SLOWEST, file:match "e2e/.-([%w_]+)_spec")
  return fs.stat(file).size + (is_slow and 1e9 or 0)
end

local function spec_files(paths)
  local files = {}
  for _, path in ipairs(paths) do
    if fs.is_folder(path) then
      fs.walk(path, function(below)
        tables.append(files, below:find "_spec%.lua$" and below)
      end)
    else
      table.insert(files, path)
    end
  end
  table.sort(files, function(a, b)
    return rank_of(a) > rank_of(b)
  end)
  return files
end

-- Prints how a file went, and adds that to the totals. One that crashed counts as a failure.
local function tell(running, outcome, totals)
  local passed, failed, skipped = outcome.stdout:match "(%d+) passed, (%d+) failed, (%d+) skipped\n$"
  failed = math.max(tonumber(failed) or 1, outcome.ok and 0 or 1)
  totals.passed, totals.failed = totals.passed + (passed or 0), totals.failed + failed
  totals.skipped = totals.skipped + (skipped or 0)
  local name = fs.absolute(running.file):sub(#tests + 2)
  local seconds = process.now() - running.began
  local left_out = skipped and skipped ~= "0" and (", %s skipped"):format(skipped) or ""
  print(("%-4s %5.1f s  %s%s"):format(failed > 0 and "FAIL" or "ok", seconds, name, left_out))
  if failed > 0 then
    print(outcome.stdout .. outcome.stderr .. (outcome.problem or ""))
  end
  io.stdout:flush()
end

local function run_side_by_side(files, flags, env)
  -- Many specs wait for a server or a timeout, so there are more processes than cores.
  local most = tonumber(os.getenv "BENCH_JOBS") or 2 * tonumber((process.output "nproc"))
  local running, totals = {}, { passed = 0, failed = 0, skipped = 0 }
  while files[1] or running[1] do
    while files[1] and #running < most do
      local file = table.remove(files, 1)
      local job = process.start(tables.flatten(process.bench, "exec", script, file, flags), { env = env })
      table.insert(running, { file = file, job = job, began = process.now() })
    end
    running = tables.filter(running, function(one)
      local outcome = one.job:wait(0.02)
      if outcome then
        tell(one, outcome, totals)
      end
      return not outcome
    end)
  end
  print(("%d passed, %d failed, %d skipped"):format(totals.passed, totals.failed, totals.skipped))
  os.exit(totals.failed == 0 and totals.passed > 0 and 0 or 1, true)
end

local paths, flags = {}, {}
for _, word in ipairs(arg) do
  table.insert(word:find "^[^-]" and fs.exists(word) and paths or flags, word)
end
if #paths == 1 and not fs.is_folder(paths[1]) then
  run_here()
else
  run_side_by_side(spec_files(paths[1] and paths or { tests }), flags, { BENCH_WHOLE_SUITE = not paths[1] and "1" })
end
