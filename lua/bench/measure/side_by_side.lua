-- Measures sides in turns until the judge has seen enough. The first is what the others are compared
-- with: a base against a head, or one command or parameter against the others.
local Runner = require "bench.measure.runner"
local contexts = require "bench.judge.context"
local datasets = require "bench.measure.dataset"
local log = require "bench.util.log"
local process = require "bench.process"
local result = require "bench.core.result"
local rounds = require "bench.measure.rounds"
local rows = require "bench.judge.rows"
local sharing = require "bench.measure.sharing"
local simulate = require "bench.measure.simulate"
local standings = require "bench.judge.standing"
local stopping = require "bench.judge.stopping"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local watched = require "bench.measure.watched_run"

local side_by_side = {}

---@class bench.Side
---@field case bench.Case
---@field build bench.Build
---@field role "base"|"head"
---@field finished? bench.Runner its untimed run, if that was made in advance
---@field relinkable? fun(): bench.Build the same, built so that its layout can be varied
---@field variant? bench.Variant
---@field in_variant? fun(name: string): bench.Build the same revision, built another way

local LONG_RUN = 1 -- second
local EFFORT = text.words "runs min_runs max_runs warmup budget duet trace tiebreak stop confirm precision"

---@class bench.MeasureSettings
---@field recipe bench.Recipe
---@field rules bench.Rule[]
---@field flags table the command line's, for how long to measure
---@field discard_output? boolean

---What the sides of one case are measured under.
---@class bench.Conditions
---@field settings bench.MeasureSettings
---@field store_dir string
---@field progress bench.Progress
---@field pairing? table what is known of the pairing beforehand
---@field standing? fun(runners: bench.Runner[], most?: integer): bench.Standing in place of the judge's
---@field on_round? fun(session: bench.Session) called after each
---@field suspects? table<string, table<string, bench.Verdict>> by case and metric, if only these are to be decided
---@field limits? bench.Limits in place of the recipe's
---@field pause? bench.Pause
---@field layouts? boolean link anew for each round; the sides' builds must allow that
---@field keeps_teams? boolean workers keep their layout for as long as they live
---@field is_probe? boolean it ends after the warm-up, if that ran native code in which the sides differ
---@field probe? bench.Session one that has ended so
---@field repeats? bench.Session an earlier measurement of the case. This one is only for its verdict

---How one case's sides were measured.
---@class bench.Session
---@field name string
---@field conditions bench.Conditions
---@field runners bench.Runner[] with their case results filled, in the order of the sides
---@field context bench.JudgeContext for its standing
---@field limits bench.Limits
---@field done integer rounds
---@field elapsed number seconds of those
---@field seconds number that it took in all
---@field overhead number seconds that it takes to go on, besides the rounds
---@field is_paused? boolean it would have gone on
---@field on_end? fun() called once, while the runners are still set up
---@field sides bench.Side[]
---@field standing? bench.Standing at its end, if sides were compared
---@field sharing bench.Sharing
---@field found_native_code? boolean it was a probe, and has ended for that
---@field layout_problem? string

---A flag beats the workload, which beats the plan, which beats a suite's defaults.
---@param settings bench.MeasureSettings
---@param workload bench.Workload
---@return bench.Effort
function side_by_side.effort(settings, workload)
  local effort = {}
  for _, source in ipairs { workload.defaults or {}, settings.recipe.plan, workload, settings.flags } do
    if source.budget or source.max_runs or source.min_runs or source.stop then
      effort.runs = nil
    end
    for _, field in ipairs(EFFORT) do
      if source[field] ~= nil then
        effort[field] = source[field]
      end
    end
  end
  if workload.timing == false then
    effort = { runs = 1, warmup = workload.warmup or 0, trace = effort.trace, confirm = effort.confirm }
  end
  effort.confirm = effort.confirm ~= false and not settings.flags.no_confirm
  return effort
end

