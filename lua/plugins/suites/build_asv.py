"""Builds and installs the commit in the current folder, as asv's configuration says.

Usage: build_asv.py CONFIGURATION CONFIGURATION_FOLDER CACHE

CONFIGURATION is JSON in hexadecimal, so that bench leaves asv's own {placeholders} alone.

The requirements are installed once, into an environment in CACHE. Each commit has a small one of its
own, .asv-env, which sees them.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from asv_environment import obtain, run

BUILD = ["python -m pip wheel --no-deps -w {build_cache_dir} {build_dir}"]
INSTALL = [
    "in-dir={env_dir} python -m pip install --force-reinstall --no-deps {wheel_file}",
    "in-dir={env_dir} python -m pip install {wheel_file}",
]
UNINSTALL = ["return-code=any python -m pip uninstall -y {project}"]


def run_commands(
    commands: list[str], config: dict[str, Any], variables: dict[str, str], cwd: str
) -> None:
    """In asv's language, a command may start with variables, `in-dir=` and `return-code=`."""
    env = {
        **os.environ,
        **{"ASV_" + name.upper(): value for name, value in variables.items()},
        "ASV": "true",
        "PIP_USER": "false",
        "PATH": f"{variables['env_dir']}/bin:{os.environ['PATH']}",
    }
    for name in ["PYTHONPATH", *config["only_for_runs"]]:
        env.pop(name, None)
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
        folder, accepted = settings.pop("in-dir", cwd), settings.pop("return-code", "0")
        run(words, accepted, cwd=folder, env={**env, **settings})


def share_programs(shared: Path, own: Path) -> None:
    """A script among them, such as pip, must run in the Python that has this commit."""
    for program in (shared / "bin").iterdir():
        copy = own / "bin" / program.name
        if os.path.lexists(copy) or not program.is_file():
            continue
        with program.open("rb") as file:
            start = file.read(1024)
        python = os.fsencode(shared / "bin/python")
        if start.startswith(b"#!") and python in start:
            own_python = os.fsencode(own / "bin/python")
            copy.write_bytes(program.read_bytes().replace(python, own_python, 1))
            copy.chmod(0o755)
        else:
            copy.symlink_to(program)


def make_own(shared: Path, own: Path) -> None:
    run([shared / "bin/python", "-m", "venv", "--clear", "--without-pip", own])
    packages = next(shared.glob("lib/*/site-packages"))
    (next(own.glob("lib/*/site-packages")) / "requirements.pth").write_text(
        f"import site; site.addsitedir({str(packages)!r})\n", encoding="utf-8"
    )
    share_programs(shared, own)
    (own / "wheels").mkdir()


def main(config: dict[str, Any], config_folder: Path, cache: Path) -> None:
    own = Path.cwd() / ".asv-env"
    variables = {
        "project": config.get("project", "project"),
        "conf_dir": str(config_folder),
        "env_name": os.environ.get("ASV_ENV_NAME", "default"),
        "env_type": config.get("environment_type") or "virtualenv",
        "env_dir": str(own),
        "commit": os.environ.get("BENCH_COMMIT", ""),
        "build_dir": str(Path.cwd() / config.get("repo_subdir", "")),
        "build_cache_dir": str(own / "wheels"),
    }

    def uninstall(shared: Path) -> None:
        """A requirement may have brought a release of the project with it."""
        commands = config.get("uninstall_command", UNINSTALL)
        places = {**variables, "env_dir": str(shared)}
        run_commands(commands, config, places, str(shared))

    make_own(obtain(config, config_folder, cache, uninstall), own)
    for field, usual in ("build_command", BUILD), ("install_command", INSTALL):
        commands = config.get(field, usual)
        run_commands(commands, config, variables, variables["build_dir"])


if __name__ == "__main__":
    main(json.loads(bytes.fromhex(sys.argv[1])), Path(sys.argv[2]), Path(sys.argv[3]))
