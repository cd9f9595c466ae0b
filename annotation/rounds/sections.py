"""Tables of the round file that higher apps define, such as `[screening]`."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from annotation.protocol.settings import Protocol
from annotation.rounds.models import Round

SECTIONS: dict[str, str] = {}
"""For each, the name of a function `(round, settings, folder, before) -> settings`.

It runs in the transaction that creates or edits a draft; None removes the table. `folder` holds
the files that the table may name, and is None where files cannot be read. `before` is the protocol
that is being edited, or a new draft's own. What it returns is kept in `Protocol.sections`.
"""


def attach_sections(
    round: Round, given: dict[str, dict[str, Any] | None], folder: Path | None, before: Protocol
) -> dict[str, dict[str, Any]]:
    kept = {}
    for name, table in given.items():
        if (settings := resolve_name(SECTIONS[name])(round, table, folder, before)) is not None:
            kept[name] = settings
    return kept
