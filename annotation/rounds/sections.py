"""Tables of the round file that other apps define, such as `[screening]`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.utils.module_loading import import_string

from annotation.rounds.models import Round
from metaphorum.registry import Registry

if TYPE_CHECKING:
    from annotation.protocol.settings import Protocol

Attach = Callable[[Round, dict[str, Any] | None, Path | None, "Protocol"], dict[str, Any] | None]

SECTIONS: Registry[str] = Registry("section")


def register_section(name: str, attach: str) -> None:
    """`attach` is the dotted path of a function `(round, settings, folder, before) -> settings`.

    It runs in the transaction that creates or edits a draft, for each table that is given;
    None removes the table.
    `folder` holds the files that the table may name, and is None where files cannot be read.
    `before` is the protocol that is being edited, or a new draft's own.
    What it returns is kept in `Protocol.sections`.
    """
    SECTIONS.register(name, attach)


def attach_sections(
    round: Round, given: dict[str, dict[str, Any] | None], folder: Path | None, before: "Protocol"
) -> dict[str, dict[str, Any]]:
    kept = {}
    for name, section in given.items():
        attach: Attach = import_string(SECTIONS.get(name))
        if (settings := attach(round, section, folder, before)) is not None:
            kept[name] = settings
    return kept
