"""A report as sections of paragraphs, tables and figures, which every format renders alike.

All text is plain: each renderer escapes it for its own format.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from metaphorum.errors import InputError
from metaphorum.wording import gettext as _

if TYPE_CHECKING:
    import matplotlib.figure

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """With each control character spelt out, as XML and TeX refuse them and no font draws them."""
    return _UNPRINTABLE.sub(lambda found: f"[U+{ord(found[0]):04X}]", text)


@dataclass(frozen=True)
class Paragraph:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """The unrounded number that the text shows; spreadsheets store it."""
    bounds: Sequence[float] | None = None
    """The interval that the text shows; spreadsheets give each end a column."""
    strong: bool = False
    source: Mapping[str, str] | None = None
    """Filters that select the judgments behind the cell; pages link to them."""


@dataclass(frozen=True)
class Table:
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
    key: str
    title: str
    draw: Callable[["matplotlib.figure.Figure"], None]
    """Called only when the picture is wanted, on an empty figure of `inches`."""
    inches: tuple[float, float] = (6.4, 3.2)
    note: str = ""

    @property
    def pixels(self) -> tuple[int, int]:
        return round(96 * self.inches[0]), round(96 * self.inches[1])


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
    interim: str = ""
    """Where planned judgments are missing, what the reader must know of that."""

    def blocks(self) -> Iterator[Block]:
        return (block for section in self.sections for block in section.blocks)

    def caption(self, block: Table | Figure) -> str:
        """Tables and figures get pasted elsewhere, so each says for itself what it rests on."""
        title = _("%(title)s (interim)") % {"title": block.title} if self.interim else block.title
        return _("%(title)s (simulated data)") % {"title": title} if self.simulated else title

    def only(self, key: str) -> "Document":
        """The document cut down to one section, table or figure."""
        parts = {section.key: section for section in self.sections}
        for section in self.sections:
            for block in section.blocks:
                if not isinstance(block, Paragraph):
                    parts.setdefault(block.key, replace(section, blocks=[block]))
        if key not in parts:
            raise InputError(
                _("The report has no part called “%(key)s”. Its parts are: %(parts)s.")
                % {"key": key, "parts": ", ".join(parts)}
            )
        return replace(self, sections=[parts[key]])

    def preface(self) -> list[Paragraph]:
        warning = _("Simulated data: these judgments were made by a program, not by people.")
        said = (warning if self.simulated else "", self.interim)
        return [Paragraph(text, warning=True) for text in said if text]
