"""Projects as commands, programs and the environment name them. It needs no Django."""

import os

from metaphorum.errors import InputError


def split_address(address: str, noun: str) -> tuple[str, str]:
    project, _, name = address.partition("/")
    if not project or not name or "/" in name:
        raise InputError(f"Name the {noun} as PROJECT/{noun.upper()}, not as {address!r}.")
    return project, name


def projects_in(variable: str) -> list[str]:
    """The names in an environment variable, between commas or spaces."""
    return os.getenv(variable, "").replace(",", " ").split()
