"""Makes the environment with an asv configuration's requirements, which all commits share."""

from __future__ import annotations

import fcntl
import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

# For the environment's Python, which has pip whatever its version.
PRINT_BUILD_REQUIREMENTS = """
import json, sys
from pip._vendor import tomli
print(json.dumps(tomli.loads(sys.stdin.read()).get("build-system", {}).get("requires", [])))
"""
CONDA_NAMES = {"build": "python-build"}


def run(words: list[Any], accepted: str = "0", **options: Any) -> None:
    print("+", " ".join(shlex.quote(str(word)) for word in words), flush=True)
    try:
        status = subprocess.call(words, **options)
    except OSError as error:
        sys.exit(f"cannot run {words[0]}: {error.strerror}")
    if accepted != "any" and str(status) not in accepted.split(","):
        sys.exit(f"{words[0]} ended with status {status}")


def own_needs(config: dict[str, Any]) -> list[str]:
    """What asv adds to every environment, unless the matrix has its own version."""
    commands = " ".join(config.get("build_command", []))
    needs = ["asv_runner", "pympler", "wheel"]
    if re.search(r"-m\s*build\b|pyproject-build", commands):
        needs.append("build")
    if "setup.py" in commands:
        needs.append("setuptools")
    return [name for name in needs if f"pip+{name}" not in config["requirements"]]


def make_with_conda(folder: Path, wanted: dict[str, Any]) -> None:
    tool = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), "conda")
    channels = dict.fromkeys([*wanted["channels"], "conda-forge"])
    packages = [
        name + (version and "=" + version)
        for name, version in {"python": wanted["python"], **wanted["packages"]}.items()
    ]
    packages += [CONDA_NAMES.get(name, name) for name in ["pip", *wanted["needs"]]]
    flags = [word for channel in channels for word in ("-c", channel)]
    run([tool, "create", "-y", "-q", "-p", folder, *flags, *packages])
    if wanted["file"]:
        consent = ["-y"] if tool != "conda" else []
        run([tool, "env", "update", "-q", "-p", folder, "-f", wanted["file"], *consent])


def make(folder: Path, wanted: dict[str, Any]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    by_pip, words = wanted["by_pip"], []
    if wanted["type"] in ("conda", "mamba", "rattler"):
        make_with_conda(folder, wanted)
    else:
        python = re.sub(r"^(?=\d)", "python", wanted["python"] or sys.executable)
        run([python, "-m", "venv", folder])
        by_pip, words = {**wanted["packages"], **by_pip}, list(wanted["needs"])
    for name, version in by_pip.items():
        # A requirement can also be a flag and its value, or a URL.
        words += shlex.split(name + (version and "==" + version))
    own_python = folder / "bin/python"
    if wanted["build_system"]:
        printed = subprocess.check_output(
            [own_python, "-c", PRINT_BUILD_REQUIREMENTS],
            input=wanted["build_system"].encode(),
        )
        words += json.loads(printed)
    if words:
        run([own_python, "-m", "pip", "install", *words])


def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig") if path.is_file() else ""


def obtain(
    config: dict[str, Any],
    config_folder: Path,
    cache: Path,
    finish: Callable[[Path], None],
) -> Path:
    """`finish` is called once, when the environment is new."""
    file = config_folder / (config.get("conda_environment_file") or "environment.yml")
    requirements = config["requirements"].items()
    build_system = re.search(
        r"^\[build-system\].*?(?=^\[|\Z)",
        text_of(config_folder / "pyproject.toml"),
        re.MULTILINE | re.DOTALL,
    )
    wanted = {
        "type": config.get("environment_type"),
        "python": config["python"],
        "channels": config.get("conda_channels", []),
        "needs": own_needs(config),
        "packages": {name: pin for name, pin in requirements if name[:4] != "pip+"},
        "by_pip": {name[4:]: pin for name, pin in requirements if name[:4] == "pip+"},
        "build_system": build_system and build_system.group(),
        "file": str(file) if file.is_file() else None,
    }
    key: list[Any] = [wanted, text_of(file), sys.version]
    key += [config.get("project"), config.get("uninstall_command")]
    digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    folder = cache / f"asv-{digest[:16]}"
    cache.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # commits may be built side by side
        if not (folder / "whole").exists():
            make(folder, wanted)
            finish(folder)
            (folder / "whole").touch()
    return folder
