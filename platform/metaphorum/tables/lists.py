"""Cells that hold a set of labels, in which order and repeats mean nothing."""

import ast
import json
from collections.abc import Iterable

_LONGEST = 100_000


def parse_list(cell: str) -> list[str] | None:
    """The labels of a list as JSON or pandas writes it, or None for any other text."""
    cell = cell.strip()
    if not (cell.startswith("[") and cell.endswith("]")) or len(cell) > _LONGEST:
        return None
    read = ast.literal_eval if cell[1:].lstrip().startswith("'") else json.loads
    try:
        labels = read(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    is_plain = isinstance(labels, list) and all(type(label) in (str, int) for label in labels)
    return [str(label) for label in labels] if is_plain else None


def labels_in(cells: Iterable[str]) -> list[str]:
    """All labels of a column, sorted. There are none unless every cell is a list."""
    labels: set[str] = set()
    for cell in cells:
        if (listed := parse_list(cell)) is None:
            return []
        labels.update(listed)
    return sorted(labels)


def format_list(labels: Iterable[str]) -> str:
    """One text for each set."""
    return json.dumps(sorted(set(labels)), ensure_ascii=False, separators=(",", ":"))
