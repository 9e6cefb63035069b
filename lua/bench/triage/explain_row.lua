-- Explains one row: builds its two sides, and asks the profilers that suit it in turn.
local builds = require "bench.build"
local case_list = require "bench.recipe.cases"
local causes = require "bench.explain.causes"
local errors = require "bench.util.errors"
local explain = require "bench.explain"
local layouts = require "bench.run.layouts"
local log = require "bench.util.log"
local native = require "bench.build.native"
local plugins = require "bench.core.plugins"
local profiles = require "bench.explain.profile"
local profiling = require "bench.triage.profiling"
local result = require "bench.core.result"
local stats = require "bench.stats"
local subject = require "bench.triage.subject"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local touched_by = require "bench.explain.touched"

-- A cause is at least this much of the whole; where it is exact, of the difference.
local LEAST_SHARE, LEAST_OF_DIFFERENCE = 0.005, 0.02

---@class bench.Question
---@field row bench.Row
---@field others table<string, bench.Row> those of its case, by metric
---@field base bench.Result
---@field base_case string the row's, unless two cases are compared with each other
---@field head bench.Result

---@param workspace bench.Workspace
---@param measured bench.Result
---@return bench.Revision
local function revision_of(workspace, measured)
  return measured.dirty and workspace.working_tree
    or workspace.source:revision(measured.commit)
    or errors.usage("the repository no longer has %s", result.title(measured))
end

---@param workspace bench.Workspace
---@param question bench.Question
---@param role "base"|"head"
---@return bench.Side
local function side_of(workspace, question, role)
  local recipe, name = workspace.settings.recipe, role == "base" and question.base_case or question.row.case
  local revision, last = revision_of(workspace, question[role]), revision_of(workspace, question.head)
  local variant = builds.variant(recipe.project, question[role].variant)
  ---@param relinkable? boolean
  ---@return bench.Build
  local function obtain(relinkable)
    return workspace:build(revision, variant, role == "base" and last or nil, relinkable)
  end
  local build, case =
    obtain(), case_list.holding(recipe.cases, name) or errors.usage("the recipe no longer has %s", name)
  if build.failure then
    errors.usage("%s", build.failure.message)
  end
  case = case.workload.discover and case_list.holding(suite.discover(case, build, workspace.dir) or {}, name) or case
  return {
    case = case,
    build = build,
    role = role,
    variant = variant,
    relinkable = function()
      return obtain(true)
    end,
  }
end

---@param settings bench.Settings
---@param case bench.ProfileSubject
---@param workload bench.Workload
---@return bench.Profiler[] profilers in the order of trying
local function profilers_for(settings, case, workload)
  local name = settings.flags.profiler or workload.profiler or settings.recipe.plan.profiler
  if name then
    local profiler, problem = plugins.find("profiler", name, "profile")
    return { profiler or errors.usage("%s", problem) }
  end
  return tables.filter(plugins.in_order("profiler", "profile"), function(profiler)
    return not profiler.suits or errors.call(profiler.suits, case)
  end)
end

---@param row? bench.Row
---@return number? change of the time that it stands for
---@return number? doubt half the width of its interval
---@return number[]? reach of that interval, below and above
local function change_of(row)
  if not (row and row.change and row.interval and row.interval[1] > -1) then
    return nil
  end
  local sign = row.better == "higher" and -1 or 1
  local change, low, high =
    (1 + row.change) ^ sign - 1, stats.range { (1 + row.interval[1]) ^ sign, (1 + row.interval[2]) ^ sign }
  return change, math.sqrt(high / low) - 1, { 1 + change - low, high - 1 - change }
end

