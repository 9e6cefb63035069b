-- Decides by trial runs how the runs of a round share the machine: as a duet, in slices, or one after the other.
local log = require "bench.util.log"
local machine = require "bench.measure.machine"
local process = require "bench.process"
local runs = require "bench.measure.runs"
local system_calls = require "bench.measure.system_calls"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").sharing
local units = require "bench.util.units"

local sharing = {}

---What a case's trial runs have shown. All its measurements have the same.
---@class bench.Sharing
---@field asked? boolean|"auto"|"slices"
---@field is_chosen? boolean
---@field way? "duet"|"slices" plain pairs without one
---@field seconds? number that the slowest side's run takes
---@field discards_output? boolean
---@field sliced? number seconds that rounds in slices have taken
---@field waited? number those of them in which a run could not be stopped

local TRIALS = 3

---@param workload bench.Workload
---@param asked boolean|"auto"|"slices"|nil
---@return string? reason why its runs can never share the machine in that way
function sharing.obstacle(workload, asked)
  if workload.cache == "cold" or workload.service or workload.load then
    return "a cold cache or a service cannot be shared with the other side"
  elseif asked == true and workload.format then
    return "a harness that times itself cannot share one core"
  end
end

---@param sample bench.Sample
---@return string? name of a metric that the workload reports, and that may rest on a clock
local function own_timing(sample)
  for name, kind in tables.sorted(sample.kinds) do
    if sample.values[name] and kind.reported and not kind.exact and kind.unit ~= "B" then
      return name
    end
  end
end

---@param runner bench.Runner that has had a trial run
---@return string? obstacle
local function clock_runs_on(runner)
  local sample = runner.trial --[[@as bench.Sample]]
  local name = own_timing(sample)
  if sample.leaves_out_stops and not runner.recipe.collectors[1] then
    return nil
  elseif name then
    return ("it reports %s, which sharing the machine may change"):format(name)
  elseif runner.case.workload.format then
    return "its harness times itself"
  end
end

---@param sample bench.Sample
---@param counter string
---@return number share of its time
local function share_of(sample, counter)
  return sample.counts and sample.counts[counter] / math.max(sample.counts.wall_ns, 1) or 0
end

---@param runner bench.Runner that has had a trial run
---@return string? obstacle
local function against_duet(runner)
  local sample = runner.trial --[[@as bench.Sample]]
  local has_cpu_clock = runner.case.suite and (sample.kinds.cpu_time or {}).reported and not runner.recipe.collectors[1]
  if not has_cpu_clock and (own_timing(sample) or runner.case.workload.format) then
    return clock_runs_on(runner) or "it times itself"
  elseif
    (sample.values.cpu_utilization or 0) > tuning.one_core or share_of(sample, "parallel_ns") > tuning.parallel
  then
    return "it uses more than one core"
  elseif share_of(sample, "idle_ns") > tuning.idle_in_a_duet then
    return "it waits"
  end
end

---@param runner bench.Runner that has had a trial run
---@return string? obstacle
local function against_slices(runner)
  local is_idle = share_of(runner.trial --[[@as bench.Sample]], "idle_ns") > tuning.idle_in_slices
  return clock_runs_on(runner) or is_idle and "it waits" or nil
end

---A first run may wait for a disk that later ones do not need.
---@param runner bench.Runner
local function try_while_it_waits(runner)
  for _ = 2, TRIALS do
    local counts = runner:is_ok() and runner.trial.counts
    if counts and share_of(runner.trial, "idle_ns") > tuning.idle_in_a_duet and counts.idle_ns < 1e9 then
      runs.run(runner, {})
    end
  end
end