---@param conditions bench.Conditions
---@param side bench.Side
---@param head bench.Build which prepares datasets for all
---@return bench.Runner
function side_by_side.runner(conditions, side, head)
  local dataset, failure, status
  if side.case.dataset then
    dataset, failure, status = datasets.obtain(side.case, head, conditions.store_dir)
  end
  local runner = Runner.new {
    case = side.case,
    build = side.build,
    role = side.role,
    recipe = conditions.settings.recipe,
    store_dir = conditions.store_dir,
    dataset = dataset,
    discard_output = conditions.settings.discard_output,
    keeps_no_artifacts = conditions.repeats ~= nil,
  }
  runner.result.failure, runner.result.status = failure, status or "ok"
  return runner
end

---@param session bench.Session
---@return bench.Standing? standing nil unless two sides are left to compare
local function standing_of(session)
  local reference, all_suspects, standing = session.runners[1], session.conditions.suspects, nil
  for _, runner in ipairs(tables.slice(session.runners, 2)) do
    if reference:is_ok() and runner:is_ok() then
      for _, pair in ipairs(runner:results_with(reference)) do
        local suspects = all_suspects and (all_suspects[pair[2].name] or {})
        standing = standings.add(standing or standings.new(), session.context, pair[1], pair[2], suspects)
      end
    end
  end
  return standing
end

---@param runner bench.Runner
---@param metrics? table<string, bench.Metric>
---@param mark? table fields to add to each
local function add_metrics(runner, metrics, mark)
  for name, metric in pairs(metrics or {}) do
    runner.result.metrics[name] = tables.merge(metric, mark)
  end
end

