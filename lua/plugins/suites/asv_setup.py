"""Decides whether one set-up of an asv benchmark may serve several samples.

Unless its author has fixed `number`, asv itself calls a quick benchmark many times after one set-up, and does
so for a tenth of a second while it warms up. So a slow set-up is kept for as long, if the calls do not wear it out.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

SLOW_SETUP = 0.005  # seconds; a quicker one is not worth keeping
LONGEST = 0.1  # seconds of calls
# Shares of one of asv's own samples.
LONGEST_CALL = 0.5
MOST_EXCESS = 0.05  # by which the first calls may be slower than the later ones
# Two samples in a row that are so much slower show that the calls pile something up. A set-up then serves as long as in asv.
GROWTH = 1.5


class KeptSetup:
    def __init__(self, benchmark: Any) -> None:
        self.benchmark = benchmark
        self.is_kept = self.is_fit = False
        self.used = self.least = self.last = 0.0
        self.longest = LONGEST
        self.is_eligible = False

    def has_set_up(self, seconds: float) -> None:
        # What needs a teardown may hold something that the other side wants too.
        is_free = not getattr(self.benchmark, "_teardowns", True)
        has_own_number = getattr(self.benchmark, "number", 1) > 0
        self.is_eligible = seconds > SLOW_SETUP and is_free and not has_own_number
        self.is_kept, self.used = self.is_fit, 0.0

    def try_out(self, first: float, sample: Callable[[], float]) -> bool:
        """`first` is the time of a call right after the set-up, and `sample` gives that of a later one."""
        usual = self.benchmark.sample_time
        if self.is_eligible and first < LONGEST_CALL * usual:
            self.least = self.last = sample()
            excess = (first - self.least) * self.benchmark.number
            self.is_fit = excess < MOST_EXCESS * usual
        self.is_kept = self.is_fit
        return self.is_kept

    def note(self, seconds: float) -> None:
        """Of a call in the last sample."""
        if min(seconds, self.last) > GROWTH * self.least:
            self.longest = min(self.benchmark.sample_time, LONGEST)
        self.least, self.last = min(self.least, seconds), seconds
        self.used += seconds * self.benchmark.number
        self.is_kept = self.is_fit and self.used < self.longest
