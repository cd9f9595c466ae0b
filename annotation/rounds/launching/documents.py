"""Rounds on documents: one system's version at a time, with its segments in order.

A segment is judged in its context, where the same words can be right for one system and wrong for
another. So systems share units only where their versions of the whole document are the same.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, tee
from typing import NamedTuple

from django.db.models import Max, Min, QuerySet

from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus, Surroundings
from annotation.rounds.launching.designs import shown_units
from annotation.rounds.launching.ordering import (
    ITEM_GAP,
    TASK_GAP,
    latin_rows,
    ordered_units,
    shuffled_rows,
    start_among_remaining,
)
from annotation.rounds.launching.sampling import PlannedItem, Source, documents_in, draw, plan_items
from annotation.rounds.launching.waves import Wave
from annotation.rounds.models import DocumentVersion, Round, Task, Unit
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.models import Item

# Between two versions there is room for those of late systems.
_VERSION_GAP = 1 << 18
_DOCUMENTS_SHUFFLED = 50
_UNITS_PER_STEP = 1000


class PlannedUnit(NamedTuple):
    item: PlannedItem
    segment: int
    text: str | None
    sources: list[Source]


@dataclass
class Version:
    segments: list[list[str | None]]
    """As `DocumentVersion` stores them."""
    units: list[PlannedUnit] = field(default_factory=list)
    systems: list[str] = field(default_factory=list)

    def stimuli(self) -> Iterator[Stimulus]:
        for unit in self.units:
            alone = Stimulus.of(unit.item.input, unit.text, unit.item.context)
            yield replace(alone, surroundings=Surroundings.of(self.segments, unit.segment))


@dataclass
class Document:
    name: str
    """Empty for an item that is from no document."""
    items: list[PlannedItem]
    """Those that are asked about. The others are only shown around them."""
    versions: list[Version]


class Home(NamedTuple):
    """Where an item stands in a document. `whole` is empty for one that is from none."""

    item: PlannedItem
    whole: Sequence[Sequence[str | None]] = ()
    segment: int = 0


def is_on_documents(round: Round) -> bool:
    return bool(documents_in(round.dataset, round.protocol))


def planned_documents(
    round: Round, protocol: Protocol, items: Iterable[PlannedItem], *, late: str = ""
) -> Iterator[Document]:
    """`items` has each document's items next to one another.

    A `late` system's version has the inputs of the earlier ones, even if the dataset has grown.
    """
    members = documents_in(round.dataset, protocol)
    systems = [late] if late else protocol.rated_systems
    for _key, group in groupby(items, key=lambda item: item.document or item.id):
        asked = list(group)
        name, known = asked[0].document, {item.id: item for item in asked}
        ids = members.get(name) or list(known)
        others = plan_items(round.dataset, protocol, [id for id in ids if id not in known], systems)
        known |= {item.id: item for item in others}
        whole = [known[id] for id in ids]
        if late and (first := _stored(round, name).first()):
            inputs = {key: input for key, input, _output in first.segments}
            if all(item.key in inputs for item in asked):
                whole = [replace(i, input=inputs[i.key]) for i in whole if i.key in inputs]
        yield Document(name, asked, versions_of(protocol, whole, {i.id for i in asked}, systems))


def planned_stimuli(
    round: Round, protocol: Protocol, items: Iterable[PlannedItem], total: int
) -> Iterator[tuple[list[PlannedItem], list[Stimulus]]]:
    """A draft's first items of `total`, singly or by document, with what annotators would see."""
    if not is_on_documents(round):
        yield from (([item], shown) for item, shown in shown_units(protocol, items, total))
    elif protocol.lineup:
        homes, ahead = tee(among_inputs(round, protocol, items))
        drawn = shown_units(protocol, (home.item for home in ahead), total)
        for home, (item, lineups) in zip(homes, drawn, strict=True):
            around = Surroundings.of(home.whole, home.segment)
            yield [item], [replace(shown, surroundings=around) for shown in lineups]
    else:
        for document in planned_documents(round, protocol, items):
            yield document.items, [shown for each in document.versions for shown in each.stimuli()]


