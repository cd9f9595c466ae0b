"""Read FrameNet: the XML release (as ICSI and NLTK publish it), or a flat export of it."""

import csv
import gzip
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from metaphorum.errors import InputError
from metaphorum.wording import gettext

_NAMESPACE = "{http://framenet.icsi.berkeley.edu}"
_XML_MARKER = "frRelation.xml"
_FLAT_MARKER = "exemplars.jsonl.gz"
_UNIT_NAME = re.compile(r"([a-z]+)(?:[ _]?\[.*\]|[ _]?\(.*\))?\.(v|n|a|adj)")


class Word(NamedTuple):
    """A one-word lexical unit: a lemma and its part of speech, `v`, `n` or `a`."""

    lemma: str
    pos: str


class Exemplar(NamedTuple):
    """An annotated sentence in which `text[start:end]` is a form of `word` that evokes `frame`."""

    frame: str
    word: Word
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class FrameNet:
    """Frames by name, with their words, their directly related frames and their examples."""

    words: dict[str, frozenset[Word]]
    neighbours: dict[str, frozenset[str]]
    examples: list[Exemplar]


def parse_word(unit_name: str) -> Word | None:
    """`steer.v` as a Word; None for phrases and other parts of speech, which fill no one slot."""
    match = _UNIT_NAME.fullmatch(unit_name)
    return Word(match[1], match[2][0]) if match else None


def find_framenet(folder: Path) -> Path:
    """The folder, at or under `folder`, that holds FrameNet's files."""
    for marker in (_XML_MARKER, _FLAT_MARKER):
        if found := min(folder.rglob(marker), default=None):
            return found.parent
    raise InputError(
        gettext(
            "{folder} does not hold FrameNet. Give the unpacked release: the folder with "
            "{xml_marker}, frame/ and lu/.",
            folder=folder.name,
            xml_marker=_XML_MARKER,
        )
    )


def read_framenet(folder: Path) -> FrameNet:
    """Read the frames, relations and lexicographic examples found under `folder`."""
    root = find_framenet(folder)
    release = _XmlRelease(root) if (root / _XML_MARKER).exists() else _FlatExport(root)
    try:
        words = {
            frame: frozenset(filter(None, map(parse_word, units)))
            for frame, units in release.frames()
        }
        neighbours = defaultdict(set)
        for first, second in release.relations():
            neighbours[first].add(second)
            neighbours[second].add(first)
        examples = sorted(release.examples())
    except (OSError, EOFError, zlib.error, KeyError, ValueError, ElementTree.ParseError) as error:
        raise InputError(
            gettext(
                "FrameNet in {folder} is damaged or incomplete ({error}). Unpack it again.",
                folder=folder.name,
                error=error,
            )
        ) from error
    if not words or not examples:
        raise InputError(
            gettext(
                "FrameNet in {folder} has no frames or no example sentences. Give the whole "
                "release, with its frame/ and lu/ folders.",
                folder=folder.name,
            )
        )
    return FrameNet(words, {frame: frozenset(near) for frame, near in neighbours.items()}, examples)


def _parse(path: Path) -> ElementTree.Element:
    # Expat expands no external entity and limits the growth of internal ones.
    return ElementTree.parse(path).getroot()


@dataclass(frozen=True)
class _XmlRelease:
    root: Path

    def frames(self) -> Iterator[tuple[str, list[str]]]:
        for path in self.root.glob("frame/[!.]*.xml"):
            frame = _parse(path)
            # NLTK's reader also leaves out the units that FrameNet marks as a problem.
            units = frame.iterfind(f"{_NAMESPACE}lexUnit[@status!='Problem']")
            yield frame.attrib["name"], [unit.attrib["name"] for unit in units]

    def relations(self) -> Iterator[tuple[str, str]]:
        for relation in _parse(self.root / _XML_MARKER).iter(f"{_NAMESPACE}frameRelation"):
            yield relation.attrib["superFrameName"], relation.attrib["subFrameName"]

    def examples(self) -> Iterator[Exemplar]:
        targets = f".//{_NAMESPACE}layer[@name='Target']/{_NAMESPACE}label[@start]"
        for path in self.root.glob("lu/[!.]*.xml"):
            unit = _parse(path)
            if not (word := parse_word(unit.attrib["name"])):
                continue
            for sentence in unit.iter(f"{_NAMESPACE}sentence"):
                # FrameNet's end offsets are inclusive.
                spans = {
                    (int(label.attrib["start"]), int(label.attrib["end"]) + 1)
                    for label in sentence.iterfind(targets)
                }
                if len(spans) == 1:
                    text = sentence.findtext(f"{_NAMESPACE}text", "")
                    yield Exemplar(unit.attrib["frame"], word, text.rstrip(), *spans.pop())


@dataclass(frozen=True)
class _FlatExport:
    root: Path

    def frames(self) -> Iterator[tuple[str, list[str]]]:
        with gzip.open(self.root / "frames.jsonl.gz") as lines:
            for row in map(json.loads, lines):
                yield row["frame"], row["lexical_units"]

    def relations(self) -> Iterator[tuple[str, str]]:
        with (self.root / "relations.tsv").open(encoding="utf-8-sig", newline="") as lines:
            for row in csv.DictReader(lines, delimiter="\t"):
                yield row["super_frame"], row["sub_frame"]

    def examples(self) -> Iterator[Exemplar]:
        with gzip.open(self.root / _FLAT_MARKER) as lines:
            for row in map(json.loads, lines):
                spans = {(start, end) for start, end in row["target"]}
                if len(spans) == 1 and (word := parse_word(row["lu"])):
                    yield Exemplar(row["frame"], word, row["text"].rstrip(), *spans.pop())
