"""The error that is meant for users' eyes."""

import re
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """Something a user gave or asked for cannot be used. The message names cause and remedy."""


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
