"""Bringing a launched round into line with corrected texts, or with outputs that came late.

A unit never changes, as answers rest on what it showed. The items are planned afresh, and each
planned unit that shows exactly what a stored one does is that unit. The others are new, and the
stored units that are left over are withdrawn.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, product
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from annotation.protocol.lineup import Lineup
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.launching.building import frontier_of, items_at_launch, rng_for
from annotation.rounds.launching.designs import Draw, Entry, Meeting, entries_of, rng_of, screens_of
from annotation.rounds.launching.documents import versions_of
from annotation.rounds.launching.ordering import TASK_GAP, start_among_remaining
from annotation.rounds.launching.sampling import (
    PlannedItem,
    Source,
    document_of,
    documents_in,
    draws_documents,
    plan_items,
)
from annotation.rounds.launching.size import item_keys
from annotation.rounds.launching.waves import NewLineup, NewPairing, Wave
from annotation.rounds.models import (
    Assignment,
    DocumentVersion,
    Flag,
    Member,
    Pairing,
    ReservedPlace,
    Round,
    SampledOutput,
    Task,
    Unit,
)
from annotation.rounds.observations import members_by_lineup
from metaphorum.corpora.bulk import chunks, delete_rows, listed
from metaphorum.corpora.corrections import Correction, ItemState
from metaphorum.corpora.models import Batch, Item, Output
from metaphorum.errors import InputError

State = Assignment.State
_Pairs = list[tuple[Entry, Entry]]

_ITEMS_AT_ONCE = 300
_UNITS_PER_STEP = 1000


def items_with_late_outputs(round: Round) -> set[int]:
    """The round's items on which one of its systems has fewer outputs in it than it could have."""
    batches = Batch.objects.filter(
        dataset=round.dataset_id, published=True, touched_at__gt=round.created_at
    )
    later = list(batches.values_list("id", flat=True))
    if round.imported or round.is_draft or not later:
        return set()
    taken = SampledOutput.objects.of(round).filter(output__isnull=False)
    outputs = Output.objects.filter(batch__in=later, system__name__in=round.protocol.systems)
    left = outputs.order_by().exclude(pk__in=taken.values("output"))
    if not (places := set(left.values_list("item", "item__key", "system__name"))):
        return set()
    keys = item_keys(round)
    sizes = taken.order_by().values_list("item_key", "system").annotate(n=Count("id"))
    full = {row[:2] for row in sizes.filter(n__gte=round.protocol.outputs_per_item).iterator()}
    return {id for id, key, system in places if key in keys and (key, system) not in full}


def check_not_held(tasks: QuerySet[Task]) -> None:
    if tasks.filter(Exists(ReservedPlace.objects.filter(task=OuterRef("pk"), held__gt=0))).exists():
        raise InputError(_("A marketplace still holds places on these units. End that work first."))


def retire_tasks(round: Round, unit_ids: list[int], *, before_wave: int) -> None:
    """Their answers no longer count, and one that is still on a screen will be surplus."""
    units = listed(unit_ids)
    tasks = Task.objects.filter(unit__in=units, wave__lt=before_wave, retired=False)
    check_not_held(tasks)
    assignments = Assignment.objects.filter(task__in=tasks)
    assignments.filter(state__in=[State.COUNTED, State.EXCLUDED]).update(state=State.RELABELLED)
    assignments.filter(state=State.LEASED).update(state=State.EXPIRED)
    tasks.update(retired=True, quota=0, taken=0, done=0)
    round.overrides.filter(unit__in=units).update(current=False)


@dataclass(eq=False)
class _Version:
    name: str
    segments: Sequence[Sequence[Any]]
    id: int = 0


_Place = tuple[_Version | None, int | None]
_NOWHERE: _Place = (None, None)


@dataclass(eq=False)
class _Unit:
    """A stored unit, or a planned one that has no ID yet."""

    shown: Stimulus
    item_id: int | None
    place: _Place = _NOWHERE
    id: int = 0
    item: PlannedItem | None = None
    members: Sequence["_Unit"] = ()

    @property
    def identity(self) -> tuple[object, ...]:
        """The slots of a line-up are drawn, and make no other unit of it."""
        return self.item_id, self.place, frozenset(self.members) or self.shown


