-- One run under valgrind: an instruction count and a cache hit ratio that repeat.
local fs = require "bench.fs"
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local simulate = {}

---How many times slower than usual a simulated run may be before it times out.
simulate.SLOWDOWN = 100

---@return string? problem
function simulate.unavailable()
  return not process.which "valgrind" and "simulating needs valgrind, which is not installed" or nil
end

---@param command bench.Command
---@param folder string an empty one, for a file from each process
---@return string[] command
function simulate.wrap(command, folder)
  -- The caches are the same on every machine, so that the ratio is too.
  local words = text.words [[--quiet --tool=cachegrind --cache-sim=yes --trace-children=yes
    --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64]]
  table.insert(words, 1, process.which "valgrind")
  tables.extend(words, {
    "--log-file=" .. folder:gsub("%%", "%%%%") .. "/log.%p",
    "--cachegrind-out-file=" .. folder:gsub("%%", "%%%%") .. "/counts.%p",
  })
  return tables.extend(words, type(command) == "string" and { "/bin/sh", "-c", command } or command --[[@as string[] ]])
end

---@param folder string
---@return table<string, bench.Metric>? metrics summed over all processes
function simulate.read(folder)
  local total = {}
  for _, name in ipairs(fs.list(folder) or {}) do
    local path = folder .. "/" .. name
    local events = text.words((fs.read(path, 1 << 20) or ""):match "\nevents: ([^\n]*)" or "")
    for index, count in tables.each(events[1] and text.words(fs.tail(path, 1024):match "summary: ([%d ]+)" or "")) do
      total[events[index]] = (total[events[index]] or 0) + tonumber(count)
    end
  end
  if not total.Ir then
    return nil
  end
  local accesses, misses = total.Dr + total.Dw, total.D1mr + total.D1mw
  local kind = { exact = true, reported = true, source = "valgrind" }
  return {
    instructions = tables.merge(kind, { unit = "count", better = "lower", values = { total.Ir } }),
    cache_hit_ratio = tables.merge(
      kind,
      { unit = "ratio", better = "higher", events = accesses, values = { 1 - misses / accesses } }
    ),
  }
end

return simulate
