-- Measures rivals side by side until the judge has seen enough. The first is what the others are
-- compared with: a base against a head, or one command or parameter against the others.
local Progress = require "bench.measure.progress"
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

---@class bench.Rival
---@field case bench.Case
---@field build bench.Build
---@field side "base"|"head"
---@field in_variant? fun(name: string): bench.Build the same revision, built another way

local EFFORT = text.words "runs min_runs max_runs warmup budget duet trace tiebreak stop"

---@param rival { build: bench.Build, case: bench.Case }
---@return string key in job.done_ahead
function side_by_side.key(rival)
  return table.concat({ rival.build.dir, rival.build.variant, rival.case.name }, "\0")
end

---A flag beats the workload, which beats the plan.
---@param job bench.Work
---@param workload bench.Workload
---@return bench.Effort
function side_by_side.effort(job, workload)
  local effort = {}
  for _, source in ipairs { job.recipe.plan, workload, job.options } do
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

---@param job bench.Work
---@param rival bench.Rival
---@param head bench.Build which prepares datasets for all
---@return bench.Runner
local function new_runner(job, rival, head)
  local dataset, failure, status
  if rival.case.dataset then
    dataset, failure, status = datasets.obtain(rival.case, head, job.store_dir)
  end
  local runner = Runner.new(tables.merge(rival, {
    recipe = job.recipe,
    store_dir = job.store_dir,
    dataset = dataset,
    discard_output = job.options.discard_output,
  }))
  runner.record.failure, runner.record.status = failure, status or "ok"
  return runner
end

---@param job bench.Work
---@param runners bench.Runner[]
---@return bench.Standing? standing nil unless two sides are left to compare
local function standing_of(job, runners)
  local reference, overall = runners[1], nil
  for index = 2, reference:is_ok() and #runners or 0 do
    local runner = runners[index]
    for _, pair in ipairs(runner:is_ok() and runner:records_with(reference) or {}) do
      local standing = judge.standing(pair[1], pair[2], { rules = job.rules, variant = runner.build.variant })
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
    runner.record.metrics[name] = tables.merge(metric, mark)
  end
end

---Exact counts from one run of another variant, such as a statistics build.
---@param job bench.Work
---@param rivals bench.Rival[]
---@param runners bench.Runner[]
---@param variant string
local function count_in_variant(job, rivals, runners, variant)
  for index, rival in ipairs(rivals) do
    local build = rival.in_variant and rival.in_variant(variant)
    local other = build
      and not build.failure
      and new_runner(job, tables.merge(rival, { build = build }), rivals[#rivals].build)
    if other then
      rounds.run({ other }, {
        warmup = 0,
        timed = false,
        go_on = function(done)
          return done < 1
        end,
      })
      for name, metric in pairs(other.record.metrics) do
        if metric.exact and not runners[index].record.metrics[name] then
          add_metrics(runners[index], { [name] = metric }, { explains = true, source = "variant " .. variant })
        end
      end
    end
    local failure = build and build.failure or other and other.record.failure
    if failure then
      log.warn(
        "no counts for %s from the variant %s: %s (see %s)",
        rival.case.name,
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

---@param job bench.Work
---@param rivals bench.Rival[]
---@param known table what is known of the pairing beforehand
---@param referee? fun(runners: bench.Runner[], most?: integer): bench.Standing in place of the judge
---@return bench.Runner[] runners with their records filled, in the order of the rivals
function side_by_side.run(job, rivals, known, referee)
  local last = rivals[#rivals]
  local workload = last.case.workload
  local effort = side_by_side.effort(job, workload)
  local limits, tiebreak = stopping.limits(effort, job.options.fast), effort.tiebreak or {}
  local is_paired = #rivals > 1 and workload.timing ~= false
  local pairing = is_paired
    and tables.merge(known, { id = result.new_id():sub(1, 16), most = not limits.runs and limits.most or nil })
  local runners = tables.map(rivals, function(rival)
    local runner = rival.side == "head" and job.done_ahead[side_by_side.key(rival)]
      or new_runner(job, rival, last.build)
    runner.record.pairing = pairing or nil
    return runner
  end)
  local function standing()
    return pairing and (referee and referee(runners, pairing.most) or standing_of(job, runners)) or nil
  end
  local duet, rounds_done, final = is_paired and effort.duet, 0, nil
  if duet and (workload.cache == "cold" or workload.service or workload.format) then
    duet = log.warn(
      "%s is not run as a duet: a cold cache, a service or a harness that times itself cannot share one core",
      last.case.name
    )
  end
  job.progress:begin(table.concat(tables.keys(tables.index(tables.pluck(rivals, "case"), "name")), ", "))
  local to_run = tables.filter(runners, function(runner)
    return runner ~= job.done_ahead[side_by_side.key(runner)]
  end)
  rounds.run(to_run, {
    warmup = effort.warmup or 1,
    timed = workload.timing ~= false,
    duet = duet,
    trace = effort.trace,
    go_on = function(done, elapsed)
      rounds_done = done
      job.progress:update(limits, done, elapsed)
      local others = #tables.filter(tables.slice(runners, math.min(2, #runners)), Runner.is_ok)
      if others == 0 and runners[1].side == "base" then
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
      for _, runner in ipairs((workload.simulate or breaks_tie) and tables.filter(to_run, Runner.is_ok) or {}) do
        add_metrics(runner, runner:simulate(), { explains = not workload.simulate or nil })
      end
    end,
  })
  if tiebreak.variant and is_tie(final) then
    count_in_variant(job, rivals, runners, tiebreak.variant)
  end
  job.progress:finish()
  warn_if_hopeless(last.case.name, limits, rounds_done, not limits.stop and final or nil)
  for _, runner in ipairs(runners) do
    if runner:is_ok() and runner.record.runs == 0 then
      runner.record.status, runner.record.reason = "skipped", "the head failed before it had run"
    end
  end
  return runners
end

---Runs an untimed case, and keeps it for the contest that will need it.
---@param job bench.Work
---@param rival bench.Rival
function side_by_side.run_ahead(job, rival)
  job.progress = Progress.new(1)
  job.done_ahead[side_by_side.key(rival)] = side_by_side.run(job, { rival }, {})[1]
end

return side_by_side
