"""pytest plugins that collect a project's benchmarks as its own settings say, and list them or run them in turns."""

from __future__ import annotations

import faulthandler
import json
import os
import re
import signal
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import bench_memory
import bench_origin
import bench_turns
import pytest
import pytest_fixtures

# What turns benchmarks off, runs them in other processes, or reports them elsewhere.
OVERRIDDEN: dict[str, Any] = {
    **dict.fromkeys(("benchmark_disable", "benchmark_skip", "benchmark_only"), False),
    **dict.fromkeys(("benchmark_autosave", "benchmark_save", "benchmark_json"), None),
    **dict.fromkeys(("benchmark_compare_fail", "benchmark_cprofile"), None),
    **dict.fromkeys(("codspeed", "forked", "looponfail", "lf", "stepwise"), False),
    "benchmark_compare": [],
    "benchmark_histogram": [],
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "continue_on_collection_errors": True,
    "maxfail": 0,
}


def outcome_of(report: Any) -> dict[str, str]:
    if report.skipped:
        is_plain = isinstance(report.longrepr, tuple)
        return {"skipped": report.longrepr[2] if is_plain else "it is expected to fail"}
    if not report.failed:
        return {}
    print(report.longreprtext, file=sys.stderr, flush=True)
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return {"failed": crash.message.strip().split("\n")[0]}
    lines = report.longreprtext.strip().split("\n")
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    return {"failed": (errors or lines)[-1]}


class Collection:
    """Collects once, as pytest would. Given `files`, it passes over the other test files."""

    def __init__(self, files: list[str] | None) -> None:
        self.files = files and {os.path.abspath(file) for file in files}
        self.tests: list[Any] = []  # also those that are deselected
        self.unloaded: dict[str, dict[str, str]] = {}  # the outcome of each such file
        # pytest-benchmark asks git for the commit as it loads, which would put that into every footprint.
        self.git_dir = os.environ.get("GIT_DIR")
        os.environ["GIT_DIR"] = os.devnull

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None]:
        del os.environ["GIT_DIR"]
        if self.git_dir is not None:
            os.environ["GIT_DIR"] = self.git_dir
        early_config.known_args_namespace.cov_source = []  # tracing slows all code
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None]:
        for name, value in OVERRIDDEN.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        config.option.markexpr = re.sub(
            r"\bnot\s+(\w*(?:bench|codspeed|perf)\w*)",
            r"(\1 or not \1)",
            config.option.markexpr,
        )
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """pytest would look at every file beside the tests' folders, which puts the readme into each footprint."""
        if not self.files or collection_path.name == "__init__.py":
            return None
        below = os.path.join(collection_path, "")
        is_wanted = any((file + os.sep).startswith(below) for file in self.files)
        return None if is_wanted else True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, file_path: Path) -> Generator[None, Any, None]:
        outcome = yield
        if (
            self.files
            and str(file_path) not in self.files
            and file_path.name != "__init__.py"
        ):
            outcome.force_result([])

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.unloaded[report.nodeid] = outcome_of(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None]:
        self.tests = list(items)
        yield


def may_hold_benchmarks(path: Path) -> bool:
    files = path.rglob("*.py") if path.is_dir() else [path]
    return any(file.is_file() and b"benchmark" in file.read_bytes() for file in files)


class Listing:
    def __init__(self, collection: Collection, output: str) -> None:
        self.collection, self.output = collection, output

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        tests, selected = self.collection.tests, set(session.items)
        benchmarks = list(filter(pytest_fixtures.is_benchmark, tests))
        files = {test.path for test in benchmarks}
        listed = [
            {"name": test.nodeid, "file": os.path.relpath(test.path)}
            for test in benchmarks
            if test in selected
        ]
        # A file that cannot be loaded is a case, so that its failure is told and the others run.
        for name, outcome in self.collection.unloaded.items():
            file = name.partition("::")[0]
            if may_hold_benchmarks(Path(file)):
                listed.append({"name": name, "file": file, **outcome})
        found = {
            "benchmarks": listed,
            "deselected": [test.nodeid for test in benchmarks if test not in selected],
            "others": [
                test.nodeid
                for test in tests
                if test.path in files and not pytest_fixtures.is_benchmark(test)
            ],
        }
        Path(self.output).write_text(json.dumps(found), encoding="utf-8")
        return True


