"""Filling a wave with line-ups: a unit for each text, and one with tasks for each group."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from annotation.protocol.lineup import Lineup
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.launching.designs import (
    Draw,
    Meeting,
    blocks_of_items,
    entries_of,
    screens_of,
)
from annotation.rounds.launching.documents import Home, among_inputs
from annotation.rounds.launching.ordering import ITEM_GAP, TASK_GAP, start_among_remaining
from annotation.rounds.launching.sampling import PlannedItem
from annotation.rounds.launching.waves import NewLineup, NewPairing, Wave
from annotation.rounds.models import DocumentVersion, Member, SampledOutput, Task, Unit
from metaphorum.corpora.bulk import chunks

_LINEUPS_PER_STEP = 1000


@dataclass
class _Stored:
    """What the round has of one item."""

    units: dict[str, int] = field(default_factory=dict)
    """By text."""
    entries: dict[str, list[str]] = field(default_factory=dict)
    lineups: dict[frozenset[int], int] = field(default_factory=dict)
    """By the units of their members."""
    ahead: list[int] = field(default_factory=list)
    """The positions of its tasks that nobody has reached."""


class LineupWriter:
    def __init__(self, wave: Wave, lineup: Lineup, rng: random.Random, frontier: int) -> None:
        self._wave, self._lineup, self._rng, self._frontier = wave, lineup, rng, frontier
        self._protocol, self._starts = wave.round.protocol, 0
        # The document that is being written: its name, its version's ID, and its next position.
        self._document, self._version_id, self._position = "", 0, 0

    def add_outputs(
        self,
        items: Iterable[PlannedItem],
        draw: Draw,
        progress: Callable[[int], object],
        *,
        late: bool = False,
    ) -> int:
        """Returns the number of new line-ups. `late` items hold a late system's outputs alone."""
        wave, done, added = self._wave, 0, 0
        per_item = len(self._protocol.rated_systems) ** 2 // 2
        placed = among_inputs(wave.round, draw.protocol, items, late=late)
        for homes in chunks(placed, max(_LINEUPS_PER_STEP // per_item, 1)):
            chunk = [home.item for home in homes]
            stored = self._stored(chunk) if late else defaultdict[int, _Stored](_Stored)
            drawn = [draw.meetings(stored[item.id].entries | entries_of(item)) for item in chunk]
            with wave.step():
                new = [(i, t) for i in chunk for t in i.units if t not in stored[i.id].units]
                for (item, text), unit_id in zip(new, wave.add_units(new), strict=True):
                    stored[item.id].units[text or ""] = unit_id
                wave.add_outputs(
                    [
                        (stored[item.id].units[text or ""], item.key, source)
                        for item in chunk
                        for text, sources in item.units.items()
                        for source in sources
                    ]
                )
                added += self._write(zip(homes, drawn, strict=True), stored)
            progress(done := done + len(chunk))
        return added

    def _write(
        self, drawn: Iterable[tuple[Home, list[Meeting]]], stored: dict[int, _Stored]
    ) -> int:
        lineups, positions, pairings = [], [], []
        for home, meetings in drawn:
            item, own = home.item, stored[home.item.id]
            start = self._start_for(home, len(meetings) * len(self._protocol.screens))
            segment = (self._version_id, home.segment) if home.whole else (None, None)
            for place, meeting in enumerate(meetings):
                units = [own.units[text] for text in meeting.texts]
                pairs = list(_pairings(item.key, meeting, own.units))
                shown = meeting.stimulus(item)
                screens = screens_of(self._protocol, shown)
                known = own.lineups.get(frozenset(units))
                if known or len(units) == 1:
                    pairings += [(known if len(units) > 1 else None, pair) for pair in pairs]
                    pairs = []
                if screens and not known:
                    lineups.append(NewLineup(item.id, item.key, shown, units, pairs, segment))
                    at = {s: start + (s * len(meetings) + place) * TASK_GAP for s in screens}
                    positions.append({s: self._beside(own.ahead) or at[s] for s in screens})
        self._wave.add_pairings(pairings)
        return self._add(lineups, positions)

    def add_plain_items(
        self, items: Iterable[PlannedItem], progress: Callable[[int], object]
    ) -> int:
        """Added items meet some of the earlier ones too, which puts all on one scale."""
        wave = self._wave
        shown: dict[int, Stimulus] = {}
        for chunk in chunks(items):
            with wave.step():
                unit_ids = wave.add_units([(item, None) for item in chunk])
            shown |= {
                unit_id: Stimulus.of(item.input, None, item.context)
                for unit_id, item in zip(unit_ids, chunk, strict=True)
            }
            progress(len(shown))
        earlier = Unit.objects.of(wave.round).texts().order_by("id")
        ids, size = list(earlier.values_list("id", flat=True)), self._lineup.size or 4
        company = self._rng.sample(ids, min(len(ids), max(len(shown), size)))
        new = set(shown)
        shown |= {id: unit.stimulus for id, unit in Unit.objects.in_bulk(company).items()}
        blocks = blocks_of_items(self._protocol, self._lineup, sorted(shown), self._rng)
        added = 0
        for chunk_of_blocks in chunks(filter(new.intersection, blocks), _LINEUPS_PER_STEP):
            lineups = [
                NewLineup(None, "", Stimulus.side_by_side([shown[id] for id in block]), block)
                for block in chunk_of_blocks
            ]
            screens = range(len(self._protocol.screens))
            starts = [self._next_start() for _lineup in lineups]
            with wave.step():
                added += self._add(lineups, [{s: at + s for s in screens} for at in starts])
        return added

    def _add(self, lineups: Sequence[NewLineup], positions: Sequence[dict[int, int]]) -> int:
        """`positions` has those of each line-up's tasks, by screen."""
        placed = zip(self._wave.add_lineups(lineups), positions, strict=True)
        self._wave.add_tasks([(id, *task) for id, tasks in placed for task in tasks.items()])
        return len(lineups)

    def _beside(self, positions: list[int]) -> int | None:
        return self._rng.choice(positions) + self._rng.choice((-1, 1)) if positions else None

    def _start_for(self, home: Home, tasks: int) -> int:
        """A document's segments follow one another, and share its stored inputs."""
        if not home.whole:
            return self._next_start()
        if (name := home.item.document) != self._document:
            stored = DocumentVersion.objects.of(self._wave.round).filter(name=name)
            same = [version.pk for version in stored if version.segments == home.whole]
            self._version_id = (same or self._wave.add_versions([(name, home.whole)]))[0]
            self._document, self._position = name, self._next_start()
        # One more leaves room for a late system's line-ups between two segments.
        start, self._position = self._position, self._position + (tasks + 1) * TASK_GAP
        return start

    def _next_start(self) -> int:
        if self._wave.number > 1:
            return start_among_remaining(self._frontier, self._wave.round.last_position, self._rng)
        self._starts += 1
        return self._starts * ITEM_GAP

    def _stored(self, items: Sequence[PlannedItem]) -> dict[int, _Stored]:
        round, ids = self._wave.round, [item.id for item in items]
        stored: dict[int, _Stored] = defaultdict(_Stored)
        outputs = SampledOutput.objects.of(round).filter(unit__item__in=ids).order_by("rank")
        for item_id, unit_id, text, system in outputs.values_list(
            "unit__item", "unit", "unit__output", "system"
        ):
            stored[item_id].units[text] = unit_id
            stored[item_id].entries.setdefault(system, []).append(text)
        members = defaultdict(set)
        rows = Member.objects.of(round).filter(unit__item__in=ids)
        for item_id, lineup_id, unit_id in rows.values_list("unit__item", "lineup", "unit"):
            members[item_id, lineup_id].add(unit_id)
        for (item_id, lineup_id), units in members.items():
            stored[item_id].lineups[frozenset(units)] = lineup_id
        tasks = Task.objects.of(round).filter(unit__item__in=ids, position__gt=self._frontier + 1)
        for item_id, position in tasks.order_by("id").values_list("unit__item", "position"):
            stored[item_id].ahead.append(position)
        return stored


def _pairings(item_key: str, meeting: Meeting, units: dict[str, int]) -> Iterator[NewPairing]:
    for pair in meeting.pairs:
        a, b = sorted(pair, key=lambda entry: meeting.texts.index(entry[1]))
        yield NewPairing(item_key, a[0], b[0], units[a[1]], units[b[1]])
