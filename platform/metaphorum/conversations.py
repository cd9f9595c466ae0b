"""A conversation is stored as one text: a JSON list of turns, each with `role` and `content`."""

import ast
import json
import re
from typing import Any

Turn = dict[str, Any]

_OPENING = re.compile(r"""\s*\[\s*\{\s*(["'])""")


def is_conversation(value: object) -> bool:
    """A turn that calls a tool may have no content."""
    return (
        isinstance(value, list)
        and all(isinstance(turn, dict) and isinstance(turn.get("role"), str) for turn in value)
        and any("content" in turn for turn in value)
    )


def turns_of(text: str) -> list[Turn]:
    """Empty for a text that is no conversation."""
    if not (opening := _OPENING.match(text)) or "role" not in text:
        return []
    try:
        # pandas writes a list into a CSV file in Python's notation.
        turns: list[Turn] = json.loads(text) if opening[1] == '"' else ast.literal_eval(text)
        # An escaped half of a surrogate pair is valid in both, but no page could be sent with it.
        conversation_text(turns).encode()
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return []
    return turns if is_conversation(turns) else []


def conversation_text(turns: list[Turn]) -> str:
    return json.dumps(turns, ensure_ascii=False)