---@param runners bench.Runner[]
---@return string? obstacle
local function against_both(runners)
  local workload, needed = runners[#runners].case.workload, 0
  for _, runner in ipairs(runners) do
    if not runner:is_ok() then
      return "it failed"
    end
    needed = needed + math.max(runner.trial.values.peak_memory or 0, runner.trial.values.peak_rss or 0)
  end
  if workload.sync or workload.before_each or workload.after_each then
    return "it has sync, before_each or after_each"
  elseif needed > tuning.memory * machine.available_memory() then
    return ("the sides need %s of memory together"):format(units.format(needed, "B"))
  elseif not process.which "strace" then
    return "strace is not installed"
  end
end

---@param runners bench.Runner[] that have had a trial run
---@param seconds number that a run takes
---@return string? no_duet
---@return string? no_slices
local function obstacles(runners, seconds)
  local no_duet = #runners > tuning.sides_on_a_core and "there are too many sides for one core" or nil
  local no_slices, written = against_both(runners), {}
  if no_slices then
    return no_slices, no_slices
  end
  for _, runner in ipairs(runners) do
    no_duet, no_slices = no_duet or against_duet(runner), no_slices or against_slices(runner)
  end
  no_slices = no_slices or seconds < tuning.shortest_sliced and "its runs are too short for slices" or nil
  for _, runner in ipairs(runners) do
    if no_duet and no_slices then
      break
    end
    local calls = system_calls.of(runner, not no_duet) or { no_slices = "strace could not follow it", written = {} }
    for file in tables.sorted(calls.written) do
      calls.no_slices = calls.no_slices or written[file] and "both sides write " .. file or nil
      written[file] = true
    end
    no_duet, no_slices = no_duet or calls.no_slices or calls.no_duet, calls.no_slices or no_slices
  end
  return no_duet, no_slices
end

---For a duet that was asked for, which misses what threads gain and what waiting costs.
---@param runner bench.Runner that has had a trial run
local function warn_if_unfit(runner)
  local sample = runner.trial --[[@as bench.Sample]]
  local cores = sample.values.cpu_utilization or 1
  local is_threaded = cores > tuning.one_core or share_of(sample, "parallel_ns") > 0.5
  if is_threaded or share_of(sample, "idle_ns") > 0.5 then
    log.alert(
      "%s %s (it kept %.2f cores busy), so the CPU time of a duet says little about its speed. Measure it without duet",
      runner.case.name,
      is_threaded and "is threaded" or "is mostly waiting",
      cores
    )
  end
end

---@param runners bench.Runner[] that have had a trial run
---@param seconds number
---@return "duet"|"slices"|nil way
local function choose_automatically(runners, seconds)
  local name = runners[#runners].case.name
  for _, runner in ipairs(runners) do
    try_while_it_waits(runner)
  end
  local no_duet, no_slices = obstacles(runners, seconds)
  if not no_duet then
    log.detail("%s runs as a duet", name)
    return "duet"
  elseif not no_slices then
    log.detail("%s runs in slices, since %s", name, no_duet)
    return "slices"
  end
  log.detail("%s runs in pairs, since %s%s", name, no_duet, no_slices ~= no_duet and ", and " .. no_slices or "")
end

---@param choice bench.Sharing gains the way
---@param runners bench.Runner[] that work, and have had a trial run if anything was asked for
---@param ends? number a moment. If the trials would last beyond it, the choice waits for the case's next rounds
function sharing.choose(choice, runners, ends)
  local head = runners[#runners]
  choice.is_chosen, choice.seconds = true, 0
  for _, runner in ipairs(runners) do
    local seconds = runner.trial and (runner.trial.values.wall_time or 0) * (runner.iterations or 1) or 0
    choice.seconds = math.max(choice.seconds, seconds)
  end
  if choice.asked == true then
    choice.way = "duet"
    if head then
      warn_if_unfit(head)
    end
  elseif choice.asked == "slices" and runners[2] then
    local obstacle = tables.map(runners, clock_runs_on)[1]
    choice.way = not obstacle and "slices" or nil
    if obstacle then
      log.warn("%s is not run in slices: %s", head.case.name, obstacle)
    end
  elseif choice.asked == "auto" and process.now() + TRIALS * choice.seconds * #runners > (ends or math.huge) then
    choice.is_chosen = false
  elseif choice.asked == "auto" and runners[2] then
    choice.way = choose_automatically(runners, choice.seconds)
  end
end

return sharing
