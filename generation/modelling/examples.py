"""Items as models see them, and files of them that need not fit in memory."""

import json
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO, overload

from metaphorum.errors import InputError
from metaphorum.wording import gettext


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    key: str = ""
    reference: str = ""
    label: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)

    def columns(self) -> dict[str, Any]:
        """The example as a row of an items table."""
        own = {"item": self.key, "text": self.text, "reference": self.reference}
        return {**self.fields, **own, "label": self.label}


class CutText(str):
    """An output that a limit stopped before its end token. Texts made from it lose the mark."""


def made_from(text: str, *sources: str) -> str:
    """`text`, marked as cut if any of the outputs that it was made from is."""
    return CutText(text) if any(isinstance(source, CutText) for source in sources) else text


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    """Write JSON Lines; the name should end in `.jsonl`."""
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        for example in examples:
            stream.write(json.dumps(example.columns(), ensure_ascii=False) + "\n")


class ExampleFile(Sequence[Example]):
    """A UTF-8 file of one example a line: JSON objects in a `.jsonl` file, else bare sentences.

    Only the offset of each line is held, so seven million sentences take 56 MB.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._offsets = array("q")
        offset = 0
        refusal = InputError(f"{self.path.name} is not UTF-8 text. Save it as UTF-8.")
        try:
            with self._open() as stream:
                for line in stream:
                    if "\0" in line:
                        raise refusal
                    if _trimmed(line):
                        self._offsets.append(offset)
                    offset += len(line.encode())
        except UnicodeDecodeError:
            raise refusal from None

    def __len__(self) -> int:
        return len(self._offsets)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | list[Example]:
        positions = range(len(self))[index]
        if isinstance(positions, range):
            return list(self._read(positions))
        (example,) = self._read([positions])
        return example

    def __iter__(self) -> Iterator[Example]:
        return self._read(range(len(self)))

    def _read(self, positions: Iterable[int]) -> Iterator[Example]:
        with self._open() as stream:
            for position in positions:
                stream.seek(self._offsets[position])
                yield self._parse(_trimmed(stream.readline()), str(position + 1))

    def _open(self) -> TextIO:
        """Any line end ends a line, and stays as it is, so that bytes can be counted."""
        return self.path.open(encoding="utf-8", newline="")

    def _parse(self, line: str, number: str) -> Example:
        if self.path.suffix.lower() != ".jsonl":
            return Example(text=line, key=number)
        try:
            row = {name: value for name, value in json.loads(line).items() if value is not None}
            return Example(
                text=str(row.pop("text")),
                key=str(row.pop("item", "")) or number,
                reference=str(row.pop("reference", "")),
                label=str(row.pop("label", "")),
                fields=row,
            )
        except (ValueError, KeyError, AttributeError) as error:
            raise InputError(
                gettext(
                    'Row {number} of {name} is not a JSON object with a "text".',
                    number=number,
                    name=self.path.name,
                )
            ) from error


def _trimmed(line: str) -> str:
    return line.removeprefix("\ufeff").strip()


def read_examples(paths: Iterable[str | Path]) -> list[Example]:
    """Every example of some datasets that fit in memory."""
    return [example for path in paths for example in ExampleFile(path)]
