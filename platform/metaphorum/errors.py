"""The error that is meant for users' eyes."""

import re
import shlex
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """Something a user gave or asked for cannot be used. The message names cause and remedy."""


class Choice(NamedTuple):
    """One way to read a file, and the options that select it, as forms and the API name them."""

    description: str
    options: dict[str, str | list[str]]

    @property
    def arguments(self) -> str:
        return shlex.join(
            word
            for name, given in self.options.items()
            for value in ([given] if isinstance(given, str) else given)
            for word in (f"--{name.replace('_', '-')}", value)
        )


class AmbiguousError(InputError):
    """A file can be read in several ways, and only its author knows which is meant."""

    def __init__(self, question: str, choices: Iterable[Choice] = ()) -> None:
        self.question, self.choices = question, list(choices)
        lines = (f"{choice.description}: {choice.arguments}" for choice in self.choices)
        super().__init__("\n  ".join([question, *lines]))


def describe_faults(error: "ValidationError") -> str:
    """Pydantic's findings as one line of `field: cause` parts."""
    faults = []
    for fault in error.errors():
        place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            cause = "no such setting; check the spelling"
        faults.append(f"{place}: {cause}" if place else cause)
    return "; ".join(faults)


def describe_toml_fault(error: Exception, text: str) -> str:
    """The parser's message, and the name of a character there that only looks like TOML's own."""
    if place := re.search(r"\(at line (\d+), column (\d+)\)$", str(error)):
        line, column = map(int, place.groups())
        found = text.split("\n")[line - 1][column - 1 : column]
        if not found.isascii():
            return f"{error}: U+{ord(found):04X} {unicodedata.name(found, '')}".rstrip()
    return str(error)
