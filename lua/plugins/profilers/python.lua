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

def is_waiting(thread, frame, spent, elapsed):
    place = id(frame), frame.f_lasti
    has_moved, places[thread] = places.get(thread) != place, place
    code = frame.f_code
    return (os.path.basename(code.co_filename), code.co_name) in WAITS or not has_moved and spent < elapsed / 2

def sample(_, interrupted):
    global sampled
    main, lines, elapsed = _thread.get_ident(), [], time.monotonic() - sampled
    frames = {**sys._current_frames(), main: interrupted}
    for thread, frame in frames.items():
        try:
            used = time.clock_gettime(time.pthread_getcpuclockid(thread))
        except OSError:  # it has just ended
            continue
        spent, last[thread] = used - last.get(thread, 0), used
        if frame and len(frames) > 1:
            # A thread that is found waiting used its time elsewhere. That goes to where it is next found at work.
            due = min(owed.get(thread, 0), MOST_OWED * interval) + spent
            spent = 0 if is_waiting(thread, frame, spent, elapsed) else min(due, elapsed)
            owed[thread] = due - spent
        if frame and spent > 0:
            lines.append("%f %.9f %s\n" % (time.time(), spent, stack_of(frame)))
    os.write(out, "".join(lines).encode("utf-8", "replace"))
    last[main], sampled = time.thread_time(), time.monotonic()
    arm(interval)

# One shot at a time, so that a slow sample is not interrupted by the next.
def arm(seconds):
    libc.timer_settime(timer, 0, struct.pack("4l", 0, 0, int(seconds), int(seconds % 1 * 1e9)), None)

def begin():
    global out, last, sampled
    out = os.open(os.path.join(here, "samples-%d" % os.getpid()), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    last, sampled = {_thread.get_ident(): time.thread_time()}, time.monotonic()
    # For the main thread alone: a signal that another one gets would not wake it from a wait.
    event = struct.pack("Piii64x", 0, SIGNAL, SIGEV_THREAD_ID, os.getpid())
    libc.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer))
    arm(interval)

# Not SIGALRM, which the program may use, and whose timer outlives an exec.
SIGNAL, SIGEV_THREAD_ID = signal.SIGRTMAX - 3, 4
PR_SET_TIMERSLACK, MOST_OWED = 29, 20
WAITS = {
    *(("threading.py", name) for name in ("wait", "join", "acquire", "_wait_for_tstate_lock")),
    ("selectors.py", "select"),
    ("thread.py", "_worker"),
}
here, start, stacks, places, owed = os.path.dirname(__file__), os.getcwd(), {}, {}, {}
interval, libc, timer = float(os.environ["BENCH_PROFILE_INTERVAL"]), ctypes.CDLL(None), ctypes.c_void_p()
signal.signal(SIGNAL, sample)
# Only the main thread handles signals. If it waited its turn, it would see another thread only where that lets go.
sys.setswitchinterval(5e-6)
libc.prctl(PR_SET_TIMERSLACK, ctypes.c_ulong(1))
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
