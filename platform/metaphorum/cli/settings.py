"""Flags and `--set name=value`, which reaches any option of a generator or another job."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metaphorum.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set any option; repeat it for a list."),
]


def repeatable(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{help} Repeatable.")


def split_settings(settings: Iterable[str] | None) -> list[tuple[str, str]]:
    pairs = []
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"Write --set as NAME=VALUE, not as {setting!r}.")
        pairs.append((name.strip().replace("-", "_"), value))
    return pairs


def given_flags(**flags: Any) -> dict[str, Any]:
    """Those that were given, so that the others keep the defaults of what they are passed to."""
    return {name: value for name, value in flags.items() if value is not None}


def parse_settings(
    model: "type[BaseModel]", settings: Iterable[str] | None, flags: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Values for `parse_options`. `flags` that were not given are None, and are left out."""
    from generation.modelling.options import takes_list

    values = given_flags(**flags or {})
    for name, value in split_settings(settings):
        field = model.model_fields.get(name)
        many = field is not None and takes_list(field.annotation)
        values[name] = [*values.get(name, []), value] if many else value
    return values
