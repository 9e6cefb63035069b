"""Lists the benchmarks of a pytest suite, or runs one for a given number of iterations.

Usage: run_pytest.py BUILD list OUTPUT [PYTEST'S ARGUMENTS]
       run_pytest.py BUILD run FILES [PYTEST'S ARGUMENTS] [TEST ITERATIONS SECONDS OUTPUT]

FILES is JSON: a list of the test files to collect. A worker is given no test.
"""

from __future__ import annotations

import json
import os
import sys

import bench_origin
import bench_turns

LEAST_PYTEST = 7


def main(build: str, mode: str, subject: str, *args: str) -> None:
    bench_origin.import_from(build)
    bench_origin.import_also_from(os.getcwd(), build)  # as `python -m pytest` does
    os.environ.pop("CODSPEED_ENV", None)  # it has that plugin take over
    import pytest

    if int(pytest.__version__.split(".")[0]) < LEAST_PYTEST:
        sys.exit(
            f"bench needs pytest {LEAST_PYTEST} or later, and this is {pytest.__version__}"
        )
    import pytest_fixtures
    import pytest_turns

    fixtures = pytest_fixtures.Fixtures()
    loop: object
    if mode == "list":
        collection = pytest_turns.Collection(None)
        loop = pytest_turns.Listing(collection, subject)
    else:
        collection = pytest_turns.Collection(json.loads(subject))
        loop = pytest_turns.Turns(collection, fixtures, bench_origin.Guard(build))
        args = args if bench_turns.WORKER else args[:-4]
    status = pytest.main(list(args), plugins=[collection, fixtures, loop])
    # The output tells of tests that failed, or were not there.
    is_told = status in (
        pytest.ExitCode.TESTS_FAILED,
        pytest.ExitCode.NO_TESTS_COLLECTED,
    )
    sys.exit(0 if is_told else int(status))


if __name__ == "__main__":
    main(*sys.argv[1:])
