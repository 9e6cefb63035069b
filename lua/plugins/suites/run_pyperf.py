"""Lists the benchmarks of a pyperf script, or runs one as a worker of pyperf's.

Usage: run_pyperf.py BUILD list SCRIPT [ARGUMENTS]
       run_pyperf.py BUILD time|count BENCHMARK LOOPS OUTPUT SCRIPT [ARGUMENTS]
"""

from __future__ import annotations

import os
import resource
import runpy
import sys
from typing import Any

import bench_memory
import bench_origin
import bench_turns


def run_script(words: list[str], flags: list[str], on_task: Any) -> None:
    """Every benchmark of a script passes through its runner's `_main`."""
    import pyperf

    usual = pyperf.Runner._main
    pyperf.Runner._main = lambda runner, task: on_task(
        task, lambda: usual(runner, task)
    )
    script = os.path.abspath(words[0])
    sys.argv = [script, "--worker", "--values=1", "--quiet", *flags, *words[1:]]
    sys.path.insert(0, os.path.dirname(script))
    runpy.run_path(script, run_name="__main__")


def dump_statistics(output: str) -> None:
    """CPython writes to a folder that all builds share, or, if it can open no file, to standard error."""
    sys.stdout.flush()
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
    getattr(sys, "_stats_dump")()  # noqa: B009 - only a build with statistics has it
    os._exit(0)


def measure(
    guard: bench_origin.Guard,
    mode: str,
    name: str,
    loops: str,
    output: str,
    words: list[str],
) -> None:
    def on_task(task: Any, run: Any) -> Any:
        if task.name != name:
            return None
        timed, calls = task.task_func, 0

        def marking(*arguments: Any) -> Any:
            nonlocal calls
            calls += 1
            if calls == 1:  # the warm-up
                return timed(*arguments)
            with bench_turns.marked():
                return timed(*arguments)

        task.task_func = marking if mode == "time" else timed
        benchmark = run()
        problem = guard.problem()
        if problem:
            sys.exit(problem)
        if mode == "count":
            dump_statistics(output)
        benchmark.dump(output, replace=True)
        if bench_turns.WANTS_MEMORY:
            bench_memory.watching(timed)(task, 1)
        sys.exit(0)

    flags = ["--warmups=1"] if mode == "time" else ["--warmups=0", "--hook=pystats"]
    run_script(words, [f"--loops={loops}", *flags], on_task)
    sys.exit(f"{words[0]} has no benchmark {name}")


def main(build: str, mode: str, *words: str) -> None:
    bench_origin.import_from(build)
    if mode == "list":
        run_script(
            list(words),
            ["--loops=1", "--warmups=0"],
            lambda task, _: print("\nbenchmark:", task.name),
        )
    else:
        guard = bench_origin.Guard(build)
        guard.allow(words[3])
        measure(guard, mode, words[0], words[1], words[2], list(words[3:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
