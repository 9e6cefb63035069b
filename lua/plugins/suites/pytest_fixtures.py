"""Takes over the fixtures of pytest-benchmark and pytest-codspeed, so that a test runs one short sample."""

from __future__ import annotations

import contextlib
import gc
import math
import os
import random
import time
from collections.abc import Callable
from typing import Any

import bench_memory
import bench_turns
import pytest

NAMES = ("benchmark", "codspeed_benchmark")  # of the fixtures, and of the markers


# A call of so many seconds is not worth making again, for a warm-up or for its memory.
LONG = 1


class Sample:
    """What the test that is running is asked for, and what it gave."""

    def __init__(
        self, iterations: int, earlier: Sample | None, wants_memory: bool = False
    ) -> None:
        self.iterations, self.wants_memory = iterations, wants_memory
        self.is_cold = not earlier
        self.is_long: bool = bool(earlier and earlier.is_long)
        self.times: list[float] = []

    def call(
        self, pedantic: Callable[..., Any], target: Any, args: Any, kwargs: Any
    ) -> Any:
        options = {"args": args, "kwargs": kwargs, "iterations": self.iterations}
        if self.iterations > 1 or not (self.is_cold or self.is_long):
            return self.take(
                pedantic, target, {**options, "warmup_rounds": int(self.is_cold)}
            )
        is_watched = self.wants_memory and not bench_memory.PROFILER
        report = bench_memory.begin_watch() if is_watched else None
        returned = self.take(pedantic, target, options)
        self.is_long = self.times[0] >= LONG
        if not self.is_long:  # then that was the warm-up
            return self.take(pedantic, target, options)
        if report:
            report()
            self.wants_memory = False
        return returned

    def fewer_rounds(self, options: dict[str, Any], made: int) -> dict[str, Any]:
        """The author of a pedantic benchmark has chosen what a round is, so only their number is cut."""
        wanted = math.ceil(self.iterations / options.get("iterations", 1))
        fewer = {**options, "rounds": min((options.get("rounds") or 1) - made, wanted)}
        return {**fewer, "warmup_rounds": 0} if made else fewer

    def take(
        self, pedantic: Callable[..., Any], target: Any, options: dict[str, Any]
    ) -> Any:
        with bench_turns.marked():
            return pedantic(target, **options)


class MemorySample(Sample):
    """One call, whose time is not used."""

    def __init__(self) -> None:
        super().__init__(1, None)
        self.is_cold = False

    def take(
        self, pedantic: Callable[..., Any], target: Any, options: dict[str, Any]
    ) -> Any:
        return pedantic(bench_memory.watching(target), **options)


class Fixtures:
    """A plugin. Its `sample` is replaced before each run of a test."""

    def __init__(self) -> None:
        self.sample = Sample(1, None)
        # Called after each sample but the last that the test allows. It may replace that by one more to take.
        self.has_another: Callable[[], bool] = lambda: False

    def call(self, run: Callable[..., Any], target: Any, args: Any, kwargs: Any) -> Any:
        while True:
            returned = self.sample.call(run, target, args, kwargs)
            if not self.has_another():
                return returned

    def pedantic(
        self, run: Callable[..., Any], target: Any, options: dict[str, Any]
    ) -> Any:
        made = 0
        while True:
            fewer = self.sample.fewer_rounds(options, made)
            returned = self.sample.take(run, target, fewer)
            made += fewer["rounds"]
            if made >= (options.get("rounds") or 1) or not self.has_another():
                return returned

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: Any) -> None:
        for name in NAMES:
            config.addinivalue_line("markers", f"{name}: the test is a benchmark")
        # Of the plugins' fixtures with one name, the last that was registered counts.
        config.pluginmanager.register(self.providing("codspeed_benchmark"))
        if hasattr(config.option, "benchmark_only"):
            self.shorten_pytest_benchmark()
        else:
            config.pluginmanager.register(self.providing("benchmark"))

    def providing(self, name: str) -> object:
        fixtures = self

        class Provider:
            @pytest.fixture(name=name)
            def fixture(self) -> CodSpeedFixture:
                return CodSpeedFixture(fixtures)

        return Provider()

    def shorten_pytest_benchmark(self) -> None:
        """Its own loop does the timing, with the timer and the garbage collection that the project chose."""
        from pytest_benchmark import fixture
        from pytest_benchmark.fixture import BenchmarkFixture

        if "BENCH_FOOTPRINT_BUILD" in os.environ:  # it would turn bench's tracer off
            fixture.PauseInstrumentation = contextlib.nullcontext
        usual = BenchmarkFixture.pedantic

        def timing(fixture: Any) -> Callable[..., Any]:
            def run(target: Any, **options: Any) -> Any:
                fixture._mode = None  # it lets itself be used only once
                timer = fixture._timer
                fixture._timer = bench_turns.without_stops(timer)
                returned = usual(fixture, target, **options)
                fixture._timer = timer
                self.sample.times = list(fixture.stats.stats.data)
                return returned

            return run

        # The target's own keyword arguments may have any name.
        def call(*args: Any, **kwargs: Any) -> Any:
            return self.call(timing(args[0]), args[1], args[2:], kwargs)

        def pedantic(fixture: Any, target: Any, *more: Any, **options: Any) -> Any:
            options.update(zip(usual.__code__.co_varnames[2:], more))
            return self.pedantic(timing(fixture), target, options)

        setattr(BenchmarkFixture, "__call__", call)  # noqa: B010 - to a type checker, methods are final
        setattr(BenchmarkFixture, "pedantic", pedantic)  # noqa: B010

    def measure_whole(self, item: Any) -> None:
        """With only CodSpeed's marker, the test's body is the benchmark."""
        if not uses_fixture(item) and "runtest" not in vars(item):
            body = item.runtest
            item.runtest = lambda: CodSpeedFixture(self)(body)


class CodSpeedFixture:
    """Times as pytest-codspeed's wall-time mode does: with a fixed seed, and no garbage collection."""

    def __init__(self, fixtures: Fixtures) -> None:
        self.extra_info: dict[str, Any] = {}
        self._fixtures = fixtures

    def __call__(*args: Any, **kwargs: Any) -> Any:
        self, target = args[:2]
        return self._fixtures.call(self._run, target, args[2:], kwargs)

    def pedantic(self, target: Any, *more: Any, **options: Any) -> Any:
        options.update(zip(self._run.__code__.co_varnames[2:], more))
        return self._fixtures.pedantic(self._run, target, options)

    def _run(
        self,
        target: Any,
        args: Any = (),
        kwargs: Any = None,
        setup: Any = None,
        teardown: Any = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        random.seed(0)
        was_collecting, times, returned = gc.isenabled(), [], None
        timer = bench_turns.without_stops(time.perf_counter)
        gc.disable()
        try:
            for _ in range(warmup_rounds + rounds):
                given, named = (setup and setup()) or (args, kwargs or {})
                began = timer()
                for _ in range(iterations - 1):
                    target(*given, **named)
                returned = target(*given, **named)
                times.append((timer() - began) / iterations)
                if teardown:
                    teardown(*given, **named)
        finally:
            if was_collecting:
                gc.enable()
        self._fixtures.sample.times = times[warmup_rounds:]
        return returned


def uses_fixture(item: Any) -> bool:
    return any(name in getattr(item, "fixturenames", ()) for name in NAMES)


def is_benchmark(item: Any) -> bool:
    return uses_fixture(item) or any(item.get_closest_marker(name) for name in NAMES)
