"""What the runners of Python's harnesses share: one turn from the command line, or many as a worker."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

WORKER = os.environ.pop("BENCH_TURNS", None)


class Turn(NamedTuple):
    """With no iterations, the benchmark is only to be loaded."""

    benchmark: str
    iterations: int = 0
    seconds: float = 0
    output: str = ""

    def write(self, result: dict[str, Any]) -> None:
        with open(self.output, "w", encoding="utf-8") as file:
            json.dump(result, file)


def _mark(message: bytes) -> None:
    marks, replies = os.environ.get("BENCH_MARKS"), os.environ.get("BENCH_MARKS_REPLY")
    if marks and replies:
        with open(marks, "wb", 0) as out, open(replies, "rb", 0) as answers:
            out.write(message)
            answers.read(1)


@contextlib.contextmanager
def marked() -> Iterator[None]:
    """Keeps the harness's own work out of a profile."""
    _mark(b"start\n")
    try:
        yield
    finally:
        _mark(b"stop\n")


def import_from(build: str) -> None:
    """An interpreter that knows nothing of the build would import the same copy for every commit."""
    del sys.path[0]  # this folder
    inside = os.path.join(build, "")
    if not any(
        os.path.join(path, "").startswith(inside)
        for path in [sys.executable, *sys.path]
    ):
        sys.path[:0] = filter(os.path.isdir, [build, os.path.join(build, "src")])


def peak_rss() -> int:
    with open("/proc/self/status", encoding="utf-8") as status:
        return next(
            int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM")
        )


def forget_peak_rss() -> None:
    with (
        contextlib.suppress(OSError),
        open("/proc/self/clear_refs", "w", encoding="utf-8") as file,
    ):
        file.write("5")


def serve(take: Callable[[Turn], int]) -> None:
    """`take` returns the peak of the memory that the turn had."""
    if not WORKER:
        benchmark, iterations, seconds, output = sys.argv[-4:]
        take(Turn(benchmark))
        take(Turn(benchmark, int(iterations), float(seconds), output))
        return
    requests, replies = (
        os.open(os.path.join(WORKER, name), os.O_RDWR)
        for name in ("requests", "replies")
    )
    for line in open(requests, encoding="utf-8"):  # noqa: SIM115 - until bench ends the process
        peak = take(Turn(**json.loads(line)))
        sys.stdout.flush()
        os.write(replies, b"%d\n" % peak)
