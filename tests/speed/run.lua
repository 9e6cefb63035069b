-- Runs the benchmarks, all or those named: ./dev speed [NAME...]
-- Each prints its figures beside their targets. None is a test: they depend on the machine.
local fs = require "bench.fs"
local machine = require "bench.measure.machine"
local tables = require "bench.util.tables"

local here = fs.parent(fs.absolute(arg[0]))
package.path = ("%s/../?.lua;%s/../?/init.lua;"):format(here, here) .. package.path
require("bench.recipe").require_from "/"
local sandbox = require "support.sandbox"

local names = arg[1] and tables.slice(arg, 1)
  or tables.map(fs.list(here), function(file)
    return file ~= "run.lua" and file:match "^(.*)%.lua$" or nil
  end)
local about, missed = machine.describe(), 0
print(("%s, %d cores, kernel %s"):format(about.cpu, about.cores, about.kernel))

-- `met` is nil for a figure that has no target.
local function figure(what, value, target, met)
  missed = missed + (met == false and 1 or 0)
  print(("  %-58s %s%s"):format(what, value, target and ("  (%s: %s)"):format(met and "met" or "MISSED", target) or ""))
  io.stdout:flush()
end

local _ <close> = require("bench.util.errors").finally(function()
  fs.remove(sandbox)
end)
for _, name in ipairs(names) do
  print(name)
  assert(loadfile(("%s/%s.lua"):format(here, name)))(figure)
end
return missed > 0 and 1 or 0
