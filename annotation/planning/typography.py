"""What detokenising changes in a draft, and whose typography shows without it."""

from collections.abc import Iterator
from dataclasses import dataclass
from os.path import commonprefix
from typing import TypedDict

from django.utils.translation import gettext_lazy as _

from annotation.planning.survey import Survey
from metaphorum.text import detokenise

TELLS = {"spacing": _("spacing"), "quotes": _("quotation marks or ellipses")}

# A habit shows in the openings of a few hundred outputs, and the items are in random order.
_ITEMS = 200
_OPENING = 1000
_LEAST_GAP = 0.2
_AROUND = 40


class Change(TypedDict):
    """The passage around a text's first change. An input has no system."""

    item: str
    system: str
    written: str
    shown: str


@dataclass(frozen=True)
class Telltale:
    system: str
    kind: str
    share: float
    other: str
    other_share: float
    changes: list[Change]


def changes_in(survey: Survey) -> Iterator[Change]:
    """Of a draft that detokenises."""
    for item in survey.items:
        if item.input != item.written_input:
            yield _change(item.key, "", item.written_input, item.input)
        for shown, sources in item.units.items():
            for source in sources:
                if shown is not None and shown != source.text:
                    yield _change(item.key, source.system, source.text, shown)


def telltales(survey: Survey) -> Iterator[Telltale]:
    """Systems with a habit that detokenising removes, and that another has under half as often."""
    if len(survey.protocol.rated_systems) < 2:
        return
    counts: dict[str, int] = {}
    found: dict[tuple[str, str], list[Change]] = {}
    for item in survey.items[:_ITEMS]:
        for source in (source for sources in item.units.values() for source in sources):
            counts[source.system] = counts.get(source.system, 0) + 1
            # Annotators cannot see white space at the end of a text.
            written = source.text[:_OPENING].rstrip()
            shown = detokenise(written)
            for kind in _habits(written, shown):
                change = _change(item.key, source.system, written, shown)
                found.setdefault((source.system, kind), []).append(change)
    for system in sorted(counts):
        for kind in TELLS:
            shares = {name: len(found.get((name, kind), ())) / n for name, n in counts.items()}
            other = min(shares, key=shares.__getitem__)
            if shares[system] >= max(shares[other] + _LEAST_GAP, 2 * shares[other]):
                changes = found[system, kind]
                yield Telltale(system, kind, shares[system], other, shares[other], changes)
                break


def _habits(written: str, shown: str) -> Iterator[str]:
    if written.count(" ") != shown.count(" "):
        yield "spacing"
    if "".join(written.split()) != "".join(shown.split()):
        yield "quotes"


def _change(item: str, system: str, written: str, shown: str) -> Change:
    at = len(commonprefix([written, shown]))  # noqa: RUF071
    start, end = max(at - _AROUND, 0), at + _AROUND
    written, shown = (
        f"{'…' if start else ''}{text[start:end]}{'…' if text[end:] else ''}"
        for text in (written, shown)
    )
    return Change(item=item, system=system, written=written, shown=shown)
