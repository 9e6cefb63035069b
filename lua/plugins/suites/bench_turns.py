"""What the runners of Python's harnesses share: one turn from the command line, or many as a worker."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

WORKER = os.environ.pop("BENCH_TURNS", None)
WANTS_MEMORY = bool(os.environ.pop("BENCH_CALL_MEMORY", None))
STOPPED = os.environ.pop("BENCH_STOPPED", None)
WALL_CLOCKS = (time.perf_counter, time.monotonic, time.time)


class Turn(NamedTuple):
    """With no iterations, the benchmark is only to be loaded."""

    benchmark: str
    iterations: int = 0
    seconds: float = 0
    output: str = ""
    memory: bool = False
    stay: bool = False  # the benchmark may stay set up for the next turn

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


def _stopped_seconds(path: str) -> float:
    with open(path, "rb") as file:
        return float(file.read()) / 1e9


def without_stops(timer: Callable[[], float]) -> Callable[[], float]:
    """In slices, bench stops this process between its turns. With a timer of its own, a project gets no slices."""
    path = STOPPED
    if not path or timer not in WALL_CLOCKS or not os.path.exists(path):
        return timer
    open(path + ".read", "wb").close()

    def read() -> float:
        while True:
            before, now = _stopped_seconds(path), timer()
            if _stopped_seconds(path) == before:
                return now - before

    return read


class Pipes:
    """A worker's requests and replies."""

    def __init__(self, folder: str) -> None:
        requests, self.replies = (
            os.open(os.path.join(folder, name), os.O_RDWR)
            for name in ("requests", "replies")
        )
        self.requests = os.fdopen(requests, encoding="utf-8")

    def next_turn(self) -> Turn:
        return Turn(**json.loads(self.requests.readline()))

    def answer(self, reply: int | str) -> Turn:
        """Waits for the next turn."""
        sys.stdout.flush()
        os.write(self.replies, f"{reply}\n".encode())
        return self.next_turn()


PIPES = Pipes(WORKER) if WORKER else None


def serve(take: Callable[[Turn], int | str | Turn]) -> None:
    """`take` returns the reply; or, if it has given that itself, the next turn."""
    if not PIPES:
        benchmark, iterations, seconds, output = sys.argv[-4:]
        take(Turn(benchmark))
        take(Turn(benchmark, int(iterations), float(seconds), output, WANTS_MEMORY))
        return
    turn = PIPES.next_turn()
    while True:
        taken = take(turn)
        turn = taken if isinstance(taken, Turn) else PIPES.answer(taken)
