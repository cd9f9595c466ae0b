"""Writing a wave of units and tasks: hidden, in short transactions, then published in one."""

import json
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from annotation.protocol.stimulus import Stimulus
from annotation.rounds.engine.locks import lock_everyone
from annotation.rounds.launching.sampling import PlannedItem, Source
from annotation.rounds.models import (
    DocumentVersion,
    Member,
    Pairing,
    Round,
    SampledOutput,
    Task,
    Unit,
)
from metaphorum import sql
from metaphorum.corpora.bulk import (
    chunks,
    delete_rows,
    insert_rows,
    insert_rows_with_ids,
    yield_to_annotators,
)
from metaphorum.corpora.writing import Fence
from metaphorum.errors import InputError

UNIT_COLUMNS = ["round_id", "wave", "key", "item_id", "item_key", "input", "output", "context"]
SAMPLED_OUTPUT_COLUMNS = [
    "round_id",
    "wave",
    "unit_id",
    "item_key",
    "output_id",
    "system",
    "rank",
    "is_copy",
]
_TASK_COLUMNS = [
    *("round_id", "wave", "unit_id", "screen", "position", "quota"),
    *("taken", "done", "retired"),
]
_UNITS_THAT_CHANGE_PLANS = 2000
WAVE_MODELS = (Task, SampledOutput, Pairing, Member, Unit, DocumentVersion)
"""What a wave writes, in an order in which it can be deleted."""


class NewPairing(NamedTuple):
    """Its fields are columns of `Pairing`."""

    item_key: str
    system_a: str
    system_b: str
    unit_a_id: int
    unit_b_id: int


@dataclass(frozen=True)
class NewLineup:
    item_id: int | None
    item_key: str
    """Empty for a line-up of several items."""
    shown: Stimulus
    units: Sequence[int]
    """The IDs of its texts' own units, by slot."""
    pairings: Sequence[NewPairing] = field(default_factory=list)
    segment: tuple[int | None, int | None] = (None, None)
    """Its document version's ID, and its place there."""


