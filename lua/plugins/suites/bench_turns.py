"""What the runners of Python's harnesses share: one turn from the command line, or many as a worker."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

WORKER = os.environ.pop("BENCH_TURNS", None)
WANTS_MEMORY = bool(os.environ.pop("BENCH_CALL_MEMORY", None))


class Turn(NamedTuple):
    """With no iterations, the benchmark is only to be loaded."""

    benchmark: str
    iterations: int = 0
    seconds: float = 0
    output: str = ""
    memory: bool = False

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


def serve(take: Callable[[Turn], int]) -> None:
    """`take` returns the peak of the memory that the turn had."""
    if not WORKER:
        benchmark, iterations, seconds, output = sys.argv[-4:]
        take(Turn(benchmark))
        take(Turn(benchmark, int(iterations), float(seconds), output, WANTS_MEMORY))
        return
    requests, replies = (
        os.open(os.path.join(WORKER, name), os.O_RDWR)
        for name in ("requests", "replies")
    )
    with open(requests, encoding="utf-8") as lines:
        for line in lines:
            peak = take(Turn(**json.loads(line)))
            sys.stdout.flush()
            os.write(replies, b"%d\n" % peak)
