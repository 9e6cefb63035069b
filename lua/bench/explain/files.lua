-- `bench explain OLD NEW`: two profiles that other tools wrote.
local Input = require "bench.read.input"
local errors = require "bench.util.errors"
local explain = require "bench.explain"
local fs = require "bench.fs"
local plugins = require "bench.core.plugins"
local profiles = require "bench.explain.profile"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local files = {}

local LEAST = 0.005 -- of the base

---@param path string
---@param name? string of the profiler that is to read it
---@return bench.Stacks stacks
---@return bench.ProfileFacts facts
---@return string method
local function read(path, name)
  local input, readers = Input.open(path, { keeps_bytes = true }), plugins.in_order("profiler", "read")
  local profiler, problem = plugins.find("profiler", name or "", "read")
  for _, other in tables.each(not name and readers) do
    profiler = profiler or other.detect and errors.call(other.detect, input) and other
  end
  if not profiler then
    local known = table.concat(plugins.names("profiler", "read"), ", ")
    errors.usage("%s", name and problem or ("%s is no profile that bench can read (it reads %s)"):format(path, known))
  end
  local stacks, facts = errors.call(profiler.read, input)
  return stacks, facts or {}, profiler.name
end

---@param old string
---@param new string
---@param options { profiler?: string, output_dir?: string }
---@return bench.Explanation
function files.explain(old, new, options)
  local functions, sides, facts, method = profiles.functions(), {}, {}, nil
  for index, path in ipairs { old, new } do
    local stacks
    stacks, facts[index], method = read(path, options.profiler)
    sides[index] = functions:take(stacks)
    if not next(sides[index]) then
      errors.usage("%s holds no samples", path)
    elseif not units.is_finite(profiles.total(sides[index])) then
      errors.usage("%s: its counts are too large to add up", path)
    end
  end
  if facts[1].unit ~= facts[2].unit or facts[1].metric ~= facts[2].metric then
    errors.usage("%s counts %s, but %s counts %s", old, facts[1].metric, new, facts[2].metric)
  end
  local pairs_ =
    { base = { sides[1] }, head = { sides[2] }, functions = functions.list, least = profiles.total(sides[1]) * LEAST }
  local explanation, found = explain.compare(pairs_, {
    case = fs.name(new),
    metric = facts[2].metric or "samples",
    method = method,
    unit = facts[2].unit or "",
    notes = { "with one profile of each side there are no intervals, so a small difference may be noise" },
  })
  if options.output_dir then
    explanation.artifacts = explain.write(explanation, found, functions.list, options.output_dir)
  end
  return explanation
end

return files
