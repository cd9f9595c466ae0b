"""Lists and objects in cells, and paths into them such as `doc.choices[0].text`."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

from metaphorum.conversations import is_conversation
from metaphorum.tables.numbers import format_number

_STEP = re.compile(r"\.([^.\[\]]+)|\[(-?[0-9]{1,9})\]")
_LONGEST_LITERAL = 100_000


def parse_nested(cell: str) -> Any:
    """The list or object that JSON or pandas wrote, or None for any other text."""
    if (cell := cell.strip())[:1] + cell[-1:] not in ("[]", "{}"):
        return None
    for read in (json.loads, ast.literal_eval)[: 1 + (len(cell) <= _LONGEST_LITERAL)]:
        try:
            value = read(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list | dict) else None
    return None


def cell_of(value: Any) -> str:
    if isinstance(value, float):
        return format_number(value) if value == value else ""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def steps_of(path: str) -> list[str | int]:
    """Of what follows a column's name. Empty if that is no path."""
    if _STEP.sub("", path):
        return []
    return [key or int(index) for key, index in _STEP.findall(path)]


def follow(value: Any, *steps: str | int) -> Any:
    """None where the path ends early."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(str(step))
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """The path to each text or number within, and its cell. A conversation is one text."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict):
            pending += reversed([(f"{path}.{key}", inner) for key, inner in value.items()])
        elif isinstance(value, list) and not is_conversation(value):
            pending += reversed([(f"{path}[{at}]", inner) for at, inner in enumerate(value)])
        elif value is not None:
            yield path, cell_of(value)
