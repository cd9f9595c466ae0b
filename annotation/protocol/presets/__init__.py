"""Ready protocols: each TOML file here is a round file without project, name and dataset."""

import tomllib
from importlib.resources import files
from typing import Any

from metaphorum.errors import InputError
from metaphorum.wording import gettext


def preset_names() -> list[str]:
    names = (entry.name for entry in files(__name__).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def load_preset(name: object) -> dict[str, Any]:
    if name not in preset_names():
        raise InputError(
            gettext(
                "There is no preset {name!r}. Choose from: {known}.",
                name=name,
                known=", ".join(preset_names()),
            )
        )
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))


def questionnaire_names() -> list[str]:
    entries = files(__name__).joinpath("questionnaires").iterdir()
    return sorted(entry.name.removesuffix(".toml") for entry in entries)


def load_questionnaire(name: object) -> list[dict[str, Any]]:
    if name not in questionnaire_names():
        known = ", ".join(questionnaire_names())
        raise InputError(
            gettext(
                "There is no questionnaire {name!r}. Choose from: {known}.", name=name, known=known
            )
        )
    text = files(__name__).joinpath("questionnaires", f"{name}.toml").read_text("utf-8")
    return list(tomllib.loads(text)["questionnaire"])