---Exact counts from one run of another variant, such as a statistics build.
---@param conditions bench.Conditions
---@param sides bench.Side[]
---@param runners bench.Runner[]
---@param variant string
local function count_in_variant(conditions, sides, runners, variant)
  for index, side in ipairs(sides) do
    local build = side.in_variant and side.in_variant(variant)
    local other = build
      and not build.failure
      and side_by_side.runner(conditions, { case = side.case, role = side.role, build = build }, sides[#sides].build)
    if other then
      rounds.run({ other }, {
        warmup = 0,
        timed = false,
        go_on = function(done)
          return done < 1
        end,
      })
      for name, metric in pairs(other.result.metrics) do
        if metric.exact and not runners[index].result.metrics[name] then
          add_metrics(runners[index], { [name] = metric }, { explains = true, source = "variant " .. variant })
        end
      end
    end
    local failure = build and build.failure or other and other.result.failure
    if failure then
      log.warn(
        "no counts for %s from the variant %s: %s (see %s)",
        side.case.name,
        variant,
        failure.message,
        failure.log
      )
    end
  end
end

---@param standing? bench.Standing
---@return boolean
local function is_tie(standing)
  return standing ~= nil and #tables.filter(standing.undecided, rows.is_time) > 0
end

---@param session bench.Session
---@return bench.Failure? failure of the first side that failed
function side_by_side.failure_of(session)
  return tables.pluck(tables.pluck(session.runners, "result"), "failure")[1]
end

---@param session bench.Session
---@return string? warning if it had too few pairs to be decided
---@return boolean? is_expected whoever asks for three runs knows that they are few
function side_by_side.why_hopeless(session)
  local limits, done, standing = session.limits, session.done, session.standing
  if standing and not session.is_paused and not limits.stop and not standing.decided and done < standing.fewest then
    local message = "%s: its budget allows %s, which did not decide it; the sign test takes %d. Raise %s"
    local remedy = limits.runs and "--runs" or done >= limits.most and "max_runs" or "--budget or min_runs"
    return message:format(session.name, text.count(done, "pair"), standing.fewest, remedy), (limits.runs or 0) >= 3
  end
end

---Runs a session's runners until the limits end it, and notes in the session how far it came.
---@param session bench.Session
---@param limits bench.Limits
---@param schedule table all of bench.Schedule but go_on
---@param to_run bench.Runner[]
---@param pause? bench.Pause
local function take_turns(session, limits, schedule, to_run, pause)
  local conditions, runners, spent, began = session.conditions, session.runners, session.elapsed, process.now()
  session.is_paused = false
  local counted, last = limits == session.limits and spent or 0, session.standing -- other limits are for these rounds alone
  local pairing = runners[#runners].result.pairing
  local function standing()
    if not pairing then
      return nil
    end
    local now = conditions.standing and conditions.standing(runners, pairing.most)
      or stopping.within(standing_of(session), limits.precision)
    last = now
    if now and runners[#runners].percentiles:is_awaited() then
      return tables.merge(now, { decided = false })
    end
    return now
  end
  local function go_on(done, elapsed)
    session.done, session.elapsed, session.is_paused = done, spent + elapsed, false
    if conditions.on_round and done > 0 then
      conditions.on_round(session)
    end
    conditions.progress:update(limits, done - (schedule.done or 0), elapsed)
    local others = #tables.filter(tables.slice(runners, math.min(2, #runners)), Runner.is_ok)
    if others == 0 and runners[1].role == "base" or tables.pluck(runners, "is_given_up")[1] then
      return false
    end
    local is_compared = pairing and others > 0 and runners[1]:is_ok()
    local progress = { case = session.name, pairs = done, elapsed = counted + elapsed }
    local goes_on, overruled = stopping.go_on(limits, progress, is_compared and standing or nil)
    if goes_on and pause and done > (schedule.done or 0) then
      session.is_paused = stopping.must_pause(pause, done, session.elapsed / done, process.now(), last)
      return not session.is_paused
    end
    if overruled then
      local cause = done >= limits.most and "max_runs" or "the budget"
      log.alert("%s: %s ended it after %s, before stop did", session.name, cause, text.count(done, "pair"))
    end
    return goes_on
  end
  local function afterwards()
    session.standing = standing()
    session.is_paused = session.is_paused and runners[#runners]:is_ok()
    local on_end = not session.is_paused and session.on_end
    if on_end then
      session.on_end = nil
      on_end()
    end
  end
  local function needs_memory()
    local now = standing()
    return now ~= nil and tables.index(now.undecided, "metric").call_peak_memory ~= nil
  end
  local whole = {
    go_on = go_on,
    afterwards = afterwards,
    needs_memory = needs_memory,
    looks_changed = function()
      return last ~= nil and (last.furthest or 0) >= 1
    end,
    ends = pause and pause.ends,
    gives_up = pause and pause.gives_up,
    is_screening = pause and pause.pairs ~= nil,
    sharing = session.sharing,
    layouts = conditions.layouts,
    keeps_teams = conditions.layouts and conditions.keeps_teams,
    done = session.done,
  }
  session.layout_problem = rounds.run(to_run, tables.merge(schedule, whole))
  session.seconds = session.seconds + process.now() - began
  session.overhead = math.min(process.now() - began - (session.elapsed - spent), session.overhead)
  runners[#runners].result.seconds = math.ceil(session.seconds * 1000) / 1000
  conditions.progress:finish()
end

---@param session bench.Session that has had some rounds
---@param effort bench.Effort
local function break_tie_in_variant(session, effort)
  local variant = not session.conditions.repeats and (effort.tiebreak or {}).variant
  if variant and not session.is_paused and is_tie(session.standing) then
    count_in_variant(session.conditions, session.sides, session.runners, variant)
  end
end

---@param workload bench.Workload
---@param name string
---@param asked boolean|"auto"|"slices"|nil
---@return bench.Sharing
local function new_sharing(workload, name, asked)
  local obstacle = asked and sharing.obstacle(workload, asked)
  if obstacle and asked == "auto" then
    log.detail("%s runs in pairs, since %s", name, obstacle)
  elseif obstacle then
    log.warn("%s is not run %s: %s", name, asked == true and "as a duet" or "in slices", obstacle)
  end
  return { asked = not obstacle and asked or nil }
end

---@param effort bench.Effort
---@param choice bench.Sharing
---@return integer runs
local function warmup_of(effort, choice)
  -- The case has just been run, and one more long run would cost more than a cold start does.
  return effort.warmup or (choice.seconds or 0) >= LONG_RUN and 0 or 1
end

---@param conditions bench.Conditions
---@param sides bench.Side[]
---@return bench.Session
function side_by_side.run(conditions, sides)
  local last, earlier = sides[#sides], conditions.repeats
  local workload = last.case.workload
  local effort = side_by_side.effort(conditions.settings, workload)
  local limits = conditions.limits or stopping.limits(effort, conditions.settings.flags.fast)
  local is_timed, tiebreak = workload.timing ~= false, not earlier and effort.tiebreak or {}
  local pairing = #sides > 1
    and (is_timed or earlier)
    and tables.merge(conditions.pairing, {
      id = result.new_id():sub(1, 16),
      most = (conditions.pause or not limits.runs) and (limits.runs or limits.most) or nil,
    })
  local runners = tables.map(sides, function(side)
    local runner = side.finished or side_by_side.runner(conditions, side, last.build)
    runner.result.pairing, runner.result.layouts = pairing or nil, conditions.layouts
    return runner
  end)
  local session =
    { name = last.case.name, conditions = conditions, runners = runners, limits = limits, done = 0, elapsed = 0 }
  session.sides, session.seconds, session.overhead = sides, 0, math.huge
  session.context = contexts.new(nil, nil, { rules = conditions.settings.rules, variant = last.build.variant })
  local names = table.concat(tables.keys(tables.index(tables.pluck(sides, "case"), "name")), ", ")
  conditions.progress:begin(names .. (earlier and " again" or "") .. (conditions.layouts and ", in new layouts" or ""))
  local to_run = tables.filter(runners, function(runner)
    return runner ~= last.finished
  end)
  local before = earlier or conditions.probe
  session.sharing = before and before.sharing or new_sharing(workload, session.name, pairing and effort.duet)
  function session.on_end()
    local breaks_tie = tiebreak.simulate and is_tie(session.standing)
    if breaks_tie and not workload.simulate and simulate.unavailable() then
      breaks_tie = log.warn("no counts for %s: %s", last.case.name, simulate.unavailable())
    end
    local simulates = workload.simulate and not before or breaks_tie
    for _, runner in tables.each(simulates and tables.filter(to_run, Runner.is_ok)) do
      add_metrics(runner, watched.simulated(runner), { explains = not workload.simulate or nil })
    end
  end
  take_turns(session, limits, {
    warmup = warmup_of(effort, session.sharing),
    timed = is_timed,
    on_native_code = conditions.is_probe and function()
      session.found_native_code = true
    end,
    is_confirmation = earlier ~= nil,
    trace = not earlier and effort.trace,
  }, to_run, conditions.pause)
  break_tie_in_variant(session, effort)
  for _, runner in ipairs(runners) do
    if runner:is_ok() and runner.result.runs == 0 and not session.found_native_code then
      runner.result.status, runner.result.reason = "skipped", "the head failed before it had run"
    end
  end
  return session
end

---Adds rounds to a session. Its test allows for a look after every pair, so they simply join the earlier ones.
---@param session bench.Session
---@param limits bench.Limits
---@param pause? bench.Pause
---@return bench.Effort
function side_by_side.resume(session, limits, pause)
  local conditions = session.conditions
  local effort = side_by_side.effort(conditions.settings, session.runners[#session.runners].case.workload)
  conditions.progress:begin(session.name .. ", with more pairs")
  local is_long = session.elapsed > LONG_RUN * session.done * #session.runners
  local warmup = is_long and not effort.warmup and 0 or warmup_of(effort, session.sharing)
  local schedule = { warmup = warmup, timed = true, done = session.done, trace = effort.trace }
  take_turns(session, limits, schedule, session.runners, pause)
  return effort
end

---@param session bench.Session that is paused
---@param pause bench.Pause
function side_by_side.go_on(session, pause)
  break_tie_in_variant(session, side_by_side.resume(session, session.limits, pause))
end

return side_by_side
