-- Finds how many iterations a harness is to run in one sample. All sides get the same count.
local process = require "bench.process"
local runs = require "bench.measure.runs"
local tables = require "bench.util.tables"

local iterations = {}

local LONGEST = 0.5 -- seconds, up to which a sample is stretched
local SLOW_SET_UP = 0.05 -- seconds of a run besides its sample
local MOST, MOST_GROWTH = 1000000000, 100

---@class bench.TrialRun
---@field seconds number that the iterations took on the slowest side
---@field overhead number seconds of a run besides those
---@field suggested? integer the count that the harness itself would take

---@param runners bench.Runner[]
---@param count integer
---@param sample_time number
---@return bench.TrialRun? trial nil unless each side gives the time of one benchmark
local function try(runners, count, sample_time)
  local trial = { seconds = 0, overhead = math.huge }
  for _, runner in ipairs(runners) do
    runner:ask_for(count, sample_time)
    local began = process.now()
    local sample = runs.run(runner, {})
    if sample and not (sample.kinds.wall_time or {}).reported then
      return nil
    elseif sample then
      local seconds = (sample.values.wall_time or 0) * count
      trial.seconds, trial.overhead =
        math.max(trial.seconds, seconds), math.min(trial.overhead, process.now() - began - seconds)
      trial.suggested = sample.iterations and math.min(sample.iterations, trial.suggested or MOST) or trial.suggested
    end
  end
  return trial.overhead < math.huge and trial or nil
end

---@param runners bench.Runner[]
---@param sample_time number
---@return integer? count
local function calibrate(runners, sample_time)
  local first = try(runners, 1, sample_time)
  for _, runner in ipairs(runners) do
    runner.has_slow_set_up = first and first.overhead >= SLOW_SET_UP or nil
  end
  if not first or first.suggested or first.seconds >= LONGEST then
    return first and (first.suggested or 1)
  end
  local count, last, wanted, spent = 1, first, sample_time, first.seconds
  repeat
    local growth = math.min(wanted / math.max(last.seconds, 1e-9), LONGEST / math.max(spent, 1e-9), MOST_GROWTH)
    count = math.min(count * math.ceil(math.max(growth, 4)), MOST)
    last = try(tables.filter(runners, runners[1].is_ok), count, sample_time) or { seconds = LONGEST, overhead = 0 }
    -- An iteration can also take time that the harness does not count.
    spent = last.seconds + math.max(last.overhead - first.overhead, 0)
    -- Where a run costs much besides its sample, a longer sample is nearly free.
    wanted = math.max(sample_time, math.min(first.overhead / 4, last.overhead / 4, LONGEST / 5))
  until last.seconds >= math.max(3 * first.seconds, wanted / 4) or spent >= LONGEST or count == MOST
  -- Go's clock may also run while a benchmark prepares. That must be a small part of the sample.
  local each = math.max(last.seconds - first.seconds, last.seconds / 4, 1e-12) / (count - 1)
  wanted = math.max(wanted, first.seconds > 3 * each and math.min(10 * first.seconds, LONGEST) or 0)
  return math.max(math.floor(math.min(wanted / each, count * LONGEST / math.max(spent, 1e-9), MOST)), 1)
end

---@param runners bench.Runner[] that are set up
---@param sample_time? number in place of the workload's
---@return boolean has_run each has had a run
function iterations.choose(runners, sample_time)
  local workload = runners[1] and runners[#runners].case.workload
  if not (workload and workload.sample_time) or runners[1].sample_time then
    return false
  end
  sample_time = sample_time or workload.sample_time --[[@as number]]
  local is_counted = runners[#runners]:takes_iterations()
  local count = is_counted and calibrate(runners, sample_time) or nil
  for _, runner in ipairs(runners) do
    runner:ask_for(count, sample_time)
    runner.result.iterations = count
  end
  return is_counted
end

return iterations
