-- CPU time by Python function. A timer in each interpreter has it note the stacks of its threads.
--
-- py-spy takes a tenth of a second to find an interpreter behind a shell, which is all of a short run.
local bench = require "bench"

local fs = bench.fs

local SITE = [[
import _signal as signal, _thread, atexit, ctypes, os, struct, sys, time

def stack_of(frame):
    # Python handles a signal on entering a function, when the time has been its caller's.
    if frame.f_back and frame.f_lasti <= 4 and frame.f_lineno == frame.f_code.co_firstlineno:
        frame = frame.f_back
    codes = []
    while frame:
        codes.append(frame.f_code)
        frame = frame.f_back
    key = tuple(map(id, codes))
    if key not in stacks:
        # A comprehension is part of the function that it is written in.
        names = [
            "%s (%s:%d)" % (getattr(code, "co_qualname", code.co_name), place_of(code.co_filename), code.co_firstlineno)
            for code in reversed(codes) if not code.co_name.endswith(("comp>", "<genexpr>"))
        ]
        stacks[key] = ";".join(name.replace(";", ",") for name in names), codes
    return stacks[key][0]

def place_of(file):
    return file if file[:1] == "<" else os.path.join(start, file)

def sample(_, interrupted):
    main, lines = _thread.get_ident(), []
    frames = {**sys._current_frames(), main: interrupted}
    for thread, frame in frames.items():
        try:
            used = time.clock_gettime(time.pthread_getcpuclockid(thread))
        except OSError:  # it has just ended
            continue
        spent, last[thread] = used - last.get(thread, 0), used
        if frame and spent > 0:
            lines.append("%f %.9f %s\n" % (time.time(), spent, stack_of(frame)))
    os.write(out, "".join(lines).encode("utf-8", "replace"))
    last[main] = time.thread_time()
    arm(interval)

# One shot at a time, so that a slow sample is not interrupted by the next.
def arm(seconds):
    libc.timer_settime(timer, 0, struct.pack("4l", 0, 0, int(seconds), int(seconds % 1 * 1e9)), None)

def begin():
    global out, last
    out = os.open(os.path.join(here, "samples-%d" % os.getpid()), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    last = {_thread.get_ident(): time.thread_time()}
    # For the main thread alone: a signal that another one gets would not wake it from a wait.
    event = struct.pack("Piii64x", 0, SIGNAL, SIGEV_THREAD_ID, os.getpid())
    libc.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer))
    arm(interval)

# Not SIGALRM, which the program may use, and whose timer outlives an exec.
SIGNAL, SIGEV_THREAD_ID = signal.SIGRTMAX - 3, 4
here, start, stacks = os.path.dirname(__file__), os.getcwd(), {}
interval, libc, timer = float(os.environ["BENCH_PROFILE_INTERVAL"]), ctypes.CDLL(None), ctypes.c_void_p()
signal.signal(SIGNAL, sample)
sys.setswitchinterval(2 * interval)  # only the main thread handles signals, and may have to wait its turn
atexit.register(lambda: (libc.timer_delete(timer), signal.signal(SIGNAL, lambda *_: None)))
os.register_at_fork(after_in_child=begin)
begin()

# This file stands in the way of any sitecustomize that the environment has.
sys.path.remove(here)
this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = this
]]

bench.profiler {
  name = "python",
  order = 10,
  suits = function(case)
    return case.wants == "cpu" and case.language == "python"
  end,
  profile = function(command, case)
    assert(fs.write(case.folder .. "/sitecustomize.py", SITE))
    local ok, problem = case.run(command, {
      PYTHONPATH = case.folder .. (command.env.PYTHONPATH and ":" .. command.env.PYTHONPATH or ""),
      BENCH_PROFILE_INTERVAL = ("%f"):format(math.max(case.seconds / 2000, 100e-6)),
    })
    local stacks, is_sampled = {}, false
    for _, name in ipairs(fs.list(case.folder) or {}) do
      local samples = name:find "^samples%-" and fs.read(case.folder .. "/" .. name)
      is_sampled = is_sampled or samples and true or false
      for time, spent, stack in (samples or ""):gmatch "(%S+) (%S+) ([^\n]*)\n" do
        if case.is_marked(tonumber(time)) and not stack:find(case.folder, 1, true) then
          stacks[stack] = (stacks[stack] or 0) + tonumber(spent)
        end
      end
    end
    return ok and is_sampled and stacks or nil, problem or "no Python read sitecustomize.py; leave out -I, -E and -S"
  end,
}
