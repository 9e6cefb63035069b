"""Says which modules of the build this Python imports, and which of their functions it runs.

Each message is a look at a path that does not exist. So it reaches strace, in order with the thread's other calls.
"""

from __future__ import annotations

import contextlib
import dis
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

BUILD = os.path.join(os.environ.get("BENCH_FOOTPRINT_BUILD", "/nowhere"), "")
LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
DOCSTRING_NAMES = {"__doc__", "getdoc"}
# These list a folder only for its modules. The second is bench's own check of where those come from.
MODULE_FINDERS = {
    "<frozen importlib._bootstrap_external>:_fill_cache",
    "bench_origin.py:_modules_in",
}
PACKAGE_FINDERS = ("importlib.metadata", "importlib_metadata")
MONITORING_TOOL = 4  # Python has given this number to no kind of tool

access = os.access  # a test may replace os's own
seen: dict[int, CodeType] = {}
real_paths: dict[str, str] = {}
loading: set[int] = set()  # threads


def say(*words: object) -> None:
    with contextlib.suppress(ValueError):  # a name that no file can have
        access("/bench-footprint/" + " ".join(map(str, words)), os.F_OK)


def reads_docstrings(code: CodeType) -> bool:
    """The standard library only copies them, apart from the modules that are there to read them."""
    file = code.co_filename
    if file.startswith((LIBRARY, "<frozen ")) and "-packages" not in file:
        return file.endswith(("doctest.py", "pydoc.py")) and code.co_name != "<module>"
    if "__doc__" in code.co_consts:
        return True
    return not DOCSTRING_NAMES.isdisjoint(code.co_names) and any(
        step.opname.startswith("LOAD_") and step.argval in DOCSTRING_NAMES
        for step in dis.get_instructions(code)
        if isinstance(step.argval, str)
    )


def note(code: CodeType) -> None:
    if id(code) in seen:
        return
    seen[id(code)], file = code, code.co_filename
    if file not in real_paths:
        real_paths[file] = os.path.realpath(file)
    if real_paths[file].startswith(BUILD):
        line = 0 if code.co_name == "<module>" else code.co_firstlineno
        say("ran", line, real_paths[file])
    if reads_docstrings(code):
        say("docstrings")


def caller(depth: int) -> str:
    """The name of the function that is so far above the one that raised an event; "" if C did."""
    try:
        code = sys._getframe(depth + 2).f_code
    except ValueError:
        return ""
    return f"{os.path.basename(code.co_filename)}:{code.co_name}"


def on_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        is_loader = caller(1) == "<frozen importlib._bootstrap_external>:get_code"
        # Python first tries its main script as an archive, and then opens it from C.
        if is_loader or caller(0) in ("<frozen zipimport>:_read_directory", ""):
            say("import")
    elif event == "import" and args[1] and not hasattr(sys, "monitoring"):
        loading.add(threading.get_ident())  # an extension module
        say("loading")
    elif event == "os.listdir":
        if caller(0) in MODULE_FINDERS or (
            caller(0) and sys._getframe(1).f_globals.get("__name__") in PACKAGE_FINDERS
        ):
            say("search")
    elif event == "object.__getattr__":
        # A compiler such as numba's takes a function's code, and never runs it.
        if args[1] == "__code__" and not getattr(reading, "is_busy", False):
            reading.is_busy = True
            note(args[0].__code__)
            reading.is_busy = False
    elif event == "sys.settrace" and not hasattr(sys, "monitoring"):
        is_own = (
            caller(0) == "threading.py:_bootstrap_inner"
            and getattr(threading, "_trace_hook", None) is on_call
        )
        say("thread" if is_own else "blind")


def on_call(frame: FrameType, _event: str, _argument: object) -> None:
    if loading and threading.get_ident() in loading:
        loading.remove(threading.get_ident())
        say("loaded")
    note(frame.f_code)


def watch() -> None:
    monitoring = getattr(sys, "monitoring", None)
    if monitoring:

        def on_start(code: CodeType, _offset: int) -> Any:
            note(code)
            return monitoring.DISABLE

        start = monitoring.events.PY_START
        monitoring.use_tool_id(MONITORING_TOOL, "bench")
        monitoring.register_callback(MONITORING_TOOL, start, on_start)
        monitoring.set_events(MONITORING_TOOL, start)
    else:
        say("by-thread")
        threading.settrace(on_call)
        sys.settrace(on_call)
    say("python", sys.executable)
    sys.addaudithook(on_event)


def run_the_usual_one() -> None:
    this = sys.modules.pop(__name__)
    sys.path.remove(os.path.dirname(__file__))
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


reading = threading.local()
if hasattr(sys, "addaudithook") and sys.implementation.name == "cpython":
    watch()
run_the_usual_one()
