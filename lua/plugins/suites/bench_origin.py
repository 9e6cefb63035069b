"""Has Python import the project from the build that is measured, and checks that it did."""

from __future__ import annotations

import importlib.util
import os
import sys
import sysconfig

# Where in a repository its modules are.
ROOTS = ("", "src", "lib", "python")
# Many projects have a module of such a name, and it is not what they ship.
COMMON_NAMES = {
    *("bench", "benchmark", "benchmarks", "build", "conftest", "doc", "docs"),
    *("examples", "scripts", "setup", "test", "testing", "tests", "tools", "utils"),
}


def _is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def import_from(build: str) -> None:
    """An interpreter that knows nothing of the build would import the same copy for every commit."""
    # This folder stays, since multiprocessing's children import the main script again.
    sys.path.append(sys.path.pop(0))
    if any(_is_inside(path, build) for path in [sys.executable, *sys.path]):
        return
    roots = list(filter(os.path.isdir, [build, os.path.join(build, "src")]))
    sys.path[:0] = roots
    # A benchmark may start another Python.
    inherited = filter(None, [os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join([*roots, *inherited])


def import_also_from(folder: str, build: str) -> None:
    """Behind what the build installed, since the sources lack the compiled modules."""
    own = [index for index, path in enumerate(sys.path) if _is_inside(path, build)]
    sys.path.insert(own[-1] + 1 if own else 0, folder)


def _modules_in(folder: str) -> set[str]:
    found = set()
    for entry in os.listdir(folder) if os.path.isdir(folder) else []:
        if entry.endswith((".py", ".pyx", ".so")):
            found.add(entry.split(".")[0])
        elif os.path.isfile(os.path.join(folder, entry, "__init__.py")):
            found.add(entry)
    return set(filter(str.isidentifier, found))


class Guard:
    """Knows the project's modules by the names in its source folders."""

    def __init__(self, source: str) -> None:
        self.names: set[str] = set()
        self.checked: dict[str, object] = {}
        # What the workload's `setup` installs in {state} is this side's too.
        folders = os.environ.get("BENCH_OWN_CODE", "").splitlines()
        self.own = [os.path.realpath(folder) for folder in folders]
        for root in ROOTS if folders else ():
            folder = os.path.join(source, root)
            if not root or not os.path.exists(os.path.join(folder, "__init__.py")):
                self.names |= _modules_in(folder) - COMMON_NAMES
        self.names -= _modules_in(sysconfig.get_path("stdlib")) | {"__main__"}

    def allow(self, folder: str) -> None:
        """For benchmarks that are not in the build."""
        self.own.append(os.path.realpath(folder))

    def _problem_with(self, name: str, file: str | None) -> str | None:
        if not file or any(_is_inside(os.path.realpath(file), own) for own in self.own):
            return None
        return (
            f"the project's module {name} came from {file}, and not from this commit's build. "
            "Uninstall that copy, or have the build install its own"
        )

    def problem(self) -> str | None:
        """With the modules that this process has loaded."""
        if sys.modules == self.checked:
            return None
        loaded = sys.modules.copy()
        for name, module in loaded.items():
            if name.partition(".")[0] in self.names:
                # Any attribute would wake a module that loads lazily.
                with_file = (
                    object.__getattribute__(module, "__dict__")
                    if isinstance(module, type(sys))
                    else {}
                )
                problem = self._problem_with(name, with_file.get("__file__"))
                if problem:
                    return problem
        self.checked = dict(loaded)
        return None

    def problem_in_child(self) -> str | None:
        """With the modules that another Python, started from this one, would load."""
        for name in sorted(self.names - set(sys.modules)):
            spec = importlib.util.find_spec(name)
            problem = self._problem_with(name, spec.origin if spec else None)
            if problem:
                return problem
        return None
