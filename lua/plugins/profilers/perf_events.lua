-- CPU time by native function, from the kernel's samples of every thread and child process.
local bench = require "bench"

local fs, text = bench.fs, bench.text

local SAMPLER = fs.parent(fs.parent(bench.process.bench)) .. "/libexec/bench/bench-sample"
local SAMPLES, SHORTEST_PERIOD = 1500, 100e-6 -- in a run; seconds

bench.profiler {
  name = "perf_events",
  order = 20,
  suits = function(case)
    return case.wants == "cpu"
  end,
  profile = function(command, case)
    local output, period = case.folder .. "/samples", math.max(case.seconds / SAMPLES, SHORTEST_PERIOD)
    local ok, problem = case.run(bench.tables.flatten(SAMPLER, output, ("%.0f"):format(period * 1e9), command))
    if not ok then
      local is_refused = problem and problem:find "bench%-sample: perf_event_open"
      return nil, is_refused and bench.counters.refusal() or problem
    end
    local counts, stacks = {}, {}
    for time, weight, frames in (fs.read(output) or ""):gmatch "(%S+) (%d+)\t([^\n]*)\n" do
      counts[frames] = (counts[frames] or 0) + (case.is_marked(tonumber(time)) and tonumber(weight) or 0)
    end
    for frames, count in pairs(counts) do
      local inwards = {}
      for _, frame in ipairs(text.split(frames:gsub(";", ","), "\t")) do
        -- The kernel's time for a page fault or a system call goes to the function that asked for it.
        if frame ~= "[kernel]" or frames == frame then
          table.insert(inwards, 1, frame)
        end
      end
      local stack = table.concat(inwards, ";")
      stacks[stack] = (stacks[stack] or 0) + count
    end
    return stacks
  end,
}
