-- Measures sides in turns until the judge has seen enough. The first is what the others are compared
-- with: a base against a head, or one command or parameter against the others.
local Runner = require "bench.measure.runner"
local datasets = require "bench.measure.dataset"
local judge = require "bench.judge"
local log = require "bench.util.log"
local result = require "bench.core.result"
local rounds = require "bench.measure.rounds"
local simulate = require "bench.measure.simulate"
local stopping = require "bench.judge.stopping"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local side_by_side = {}

---@class bench.Side
---@field case bench.Case
---@field build bench.Build
---@field role "base"|"head"
---@field finished? bench.Runner its untimed run, if that was made in advance
---@field in_variant? fun(name: string): bench.Build the same revision, built another way

local EFFORT = text.words "runs min_runs max_runs warmup budget duet trace tiebreak stop"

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

---A flag beats the workload, which beats the plan.
---@param settings bench.MeasureSettings
---@param workload bench.Workload
---@return bench.Effort
function side_by_side.effort(settings, workload)
  local effort = {}
  for _, source in ipairs { settings.recipe.plan, workload, settings.flags } do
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
    return { runs = 1, warmup = workload.warmup or 0, trace = effort.trace }
  end
  return effort
end

---@param conditions bench.Conditions
---@param side bench.Side
---@param head bench.Build which prepares datasets for all
---@return bench.Runner
local function new_runner(conditions, side, head)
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
  }
  runner.result.failure, runner.result.status = failure, status or "ok"
  return runner
end

---@param conditions bench.Conditions
---@param runners bench.Runner[]
---@return bench.Standing? standing nil unless two sides are left to compare
local function standing_of(conditions, runners)
  local reference, overall = runners[1], nil
  for index = 2, reference:is_ok() and #runners or 0 do
    local runner = runners[index]
    for _, pair in tables.each(runner:is_ok() and runner:results_with(reference)) do
      local standing =
        judge.standing(pair[1], pair[2], { rules = conditions.settings.rules, variant = runner.build.variant })
      overall = overall or { fewest = 1, undecided = {}, rows = {} }
      overall.fewest = math.max(overall.fewest, standing.fewest)
      tables.extend(overall.rows, standing.rows)
      overall.decided = #tables.extend(overall.undecided, standing.undecided) == 0
    end
  end
  return overall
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
      and new_runner(conditions, { case = side.case, role = side.role, build = build }, sides[#sides].build)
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
  return standing ~= nil and #tables.filter(standing.undecided, judge.is_time) > 0
end

---@param name string
---@param limits bench.Limits
---@param done integer
---@param standing? bench.Standing
local function warn_if_hopeless(name, limits, done, standing)
  if standing and not standing.decided and done < standing.fewest then
    -- Whoever asks for three runs knows that they are few.
    local warn = limits.runs and limits.runs >= 3 and log.warn or log.alert
    local message =
      "%s: its budget allows %s, which could never decide it: that takes %d, unless the change is large. Raise %s"
    warn(
      message,
      name,
      text.count(done, "pair"),
      standing.fewest,
      limits.runs and "--runs" or done >= limits.most and "max_runs" or "--budget or min_runs"
    )
  end
end

---@param conditions bench.Conditions
---@param sides bench.Side[]
---@return bench.Runner[] runners with their case results filled, in the order of the sides
function side_by_side.run(conditions, sides)
  local last = sides[#sides]
  local workload = last.case.workload
  local effort = side_by_side.effort(conditions.settings, workload)
  local limits, tiebreak = stopping.limits(effort, conditions.settings.flags.fast), effort.tiebreak or {}
  local is_paired = #sides > 1 and workload.timing ~= false
  local pairing = is_paired
    and tables.merge(
      conditions.pairing,
      { id = result.new_id():sub(1, 16), most = not limits.runs and limits.most or nil }
    )
  local runners = tables.map(sides, function(side)
    local runner = side.finished or new_runner(conditions, side, last.build)
    runner.result.pairing = pairing or nil
    return runner
  end)
  local function standing()
    return pairing
        and (conditions.standing and conditions.standing(runners, pairing.most) or standing_of(conditions, runners))
      or nil
  end
  local duet, rounds_done, final = is_paired and effort.duet, 0, nil
  if duet and (workload.cache == "cold" or workload.service or workload.format) then
    duet = log.warn(
      "%s is not run as a duet: a cold cache, a service or a harness that times itself cannot share one core",
      last.case.name
    )
  end
  conditions.progress:begin(table.concat(tables.keys(tables.index(tables.pluck(sides, "case"), "name")), ", "))
  local to_run = tables.filter(runners, function(runner)
    return runner ~= last.finished
  end)
  rounds.run(to_run, {
    warmup = effort.warmup or 1,
    timed = workload.timing ~= false,
    duet = duet,
    trace = effort.trace,
    go_on = function(done, elapsed)
      rounds_done = done
      conditions.progress:update(limits, done, elapsed)
      local others = #tables.filter(tables.slice(runners, math.min(2, #runners)), Runner.is_ok)
      if others == 0 and runners[1].role == "base" then
        return false
      end
      local progress, is_compared =
        { case = last.case.name, pairs = done, elapsed = elapsed }, is_paired and others > 0 and runners[1]:is_ok()
      local go_on, overruled = stopping.go_on(limits, progress, is_compared and standing or nil)
      if overruled then
        log.alert(
          "%s: %s ended it after %s, before stop did",
          last.case.name,
          done >= limits.most and "max_runs" or "the budget",
          text.count(done, "pair")
        )
      end
      return go_on
    end,
    afterwards = function()
      final = standing()
      local breaks_tie = tiebreak.simulate and is_tie(final)
      if breaks_tie and not workload.simulate and simulate.unavailable() then
        breaks_tie = log.warn("no counts for %s: %s", last.case.name, simulate.unavailable())
      end
      for _, runner in tables.each((workload.simulate or breaks_tie) and tables.filter(to_run, Runner.is_ok)) do
        add_metrics(runner, runner:simulate(), { explains = not workload.simulate or nil })
      end
    end,
  })
  if tiebreak.variant and is_tie(final) then
    count_in_variant(conditions, sides, runners, tiebreak.variant)
  end
  conditions.progress:finish()
  warn_if_hopeless(last.case.name, limits, rounds_done, not limits.stop and final or nil)
  for _, runner in ipairs(runners) do
    if runner:is_ok() and runner.result.runs == 0 then
      runner.result.status, runner.result.reason = "skipped", "the head failed before it had run"
    end
  end
  return runners
end

return side_by_side
