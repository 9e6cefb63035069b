"""Builds and installs the commit in the current folder, as asv's configuration says.

Usage: build_asv.py CONFIGURATION CONFIGURATION_FOLDER CACHE

CONFIGURATION is JSON in hexadecimal, so that bench leaves asv's own {placeholders} alone.

The requirements are installed once, into an environment in CACHE. Each commit has a small one of its
own, .asv-env, which sees them.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

BUILD = ["python -m pip wheel --no-deps -w {build_cache_dir} {build_dir}"]
INSTALL = [
    "in-dir={env_dir} python -m pip install --force-reinstall --no-deps {wheel_file}",
    "in-dir={env_dir} python -m pip install {wheel_file}",
]
OWN_NEEDS = ["asv_runner", "pympler", "wheel"]


def run(words: list[Any], accepted: str = "0", **options: Any) -> None:
    print("+", shlex.join(map(str, words)), flush=True)
    try:
        status = subprocess.call(words, **options)
    except OSError as error:
        sys.exit(f"cannot run {words[0]}: {error.strerror}")
    if accepted != "any" and str(status) not in accepted.split(","):
        sys.exit(f"{words[0]} ended with status {status}")


def make_requirements(folder: Path, wanted: dict[str, Any]) -> None:
    requirements = wanted["requirements"]
    by_pip = [
        name[4:] + (version and "==" + version)
        for name, version in requirements.items()
        if name.startswith("pip+")
    ]
    others = {
        name: version
        for name, version in requirements.items()
        if not name.startswith("pip+")
    }
    shutil.rmtree(folder, ignore_errors=True)
    if wanted["type"] in ("conda", "mamba", "rattler"):
        tool = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), "conda")
        channels = [
            word
            for channel in wanted["channels"] or ["conda-forge"]
            for word in ("-c", channel)
        ]
        packages = [
            name + (version and "=" + version) for name, version in others.items()
        ]
        python = "python" + (wanted["python"] and "=" + wanted["python"])
        run(
            [
                tool,
                "create",
                "-y",
                "-q",
                "-p",
                folder,
                *channels,
                python,
                "pip",
                *packages,
            ]
        )
        if wanted["file"]:
            run(
                [
                    tool,
                    "env",
                    "update",
                    "-q",
                    "-p",
                    folder,
                    "-f",
                    wanted["file"],
                    *(["-y"] if tool != "conda" else []),
                ]
            )
    else:
        python = wanted["python"] or sys.executable
        run(
            [f"python{python}" if python[0].isdigit() else python, "-m", "venv", folder]
        )
        by_pip += [
            name + (version and "==" + version) for name, version in others.items()
        ]
    # A requirement can also be a flag and its value, or a URL.
    run(
        [
            folder / "bin/python",
            "-m",
            "pip",
            "install",
            *OWN_NEEDS,
            *shlex.split(" ".join(by_pip)),
        ]
    )


def requirements_for(config: dict[str, Any], config_folder: Path, cache: Path) -> Path:
    file = config.get("conda_environment_file") or "environment.yml"
    has_file = (config_folder / file).is_file()
    wanted = {
        "type": config.get("environment_type"),
        "python": (config.get("pythons") or [""])[0],
        "channels": config.get("conda_channels"),
        "requirements": config["requirements"] or {},
        "file": str(config_folder / file) if has_file else None,
        "file_content": (config_folder / file).read_text(encoding="utf-8")
        if has_file
        else None,
        "interpreter": sys.version,
    }
    if any(" -m build" in command for command in config.get("build_command") or []):
        wanted["requirements"] = {"pip+build": "", **config["requirements"]}
    folder = cache / (
        "asv-"
        + hashlib.sha256(json.dumps(wanted, sort_keys=True).encode()).hexdigest()[:16]
    )
    cache.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # commits may be built side by side
        if not (folder / "whole").exists():
            make_requirements(folder, wanted)
            (folder / "whole").touch()
    return folder


def run_commands(
    commands: list[str], variables: dict[str, str], env: dict[str, str]
) -> None:
    """In asv's language, a command may start with variables, `in-dir=` and `return-code=`."""
    for command in commands:
        wheels = list(Path(variables["build_cache_dir"]).glob("*.whl"))
        known = {
            **variables,
            **({"wheel_file": str(wheels[0])} if len(wheels) == 1 else {}),
        }
        try:
            words = [word.format(**known) for word in shlex.split(command)]
        except KeyError as error:
            sys.exit(
                f"{command}: there is no {{{error.args[0]}}}; there are {', '.join(known)}"
            )
        settings: dict[str, str] = {}
        while re.match(r"(in-dir|return-code|[A-Za-z_]\w*)=", words[0]):
            name, value = words.pop(0).split("=", 1)
            settings[name] = value
        folder, accepted = (
            settings.pop("in-dir", variables["build_dir"]),
            settings.pop("return-code", "0"),
        )
        if (
            words[0] == "pip"
        ):  # its script would install into the environment that all commits share
            words[:1] = ["python", "-m", "pip"]
        run(words, accepted, cwd=folder, env={**env, **settings})


def main(config: dict[str, Any], config_folder: Path, cache: Path) -> None:
    shared, own = (
        requirements_for(config, config_folder, cache),
        Path.cwd() / ".asv-env",
    )
    run([shared / "bin/python", "-m", "venv", "--clear", "--without-pip", own])
    packages = next(shared.glob("lib/*/site-packages"))
    (next(own.glob("lib/*/site-packages")) / "requirements.pth").write_text(
        f"import site; site.addsitedir({str(packages)!r})\n", encoding="utf-8"
    )
    (own / "wheels").mkdir()
    variables = {
        "project": config.get("project", "project"),
        "conf_dir": str(config_folder),
        "env_name": shared.name,
        "env_type": config.get("environment_type") or "virtualenv",
        "env_dir": str(own),
        "commit": os.environ.get("BENCH_COMMIT", ""),
        "build_dir": str(Path.cwd() / config.get("repo_subdir", "")),
        "build_cache_dir": str(own / "wheels"),
    }
    env = {
        **os.environ,
        **{"ASV_" + name.upper(): value for name, value in variables.items()},
        "ASV": "true",
    }
    env.update(config["build_env"] or {}, PATH=f"{own}/bin:{shared}/bin:{env['PATH']}")
    env.pop("PYTHONPATH", None)
    run_commands(config.get("build_command", BUILD), variables, env)
    run_commands(config.get("install_command", INSTALL), variables, env)


if __name__ == "__main__":
    main(json.loads(bytes.fromhex(sys.argv[1])), Path(sys.argv[2]), Path(sys.argv[3]))
