"""The figures of Tables 2 and 6 of Li, Lin and Guerin (2022), for any dataset."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from generation.mining.books import count_tokens
from generation.runs.resolving import stream_items
from metaphorum.corpora.models import Dataset, Item

LARGEST_COUNTED_ON_REQUEST = 100_000

_MOST_LISTED = 50


class Tally:
    def __init__(self) -> None:
        self.sentences = 0
        self._tokens = 0
        self._labels = Counter[str]()
        self._books: dict[str, set[str]] = defaultdict(set)
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, tokens: int, fields: Mapping[str, Any], label: str = "") -> None:
        self.sentences += 1
        self._tokens += tokens
        if label:
            self._labels[label] += 1
        if book := fields.get("book"):
            category = str(fields.get("category") or "")
            self._books[category].add(str(book))
            self._counts[category].update(sentences=1, tokens=tokens)

    def statistics(self) -> dict[str, Any]:
        return {
            "sentences": self.sentences,
            "tokens": self._tokens,
            "tokens_per_sentence": self._tokens / self.sentences if self.sentences else None,
            "labels": dict(self._labels.most_common(_MOST_LISTED)),
            "categories": [
                {"category": category, "books": len(books), **self._counts[category]}
                for category, books in sorted(self._books.items())
            ],
            "dropped": {},
        }


def corpus_statistics(dataset: Dataset, limit: int | None = None) -> dict[str, Any] | None:
    """Those stored by the build if they still hold; None if more than `limit` need counting."""
    items = Item.objects.filter(dataset=dataset)
    size = items.count()
    stored: dict[str, Any] = dataset.summary.get("corpus", {})
    if stored.get("sentences") == size:
        return stored
    if limit is not None and size > limit:
        return None
    tally = Tally()
    for _id, item in stream_items(items):
        tally.add(count_tokens(item.text), item.fields, item.label)
    return tally.statistics()
