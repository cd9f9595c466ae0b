"""Finding the items that a file's outputs and scores belong to."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import count

from django.utils.translation import gettext as _

from metaphorum.corpora.importing.base import Conflicts
from metaphorum.corpora.models import Item
from metaphorum.corpora.writing import BatchWriter
from metaphorum.tables import ReadOptions, Summary
from metaphorum.tables.names import composed, spellings
from metaphorum.text import normalised

_LINE_NUMBER = re.compile(r"[1-9][0-9]{0,8}")


class ItemFinder:
    """A file with no keys is matched to stored items by their text, or else by their order."""

    def __init__(self, writer: BatchWriter, reading: Summary, options: ReadOptions) -> None:
        self._stored = Item.objects.filter(dataset=writer.dataset)
        self._visible = writer.visible(Item).filter(dataset=writer.dataset).order_by()
        self._unwritten = writer.unwritten_items
        self.has_no_keys = (
            reading.keyed_by_position and not options.key_prefix and self._stored.exists()
        )
        self._last_position = 0
        # Blank lines at the end of plain text may be empty outputs, or only the end of the file.
        last_line = reading.counts.get("last_line")
        self._lines = range(last_line, reading.rows + 1) if last_line else range(0)
        self._new_keys: dict[str, str] = {}

    def key_of(self, key: str, text: str | None = None) -> str:
        """Empty for a line of plain text that is no item's."""
        if not self.has_no_keys:
            return key
        position = int(key)
        if self._line_keys:
            return key if key in self._line_keys else ""
        if len(self._keys) in self._lines and position > len(self._keys):
            return ""
        in_order = self._keys[position - 1] if position <= len(self._keys) else None
        if text is None:
            self._last_position = max(self._last_position, position)
            return in_order or key
        same_text = self._keys_by_text.get(hash(text))
        same_text = same_text or self._keys_by_trimmed.get(hash(text.strip()))
        # Outputs often come with their inputs tokenised in another way.
        same_text = same_text or self._keys_by_words.get(_words(text))
        if not same_text:
            if key not in self._new_keys:
                self._new_keys[key] = next(self._unused_keys)
            return self._new_keys[key]
        return in_order if in_order is not None and in_order in same_text else same_text[0]

    def find(self, keys: Collection[str]) -> dict[str, tuple[int, str]]:
        """The ID and text of each of these items that exists."""
        found = self._visible.filter(key__in=spellings(keys)).values_list("key", "id", "text")
        stored = {own: (id, text) for key, id, text in found for own in (composed(key), key)}
        return stored | {key: self._unwritten[key] for key in keys if key in self._unwritten}

    def check_order(self, conflicts: Conflicts) -> None:
        """One missing line would give every later row to the wrong item."""
        if self._last_position and self._last_position != len(self._keys):
            conflicts.add(
                _(
                    "The file has no keys and %(rows)d rows, but the dataset has %(items)d items, "
                    "so they cannot be matched by order. Add a column “item”."
                )
                % {"rows": self._last_position, "items": len(self._keys)}
            )

    @cached_property
    def _line_keys(self) -> set[str]:
        """The keys, if they are the numbers of lines in a file as long as this one."""
        if not self._lines or not all(map(_LINE_NUMBER.fullmatch, self._keys)):
            return set()
        numbers = list(map(int, self._keys))
        return (
            set(self._keys) if numbers == sorted(numbers) and numbers[-1] in self._lines else set()
        )

    @cached_property
    def _keys(self) -> list[str]:
        return list(self._stored.values_list("key", flat=True))

    @cached_property
    def _keys_by_text(self) -> dict[int, list[str]]:
        return self._keys_by(hash)

    @cached_property
    def _keys_by_trimmed(self) -> dict[int, list[str]]:
        return self._keys_by(lambda text: hash(text.strip()))

    @cached_property
    def _keys_by_words(self) -> dict[int, list[str]]:
        return self._keys_by(_words)

    def _keys_by(self, digest: Callable[[str], int]) -> dict[int, list[str]]:
        keys: dict[int, list[str]] = {}
        for key, text in self._stored.values_list("key", "text").iterator():
            keys.setdefault(digest(text), []).append(key)
        return keys

    @cached_property
    def _unused_keys(self) -> Iterator[str]:
        used = set(self._keys)
        return (key for key in map(str, count(len(used) + 1)) if key not in used)


def _words(text: str) -> int:
    return hash(normalised(text.strip()))
