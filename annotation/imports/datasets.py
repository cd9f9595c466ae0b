"""Giving an imported round its texts and scores afterwards."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from annotation.imports.answers import FileUnit
from annotation.imports.units import check_items, items_of, outputs_of
from annotation.rounds.launching.waves import Wave
from annotation.rounds.models import Round, SampledOutput, Unit
from annotation.rounds.observations import members_by_lineup
from metaphorum.corpora.bulk import chunks, update_column
from metaphorum.corpora.importing.base import Conflicts
from metaphorum.corpora.models import Dataset
from metaphorum.corpora.writing import Fence
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.tables import JudgmentRecord
from metaphorum.tables.findings import quote
from metaphorum.text import is_copy

_UNITS_PER_STEP = 500


def check_link(round: Round, dataset: Dataset) -> None:
    for _step in _filled(round, dataset):
        pass


def link_dataset(
    *, round: Round, dataset: Dataset, user: User | None = None, fence: Fence = transaction.atomic
) -> str:
    """Fills in the texts that the round lacks, and changes none that it has.

    Once the dataset has more outputs, doing it again takes those in too. Returns a sentence.
    """
    check_link(round, dataset)
    wave, without = Wave(round, fence), 0
    with wave.step():
        # First, so that the dataset counts as used even if this is cut short.
        Round.objects.filter(pk=round.pk).update(dataset=dataset)
    for units, outputs in _filled(round, dataset):
        without += sum(output is None for _id, output in outputs)
        with wave.step():
            update_column(Unit, "item_id", [(unit.pk, unit.item_id) for unit in units])
            update_column(SampledOutput, "output_id", outputs)
            store_texts(units)
    for lineups in chunks(members_by_lineup(round).items(), _UNITS_PER_STEP):
        units_by_id = Unit.objects.in_bulk({id for _lineup, own in lineups for id in own})
        members = [(id, [units_by_id[each] for each in own]) for id, own in lineups]
        with wave.step():
            texts = [(id, [unit.stimulus.text for unit in own]) for id, own in members]
            update_column(Unit, "outputs", [(id, json.dumps(own)) for id, own in texts])
            if not round.protocol.is_labelling:
                update_column(Unit, "input", [(id, own[0].input) for id, own in members])
                update_column(Unit, "item_id", [(id, own[0].item_id) for id, own in members])
    with wave.publishing():
        about = {"round": round.name, "dataset": dataset.name}
        audit("round.linked", project=round.project, user=user, **about)
    sentence = _("“%(round)s” now has the texts and scores of “%(dataset)s”.") % about
    if without:
        sentence += " " + _("Judged outputs that the dataset lacks: %(count)d.") % {
            "count": without
        }
    return sentence


def _filled(
    round: Round, dataset: Dataset
) -> Iterator[tuple[list[Unit], list[tuple[int, int | None]]]]:
    """Units with their texts and items, unsaved, and each sampled output's ID with its output's."""
    if not round.imported:
        raise InputError(_("Only an imported round can be given another dataset."))
    conflicts = Conflicts(
        dataset.name,
        _("Its keys, systems and texts must be those that were judged."),
        heading=_("“%(name)s” is not the dataset that was judged:") % {"name": dataset.name},
    )
    ids = list(Unit.objects.of(round).texts().values_list("id", flat=True))
    for chunk in chunks(ids, _UNITS_PER_STEP):
        units, sampled = list(Unit.objects.filter(pk__in=chunk).order_by("id")), defaultdict(list)
        for row in SampledOutput.objects.filter(unit__in=chunk).order_by("id"):
            sampled[row.unit_id].append(row)
        judged = [FileUnit(JudgmentRecord(u.item_key, "", 1, "", "", "", u.key)) for u in units]
        items = items_of(dataset, judged)
        outputs, links = outputs_of(items), []
        for unit, each in zip(units, judged, strict=True):
            unit.item_id, text = items.get(unit.item_key, (None, ""))
            unit.input = unit.input or text
            for row in sampled[unit.pk]:
                id, text = outputs.get((unit.item_key, row.system, row.rank), (None, ""))
                # In a vote, an output that is missing would count as empty.
                if id is None and round.protocol.lineup and unit.item_id and not unit.output:
                    conflicts.add(
                        _("The dataset has no output of %(system)s for item %(key)s.")
                        % {"system": quote(row.system), "key": quote(unit.item_key)}
                    )
                unit.output = unit.output or text
                links.append((row.pk, id))
            each.input, each.output = unit.input, unit.output or ""
            each.sources = tuple((row.system, row.rank) for row in sampled[unit.pk])
        check_items(dataset, judged, conflicts, in_round=True)
        yield units, links
    conflicts.raise_any()


def store_texts(units: Sequence[Unit]) -> None:
    """Saves the texts that units were given, and whether their outputs copy their inputs."""
    for chunk in chunks(units):
        update_column(Unit, "input", [(unit.pk, unit.input) for unit in chunk])
        update_column(Unit, "output", [(unit.pk, unit.output) for unit in chunk])
        copies = [u.pk for u in chunk if u.input and u.output and is_copy(u.input, u.output)]
        SampledOutput.objects.filter(unit__in=copies).update(is_copy=True)
