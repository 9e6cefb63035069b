-- A Python program's memory at its peak, by the function that allocated. The workload's Python needs memray.
local bench = require "bench"

local fs = bench.fs

local SITE = [[
import atexit, contextlib, os, sys, threading

here, start, pid = os.path.dirname(__file__), os.getcwd(), os.getpid()
sys.path.remove(here)
this = sys.modules.pop(__name__)
try:
    import sitecustomize  # the environment's own, in whose way this file stands
except ImportError:
    sys.modules[__name__] = this

def finish():
    if os.getpid() != pid:
        return
    tracker.__exit__(None, None, None)
    with open(os.path.join(here, "stacks-%d" % pid), "w", encoding="utf-8", errors="replace") as out:
        for record in memray.FileReader(recorded).get_high_watermark_allocation_records(merge_threads=True):
            frames = [
                ("%s (%s:%d)" % (name, file if file[:1] == "<" else os.path.join(start, file), line)).replace(";", ",")
                for name, file, line in reversed(record.stack_trace())
                if not name.endswith(("comp>", "<genexpr>"))
            ]
            out.write("%d %s\n" % (record.size, ";".join(frames) or "[unknown]"))

def begin():
    global tracker
    tracker = memray.Tracker(recorded, file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS)
    # From another thread, since memray cuts as many frames off a thread's stacks as it had when it began.
    starter = threading.Thread(target=tracker.__enter__)
    starter.start()
    starter.join()

@contextlib.contextmanager
def around_call():
    begin()
    try:
        yield
    finally:
        finish()

recorded = os.path.join(here, "recorded-%d" % pid)
try:
    import memray
except ImportError:
    open(os.path.join(here, "missing"), "w").close()
else:
    if os.environ.get("BENCH_CALL_MEMORY"):
        sys.bench_around_call = around_call
    else:
        begin()
        atexit.register(finish)
]]

bench.profiler {
  name = "memray",
  order = 10,
  suits = function(case)
    return case.wants == "memory" and case.language == "python"
  end,
  profile = function(command, case)
    assert(fs.write(case.folder .. "/sitecustomize.py", SITE))
    local path = case.folder .. (command.env.PYTHONPATH and ":" .. command.env.PYTHONPATH or "")
    local ok, problem =
      case.run(command, { PYTHONPATH = path, BENCH_CALL_MEMORY = case.metric == "call_peak_memory" and "1" })
    local stacks = {}
    for _, name in ipairs(fs.list(case.folder) or {}) do
      for bytes, stack in
        (name:find "^stacks%-" and fs.read(case.folder .. "/" .. name) or ""):gmatch "(%d+) ([^\n]+)\n"
      do
        stacks[stack] = (stacks[stack] or 0) + tonumber(bytes)
      end
    end
    if fs.exists(case.folder .. "/missing") and not next(stacks) then
      return nil, "the workload's Python does not have memray (the package is memray, from pip or conda-forge)"
    end
    return ok and stacks or nil, problem or { unit = "B", least = 64 << 10 }
  end,
}
