"""A report as sections of paragraphs, tables and figures, which every format renders alike.

All text is plain: each renderer escapes it for its own format.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """The unrounded number, where the cell is just that; spreadsheets store it."""
    strong: bool = False
    source: Mapping[str, str] | None = None
    """Filters that select the judgments behind the cell; pages link to them."""


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    key: str
    """Names the table in addresses; unique in its document."""
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""
    text_columns: int = 1
    """How many of the first columns hold words; the rest are aligned as numbers."""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(c) if isinstance(c, str) else c for c in row] for row in self.rows]


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"
    key: str
    title: str
    draw: Callable[["matplotlib.figure.Figure"], None]
    """Called only when the picture is wanted, on an empty figure of `inches`."""
    inches: tuple[float, float] = (6.4, 3.2)
    note: str = ""


Block = Paragraph | Table | Figure


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]
    signature: str
    """The levels, method, seed and version behind the figures."""
    simulated: bool = False

    def blocks(self) -> Iterator[Block]:
        return (block for section in self.sections for block in section.blocks)
