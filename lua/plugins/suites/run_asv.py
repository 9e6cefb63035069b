"""Lists asv's benchmarks, or runs one for a short sample, with asv_runner.

Usage: run_asv.py BUILD BENCHMARK_DIR list OUTPUT
       run_asv.py BUILD BENCHMARK_DIR SHARED_FOLDER BENCHMARK ITERATIONS SECONDS OUTPUT

BENCHMARK is JSON: a list of its name and its parameters' spellings. The output is in asv's format.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.machinery
import itertools
import json
import math
import os
import pickle
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import bench_memory
import bench_origin
import bench_turns
from asv_setup import KeptSetup


def keep_clean(root: str) -> None:
    """The benchmarks are read from the user's own folder, which gets no __pycache__."""
    loader = importlib.machinery.SourceFileLoader
    write = loader.set_data

    def write_elsewhere(self: Any, path: str, data: Any, **options: Any) -> None:
        if not path.startswith(os.path.join(root, "")):
            write(self, path, data, **options)

    setattr(loader, "set_data", write_elsewhere)  # noqa: B010 - to a type checker, methods are final


def document(results: dict[str, Any], benchmarks: dict[str, Any]) -> dict[str, Any]:
    return {"commit_hash": "", "results": results, "benchmarks": benchmarks}


def list_benchmarks(root: str, output: str) -> None:
    """Each result is its benchmark's place in `listed`, so that bench's reader of asv's files gives the names."""
    from asv_runner.benchmarks import benchmark_types
    from asv_runner.discovery import disc_benchmarks, update_sys_path

    update_sys_path(root)
    knows_sizes = any(kind.name_regex.match("mem_size") for kind in benchmark_types)
    sources = Path(root).rglob("*.py")
    if not knows_sizes and any(b"def mem_" in path.read_bytes() for path in sources):
        sys.exit(
            "asv_runner would pass over the mem_ benchmarks: this Python needs the package pympler"
        )
    results, about = {}, {}
    listed: list[dict[str, Any]] = []
    for benchmark in disc_benchmarks(root):
        first = len(listed)
        for spellings in itertools.product(*benchmark.params):
            fields = {
                name: getattr(benchmark, name)
                for name in ("name", "type", "timeout", "setup_cache_timeout")
            }
            listed.append(
                {
                    "id": json.dumps([benchmark.name, *spellings]),
                    "has_cache": bool(benchmark.setup_cache_key),
                    **fields,
                }
            )
        results[benchmark.name] = {
            "result": list(range(first, len(listed))),
            "params": benchmark.params,
        }
        about[benchmark.name] = {"param_names": benchmark.param_names}
    with open(output, "w", encoding="utf-8") as file:
        json.dump({**document(results, about), "listed": listed}, file)


def in_child(work: Callable[[], object]) -> int:
    """Returns the child's process id."""
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        status = 1
        try:
            work()
            status = 0
        except BaseException:  # noqa: BLE001 - nothing may return into the parent's code
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(status)
    return pid


