-- A profiler for a program that times its own phases. Given $TRACE_FILE, it writes seconds by phase
-- there, as {"load": 0.02, "query;parse": 0.01}.
local bench = require "bench"

bench.profiler {
  name = "own-trace",
  suits = function(case)
    return case.unit == "s"
  end,
  profile = function(command, case)
    local trace = case.folder .. "/trace.json"
    local ok, problem = case.run(command, { TRACE_FILE = trace })
    local phases = ok and bench.json.decode(bench.fs.read(trace) or "")
    return phases or nil, phases and { unit = "s" } or problem or "the program wrote no trace"
  end,
}
