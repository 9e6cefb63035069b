"""Packs installed distributions and what they require as wheels, so that pip needs no network.

Usage: wheels.py FOLDER NAME...
"""

import sys
import zipfile
from importlib import metadata

from packaging.requirements import Requirement


def required_by(line):
    return line.startswith("Requires-Dist:") and Requirement(line.split(":", 1)[1])


def is_met(line):
    """conda-forge leaves some requirements out, or meets them under another name."""
    return not required_by(line) or any(
        metadata.distributions(name=required_by(line).name)
    )


folder, *wanted = sys.argv[1:]
packed = set()
for name in wanted:
    found = metadata.distribution(name)
    stem = f"{found.name.replace('-', '_')}-{found.version}"
    if stem in packed:
        continue
    packed.add(stem)
    lines = list(filter(is_met, found.read_text("METADATA").split("\n")))
    for requirement in filter(None, map(required_by, lines)):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            wanted.append(requirement.name)
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
        for file in found.files:
            if file.name == "METADATA" and len(file.parts) == 2:
                wheel.writestr(str(file), "\n".join(lines))
            elif file.parts[0] != ".." and file.locate().is_file():
                wheel.write(file.locate(), str(file))