def among_inputs(
    round: Round, protocol: Protocol, items: Iterable[PlannedItem], *, late: bool = False
) -> Iterator[Home]:
    """For line-ups. Their texts have several systems, so only inputs stand around them."""
    if not is_on_documents(round):
        yield from map(Home, items)
        return
    if late:
        items = sorted(items, key=lambda item: item.document)
    system = protocol.systems[-1] if late else ""
    for document in planned_documents(round, protocol, items, late=system):
        (version,) = document.versions
        whole = version.segments if document.name else ()
        yield from (Home(unit.item, whole, unit.segment) for unit in version.units)


def homes_of(round: Round, inputs: Iterable[str]) -> dict[str, Home]:
    """For gold: those of the inputs that are segments, each in a random version of its document."""
    protocol = round.protocol
    segments = [id for ids in documents_in(round.dataset, protocol).values() for id in ids]
    if not segments:
        return {}
    same = Item.objects.filter(dataset=round.dataset, text__in=set(inputs))
    found = set(same.values_list("id", flat=True))
    ids = [id for id in segments if id in found]
    items = plan_items(round.dataset, protocol, ids, protocol.rated_systems)
    options = [
        (draw(protocol.seed, unit.item.key, *version.systems), unit, version)
        for document in planned_documents(round, protocol, items)
        for version in document.versions
        for unit in version.units
    ]
    return {
        unit.item.written_input: Home(unit.item, version.segments, unit.segment)
        for _lot, unit, version in sorted(options, key=lambda option: option[0])
    }


def add_documents(
    wave: Wave,
    items: Iterable[PlannedItem],
    rng: random.Random,
    frontier: int,
    progress: Callable[[int], object],
) -> int:
    """Returns the number of new units. A later wave's documents are mixed among those ahead."""
    round, protocol = wave.round, wave.round.protocol
    rows = latin_rows(protocol.rated_systems * protocol.outputs_per_item, rng)
    number = done = units = 0
    for chunk in chunks(planned_documents(round, protocol, items), _DOCUMENTS_SHUFFLED):
        placed = []
        for document, row in zip(chunk, shuffled_rows(rows, len(chunk), rng), strict=True):
            number += 1
            start = number * ITEM_GAP
            if wave.number > 1:
                start = start_among_remaining(frontier, round.last_position, rng)
            versions = dict(enumerate(document.versions))
            order = ordered_units({n: each.systems for n, each in versions.items()}, row, rng)
            for slot, version in enumerate(versions[n] for n in order):
                turns = (screen * len(order) + slot for screen in range(len(protocol.screens)))
                placed.append((document, version, [start + n * _gap(version) for n in turns]))
        units += _write(wave, chunk, placed)
        progress(done := done + sum(len(document.items) for document in chunk))
    return units


def add_late_versions(
    wave: Wave, protocol: Protocol, items: Iterable[PlannedItem], rng: random.Random, frontier: int
) -> int:
    """A version that the round has already shares its units. Others hide among those ahead."""
    round, units = wave.round, 0
    together = sorted(items, key=lambda item: item.document)
    documents = planned_documents(round, protocol, together, late=protocol.systems[-1])
    for chunk in chunks(documents, _DOCUMENTS_SHUFFLED):
        placed = []
        for document in chunk:
            ahead = _runs_ahead(round, document, frontier)
            for version in document.versions:
                if _share(wave, document, version):
                    continue
                elsewhere = start_among_remaining(frontier, round.last_position, rng)
                starts = [
                    _between(ahead[screen], version, rng) or elsewhere + screen * _gap(version)
                    for screen in range(len(protocol.screens))
                ]
                placed.append((document, version, starts))
        units += _write(wave, chunk, placed)
    return units


