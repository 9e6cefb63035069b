-- One round: a measured run of every runner, in the way that they share the machine.
local Runner = require "bench.measure.runner"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local process = require "bench.process"
local runs = require "bench.measure.runs"
local samples = require "bench.measure.sample"
local slices = require "bench.measure.slices"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").sharing

local round = {}

local MOST_REPEATS = 15

---@alias bench.RoundSamples table<bench.Runner, bench.Sample>

---@generic T
---@param list T[]
---@return T[] list
function round.shuffle(list)
  for index = #list, 2, -1 do
    local other = math.random(index)
    list[index], list[other] = list[other], list[index]
  end
  return list
end

---@param runners bench.Runner[]
---@return bench.Runner[] runners in random order, less those that have failed
function round.order(runners)
  return round.shuffle(tables.filter(runners, Runner.is_ok))
end

---@param runners bench.Runner[]
---@param settings bench.RoundSettings
---@return bench.RoundSamples
local function in_pairs(runners, settings)
  local taken = {}
  for _, runner in ipairs(runners) do
    taken[runner] = runs.run(runner, settings)
  end
  return taken
end

---@param runners bench.Runner[]
---@param outcomes bench.Outcome[]
---@param settings bench.RoundSettings
---@return bench.RoundSamples
local function finish(runners, outcomes, settings)
  local taken = {}
  for index, runner in ipairs(runners) do
    taken[runner] = runs.finish(runner, outcomes[index], settings)
  end
  return taken
end

---@param runners bench.Runner[] that are ready
---@param settings bench.RoundSettings
---@return bench.RoundSamples
local function as_duet(runners, settings)
  local started = {}
  local _ <close> = errors.finally(function()
    for _, run in ipairs(started) do
      run.abandon()
    end
  end)
  for index, runner in ipairs(runners) do
    started[index] = runs.begin(runner, settings)
  end
  local outcomes = tables.map(started, function(run)
    return run.wait()
  end)
  return finish(runners, outcomes, settings)
end

---@param runners bench.Runner[]
---@param outcomes bench.Outcome[] of their runs in slices
---@param sharing bench.Sharing
---@return string? reason why slices do not suit them after all
local function against_slices(runners, outcomes, sharing)
  for index, runner in ipairs(runners) do
    local outcome = outcomes[index]
    -- A stop can make a system call fail, or a program's own timeout expire. That is no fault of the commit.
    if not runs.exited_well(runner, outcome) and outcome.outcome ~= "timeout" and not runner.worker then
      return "a run failed in slices: " .. (outcome.problem or "exit status 0")
    end
  end
  return sharing.waited > tuning.waited_in_slices * sharing.sliced and "it waits" or nil
end

---@param runners bench.Runner[] that are ready
---@param settings bench.RoundSettings
---@param sharing bench.Sharing
---@return bench.RoundSamples
local function in_slices(runners, settings, sharing)
  local began, sliced = process.now(), tables.merge(settings, { is_sliced = true })
  local outcomes, waited = slices.run(runners, sliced, sharing.seconds)
  sharing.waited, sharing.sliced = (sharing.waited or 0) + waited, (sharing.sliced or 0) + process.now() - began
  local reason = sharing.asked == "auto" and against_slices(runners, outcomes, sharing)
  if not reason then
    return finish(runners, outcomes, sliced)
  end
  -- This round is made again. The earlier ones stay, since each pair is true in itself.
  log.detail("%s goes on in pairs, since %s", runners[1].case.name, reason)
  sharing.way = nil
  for _, runner in ipairs(runners) do
    runner.result.pairing.slices = nil
    fs.remove(runner.worker and runner.worker.folder .. "/metrics" or runner.place.env.BENCH_METRICS)
  end
  return in_pairs(runners, settings)
end

---@param runners bench.Runner[]
---@param settings bench.RoundSettings
---@param sharing bench.Sharing
---@return bench.RoundSamples
local function run_once(runners, settings, sharing)
  runners = round.order(runners)
  if not sharing.way then
    return in_pairs(runners, settings)
  end
  runners = tables.filter(runners, runs.get_ready)
  if sharing.way == "slices" then
    return in_slices(runners, settings, sharing)
  end
  local cpus = system.cpus()
  return as_duet(runners, tables.merge(settings, { cpu = cpus[#cpus] }))
end

---Workers that serve few rounds take several turns in each, which cost little beside their start.
---@param runners bench.Runner[]
---@param settings bench.RoundSettings
---@param sharing bench.Sharing
---@param seconds number
local function run_repeatedly(runners, settings, sharing, seconds)
  local taken, began = {}, process.now()
  for count = 1, MOST_REPEATS do
    for runner, sample in pairs(run_once(runners, { memory = count == 1 and settings.memory or nil }, sharing)) do
      taken[runner] = tables.extend(taken[runner] or {}, { sample })
    end
    if process.now() - began > seconds then
      break
    end
  end
  for _, runner in ipairs(round.order(runners)) do
    runs.add_run(runner, samples.median(taken[runner]), settings.number)
  end
end

---@param runners bench.Runner[] that work
---@param settings bench.RoundSettings
---@param sharing bench.Sharing
function round.run(runners, settings, sharing)
  local team = runners[1] and runners[1].worker and runners[1].worker.team
  if team and team.measurement then
    run_repeatedly(runners, settings, sharing, team.starting / 4)
  else
    run_once(runners, settings, sharing)
  end
end

return round
