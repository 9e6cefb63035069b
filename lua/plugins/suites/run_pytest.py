"""Runs a pytest-benchmark test for one round of a given number of iterations.

Usage: run_pytest.py BUILD [PYTEST'S ARGUMENTS] [-- TEST ITERATIONS SECONDS OUTPUT]

Without a test, and unless it is a worker, this is plain pytest.
"""

from __future__ import annotations

import math
import os
import sys
from typing import Any

import bench_turns


class Turns:
    """A plugin that takes the place of pytest's loop. Each turn sets the test's fixtures up anew."""

    def __init__(self) -> None:
        self.item: Any = None
        self.is_warm = False
        self.iterations = 1
        self.result: dict[str, Any] = {}

    def pytest_collection(self) -> bool:
        return True  # a test is collected when it is asked for

    def pytest_sessionstart(self) -> None:
        from pytest_benchmark.fixture import BenchmarkFixture

        pedantic = BenchmarkFixture.pedantic

        def measure(fixture: Any, target: Any, **options: Any) -> Any:
            with bench_turns.marked():
                returned = pedantic(fixture, target, **options)
            self.result["stats"] = {"data": list(fixture.stats.stats.data)}
            return returned

        def call(fixture: Any, target: Any, /, *args: Any, **kwargs: Any) -> Any:
            warmup = int(not self.is_warm)
            return measure(
                fixture,
                target,
                args=args,
                kwargs=kwargs,
                iterations=self.iterations,
                warmup_rounds=warmup,
            )

        def call_pedantically(
            fixture: Any,
            target: Any,
            args: Any = (),
            kwargs: Any = None,
            setup: Any = None,
            **options: Any,
        ) -> Any:
            """Its author has chosen what a round is, so only their number is cut."""
            wanted = math.ceil(self.iterations / options.get("iterations", 1))
            options["rounds"] = min(options.get("rounds", 1), wanted)
            return measure(
                fixture, target, args=args, kwargs=kwargs, setup=setup, **options
            )

        setattr(BenchmarkFixture, "__call__", call)  # noqa: B010 - to a type checker, methods are final
        setattr(BenchmarkFixture, "pedantic", call_pedantically)  # noqa: B010

    def pytest_collectreport(self, report: Any) -> None:
        self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped:
            reason = (
                report.longrepr[2]
                if isinstance(report.longrepr, tuple)
                else "it is expected to fail"
            )
            self.result.setdefault("skipped", reason)
        elif report.failed:
            print(report.longreprtext, file=sys.stderr, flush=True)
            crash = getattr(report.longrepr, "reprcrash", None)
            self.result.setdefault(
                "failed",
                (crash.message if crash else report.longreprtext)
                .strip()
                .split("\n")[0 if crash else -1],
            )

    def pytest_runtestloop(self, session: Any) -> bool:
        def take(turn: bench_turns.Turn) -> int:
            if turn.iterations:
                self.run(session, turn)
            else:
                self.result, self.is_warm = {}, False
                self.item = next(iter(session.perform_collect([turn.benchmark])), None)
                bench_turns.forget_peak_rss()
            return bench_turns.peak_rss()

        bench_turns.serve(take)
        return True

    def run(self, session: Any, turn: bench_turns.Turn) -> None:
        if self.item:
            self.result, self.iterations = {}, turn.iterations
            session.config.hook.pytest_runtest_protocol(item=self.item, nextitem=None)
            self.is_warm = True
        if not self.result:
            self.result["skipped"] = "it does not call its benchmark fixture"
        turn.write({"benchmarks": [{"fullname": turn.benchmark, **self.result}]})


def main() -> None:
    bench_turns.import_from(sys.argv[1])
    sys.path.insert(0, os.getcwd())  # as `python -m pytest` does
    import pytest

    is_one_turn = sys.argv[-5] == "--"
    plugins = [Turns()] if is_one_turn or bench_turns.WORKER else []
    status = pytest.main(sys.argv[2 : -5 if is_one_turn else None], plugins=plugins)
    sys.exit(0 if status == pytest.ExitCode.NO_TESTS_COLLECTED else int(status))


if __name__ == "__main__":
    main()