def versions_of(
    protocol: Protocol, whole: Sequence[PlannedItem], asked: set[int], systems: Sequence[str]
) -> list[Version]:
    """With several outputs an item, a system has a version of its first, one of its second, …"""
    if protocol.is_labelling or protocol.lineup:
        units = [PlannedUnit(item, n, None, []) for n, item in enumerate(whole) if item.id in asked]
        return [Version([[item.key, item.input, None] for item in whole], units)]
    written: dict[tuple[str, int], dict[int, tuple[str, Source]]] = defaultdict(dict)
    for place, item in enumerate(whole):
        texts = [(text or "", source) for text, own in item.units.items() for source in own]
        texts += [(protocol.as_shown(copy.text), copy) for copy in item.unrated_copies]
        for system in systems:
            own = sorted((t for t in texts if t[1].system == system), key=lambda t: t[1].rank)
            for nth, output in enumerate(own):
                written[system, nth][place] = output
    alike = defaultdict(list)
    for (system, _nth), outputs in written.items():
        alike[tuple((place, text) for place, (text, _) in outputs.items())].append(
            (system, outputs)
        )
    versions = []
    for shown, writers in alike.items():
        text_at = dict(shown)
        version = Version([[i.key, i.input, text_at.get(n)] for n, i in enumerate(whole)])
        version.systems = [system for system, _outputs in writers]
        for place, text in shown:
            sources = [outputs[place][1] for _system, outputs in writers]
            rated = [source for source in sources if protocol.rate_copies or not source.is_copy]
            if rated and whole[place].id in asked:
                version.units.append(PlannedUnit(whole[place], place, text, rated))
        if version.units:
            versions.append(version)
    return versions


def _gap(version: Version) -> int:
    return _VERSION_GAP + 8 * TASK_GAP * len(version.segments)


def _stored(round: Round, name: str) -> QuerySet[DocumentVersion]:
    return DocumentVersion.objects.of(round).filter(name=name).order_by("-id")


def _share(wave: Wave, document: Document, version: Version) -> bool:
    """Credits the system with the units of an equal version, if the round has all of them."""
    same = [v.pk for v in _stored(wave.round, document.name) if v.segments == version.segments]
    units = Unit.objects.of(wave.round)
    if document.name:
        units = units.filter(version__in=same)
    else:
        units = units.filter(item=document.items[0].id)
    known = {(item, text): id for id, item, text in units.values_list("id", "item", "output")}
    if any((unit.item.id, unit.text) not in known for unit in version.units):
        return False
    with wave.step():
        wave.add_outputs(
            [
                (known[unit.item.id, unit.text], unit.item.key, source)
                for unit in version.units
                for source in unit.sources
            ]
        )
    return True


def _runs_ahead(
    round: Round, document: Document, frontier: int
) -> dict[int, list[tuple[int, int]]]:
    """By screen, the first and last position of each version that nobody has begun."""
    runs = defaultdict(list)
    units = Unit.objects.filter(item=document.items[0].id, round=round)
    if document.name:
        units = Unit.objects.filter(version__in=_stored(round, document.name))
    tasks = Task.objects.filter(unit__in=units, retired=False, wave__lte=round.wave)
    version = "unit__version" if document.name else "unit"
    spans = tasks.values_list("screen", version).annotate(Min("position"), Max("position"))
    for screen, _version, first, last in spans.order_by(version, "screen"):
        if first - _VERSION_GAP > frontier:
            runs[screen].append((first, last))
    return runs


def _between(runs: list[tuple[int, int]], version: Version, rng: random.Random) -> int | None:
    """A random start before, between or after the given versions."""
    if not runs:
        return None
    gap = _gap(version)
    edge = rng.choice([*(first - gap // 2 for first, _last in runs), max(runs)[1] + gap // 4])
    return edge + rng.randrange(gap // 4)


def _write(
    wave: Wave, documents: list[Document], placed: list[tuple[Document, Version, list[int]]]
) -> int:
    """Each version has the position of its first task on each screen."""
    named = [(document.name, version.segments) for document, version, _ in placed if document.name]
    copies = [(None, i.key, copy) for d in documents for i in d.items for copy in i.unrated_copies]
    with wave.step():
        version_ids = iter(wave.add_versions(named))
        wave.add_outputs(copies)
    rows = []
    for document, version, starts in placed:
        version_id = next(version_ids) if document.name else None
        rows += [(unit, version_id, starts) for unit in version.units]
    for chunk in chunks(rows, _UNITS_PER_STEP):
        with wave.step():
            ids = wave.add_units(
                [(unit.item, unit.text) for unit, _id, _starts in chunk],
                [(id, unit.segment if id else None) for unit, id, _starts in chunk],
            )
            outputs, tasks = [], []
            for id, (unit, _version_id, starts) in zip(ids, chunk, strict=True):
                outputs += [(id, unit.item.key, source) for source in unit.sources]
                tasks += [(id, s, at + unit.segment * TASK_GAP) for s, at in enumerate(starts)]
            wave.add_outputs(outputs)
            wave.add_tasks(tasks)
    return len(rows)
