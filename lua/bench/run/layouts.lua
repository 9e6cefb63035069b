-- Measures sides in varied layouts where that can be done, and says why where it cannot.
local fs = require "bench.fs"
local links = require "bench.build.links"
local native = require "bench.build.native"
local side_by_side = require "bench.measure.side_by_side"
local tables = require "bench.util.tables"

local layouts = {}

local OWN_COMMAND = "; the project's layouts = { relink = COMMAND } can do it"

---@param settings bench.MeasureSettings|bench.Settings
---@param variant bench.Variant
---@return "confirm"|"always"|"off"
function layouts.mode(settings, variant)
  return settings.flags.layouts
    or variant.layouts == false and "off"
    or variant.layouts == "always" and "always"
    or "confirm"
end

---@param sides bench.Side[]
---@param session bench.Session in which they were measured
---@return "differs"|"same"|nil code nil if the sides have no native code of their own
function layouts.native_code(sides, session)
  local base, head = sides[1], sides[#sides]
  if #sides > 1 and base.build.dir == head.build.dir then
    return nil
  end
  local is_unseen = session.runners[#session.runners].own_program and (#sides == 1 or head.case.workload.setup ~= nil)
  if is_unseen or type(head.variant.layouts) == "table" then
    return "differs"
  end
  return #sides > 1 and native.compare(base.build.dir, head.build.dir) or nil
end

---Two files with the same bytes lie in different pages of memory, and can differ in speed by some per cent.
---@param sides bench.Side[]
---@return bench.Side[] sides whose programs are copied anew, in place of being linked
local function copied(sides)
  return tables.map(sides, function(side)
    return tables.merge(side, { build = tables.merge(side.build, { only_copies = true }) })
  end)
end

---@param sides bench.Side[]
---@return bench.Side[]? sides with builds that can be relinked
---@return string? problem
local function relinkable(sides)
  local head = sides[#sides]
  local has_own_command = type(head.variant.layouts) == "table"
  if not head.relinkable then
    return nil, 'bench did not build the program; give the project a "repo" and a "build"'
  elseif not has_own_command and not head.variant.build and not head.case.workload.setup then
    return nil, 'the program is prebuilt; give the project a "build"'
  end
  local no_linker = not has_own_command and not fs.exists(head.build.dir .. "/go.mod") and links.unavailable()
  if no_linker then
    return nil, no_linker
  end
  local changed = {}
  for index, side in ipairs(sides) do
    local build = side.relinkable()
    if build.failure then
      return nil, ("the second build failed (see %s)%s"):format(build.failure.log, OWN_COMMAND)
    end
    changed[index] = tables.merge(side, { build = build })
  end
  return changed
end

---@param sides bench.Side[]
---@param is_same_code? boolean
---@return bench.Side[]? sides whose layout can be varied
---@return string? problem
function layouts.variable(sides, is_same_code)
  return (is_same_code and copied or relinkable)(sides)
end

---Measures in a new layout for each round; or else in the builds as the project makes them.
---@param conditions bench.Conditions
---@param sides bench.Side[]
---@param is_same_code? boolean
---@return bench.Session session
---@return string? problem why the layout was not varied
function layouts.run(conditions, sides, is_same_code)
  local changed, problem = layouts.variable(sides, is_same_code)
  if changed then
    local session = side_by_side.run(tables.merge(conditions, { layouts = true }), changed)
    local failure = side_by_side.failure_of(session)
    problem = session.layout_problem or failure and ("relinked, it failed: %s"):format(failure.message)
    if not problem then
      return session
    end
    problem = problem .. (changed[#changed].build.relink and "" or OWN_COMMAND)
  end
  return side_by_side.run(conditions, sides), problem
end

return layouts
