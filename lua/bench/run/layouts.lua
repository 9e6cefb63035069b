-- Measures sides in varied layouts where that can be done, and says why where it cannot.
local fs = require "bench.fs"
local links = require "bench.build.links"
local log = require "bench.util.log"
local native = require "bench.build.native"
local side_by_side = require "bench.measure.side_by_side"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local workers = require "bench.measure.workers"

local layouts = {}

local OWN_COMMAND = "; the project's layouts = { relink = COMMAND } can do it"

---@param settings bench.MeasureSettings|bench.Settings
---@param variant bench.Variant
---@return "auto"|"confirm"|"always"|"off"
function layouts.mode(settings, variant)
  if settings.flags.layouts then
    return settings.flags.layouts
  elseif variant.layouts == false then
    return "off"
  elseif variant.layouts == "always" or variant.layouts == "confirm" then
    return variant.layouts --[[@as "always"|"confirm"]]
  end
  return "auto"
end

---@param settings bench.Settings
---@param variant bench.Variant
---@return boolean may_relink bench itself would link a build anew from the first pair, if its code has changed
function layouts.may_relink(settings, variant)
  local mode = layouts.mode(settings, variant)
  local is_own = variant.build ~= nil and type(variant.layouts) ~= "table"
  return (mode == "auto" or mode == "always") and is_own and not links.unavailable()
end

---@param sides bench.Side[]
---@return "differs"|"same"|nil code whether the last one's native code is that of all others; nil if it has none
local function compare_code(sides)
  local code
  for index = 1, #sides - 1 do
    code = code == "differs" and code or native.compare(sides[index].build, sides[#sides].build)
  end
  return code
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
  return compare_code(sides)
end

---Two files with the same bytes lie in different pages of memory, and can differ in speed by some per cent.
---@param sides bench.Side[]
---@return bench.Side[] sides whose programs are copied anew, in place of being linked
local function copied(sides)
  return tables.map(sides, function(side)
    return tables.merge(side, { build = tables.merge(side.build, { only_copies = true }) })
  end)
end

---@param head bench.Side
---@return string? problem why it cannot be relinked, as far as that shows without a build
local function obstacle(head)
  local has_own_command = type(head.variant.layouts) == "table"
  if not head.relinkable then
    return 'bench did not build the program; give the project a "repo" and a "build"'
  elseif not has_own_command and not head.variant.build and not head.case.workload.setup then
    return 'the program is prebuilt; give the project a "build"'
  end
  return not has_own_command and not fs.exists(head.build.dir .. "/go.mod") and links.unavailable() or nil
end

---@param sides bench.Side[]
---@return bench.Side[]? sides with builds that can be relinked
---@return string? problem
local function relinkable(sides)
  local problem = obstacle(sides[#sides])
  if problem then
    return nil, problem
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

local RUNS_FOR_SIZES = 3

---@param probe bench.Runner that has had a run in the project's own build
---@param relinked bench.Runner
---@return string[] names of its sizes and exact counts that were others when it was relinked
local function changed_by_linking(probe, relinked)
  local trial = probe.trial --[[@as bench.Sample]]
  return tables.filter(tables.keys(trial.kinds), function(name)
    local kind, metric = trial.kinds[name], relinked.result.metrics[name]
    if not (metric and (kind.exact or kind.reported and kind.unit == "B")) then
      return false
    end
    local least, most = stats.range(metric.values)
    return least ~= trial.values[name] or most ~= least
  end)
end

---@param runner bench.Runner
---@param name string
---@return boolean
local function is_steady(runner, name)
  local metric = runner.result.metrics[name]
  return metric ~= nil and select(2, stats.range(metric.values)) == stats.range(metric.values)
end

---The size of a program, and what it counts, are those of the build as the project makes it.
---@param session bench.Session in new layouts; it gains them
---@param probe bench.Session
local function take_sizes(session, probe)
  local names = {}
  for index, runner in ipairs(session.runners) do
    runner.result.metrics = tables.merge(runner.result.metrics, probe.runners[index].result.metrics) -- valgrind's
    tables.extend(names, changed_by_linking(probe.runners[index], runner))
  end
  if names[1] then
    side_by_side.resume(probe, { runs = math.min(RUNS_FOR_SIZES, session.done), least = 1, most = 1, budget = 0 })
  end
  for _, name in ipairs(names) do
    local steady = tables.filter(probe.runners, function(runner)
      return is_steady(runner, name)
    end)
    for index, runner in tables.each(#steady == #probe.runners and steady) do
      local relinked = session.runners[index]
      relinked.result.metrics[name] = runner.result.metrics[name]
      relinked.fixed_metrics = tables.merge(relinked.fixed_metrics, { [name] = true })
    end
  end
end

---Begins with a run of the project's own builds, which shows whether the workload uses code that differs.
---@param conditions bench.Conditions
---@param sides bench.Side[]
---@return bench.Session session
---@return string? problem
local function run_if_code_differs(conditions, sides)
  local probe = side_by_side.run(tables.merge(conditions, { is_probe = true }), sides)
  if not probe.found_native_code then
    return probe
  end
  local session, problem = layouts.run(tables.merge(conditions, { probe = probe }), sides)
  if not side_by_side.failure_of(session) then
    take_sizes(session, probe)
  end
  return session, problem
end

local told = {} -- by problem, which is mostly the same for all cases

---The first measurement of a case.
---@param conditions bench.Conditions
---@param sides bench.Side[]
---@return bench.Session
function layouts.first_look(conditions, sides)
  local base, head = sides[1], sides[#sides]
  local mode, workload = layouts.mode(conditions.settings, head.variant), head.case.workload
  local may_vary = workload.timing ~= false and (#sides == 1 or base.build.dir ~= head.build.dir)
  local is_auto = may_vary and mode == "auto" and #sides > 1 and not obstacle(head)
  local code = is_auto and compare_code(sides)
  local session, problem
  if may_vary and mode == "always" or is_auto and not code and type(head.variant.layouts) == "table" then
    session, problem = layouts.run(conditions, sides)
  elseif code == "differs" and workers.suit(workload) then
    session, problem = layouts.run(tables.merge(conditions, { keeps_teams = true }), sides)
  elseif code == "differs" or is_auto and workload.setup then
    session, problem = run_if_code_differs(conditions, sides)
  else
    session = side_by_side.run(conditions, sides)
  end
  if problem and session.runners[#sides]:is_ok() and not told[problem] then
    told[problem] = true
    local tell = mode == "always" and log.alert or log.warn
    tell("the layout of %s is not varied: %s", head.case.name, problem)
  end
  return session
end

return layouts
