-- How well the default detector finds steps that were planted in recorded noise. One counts as found
-- within three commits.
local figure = ...
local fs = require "bench.fs"
local history = require "bench.judge.history"
local json = require "bench.json"
local noise = require "support.noise"
local support = require "support"
local tables = require "bench.util.tables"

local TIME = { case = "c", metric = "wall_time", unit = "s", better = "lower" }
local SETTINGS = require("bench.judge.rules").settings(support.rules(), TIME)

-- `steps` counts from 0.
local function score(name, histories, has_targets)
  local real, reported, planted = 0, 0, 0
  for _, one in ipairs(histories) do
    local points = tables.map(one.values, function(value)
      return { value = value, unit = "s" }
    end)
    local steps = history.read(points, TIME, SETTINGS).steps
    reported, planted = reported + #steps, planted + #one.steps
    for _, position in ipairs(one.steps) do
      real = real
        + math.min(1, #tables.filter(steps, function(step)
          return math.abs(step.at - 1 - position) <= 3
        end))
    end
  end
  local f1, share = 2 * real / (reported + planted), real / reported
  local counts = ("%s: F1, with %d of %d found and %d false"):format(name, real, planted, reported - real)
  figure(counts, ("%.2f"):format(f1), table.unpack(has_targets and { "at least 0.85", f1 >= 0.85 } or {}))
  figure(
    name .. ": reported steps that are real",
    ("%.1f%%"):format(share * 100),
    table.unpack(has_targets and { "at least 90%", share >= 0.9 } or {})
  )
end

math.randomseed(1)
local traces = noise.fresh()
score(
  "new noise",
  support.series_of(600, function(number)
    local trace, steps, level = traces[number % #traces + 1], {}, 1
    for third = 0, 2 do
      tables.append(steps, math.random() < 0.4 and 10 + third * 62 + math.random(50))
    end
    local values = support.series_of(200, function(index)
      if tables.contains(steps, index - 1) then
        level = level * ({ 1.1, 1.2, 1.5 })[math.random(3)] ^ (math.random(2) * 2 - 3)
      end
      return level * trace[math.random(#trace)]
    end)
    return { values = values, steps = steps }
  end)
)

local planted = json.decode(fs.read(noise.FOLDER .. "/steps.json") or "")
if planted then
  score("steps.json", planted, true)
else
  figure("skipped", "no steps.json in " .. noise.FOLDER .. "; set BENCH_SHARED")
end
