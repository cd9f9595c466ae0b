"""The error that is meant for users' eyes."""

import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from metaphorum.wording import gettext, gettext_noop, page_labels

if TYPE_CHECKING:
    from pydantic import ValidationError
    from pydantic_core import ErrorDetails

# For pages, by pydantic's type of error. The braces are filled from its context.
_CAUSES = {
    "missing": gettext_noop("this is needed"),
    "string_too_short": gettext_noop("a part of this is empty or too short"),
    "string_too_long": gettext_noop("use at most {max_length} characters"),
    "too_short": gettext_noop("give at least {min_length}"),
    "too_long": gettext_noop("give at most {max_length}"),
    "greater_than": gettext_noop("give a number above {gt}"),
    "greater_than_equal": gettext_noop("give a number of at least {ge}"),
    "less_than": gettext_noop("give a number below {lt}"),
    "less_than_equal": gettext_noop("give a number of at most {le}"),
    "literal_error": gettext_noop("choose from {expected}"),
    "string_pattern_mismatch": gettext_noop("this has a character that is not allowed here"),
    "decimal_max_places": gettext_noop("use at most {decimal_places} decimal places"),
    **dict.fromkeys(
        ("int_type", "int_parsing", "int_from_float"), gettext_noop("give a whole number")
    ),
    **dict.fromkeys(
        ("float_type", "float_parsing", "decimal_parsing", "finite_number"),
        gettext_noop("give a number"),
    ),
    **dict.fromkeys(("bool_type", "bool_parsing"), gettext_noop("give true or false")),
    **dict.fromkeys(("list_type", "tuple_type"), gettext_noop("give a list")),
    **dict.fromkeys(("dict_type", "model_type"), gettext_noop("give names with their values")),
    "string_type": gettext_noop("give a text"),
}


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
    """Pydantic's findings as one line of `field: cause` parts. A page's field has its label."""
    faults = []
    for fault in error.errors():
        place, cause = _place(fault["loc"]), _cause(fault)
        faults.append(gettext("{place}: {cause}", place=place, cause=cause) if place else cause)
    return "; ".join(dict.fromkeys(faults) if page_labels() else faults)


def _place(path: tuple[int | str, ...]) -> str:
    parts = [str(part + 1 if isinstance(part, int) else part) for part in path]
    labels = page_labels() or {}
    beginnings = [".".join(parts[:end]) for end in range(len(parts), 1, -1)]
    known = next((key for key in (*beginnings, *parts) if key in labels), None)
    return f"“{labels[known]}”" if known else ".".join(parts)


def _cause(fault: "ErrorDetails") -> str:
    if fault["type"] == "extra_forbidden":
        return gettext("no such setting; check the spelling")
    if page_labels() is None or fault["type"] in ("value_error", "assertion_error"):
        return fault["msg"].removeprefix("Value error, ")
    limits = {
        name: str(limit).replace("' or '", "', '") for name, limit in fault.get("ctx", {}).items()
    }
    return gettext(_CAUSES.get(fault["type"], gettext_noop("this cannot be used")), **limits)
