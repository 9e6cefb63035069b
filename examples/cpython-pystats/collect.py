"""Runs each benchmark with statistics on, and sorts CPython's files into OUTPUT/NAME and OUTPUT/total.

Usage: collect.py PYTHON PYPERF_FOLDER OUTPUT
"""

import fcntl
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

# CPython has this place compiled in.
STATISTICS = Path("/tmp/py_stats")
PRIVATE = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]


def commands(python: str, fast: bool) -> dict[str, list[str]]:
    """pyperf's hook counts only around the benchmark's own code."""
    if importlib.util.find_spec("pyperformance"):
        tool = [sys.executable, "-m", "pyperformance"]
        listing = subprocess.check_output([*tool, "list"], text=True).splitlines()
        run = [*tool, "run", "--python", python, "--hook", "pystats"]
        run += ["--fast"] if fast else []
        return {
            line[2:]: [*run, "--benchmarks", line[2:]]
            for line in listing
            if line.startswith("- ")
        }
    # Fixed loops, so that the counts do not follow the machine's speed.
    flags = ["--hook=pystats", "--loops=5", "--values=2", "--warmups=0", "--quiet"]
    flags += ["--inherit-environ=PYTHONHASHSEED", f"--processes={1 if fast else 4}"]
    scripts = sorted((Path(__file__).parent / "benchmarks").glob("*.py"))
    return {script.stem: [python, str(script), *flags] for script in scripts}


def count(command: list[str], folder: Path) -> int:
    """Two builds would mix their files, so each gets a mount of its own, or they take turns."""
    folder.mkdir()
    STATISTICS.mkdir(exist_ok=True)
    mounted = [*PRIVATE, f'mount --bind "$0" {STATISTICS} && exec "$@"', str(folder)]
    if subprocess.call([*mounted, "true"], stderr=subprocess.DEVNULL) == 0:
        return subprocess.call([*mounted, *command])
    turn = os.open(STATISTICS, os.O_RDONLY)
    fcntl.flock(turn, fcntl.LOCK_EX)
    others = set(STATISTICS.iterdir())
    status = subprocess.call(command)
    for file in set(STATISTICS.iterdir()) - others:
        shutil.move(file, folder)
    os.close(turn)
    return status


def main(python: str, pyperf: str, output: Path) -> None:
    os.environ["PYTHONPATH"] = pyperf
    known = commands(python, bool(os.environ.get("FAST")))
    wanted = [name for name in os.environ.get("BENCHMARKS", "").split(",") if name]
    if unknown := set(wanted) - set(known):
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(known)}")
    failed = []
    for name in wanted or known:
        if count(known[name], output / name) != 0:
            failed.append(name)
            shutil.rmtree(output / name)
    # A total that lacks a benchmark would move every rate.
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")
    for name in wanted or known:
        shutil.copytree(output / name, output / "total", dirs_exist_ok=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
