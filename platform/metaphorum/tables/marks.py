"""Spans marked in a text, and the cell that holds one person's spans on one text.

Offsets count code points, and `end` is exclusive. The cell is a sorted JSON list of
`[start, end, category, severity, note]`, each without its trailing empty parts. An omission has
null for both offsets, and `[]` says that there is nothing to mark. A span may be listed twice:
two omissions of one kind are two errors.
"""

import json
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from typing import Any, NamedTuple

SPAN_COLUMNS = ("item", "system", "annotator", "output", "start", "end", "category", "severity")
OMISSION = "omission"
"""In a table, the category of an omission that has none. Its row would read as nothing marked."""
LEVELS = "/"
"""Stands between a category and its subcategory."""


class Span(NamedTuple):
    start: int | None
    end: int | None
    category: str = ""
    severity: str = ""
    note: str = ""

    @property
    def is_omission(self) -> bool:
        return self.start is None

    @property
    def extent(self) -> range:
        return range(self.start or 0, self.end or 0)

    @property
    def main_category(self) -> str:
        return main_category(self.category)

    def words_in(self, text: str) -> str:
        return text[self.extent.start : self.extent.stop]

    def fitted(self, old: str, new: str) -> "Span":
        """In another spelling of its text: from the first to the last of its characters there."""
        if self.is_omission or old == new:
            return self
        start, end, kept = self.extent.start, self.extent.stop, []
        for kind, first, last, there, until in SequenceMatcher(None, old, new, False).get_opcodes():
            if first < end and last > start and kind == "equal":
                kept += [there + max(start - first, 0), until - max(last - end, 0)]
            elif first < end and last > start and kind == "replace":
                kept += [there, until]
        kept = kept or [min(start, len(new))]
        return self._replace(start=kept[0], end=kept[-1])

    def cells(self) -> tuple[int | None, int | None, str, str]:
        """The last four of `SPAN_COLUMNS`."""
        category = self.category or (OMISSION if self.is_omission else "")
        return self.start, self.end, category, self.severity


def main_category(category: str) -> str:
    return category.partition(LEVELS)[0]


def in_order(spans: Iterable[Span]) -> list[Span]:
    """As they stand in the text, and omissions last."""
    return sorted(spans, key=lambda s: (s.is_omission, s.start or 0, s.end or 0, s[2:]))


def format_spans(spans: Iterable[Span]) -> str:
    rows: list[list[Any]] = [list(span) for span in in_order(spans)]
    for row in rows:
        while row[-1] == "":
            row.pop()
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":"))


def read_spans(stored: str) -> list[Span]:
    """Of a cell that `format_spans` wrote."""
    return [Span(*row) for row in json.loads(stored)]


def parse_spans(cell: str) -> list[Span] | None:
    """Like `read_spans`, for a cell of unknown origin. None where it holds something else."""
    try:
        rows = json.loads(cell)
    except (ValueError, RecursionError):
        return None
    if not isinstance(rows, list):
        return None
    spans = [span for row in rows if (span := span_from(row))]
    return spans if len(spans) == len(rows) else None


def holds_spans(cells: Collection[str]) -> bool:
    return bool(cells) and all(c.startswith("[") and parse_spans(c) is not None for c in cells)


def span_from(row: object) -> Span | None:
    """None unless the row has two offsets in order, or neither, and then only text."""
    if not isinstance(row, list | tuple) or not 2 <= len(row) <= len(Span._fields):
        return None
    start, end, *words = row
    has_place = type(start) is int and type(end) is int and 0 <= start <= end < 2**31
    if not (has_place or start is end is None):
        return None
    words = ["" if word is None else word for word in words]
    return Span(start, end, *words) if all(isinstance(word, str) for word in words) else None
