"""What one screen shows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

Segment = tuple[str, str | None]
"""An input and its output, which is None where there is none."""

_MOST_SEGMENTS_EACH_WAY = 50
_MOST_CHARACTERS_EACH_WAY = 10_000


@dataclass(frozen=True, slots=True)
class Surroundings:
    """A segment's neighbours in its document, with the outputs of the system that is judged."""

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

    @classmethod
    def of(cls, input: str, output: str | None, context: Iterable[Sequence[str]] = ()) -> Self:
        """From the columns that store it."""
        outputs = () if output is None else (output,)
        return cls(input, outputs, tuple((name, value) for name, value in context))

    def columns(self) -> dict[str, object]:
        """The inverse of `of`."""
        output = self.outputs[0] if self.outputs else None
        return {"input": self.input, "output": output, "context": list(map(list, self.context))}

    @property
    def text(self) -> str:
        """The text that is judged."""
        return self.outputs[0] if self.outputs else self.input

    @property
    def original(self) -> str:
        """The input where it stands beside an output, and is not judged itself."""
        return self.input if self.outputs else ""

    def without_original(self) -> Self:
        if not self.outputs:
            return self
        around = self.surroundings and replace(self.surroundings, with_inputs=False)
        return replace(self, input="", surroundings=around)

    def changed(self, change: Callable[[str], str]) -> Self:
        return replace(self, input=change(self.input), outputs=tuple(map(change, self.outputs)))
