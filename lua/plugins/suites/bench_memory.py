"""The peak of the resident memory: of the whole process, and of one call."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

METRICS = os.environ.get(
    "BENCH_METRICS", os.devnull
)  # a test may empty the environment
PROFILER = getattr(
    sys, "bench_around_call", None
)  # the memory profiler puts itself there
MALLOC_TRIM = getattr(
    ctypes.CDLL(None), "malloc_trim", None
)  # musl has none, and keeps little
_earlier_peak = 0  # watching a call resets the kernel's


def _status(field: str) -> int:
    with open("/proc/self/status", "rb", 0) as status:
        after = status.read().partition(f"\n{field}:".encode())[2]
    return int(after.split(None, 1)[0]) * 1024


def peak_rss() -> int:
    return max(_earlier_peak, _status("VmHWM"))


def forget_peak_rss() -> None:
    global _earlier_peak
    _earlier_peak = 0
    _reset_peak()


def _reset_peak() -> bool:
    """Returns whether the kernel lets a process do that."""
    try:
        with open("/proc/self/clear_refs", "wb", 0) as file:
            file.write(b"5")
    except OSError:
        return False
    return True


def _give_back_free_memory() -> None:
    """A call that reuses what an earlier one left would seem to need nothing."""
    if gc.isenabled():  # or else garbage stays for the whole call
        gc.collect()
    if MALLOC_TRIM:
        MALLOC_TRIM(0)


def begin_watch() -> Callable[[], None]:
    """Returns a function that reports to bench how far the process's memory has risen since."""
    global _earlier_peak
    _earlier_peak = peak_rss()
    _give_back_free_memory()
    is_known, before = _reset_peak(), _status("VmRSS")

    def report() -> None:
        growth = max(_status("VmHWM") - before, 0)
        if is_known:
            with open(METRICS, "a", encoding="utf-8") as metrics:
                metrics.write(f"call_peak_memory {growth} B lower\n")

    return report


def watching(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, whose first call is watched."""
    has_run = False

    def watched(*args: Any, **kwargs: Any) -> Any:
        nonlocal has_run
        if has_run:
            return function(*args, **kwargs)
        has_run, report = True, begin_watch()
        with (PROFILER or contextlib.nullcontext)():
            returned = function(*args, **kwargs)
        report()
        return returned

    return watched