class Turns:
    """Takes the place of pytest's loop.

    A turn runs the test with the fixtures of a function's scope. If it may stay, the next turns are taken from
    within the test's call of its benchmark, as the harness's own rounds are.
    """

    def __init__(
        self,
        collection: Collection,
        fixtures: pytest_fixtures.Fixtures,
        guard: bench_origin.Guard,
    ) -> None:
        self.collection, self.fixtures, self.guard = collection, fixtures, guard
        self.test: Any = None
        self.sample: pytest_fixtures.Sample | None = None  # the last that was timed
        self.outcome: dict[str, Any] = {}
        self.turn = bench_turns.Turn("")
        self.peak: int | None = None  # once the turn's result is written
        self.unserved: bench_turns.Turn | None = None  # it has ended a stay
        fixtures.has_another = self.stay

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.outcome = self.outcome or outcome_of(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self.session = session
        if bench_turns.WORKER:
            signal.signal(signal.SIGTERM, lambda *_: pytest.exit("bench is done", 0))
        bench_turns.serve(self.take)
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        yield
        if bench_turns.WORKER:  # the fixtures are down, and bench is waiting
            sys.stdout.flush()
            os._exit(0)

    def take(self, turn: bench_turns.Turn) -> int | str | bench_turns.Turn:
        self.unserved = None
        if not turn.iterations:
            self.load(turn.benchmark)
            return bench_memory.peak_rss()
        self.begin(turn)
        result = self.measure()
        if self.peak is None and not self.unserved:
            if self.turn.stay and "failed" in result:
                return "again"  # the other side's set-up may be in its way
            self.write(result)
        if not self.unserved and "stats" in result and self.wants_memory():
            self.turn = self.turn._replace(stay=False)
            self.fixtures.sample = pytest_fixtures.MemorySample()
            self.run()
        return self.unserved or self.peak or 0

    def begin(self, turn: bench_turns.Turn) -> None:
        self.turn, self.peak = turn, None
        self.sample = pytest_fixtures.Sample(turn.iterations, self.sample, turn.memory)
        self.fixtures.sample = self.sample

    def write(self, result: dict[str, Any]) -> None:
        name = self.test.nodeid if self.test else self.turn.benchmark
        self.turn.write({"benchmarks": [{"fullname": name, **result}]})
        self.peak = bench_memory.peak_rss()

    def wants_memory(self) -> bool:
        """Whether the turn still lacks the call that is watched for that."""
        return self.fixtures.sample is self.sample and self.sample.wants_memory

    def stay(self) -> bool:
        """Ends the turn within the test. Returns whether there is another sample to take there."""
        if not (self.turn.stay and bench_turns.PIPES) or self.guard.problem():
            return False
        if self.peak is None:
            self.write({"stats": {"data": self.fixtures.sample.times}})
        if self.wants_memory():
            self.fixtures.sample = pytest_fixtures.MemorySample()
            return True
        self.cancel_timeouts()
        turn = bench_turns.PIPES.answer(f"{self.peak} stays")
        if turn.stay:
            self.begin(turn)
        else:
            self.turn = self.unserved = turn
        return turn.stay

    def cancel_timeouts(self) -> None:
        """Those of the whole test would count the other side's turns. Each turn has bench's own."""
        faulthandler.cancel_dump_traceback_later()
        hook = self.session.config.hook
        if hasattr(hook, "pytest_timeout_cancel_timer"):
            hook.pytest_timeout_cancel_timer(item=self.test)

    def load(self, name: str) -> None:
        tests = self.collection.tests
        self.test = next((test for test in tests if test.nodeid == name), None)
        self.sample, self.outcome = None, {}
        if self.test:
            self.fixtures.measure_whole(self.test)
            # What only the last benchmark's module or class needed.
            self.session._setupstate.teardown_exact(self.test.parent)
        bench_memory.forget_peak_rss()

    def measure(self) -> dict[str, Any]:
        if not self.test:
            for name, outcome in self.collection.unloaded.items():
                if self.turn.benchmark.startswith(name):
                    return outcome
            return {"failed": "pytest does not collect it in this commit"}
        if "skipped" in self.outcome:  # pytest is slow to report that
            return self.outcome
        self.run()
        times = self.sample.times if self.sample else []
        problem = self.guard.problem()
        if problem:
            return {"failed": problem}
        if not self.outcome and not times:
            return {"skipped": "it does not call its benchmark fixture"}
        return self.outcome or {"stats": {"data": times}}

    def run(self) -> None:
        self.outcome = {}
        self.test._report_sections.clear()  # or each report holds all earlier output
        hook = self.session.config.hook
        hook.pytest_runtest_protocol(item=self.test, nextitem=self.test.parent)