@dataclass
class _Stored:
    """What the round has of some items."""

    units: dict[int, _Unit] = field(default_factory=dict)
    # By item's key, system and rank: the row's ID, its unit, its output's ID and `is_copy`.
    outputs: dict[tuple[str, str, int], tuple[int, _Unit | None, int | None, bool]] = field(
        default_factory=dict
    )
    # By item's key: the row's ID, its line-up, and each system with its unit.
    pairings: dict[str, list[tuple[int, _Unit | None, list[tuple[str, _Unit]]]]] = field(
        default_factory=lambda: defaultdict(list)
    )


class Revision:
    """Making one only reads. `write` fills a wave, and `publish` belongs in its last step."""

    def __init__(self, round: Round, correction: Correction, late: Collection[int] = ()) -> None:
        self.round, self._protocol, self._correction = round, round.protocol, correction
        self._wave_before = round.wave
        self._versions: dict[str, _Version] = {}
        self._version_by_id: dict[int, _Version] = {}
        self._new: list[_Unit] = []
        self._new_outputs: list[tuple[_Unit | None, str, Source]] = []
        self._new_pairings: list[tuple[_Unit | None, str, list[tuple[str, _Unit]]]] = []
        self._left: dict[int, _Unit] = {}
        self._left_outputs: list[int] = []
        self._left_pairings: list[int] = []
        self.added_outputs = 0
        systems = self._protocol.systems
        touched = {edit.item_id for edit in correction.outputs.values() if edit.system in systems}
        if touched := touched.union(correction.items, late):
            for lot in self._lots(touched):
                self._revise(lot)
        if self._protocol.lineup and self._protocol.is_labelling and self._left:
            self._revise_blocks()
        for ids in chunks(self._left):
            check_not_held(Task.objects.filter(unit__in=ids))

    def __bool__(self) -> bool:
        return any((self._new, self._new_outputs, self._left, self._left_outputs))

    @cached_property
    def item_keys(self) -> set[str]:
        return item_keys(self.round)

    def _is_asked(self, unit: _Unit) -> bool:
        return bool(unit.members) == bool(self._protocol.lineup)

    @property
    def added(self) -> int:
        return sum(map(self._is_asked, self._new))

    @property
    def withdrawn(self) -> int:
        return sum(map(self._is_asked, self._left.values()))

    @property
    def new_texts(self) -> int:
        return sum(not unit.members for unit in self._new)

    @property
    def answers(self) -> int:
        """The completed tasks that stop counting."""
        counted = Assignment.objects.filter(state=State.COUNTED)
        return sum(counted.filter(task__unit__in=ids).count() for ids in chunks(self._left))

    @property
    def detail(self) -> str:
        return f"{self.withdrawn} units withdrawn, {self.added} new units"

    def _selects(self, item: ItemState | None) -> bool:
        return item is not None and self._protocol.selects({"label": item.label, **item.fields})

    def _lots(self, touched: set[int]) -> Iterator[list[tuple[str, list[int]]]]:
        """Documents, and single items under no name. Each has the IDs of the items to be seen."""
        protocol, edits = self._protocol, self._correction.items
        before = documents_in(self.round.dataset, protocol)
        home = {id: name for name, ids in before.items() for id in ids}
        names = {home[id] for id in touched if id in home}
        for id, edit in edits.items() if draws_documents(protocol) else ():
            home[id] = document_of(protocol, edit.after.fields) if edit.after else ""
            names.add(home[id])
        groups = defaultdict(list)
        for id in sorted(touched.union(*(before.get(name, ()) for name in names))):
            groups[home.get(id) or id].append(id)
        lot, size = [], 0
        for name, ids in groups.items():
            lot.append((name if isinstance(name, str) else "", ids))
            if (size := size + len(ids)) >= _ITEMS_AT_ONCE:
                yield lot
                lot, size = [], 0
        yield lot

    def _version(self, name: str, segments: Sequence[Sequence[Any]], id: int = 0) -> _Version:
        return self._versions.setdefault(json.dumps([name, segments]), _Version(name, segments, id))

    def _stored(self, keys: dict[int, str]) -> _Stored:
        stored, wave = _Stored(), self.round.wave
        units = Unit.objects.of(self.round).filter(item__in=keys)
        versions = DocumentVersion.objects.filter(pk__in=units.values("version"))
        for row in versions.order_by("id"):
            self._version_by_id[row.pk] = self._version(row.name, row.segments, row.pk)
        for unit in units.order_by("id"):
            place = (self._version_by_id.get(unit.version_id), unit.segment)
            stored.units[unit.pk] = _Unit(unit.stimulus, unit.item_id, place, unit.pk)
        live = {"withdrawn": False, "wave__lte": wave}
        members = Member.objects.filter(lineup__in=units, **live).order_by("slot")
        for lineup, text in members.values_list("lineup", "unit"):
            stored.units[lineup].members = [*stored.units[lineup].members, stored.units[text]]
        sampled = SampledOutput.objects.filter(unit__in=units, **live).values_list(*_SAMPLED)
        copies = (row for key in keys.values() for row in self._copies.get(key, ()))
        for key, system, rank, id, unit_id, output, is_copy in chain(sampled, copies):
            stored.outputs[key, system, rank] = (id, stored.units.get(unit_id), output, is_copy)
        for pair in Pairing.objects.filter(unit_a__in=units, **live).order_by("id"):
            sides = [
                (pair.system_a, stored.units[pair.unit_a_id]),
                (pair.system_b, stored.units[pair.unit_b_id]),
            ]
            stored.pairings[pair.item_key].append(
                (pair.pk, stored.units.get(pair.lineup_id), sides)
            )
        return stored

    @cached_property
    def _copies(self) -> dict[str, list[tuple[Any, ...]]]:
        """The outputs that are not rated, which no unit leads to."""
        found = defaultdict(list)
        for row in SampledOutput.objects.of(self.round).filter(unit=None).values_list(*_SAMPLED):
            found[row[0]].append(row)
        return found

    def _revise(self, lot: list[tuple[str, list[int]]]) -> None:
        protocol, edits = self._protocol, self._correction.items
        every = Item.objects.filter(pk__in=[id for _name, ids in lot for id in ids])
        keys = dict(every.values_list("id", "key"))
        asked = {id for id, key in keys.items() if key in self.item_keys}
        if not asked:
            return
        stored = self._stored(keys)
        # An item that joined a document since launch was not seen around the others.
        around = {unit.place[0] for unit in stored.units.values()}
        seen = {segment[0] for version in around if version for segment in version.segments}
        staying = [
            id
            for id, key in keys.items()
            if (self._selects(edits[id].after) if id in edits else id in asked or key in seen)
        ]
        picked = {output for _id, _unit, output, _copy in stored.outputs.values() if output}
        planned = plan_items(
            self.round.dataset,
            protocol,
            staying,
            protocol.rated_systems,
            correction=self._correction,
            picked=picked,
        )
        items = {item.id: item for item in planned}
        self._keep_as_launched(items, stored)
        matching = _Matching(stored, self._new)
        for name, ids in lot:
            whole = [items[id] for id in ids if id in items]
            for item, text, sources, place in self._texts(name, whole, asked):
                unit = _Unit(Stimulus.of(item.input, text, item.context), item.id, item=item)
                unit.place = _NOWHERE if protocol.lineup else place
                if protocol.lineup and not protocol.is_labelling:
                    self._revise_lineups(item, place, matching)
                elif sources:
                    for source in sources:
                        self._credit(item, source, unit, matching)
                else:
                    matching.find(unit)
            for item in (item for item in whole if item.id in asked):
                for copy in item.unrated_copies:
                    self._credit(item, copy, None, matching)
        self._left |= {id: unit for id, unit in stored.units.items() if unit not in matching.used}
        self._left_outputs += [
            row[0] for row in stored.outputs.values() if row[0] not in matching.outputs
        ]
        pairings = chain.from_iterable(stored.pairings.values())
        self._left_pairings += [row[0] for row in pairings if row[0] not in matching.pairings]

    def _keep_as_launched(self, items: dict[int, PlannedItem], stored: _Stored) -> None:
        """A later release may tidy a text otherwise, which is no reason to rate it again."""
        for unit in stored.units.values():
            if unit.item_id in items and unit.item_id not in self._correction.items:
                item = items[unit.item_id]
                item.input, item.context = unit.shown.input, list(unit.shown.context)
        for item in items.values():
            planned, item.units = item.units, {None: []} if None in item.units else {}
            for text, sources in planned.items():
                for source in sources:
                    row = stored.outputs.get((item.key, source.system, source.rank))
                    id = source.output_id
                    is_same = id is not None and id not in self._correction.outputs
                    shown = row[1].shown.text if is_same and row and row[1] else text
                    item.units.setdefault(shown, []).append(source)

    def _texts(
        self, name: str, whole: list[PlannedItem], asked: set[int]
    ) -> Iterator[tuple[PlannedItem, str | None, list[Source], _Place]]:
        """In a round of line-ups, each item once and without a text."""
        protocol = self._protocol
        for version in versions_of(protocol, whole, asked, protocol.rated_systems):
            stored = self._version(name, version.segments) if name else None
            for item, segment, text, sources in version.units:
                yield item, text, sources, (stored, segment) if stored else _NOWHERE

    def _credit(
        self, item: PlannedItem, source: Source, planned: _Unit | None, matching: "_Matching"
    ) -> _Unit | None:
        """Gives an output its unit, or none if it is a copy that is not rated."""
        row = matching.stored.outputs.get((item.key, source.system, source.rank))
        unit = planned and matching.find(planned, likely=row[1] if row else None)
        if row and (row[1], row[3]) == (unit, source.is_copy):
            matching.outputs.add(row[0])
        else:
            self._new_outputs.append((unit, item.key, source))
            self.added_outputs += row is None
        return unit

    @cached_property
    def _draw(self) -> Draw:
        protocol, round = self._protocol, self.round
        assert protocol.lineup is not None
        rng = rng_of(protocol, round.wave + 1)
        return Draw(protocol, protocol.lineup, rng, items_at_launch(round))

    def _revise_lineups(self, item: PlannedItem, place: _Place, matching: "_Matching") -> None:
        units: dict[str, _Unit] = {}
        for text, sources in item.units.items():
            planned = _Unit(Stimulus.of(item.input, text, item.context), item.id, item=item)
            for source in sources:
                units[text or ""] = self._credit(item, source, planned, matching) or planned
        known = {
            (lineup, frozenset(sides)): id
            for id, lineup, sides in matching.stored.pairings[item.key]
        }
        for meeting in self._meetings(item, matching.stored) if units else ():
            shown, lineup = meeting.stimulus(item), None
            if screens_of(self._protocol, shown):
                members = [units[text] for text in meeting.texts]
                lineup = matching.find(_Unit(shown, item.id, place, item=item, members=members))
            # Systems with one text tie, and nobody is asked about that.
            lineup = lineup if len(meeting.texts) > 1 else None
            for pair in meeting.pairs:
                sides = [(system, units[text]) for system, text in pair]
                if id := known.get((lineup, frozenset(sides))):
                    matching.pairings.add(id)
                    continue
                if lineup:
                    slots = lineup.members
                    sides.sort(key=lambda side: slots.index(side[1]))
                self._new_pairings.append((lineup, item.key, sides))

    def _meetings(self, item: PlannedItem, stored: _Stored) -> list[Meeting]:
        """The pairs that were drawn stay, and only an output that is new to the round is drawn."""
        draw, lineup = self._draw, self._protocol.lineup
        assert lineup is not None
        if draw.shows_all:
            return draw.meetings(entries_of(item))
        now: dict[tuple[str, _Unit | None], list[tuple[int, Entry]]] = defaultdict(list)
        newcomers = set()
        for text, sources in item.units.items():
            for source in sources:
                entry = (source.system, text or "")
                if row := stored.outputs.get((item.key, source.system, source.rank)):
                    now[source.system, row[1]].append((source.rank, entry))
                else:
                    newcomers.add(entry)
        groups: dict[object, _Pairs] = defaultdict(list)
        for id, shown_in, sides in stored.pairings[item.key]:
            # A system may have one text at several ranks, and like ranks meet.
            both = list(product(now[sides[0]], now[sides[1]]))
            alike = [(a, b) for a, b in both if a[0] == b[0]] or both[:1]
            for nth, (a, b) in enumerate(alike):
                group = (id, nth) if lineup.is_paired else shown_in or sides[0][1]
                groups[group].append((a[1], b[1]))
        for meeting in draw.meetings(entries_of(item)) if newcomers else ():
            if joined := [pair for pair in meeting.pairs if newcomers.intersection(pair)]:
                groups[meeting.texts] = joined if lineup.is_paired else meeting.pairs
        return self._merged(groups.values(), lineup)

    def _merged(self, groups: Iterable[_Pairs], lineup: Lineup) -> list[Meeting]:
        meetings: dict[frozenset[str], Meeting] = {}
        size = lineup.most_shown(self._protocol)
        for pairs in (part for group in groups for part in _fitting(group, size)):
            if (texts := _texts_in(pairs)) not in meetings:
                meetings[texts] = Meeting(self._draw.slotted(sorted(set(chain(*pairs)))))
            ordered = [(min(pair), max(pair)) for pair in pairs]
            meetings[texts].pairs = list(dict.fromkeys([*meetings[texts].pairs, *ordered]))
        return list(meetings.values())

    def _revise_blocks(self) -> None:
        """A corrected item takes its own place in each line-up, and a removed one leaves a gap."""
        successors = {unit.item_id: unit for unit in self._new}
        blocks = members_by_lineup(self.round)
        changed = {id: own for id, own in blocks.items() if not self._left.keys().isdisjoint(own)}
        before = {
            id: _Unit(unit.stimulus, unit.item_id, id=id)
            for id, unit in Unit.objects.in_bulk(set(chain(*changed.values()))).items()
        }
        units = before | {id: successors.get(unit.item_id) for id, unit in self._left.items()}
        # Nobody should get the same question twice.
        asked: set[frozenset[object]] = set(map(frozenset, blocks.values()))
        for id, own in changed.items():
            members = [unit for unit in map(units.get, own) if unit]
            self._left[id] = _Unit(
                Stimulus(""), None, id=id, members=[before[each] for each in own]
            )
            shown = Stimulus.side_by_side([member.shown for member in members])
            block = frozenset(member.id or member for member in members)
            if len(members) > 1 and block not in asked and screens_of(self._protocol, shown):
                asked.add(block)
                self._new.append(_Unit(shown, None, members=members))

    def write(self, wave: Wave) -> None:
        if wave.round.wave != self._wave_before:
            raise InputError(_("The round was changed meanwhile. Look at it, then try again."))
        wave.corrected_items = self._correction.items.keys()
        places = (unit.place[0] for unit in self._new)
        for versions in chunks(dict.fromkeys(v for v in places if v and not v.id), 50):
            with wave.step():
                ids = wave.add_versions([(version.name, version.segments) for version in versions])
            _number(versions, ids)
        for units in chunks((unit for unit in self._new if not unit.members), _UNITS_PER_STEP):
            texts = [(u.item, next(iter(u.shown.outputs), None)) for u in units if u.item]
            with wave.step():
                _number(units, wave.add_units(texts, list(map(_segment, units))))
        for units in chunks((unit for unit in self._new if unit.members), _UNITS_PER_STEP):
            lineups = [
                NewLineup(
                    *(unit.item_id, unit.item.key if unit.item else "", unit.shown),
                    units=[member.id for member in unit.members],
                    segment=_segment(unit),
                )
                for unit in units
            ]
            with wave.step():
                _number(units, wave.add_lineups(lineups))
        for outputs in chunks(self._new_outputs):
            with wave.step():
                wave.add_outputs([(u.id if u else None, key, source) for u, key, source in outputs])
        for pairings in chunks(self._new_pairings):
            rows = [
                (lineup.id if lineup else None, NewPairing(key, a[0], b[0], a[1].id, b[1].id))
                for lineup, key, (a, b) in pairings
            ]
            with wave.step():
                wave.add_pairings(rows)
        for tasks in chunks(self._tasks(wave)):
            with wave.step():
                wave.add_tasks(tasks)

    def _tasks(self, wave: Wave) -> Iterator[tuple[int, int, int]]:
        """Among those that nobody has reached. A document's segments follow one another."""
        rng, frontier = rng_for(wave), frontier_of(self.round)
        runs = defaultdict(list)
        for unit in filter(self._is_asked, self._new):
            runs[unit.place[0] or unit].append(unit)
        for units in runs.values():
            start = start_among_remaining(frontier, self.round.last_position, rng)
            tasks = [
                (u.id, screen) for u in units for screen in screens_of(self._protocol, u.shown)
            ]
            if not self._protocol.lineup:
                tasks.sort(key=lambda task: task[1])
            yield from ((*task, start + place * TASK_GAP) for place, task in enumerate(tasks))

    def publish(self, wave: Wave) -> None:
        round = self.round
        for chunk in chunks(self._left):
            retire_tasks(round, chunk, before_wave=wave.number)
            ids = listed(chunk)
            Unit.objects.filter(pk__in=ids).update(withdrawn=True, item=None)
            SampledOutput.objects.filter(unit__in=ids).update(withdrawn=True, output=None)
            Member.objects.filter(lineup__in=ids).update(withdrawn=True)
            Pairing.objects.filter(lineup__in=ids).update(withdrawn=True)
            Flag.objects.filter(unit__in=ids).update(resolved=True)
        # These leave a unit that stays for other systems, so they have no history of their own.
        for model, left in ((SampledOutput, self._left_outputs), (Pairing, self._left_pairings)):
            for chunk in chunks(left):
                delete_rows(model.objects.filter(pk__in=listed(chunk), withdrawn=False))
        shown = Unit.objects.filter(version=OuterRef("pk"), withdrawn=False)
        for chunk in chunks(self._version_by_id):
            DocumentVersion.objects.filter(~Exists(shown), pk__in=chunk).update(withdrawn=True)
        if self._new_pairings:
            # A pair may have joined a line-up that an adaptive design had left out.
            spared = Task.objects.of(round).filter(retired=False, quota=0)
            spared.filter(unit__pairings__wave=wave.number).update(
                quota=self._protocol.annotators_per_unit
            )