class Runner:
    """One benchmark with one choice of its parameters."""

    def __init__(
        self, root: str, shared: str, identity: str, guard: bench_origin.Guard
    ) -> None:
        from asv_runner.discovery import get_benchmark_from_name

        name, *spellings = json.loads(identity)
        self.benchmark, self.guard = get_benchmark_from_name(root, name), guard
        choices = list(itertools.product(*self.benchmark.params))
        self.is_known = tuple(spellings) in choices
        if spellings and self.is_known:
            self.benchmark.set_param_idx(choices.index(tuple(spellings)))
        key = str(self.benchmark.setup_cache_key).encode()
        self.folder = os.path.join(
            shared, "asv-" + hashlib.sha256(key).hexdigest()[:16]
        )
        self.about = {"unit": self.benchmark.unit}
        self.is_ready = self.is_warm = False
        self.kept = KeptSetup(self.benchmark)
        self.fixed_number = 0
        self.timer: Any = None

    def write_cache(self) -> None:
        cache = self.benchmark.do_setup_cache()
        with open("cache.part", "wb") as file:
            pickle.dump(cache, file)
        os.rename("cache.part", "cache.pickle")

    def get_ready(self) -> None:
        os.makedirs(self.folder, exist_ok=True)
        os.chdir(self.folder)
        if self.benchmark.setup_cache_key is not None:
            # In a child, whose memory is not the benchmark's.
            if (
                not os.path.exists("cache.pickle")
                and os.waitpid(in_child(self.write_cache), 0)[1] != 0
            ):
                raise RuntimeError("setup_cache failed")
            with open("cache.pickle", "rb") as file:
                cache = pickle.load(file)
            # From asv_runner 0.2.2, the cache is no parameter that a list of skips must match.
            if hasattr(self.benchmark, "set_cache"):
                self.benchmark.set_cache(cache)
            elif cache is not None:
                self.benchmark.insert_param(cache)
        self.is_ready = True

    def sample(self, turn: bench_turns.Turn, most: int) -> float:
        """The seconds of one call. Each of the samples behind it has a set-up, and the first has had that."""
        benchmark = self.benchmark
        benchmark.number = self.fixed_number or turn.iterations
        benchmark.min_run_count, benchmark.repeat = 1, (1, most, turn.seconds / 2)
        benchmark._redo_setup_next = False
        samples = sorted(benchmark.do_run()["samples"])
        return float(samples[len(samples) // 2])

    def time(self, turn: bench_turns.Turn) -> float:
        benchmark, kept = self.benchmark, self.kept
        if self.fixed_number:  # its author's choice
            self.about["iterations"] = self.fixed_number
        if hasattr(benchmark, "timer"):  # timeraw_ has none
            if not self.is_warm:
                if benchmark.warmup_time < 0 and sys.implementation.name == "cpython":
                    benchmark.warmup_time = 0
                first = self.sample(turn, 1)
                benchmark.warmup_time = 0
                if not kept.try_out(first, lambda: self.sample(turn, 1)):
                    benchmark._redo_setup_next = True
                    benchmark.redo_setup()
            benchmark.timer = bench_turns.without_stops(self.timer)
        self.is_warm, benchmark.warmup_time = True, 0
        with bench_turns.marked():
            seconds = self.sample(turn, 1 if kept.is_kept else 1000)
        kept.note(seconds)
        return seconds

    def call_once(self) -> None:
        """For the call's memory. The timer reads `func` anew each time."""
        benchmark, usual = self.benchmark, self.benchmark.func
        benchmark.func, benchmark._redo_setup_next = bench_memory.watching(usual), False
        # Each setup reads these from the benchmark anew.
        benchmark.number = benchmark.repeat = benchmark.min_run_count = 1
        benchmark.warmup_time = 0
        try:
            benchmark.do_run()
        finally:
            benchmark.func = usual

    def track(self) -> float:
        value = self.benchmark.do_run()
        if isinstance(value, dict) and "samples" in value:
            return float(statistics.median(value["samples"]))
        return float(value)

    def with_setup(self, work: Callable[[], Any]) -> Any:
        from asv_runner.benchmarks.mark import SkipNotImplemented

        is_skipped = False
        if not self.kept.is_kept:
            began = time.perf_counter()
            is_skipped = self.benchmark.do_setup()
            self.kept.has_set_up(time.perf_counter() - began)
            # A set-up may choose these, and a sample overwrites them.
            self.fixed_number = getattr(self.benchmark, "number", 0)
            self.timer = getattr(self.benchmark, "timer", None)
        try:
            with contextlib.suppress(SkipNotImplemented):
                if not is_skipped:
                    return work()
            return math.nan
        finally:
            self.benchmark.do_teardown()

    def measure(self, turn: bench_turns.Turn) -> tuple[Any, int]:
        """Returns the value, and the process's peak of memory."""
        if not self.is_known:
            raise LookupError("this commit does not have these parameters")
        if not self.is_ready:
            self.get_ready()
        is_timed = hasattr(self.benchmark, "repeat")
        is_raw = is_timed and not hasattr(self.benchmark, "timer")
        value = self.with_setup(lambda: self.time(turn) if is_timed else self.track())
        peak = bench_memory.peak_rss()
        problem = self.guard.problem() or is_raw and self.guard.problem_in_child()
        if problem:
            raise ImportError(problem)
        if turn.memory and is_timed and not is_raw and not math.isnan(value):
            self.with_setup(self.call_once)
        return value, peak

    def take(self, turn: bench_turns.Turn) -> int:
        name = self.benchmark.name
        try:
            value, peak = self.measure(turn)
        except Exception as error:  # noqa: BLE001 - it is the benchmark's failure
            traceback.print_exc()
            value, peak = None, 0
            self.about["failed"] = f"{type(error).__name__}: {error}"
        turn.write(document({name: value}, {name: self.about}))
        return peak


class Turns:
    """As in asv, each benchmark has a process of its own, which a worker forks after the imports."""

    def __init__(self, root: str, shared: str, guard: bench_origin.Guard) -> None:
        self.root, self.shared, self.guard = root, shared, guard
        self.runner: Runner
        self.child: Any = None

    def fork(self) -> None:
        self.child, own_end = Pipe()

        def serve() -> None:
            self.child.close()
            with contextlib.suppress(EOFError):
                while True:
                    own_end.send(self.runner.take(own_end.recv()))

        self.pid = in_child(serve)
        own_end.close()

    def take(self, turn: bench_turns.Turn) -> int:
        if not turn.iterations:
            if self.child:
                self.child.close()
                os.waitpid(self.pid, 0)
            self.runner, self.child = (
                Runner(self.root, self.shared, turn.benchmark, self.guard),
                None,
            )
            self.guard.problem()  # what is checked here, no child has to check
            return 0
        if not bench_turns.WORKER:
            return self.runner.take(turn)
        if not self.child:
            self.fork()
        self.child.send(turn)
        try:
            return int(self.child.recv())
        except EOFError:
            sys.exit(
                f"the benchmark's process ended, with the wait status {os.waitpid(self.pid, 0)[1]}"
            )


def main(build: str, root: str, shared: str) -> None:
    bench_origin.import_from(build)
    root = os.path.abspath(root)  # asv_runner takes its last part for a package's name
    keep_clean(root)
    # As under asv, a benchmark finds the programs that the project installed.
    programs = os.path.dirname(sys.executable)
    os.environ["PATH"] = os.pathsep.join([programs, *os.get_exec_path()])
    if "BENCH_COMMIT" in os.environ:
        os.environ["ASV_COMMIT"] = os.environ["BENCH_COMMIT"]
    if shared == "list":
        list_benchmarks(root, sys.argv[4])
    else:
        guard = bench_origin.Guard(os.environ.get("ASV_BUILD_DIR", build))
        guard.allow(root)
        bench_turns.serve(Turns(root, shared, guard).take)


if __name__ == "__main__":
    main(*sys.argv[1:4])
