"""Between spans of a text, as annotators mark them, and a value for each of its words."""

import unicodedata
from collections.abc import Sequence

from generation.words import is_word, split_words
from metaphorum.tables.marks import Span


def placed_words(text: str) -> list[tuple[str, range]]:
    """`split_words`, each with its place in the text as it is written.

    Splitting composes accents and straightens apostrophes, so both sides are decomposed first.
    """
    parts = [_decomposed(character) for character in text]
    flat, origins = "".join(parts), [at for at, part in enumerate(parts) for _each in part]
    placed, end = [], 0
    for word in split_words(text):
        letters = _decomposed(word)
        start = max(flat.find(letters[0], end), end)
        end = min(start + len(letters), len(flat))
        placed.append((word, range(origins[min(start, end - 1)], origins[end - 1] + 1)))
    return placed


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text).replace("’", "'")


def tagged_words(text: str, spans: Sequence[Span]) -> tuple[list[str], list[int]]:
    """The words, and 1 for each that a span touches. Punctuation inside a span is not marked."""
    marked = {place for span in spans for place in span.extent}
    placed = placed_words(text)
    values = [int(is_word(word) and not marked.isdisjoint(place)) for word, place in placed]
    return [word for word, _place in placed], values


def spans_of(placed: Sequence[tuple[str, range]], chosen: Sequence[bool]) -> list[Span]:
    """A span for each chosen word. Those that no space divides, as in Chinese, are joined."""
    spans: list[Span] = []
    for (word, place), is_chosen in zip(placed, chosen, strict=True):
        if is_chosen and is_word(word):
            start = spans.pop().start if spans and spans[-1].end == place.start else place.start
            spans.append(Span(start, place.stop))
    return spans
