"""Read MetaNet's conceptual mappings and frames from the Turtle file that Framester publishes."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rdflib import Graph, URIRef
from rdflib.namespace import SKOS

from generation.pairs.framenet import Word, parse_word
from metaphorum.errors import InputError
from metaphorum.wording import gettext

_BASE = "https://w3id.org/framester/"
_METAPHOR = _BASE + "metanet/metaphors/"
_FRAME = _BASE + "metanet/frames/"
_FRAMENET_FRAME = _BASE + "framenet/abox/frame/"
_LEXICAL_UNIT = _BASE + "framenet/abox/lu/"


class Mapping(NamedTuple):
    """A conceptual metaphor, such as MONEY_IS_A_LIQUID, with its two MetaNet frames."""

    target: str
    source: str
    name: str


@dataclass(frozen=True)
class MetaNet:
    """The mappings, and by MetaNet frame its words, parent frames and FrameNet frames."""

    mappings: list[Mapping]
    words: dict[str, frozenset[Word]]
    parents: dict[str, frozenset[str]]
    framenet_links: dict[str, frozenset[str]]

    def generations(self, frame: str) -> Iterator[frozenset[str]]:
        """The frame itself, then its parents, then theirs; each frame once."""
        seen: set[str] = set()
        level = frozenset([frame])
        while level:
            yield level
            seen |= level
            level = frozenset(up for name in level for up in self.parents.get(name, ())) - seen


def find_metanet(path: Path) -> Path:
    """`path` itself, or MetaNet's data file in that folder."""
    if path.is_file():
        return path
    if found := min(path.rglob("metanetdata.ttl*"), default=None):
        return found
    raise InputError(
        gettext(
            "{path} does not hold MetaNet. Give metanetdata.ttl (it may be gzipped), or the folder "
            "that holds it.",
            path=path.name,
        )
    )


def read_metanet(path: Path) -> MetaNet:
    """Read `metanetdata.ttl`. Metaphors with the same two frames count as one mapping."""
    file = find_metanet(path)
    try:
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        graph = Graph().parse(data=content.decode("utf-8-sig"), format="turtle")
    # rdflib's parser signals a file that stops mid-statement with an assertion or an index error.
    except (
        OSError,
        EOFError,
        zlib.error,
        SyntaxError,
        ValueError,
        AssertionError,
        IndexError,
    ) as error:
        raise InputError(
            gettext(
                "{file} cannot be read as Turtle in UTF-8. Download metanetdata.ttl again.",
                file=file.name,
            )
        ) from error

    def links(predicate: str, subjects: str, objects: str) -> dict[str, frozenset[str]]:
        found = defaultdict(set)
        for subject, value in graph.subject_objects(URIRef(predicate)):
            if str(subject).startswith(subjects) and str(value).startswith(objects):
                found[str(subject).removeprefix(subjects)].add(str(value).removeprefix(objects))
        return {name: frozenset(values) for name, values in found.items()}

    targets = links(_BASE + "metanet/schema/hasTargetFrame", _METAPHOR, _FRAME)
    sources = links(_BASE + "metanet/schema/hasSourceFrame", _METAPHOR, _FRAME)
    names: dict[tuple[str, str], str] = {}
    for name in sorted(targets.keys() & sources.keys()):
        for target in targets[name]:
            for source in sources[name]:
                names.setdefault((target, source), name)
    if not names:
        raise InputError(
            gettext(
                "{file} has no metaphor with a target and a source frame. Give metanetdata.ttl "
                "from Framester's MetaNet release.",
                file=file.name,
            )
        )
    units = links(_BASE + "framenet/tbox/hasLexUnit", _FRAME, _LEXICAL_UNIT)
    return MetaNet(
        mappings=sorted(Mapping(*frames, name) for frames, name in names.items()),
        words={frame: frozenset(filter(None, map(parse_word, units[frame]))) for frame in units},
        parents=links(_BASE + "schema/subsumedUnder", _FRAME, _FRAME),
        framenet_links=links(SKOS.closeMatch, _FRAME, _FRAMENET_FRAME),
    )
