"""Work on a screen that is not an answer yet. No report, export or quota ever reads it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from annotation.protocol.questions.base import Sent


class Button(StrEnum):
    """What a screen's form can send as `do`, besides the engine's actions."""

    DRAFT = "draft"  # from the page's script, which wants no page back
    KEEP = "keep"  # "Save a draft", where there is no script
    SKIP_ANYWAY = "skip-anyway"


@dataclass(frozen=True)
class Draft:
    sent: Mapping[str, Sent | None] = field(default_factory=dict)
    note: str = ""
    """For a flag."""

    @classmethod
    def from_stored(cls, stored: str | None) -> Self:
        return cls(**json.loads(stored)) if stored else cls()

    @property
    def has_answers(self) -> bool:
        return _holds_something(self.sent)

    def as_stored(self) -> str | None:
        """Text, because PostgreSQL's JSON refuses a NUL that somebody pasted."""
        if not (self.has_answers or self.note.strip()):
            return None
        return json.dumps({"sent": dict(self.sent), "note": self.note})


def _holds_something(sent: object) -> bool:
    if isinstance(sent, Mapping):
        return any(map(_holds_something, sent.values()))
    # A list of one empty text is a ticked "None of these".
    return bool(sent.strip() if isinstance(sent, str) else sent)