---Profiles without a unit only give shares. The metric says of what.
---@param question bench.Question
---@param profiled bench.Profiled
---@param is_touched fun(one: bench.Function): boolean
---@param is_exact? boolean
---@return bench.ProfilePairs pairs
---@return string unit
local function as_shares(question, profiled, is_touched, is_exact)
  local row, change, doubt = question.row, causes.whole_change(profiled.base, profiled.head)
  local service_time = row.source ~= "client" and row.unit == "s" and question.others.service_cpu_time
  local whole = service_time or not row.reported and row.unit == "s" and question.others.cpu_time or row
  local known, known_doubt, known_reach = change_of(whole)
  local reach
  -- A harness runs for as long as it likes, so only its own figure says how much slower the work is.
  -- Otherwise the timed runs are believed where they are surer, and the profiles do not contradict them.
  local is_timed_by_harness = whole.reported and (whole.source == "load" or result.case(question.head, row.case).suite)
  if
    known
    and known_doubt
    and (
      is_timed_by_harness or not is_exact and known_doubt < doubt and math.abs(known - change) <= doubt + known_doubt
    )
  then
    change, doubt, reach = known, known_doubt, known_reach
  end
  -- The functions that the diff has nothing to do with are a surer clock than a machine that drifts.
  local anchored, anchored_doubt = causes.whole_change(profiled.base, profiled.head, function(stack)
    return not tables.filter(stack, function(number)
      return is_touched(profiled.functions[number])
    end)[1]
  end)
  local is_plausible = anchored and anchored ~= 0 and math.abs(anchored - change) <= doubt + anchored_doubt
  if anchored and is_plausible and anchored_doubt < doubt and math.abs(anchored) > anchored_doubt then
    change, doubt, reach = anchored, anchored_doubt, nil
  end
  local is_rate = whole.unit:find "/s$" and whole.base > 0
  local total = is_rate and 1 / whole.base or whole.base --[[@as number]]
  local pairs_ = { doubt = reach or { doubt, doubt }, least = total * LEAST_SHARE }
  -- Profiles that grew by more than the time did saw only a part of it, such as what follows an interpreter's start.
  if known and known_reach and known > known_doubt and change - known > doubt + known_doubt then
    total = total * known / change
    pairs_.scale_doubt = { known_reach[1] / known, known_reach[2] / known }
  end
  pairs_.base = causes.as_shares_of(profiled.base, total)
  pairs_.head = causes.as_shares_of(profiled.head, total * (1 + change))
  return pairs_, is_rate and "s" or whole.unit
end

---@param question bench.Question
---@param profiled bench.Profiled
---@param is_touched fun(one: bench.Function): boolean
---@param is_exact? boolean
---@return bench.ProfilePairs pairs
---@return string unit
local function pairs_of(question, profiled, is_touched, is_exact)
  local pairs_, unit = { base = profiled.base, head = profiled.head }, profiled.facts.unit
  if unit then
    local before, after =
      stats.median(tables.map(profiled.base, profiles.total)), stats.median(tables.map(profiled.head, profiles.total))
    local floor = profiled.facts.least or math.max(before, after) * LEAST_SHARE / (is_exact and 10 or 1)
    pairs_.least = math.max(floor, math.abs(after - before) * LEAST_OF_DIFFERENCE)
  else
    pairs_, unit = as_shares(question, profiled, is_touched, is_exact)
  end
  return tables.merge(pairs_, { functions = profiled.functions, is_exact = is_exact }), unit
end

---@param workspace bench.Workspace
---@param question bench.Question
---@param sides bench.Side[]
---@return fun(one: bench.Function): boolean
local function diff_of(workspace, question, sides)
  local base, head = revision_of(workspace, question.base), revision_of(workspace, question.head)
  local listed = workspace.source.repository:run { "diff-tree", "-r", "-z", "--name-only", base.sha, head.sha }
  local paths = tables.filter(tables.extend(text.split(listed or "", "\0"), head.changes), function(path)
    return path ~= ""
  end)
  return touched_by(sides[1].build.dir, sides[2].build.dir, paths)
end

