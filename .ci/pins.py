"""Pins the installed versions of what pyproject.toml asks for, with their dependencies."""

import tomllib
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# What torch needs for CUDA differs by platform, so torch's own pins decide it.
LEFT_TO_TORCH = ("nvidia-", "cuda-", "triton")


def pins(wanted: list[str]) -> set[str]:
    found, seen, waiting = set(), set(), list(map(Requirement, wanted))
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        if name.startswith(LEFT_TO_TORCH) or (name, *requirement.extras) in seen:
            continue
        seen.add((name, *requirement.extras))
        installed = distribution(name)
        found.add(f"{name}=={installed.version.partition('+')[0]}")
        waiting += [
            needed
            for needed in map(Requirement, installed.requires or [])
            if not needed.marker
            or any(needed.marker.evaluate({"extra": extra}) for extra in {"", *requirement.extras})
        ]
    return found


project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
product = pins(project["dependencies"] + extras["generation"])
for path, lines in [
    ("requirements.txt", product),
    ("requirements-dev.txt", pins(extras["dev"]) - product),
]:
    Path(path).write_text("# Written by `make pins`.\n" + "".join(f"{p}\n" for p in sorted(lines)))
