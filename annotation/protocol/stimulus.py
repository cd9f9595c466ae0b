"""What one screen shows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True, slots=True)
class Stimulus:
    """The texts of a unit or a gold item. It names no system."""

    input: str
    outputs: tuple[str, ...] = ()
    """None where the item itself is judged. An empty text is an output."""
    context: tuple[tuple[str, str], ...] = ()
    """The name and value of each field that is shown beside the texts."""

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
        return replace(self, input="") if self.outputs else self

    def changed(self, change: Callable[[str], str]) -> Self:
        return replace(self, input=change(self.input), outputs=tuple(map(change, self.outputs)))
