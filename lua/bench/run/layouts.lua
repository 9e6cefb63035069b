-- Measures sides in varied layouts where that can be done, and says why where it cannot.
local fs = require "bench.fs"
local links = require "bench.build.links"
local native = require "bench.build.native"
local side_by_side = require "bench.measure.side_by_side"
local tables = require "bench.util.tables"

local layouts = {}

local OWN_COMMAND = "; the project's layouts = { relink = COMMAND } can do it"

---@param settings bench.Settings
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
---@return boolean differs the sides may differ in layout
function layouts.may_differ(sides, session)
  local base, head = sides[1], sides[#sides]
  if #sides > 1 and base.build.dir == head.build.dir then
    return false
  end
  return type(head.variant.layouts) == "table"
    or session.runners[#session.runners].own_program and (#sides == 1 or head.case.workload.setup ~= nil)
    or #sides > 1 and native.differs(base.build.dir, head.build.dir)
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
  elseif not has_own_command and not fs.exists(head.build.dir .. "/go.mod") and links.unavailable() then
    return nil, links.unavailable()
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

---Measures in a new layout for each round; or else in the builds as the project makes them.
---@param conditions bench.Conditions
---@param sides bench.Side[]
---@return bench.Session session
---@return bench.Conditions conditions that it had
---@return string? problem why the layout was not varied
function layouts.run(conditions, sides)
  local changed, problem = relinkable(sides)
  if changed then
    local varied = tables.merge(conditions, { layouts = true })
    local session = side_by_side.run(varied, changed)
    local failure = side_by_side.failure_of(session)
    problem = session.layout_problem or failure and ("relinked, it failed: %s"):format(failure.message)
    if not problem then
      return session, varied
    end
    problem = problem .. (changed[#changed].build.relink and "" or OWN_COMMAND)
  end
  return side_by_side.run(conditions, sides), conditions, problem
end

return layouts
