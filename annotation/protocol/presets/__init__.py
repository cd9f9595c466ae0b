"""Ready protocols: each TOML file here is a round file without project, name and dataset."""

import tomllib
from importlib.resources import files
from typing import Any

from metaphorum.errors import InputError


def preset_names() -> list[str]:
    names = (entry.name for entry in files(__name__).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def load_preset(name: object) -> dict[str, Any]:
    if name not in preset_names():
        raise InputError(f"There is no preset {name!r}. Choose from: {', '.join(preset_names())}.")
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))
