"""A conversation is stored as one text: a JSON list of turns, each with `role` and `content`."""

import json
from typing import Any

Turn = dict[str, Any]


def is_conversation(value: object) -> bool:
    """A turn that calls a tool may have no content."""
    return (
        isinstance(value, list)
        and all(isinstance(turn, dict) and isinstance(turn.get("role"), str) for turn in value)
        and any("content" in turn for turn in value)
    )


def turns_of(text: str) -> list[Turn]:
    """Empty for a text that is no conversation."""
    if '"role"' not in text or not text.lstrip().startswith("["):
        return []
    try:
        turns: list[Turn] = json.loads(text)
        # An escaped half of a surrogate pair is valid JSON, which no page could be sent with.
        conversation_text(turns).encode()
    except (ValueError, RecursionError):
        return []
    return turns if is_conversation(turns) else []


def conversation_text(turns: list[Turn]) -> str:
    return json.dumps(turns, ensure_ascii=False)
