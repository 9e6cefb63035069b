"""Marks the code that bench should count. Copy this file into your project.

    with bench_marks.region():
        work()

Or call start() and stop(), any number of times. Outside bench they do nothing.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator

_began: list[int] = []


def _send(message: str) -> None:
    """Wait until bench has read its counters."""
    marks_path = os.environ.get("BENCH_MARKS")
    replies_path = os.environ.get("BENCH_MARKS_REPLY")
    if not marks_path or not replies_path:
        return
    with open(marks_path, "wb", 0) as marks, open(replies_path, "rb", 0) as replies:
        marks.write(message.encode())
        replies.read(1)


def start() -> None:
    """Start counting."""
    _send("start\n")
    _began.append(time.monotonic_ns())


def stop() -> None:
    """Stop counting."""
    now = time.monotonic_ns()
    _send(f"stop {now - _began.pop() if _began else 0}\n")


@contextlib.contextmanager
def region() -> Iterator[None]:
    """Count only what the block does."""
    start()
    try:
        yield
    finally:
        stop()
