"""Study files, and the recipes that come with Metaphorum."""

import json
from importlib.resources import files
from typing import Any

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from metaphorum.errors import InputError, describe_faults
from metaphorum.toml import parse_toml

LARGEST_FILE = 1 << 20
MOST_STEPS = 200


class StudyFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project: str = ""
    name: str
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=MOST_STEPS)


def decode_study(content: bytes) -> str:
    if len(content) > LARGEST_FILE:
        raise InputError(_("A study file has at most 1 MB."))
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(_("The study file is not UTF-8. Save it in that encoding.")) from None


def parse_study(text: str) -> StudyFile:
    try:
        values = parse_toml(text)
    except ValueError as why:
        raise InputError(_("The study file is not valid TOML: %(why)s.") % {"why": why}) from None
    try:
        stored = json.dumps(values, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError(
            _("The study file holds a date, nan or inf. No setting takes one.")
        ) from None
    if "\\u0000" in stored:
        raise InputError(_("The study file holds a NUL character. Remove it."))
    try:
        return StudyFile.model_validate(values)
    except ValidationError as error:
        cause = describe_faults(error)
        raise InputError(_("The study file is not valid. %(why)s.") % {"why": cause}) from None


def recipes() -> dict[str, str]:
    """Each recipe's text, by name. Its first line is a comment that describes it."""
    found = sorted(files(__package__).joinpath("recipes").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".toml"): file.read_text("utf-8") for file in found}


def recipe(name: str) -> str:
    known = recipes()
    if name not in known:
        raise InputError(f"There is no recipe “{name}”. The recipes: {', '.join(known)}.")
    return known[name]


def summary_of(text: str) -> str:
    return text.partition("\n")[0].lstrip("# ")