class Wave:
    """The newest writer wins: it clears what a crashed one left, and stops one that still runs."""

    def __init__(self, round: Round, fence: Fence = transaction.atomic) -> None:
        self._fence = fence
        # The items whose inputs are no longer those that the round has.
        self.corrected_items: Collection[int] = ()
        self._writer = secrets.token_hex(16)
        Round.objects.filter(pk=round.pk).update(writer=self._writer)
        round.refresh_from_db()
        self.round = round
        self.number = round.wave + 1
        self._last_position = round.last_position
        for model in WAVE_MODELS:
            left = model.objects.filter(round=round, wave__gte=self.number)
            # Listed once and deleted in steps, so that a newer writer's rows are never touched.
            for ids in chunks(list(left.values_list("id", flat=True))):
                with self.step():
                    delete_rows(model.objects.filter(pk__in=ids))
        ever = Unit.objects.of(round, history=True)
        self._units = ever.texts().count()
        self._lineups = ever.filter(outputs__isnull=False).count()

    @contextmanager
    def step(self) -> Iterator[None]:
        with self._fence():
            mine = Round.objects.filter(pk=self.round.pk, writer=self._writer)
            if not mine.update(writer=self._writer):
                raise InputError(_("The round was changed meanwhile. Look at it, then try again."))
            yield
        yield_to_annotators()

    def add_versions(self, versions: Sequence[tuple[str, object]]) -> Sequence[int]:
        """Each is a document's name and segments. Returns their IDs."""
        rows = [
            (self.round.pk, self.number, name, json.dumps(segments, ensure_ascii=False))
            for name, segments in versions
        ]
        return insert_rows_with_ids(DocumentVersion, ["round_id", "wave", "name", "segments"], rows)

    def add_units(
        self,
        units: Sequence[tuple[PlannedItem, str | None]],
        segments: Sequence[tuple[int | None, int | None]] = (),
    ) -> Sequence[int]:
        """Returns their IDs. `segments` has each one's document version, and its place there."""
        frozen = self._frozen_inputs({item.id for item, _output in units})
        rows = []
        for number, (item, output) in enumerate(units, self._units + 1):
            input, context = frozen.get(item.id, (item.input, item.context))
            place = (self.round.pk, self.number, f"u{number}", item.id, item.key)
            rows.append((*place, input, output, json.dumps(context)))
        self._units += len(units)
        if not segments:
            return insert_rows_with_ids(Unit, UNIT_COLUMNS, rows)
        placed = [(*row, *segment) for row, segment in zip(rows, segments, strict=True)]
        return insert_rows_with_ids(Unit, [*UNIT_COLUMNS, "version_id", "segment"], placed)

    def add_lineups(self, lineups: Sequence[NewLineup]) -> Sequence[int]:
        """With their members and pairings, but no tasks. Returns their IDs."""
        frozen = self._frozen_inputs({each.item_id for each in lineups if each.item_id})
        owner, rows = (self.round.pk, self.number), []
        for number, each in enumerate(lineups, self._lineups + 1):
            own = each.shown.columns()
            input, context = frozen.get(each.item_id or 0, (own["input"], own["context"]))
            texts = json.dumps(own["outputs"], ensure_ascii=False)
            place = (*owner, f"l{number}", each.item_id, each.item_key)
            rows.append((*place, input, None, json.dumps(context), texts, *each.segment))
        self._lineups += len(lineups)
        ids = insert_rows_with_ids(Unit, [*UNIT_COLUMNS, "outputs", "version_id", "segment"], rows)
        stored = list(zip(ids, lineups, strict=True))
        insert_rows(
            Member,
            ["round_id", "wave", "lineup_id", "slot", "unit_id"],
            [(*owner, id, *member) for id, each in stored for member in enumerate(each.units, 1)],
        )
        self.add_pairings([(id, pairing) for id, each in stored for pairing in each.pairings])
        return ids

    def add_pairings(self, pairings: Sequence[tuple[int | None, NewPairing]]) -> None:
        """Each with the ID of a stored line-up, or with None for a tie that nobody is shown."""
        rows = [(self.round.pk, self.number, id, *pairing) for id, pairing in pairings]
        insert_rows(Pairing, ["round_id", "wave", "lineup_id", *NewPairing._fields], rows)

    def _frozen_inputs(self, item_ids: set[int]) -> dict[int, tuple[str, Any]]:
        """As launched. A later release may tidy an input otherwise, which would mark the units of
        a late system.
        """
        if self.number == 1:
            return {}
        unchanged = [id for id in item_ids if id not in self.corrected_items]
        units = Unit.objects.of(self.round).filter(item__in=unchanged)
        return {id: (input, c) for id, input, c in units.values_list("item", "input", "context")}

    def add_outputs(self, outputs: Sequence[tuple[int | None, str, Source]]) -> None:
        """Each is a unit's ID, or None for an unrated copy, an item's key, and the output."""
        rows = [
            (self.round.pk, self.number, unit_id, key, s.output_id, s.system, s.rank, s.is_copy)
            for unit_id, key, s in outputs
        ]
        insert_rows(SampledOutput, SAMPLED_OUTPUT_COLUMNS, rows)

    def add_tasks(self, tasks: Sequence[tuple[int, int, int]]) -> None:
        """Each is a unit's ID, a screen and a position."""
        quotas = self._quotas({task[0] for task in tasks})
        rows = [(self.round.pk, self.number, *t, quotas[t[0]], 0, 0, False) for t in tasks]
        insert_rows(Task, _TASK_COLUMNS, rows)
        self._last_position = max([self._last_position, *(task[2] for task in tasks)])

    def _quotas(self, unit_ids: set[int]) -> dict[int, int]:
        protocol = self.round.protocol
        adaptive, full_count = protocol.adaptive, protocol.annotators_per_unit
        if adaptive is None:
            return dict.fromkeys(unit_ids, full_count)
        keys = Unit.objects.filter(pk__in=unit_ids).values_list("id", "key")
        return {id: adaptive.first_quota(key, full_count) for id, key in keys}

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """What the block changes, on `self.round` too, appears together with the wave."""
        if self._units + self._lineups >= _UNITS_THAT_CHANGE_PLANS:
            sql.plan_afresh(Unit, Task)
        with self.step():
            lock_everyone(self.round)
            yield
            self.round.wave, self.round.last_position = self.number, self._last_position
            self.round.save()
            # New tasks may lie behind a cursor that moved while they were hidden.
            self.round.participants.update(cursor=0)