---@param workspace bench.Workspace
---@param question bench.Question
---@param profiler bench.Profiler
---@param sides bench.Side[]
---@param case bench.ProfileSubject
---@return bench.Profiled profiled in varied layouts, as a confirmation would be
local function profile(workspace, question, profiler, sides, case)
  local metrics = { base = {}, head = {} }
  for name, row in pairs(question.others) do
    metrics.base[name], metrics.head[name] = row.base, row.head
  end
  local is_off = layouts.mode(workspace.settings, sides[2].variant) == "off" or sides[1].build.dir == sides[2].build.dir
  local code = case.wants == "cpu" and not (is_off or profiler.exact) and native.compare(sides[1].build, sides[2].build)
  local variable, problem = nil, nil
  if code then
    variable, problem = layouts.variable(sides, code == "same")
  end
  local profiled = variable
    and profiling.run(workspace, profiler, variable, case, { metrics = metrics, layouts = true })
  if not profiled or profiled.problem then
    problem = problem or profiled and profiled.problem
    profiled = profiling.run(workspace, profiler, sides, case, { metrics = metrics })
    profiled.layout_problem = problem
  end
  return profiled
end

---@param case bench.ProfileSubject
---@param build bench.Build
---@return string? advice
local function advice_on_debugging(case, build)
  local is_of_code = not case.language and tables.contains({ "cpu", "instructions", "memory" }, case.wants)
  local programs = is_of_code and native.of_build(build) or {}
  if programs[1] and not tables.filter(programs, native.has_debug_information)[1] then
    return "the build has no debug information; -g would give files, lines and inlined functions"
  end
end

---@param workspace bench.Workspace
---@param question bench.Question
---@return bench.Explanation? explanation nil if no profiler suits the row
local function explain_row(workspace, question)
  local row, best, problems = question.row, nil, {}
  workspace:release_builds()
  local sides = { side_of(workspace, question, "base"), side_of(workspace, question, "head") }
  local case, workload = subject.of(row, question.others, sides[2]), sides[2].case.workload
  local is_touched = diff_of(workspace, question, sides)
  for _, profiler in ipairs(profilers_for(workspace.settings, case, workload)) do
    log.info("profiling %s for %s, with %s", row.case, row.metric, profiler.name)
    local profiled = profile(workspace, question, profiler, sides, case)
    tables.append(problems, profiled.problem and ("%s: %s"):format(profiler.name, profiled.problem))
    if not profiled.problem then
      local pairs_, unit = pairs_of(question, profiled, is_touched, profiler.exact)
      local notes = tables.flatten(
        problems,
        profiled.facts.note,
        case.of_service and row.unit == "s" and "these are the service's times in one run, and not those of one request"
          or nil,
        profiled.layout_problem and "a cause may be layout, which was not varied: " .. profiled.layout_problem or nil
      )
      local fields = {
        case = row.case,
        metric = row.metric,
        method = profiler.name,
        unit = unit,
        notes = notes,
        layouts = profiled.layouts,
      }
      local explanation, found = explain.compare(pairs_, fields, is_touched)
      local advice = advice_on_debugging(case, sides[2].build)
      explanation.notes = advice and tables.flatten(explanation.notes, advice) or explanation.notes
      best = (not best or explanation.causes[1]) and { explanation, found, profiled.functions } or best
      -- Another profiler may see what this one cannot, such as a child process or a native extension.
      local has_extension = case.language
        and profiler.name == case.language
        and native.compare(sides[1].build, sides[2].build) == "differs"
      if explanation.causes[1] or row.verdict ~= "regressed" or case.wants == "cpu" and not has_extension then
        break
      end
    end
  end
  if not best then
    return problems[1] and errors.usage("%s", table.concat(problems, "; "))
  end
  local folder = ("artifacts/%s-%s"):format(text.file_name(row.case), result.new_id():sub(1, 12))
  best[1].artifacts = tables.map(
    explain.write(best[1], best[2], best[3], workspace.dir .. "/" .. folder),
    function(name)
      return folder .. "/" .. name
    end
  )
  return best[1]
end

return explain_row
