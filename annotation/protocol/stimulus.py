"""What one screen shows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any, Self

LETTERS = "ABCDEFGHIJ"
"""What the texts of a line-up are called, in the order shown."""
Segment = tuple[str, str | None]
"""An input and its output, which is None where there is none."""

_MOST_SEGMENTS_EACH_WAY = 50
_MOST_CHARACTERS_EACH_WAY = 10_000


@dataclass(frozen=True, slots=True)
class Surroundings:
    """A segment's neighbours in its document, with the outputs of the system that is judged.

    Around a line-up there are only inputs.
    """

    before: tuple[Segment, ...]
    after: tuple[Segment, ...]
    number: int
    """The segment's own, from 1."""
    total: int
    with_inputs: bool = True

    @classmethod
    def of(cls, segments: Sequence[Sequence[Any]], place: int) -> Self | None:
        """Of a very long document, the nearest pages."""
        if len(segments) < 2:
            return None
        before = _within_reach(reversed(segments[:place]))[::-1]
        return cls(before, _within_reach(segments[place + 1 :]), place + 1, len(segments))


def _within_reach(segments: Iterable[Sequence[Any]]) -> tuple[Segment, ...]:
    near, left = [], _MOST_CHARACTERS_EACH_WAY
    for *_key, input, output in islice(segments, _MOST_SEGMENTS_EACH_WAY):
        near.append((input, output))
        # The outputs do not count, or how far the page reaches would tell systems apart.
        if (left := left - len(input)) < 0:
            break
    return tuple(near)


@dataclass(frozen=True, slots=True)
class Stimulus:
    """The texts of a unit or a gold item. It names no system."""

    input: str
    outputs: tuple[str, ...] = ()
    """None where the item itself is judged. An empty text is an output."""
    context: tuple[tuple[str, str], ...] = ()
    """The name and value of each field that is shown beside the texts."""
    surroundings: Surroundings | None = None
    order: tuple[int, ...] = ()
    """A line-up's slots, which count from 1, in the order shown. Empty for any other unit."""
    own_context: tuple[tuple[str, str, int], ...] = ()
    """In a line-up of items, the fields of each with its slot."""

    @classmethod
    def of(
        cls,
        input: str,
        output: str | None,
        context: Iterable[Sequence[Any]] = (),
        outputs: Sequence[str] | None = None,
    ) -> Self:
        """From the columns that store it."""
        fields: list[Any] = list(map(tuple, context))
        return cls(
            input,
            tuple(outputs or (() if output is None else (output,))),
            tuple(field for field in fields if len(field) == 2),
            order=tuple(range(1, len(outputs or ()) + 1)),
            own_context=tuple(field for field in fields if len(field) == 3),
        )

    @classmethod
    def side_by_side(cls, items: Sequence["Stimulus"]) -> Self:
        context = [(*field, slot) for slot, item in enumerate(items, 1) for field in item.context]
        return cls.of("", None, context, [item.text for item in items])

    def columns(self) -> dict[str, object]:
        """The inverse of `of`."""
        return {
            "input": self.input,
            "output": self.outputs[0] if self.outputs and not self.order else None,
            "outputs": list(self.outputs) if self.order else None,
            "context": [list(field) for field in (*self.context, *self.own_context)],
        }

    @property
    def slots(self) -> range:
        return range(1, len(self.order) + 1)

    @property
    def places(self) -> dict[int, int]:
        """Where each slot stands, from 1."""
        return {slot: place for place, slot in enumerate(self.order, 1)}

    @property
    def lineup(self) -> list[tuple[str, int, str, list[tuple[str, str]]]]:
        """Each text's letter, slot, text and own fields, in the order shown."""
        return [
            (
                letter,
                slot,
                self.outputs[slot - 1],
                [f[:2] for f in self.own_context if f[2] == slot],
            )
            for letter, slot in zip(LETTERS, self.order, strict=False)
        ]

    def in_turn(self, turn: int | None) -> Self:
        return replace(self, order=shown_order(len(self.order), turn)) if self.order else self

    def member(self, slot: int) -> Self:
        """One text of a line-up, as if it stood alone."""
        return replace(self, outputs=(self.outputs[slot - 1],), order=(), own_context=())

    @property
    def text(self) -> str:
        """The text that is judged, or all of a line-up's."""
        return "\n\n".join(self.outputs) if self.outputs else self.input

    @property
    def original(self) -> str:
        """The input where it stands beside an output, and is not judged itself."""
        return self.input if self.outputs else ""

    def without_original(self) -> Self:
        if not self.outputs:
            return self
        around = self.surroundings and replace(self.surroundings, with_inputs=False)
        return replace(self, input="", surroundings=None if self.order else around)

    def changed(self, change: Callable[[str], str]) -> Self:
        return replace(self, input=change(self.input), outputs=tuple(map(change, self.outputs)))


@cache
def shown_order(size: int, turn: int | None) -> tuple[int, ...]:
    """The slots from first to last, as the annotator who has that turn on a task sees them.

    Turns are the rows of a Williams square: over `size` turns each text stands once in each
    place. An assignment stores only its turn, so these orders must never change.
    """
    cycle, shift = divmod(turn or 0, size)
    first = [(place + 1) // 2 if place % 2 else -(place // 2) % size for place in range(size)]
    row = tuple(first.index((each + shift) % size) + 1 for each in first)
    # With an odd size, it takes the mirrored square too for each text to follow each other.
    return row[::-1] if cycle % 2 and size % 2 else row