_SAMPLED = ("item_key", "system", "rank", "id", "unit", "output", "is_copy")


class _Matching:
    """Which stored rows the new plan has a use for."""

    def __init__(self, stored: _Stored, new: list[_Unit]) -> None:
        self.stored, self._new = stored, new
        self._known = {unit.identity: unit for unit in reversed(stored.units.values())}
        self.used: set[_Unit] = set()
        self.outputs: set[int] = set()
        self.pairings: set[int] = set()

    def find(self, planned: _Unit, likely: _Unit | None = None) -> _Unit:
        """Of two stored units that show the same, an output stays with the `likely` one."""
        if likely is None or likely.identity != planned.identity:
            if planned.identity not in self._known:
                self._new.append(planned)
            likely = self._known.setdefault(planned.identity, planned)
        self.used.add(likely)
        return likely


def _texts_in(pairs: _Pairs) -> frozenset[str]:
    return frozenset(text for pair in pairs for _system, text in pair)


def _fitting(pairs: _Pairs, size: int) -> list[_Pairs]:
    """Systems that shared a text may have two now, and no longer fit into one line-up."""
    parts: list[_Pairs] = []
    for pair in pairs:
        part = next((part for part in parts if len(_texts_in([*part, pair])) <= size), None)
        if part is None:
            parts.append(part := [])
        part.append(pair)
    return parts


def _segment(unit: _Unit) -> tuple[int | None, int | None]:
    version, segment = unit.place
    return version.id if version else None, segment


def _number(rows: Sequence[_Unit | _Version], ids: Sequence[int]) -> None:
    for row, id in zip(rows, ids, strict=True):
        row.id = id
