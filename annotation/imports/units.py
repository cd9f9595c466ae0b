"""Storing a file's units, tied to a dataset's items and outputs where the round has one."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from annotation.imports.answers import FileUnit
from annotation.imports.item_matches import differ, outputs_differ
from annotation.rounds.launching.waves import SAMPLED_OUTPUT_COLUMNS, UNIT_COLUMNS, Wave
from annotation.rounds.models import SampledOutput, Unit
from metaphorum.corpora.bulk import insert_rows, insert_rows_with_ids
from metaphorum.corpora.importing.base import Conflicts
from metaphorum.corpora.models import Dataset, Item, Output
from metaphorum.tables.findings import quote
from metaphorum.text import is_copy


def check_items(
    dataset: Dataset, units: Sequence[FileUnit], conflicts: Conflicts, *, in_round: bool = False
) -> None:
    items = items_of(dataset, units)
    outputs = outputs_of(items)
    differs = _("For item %(key)s the dataset has %(stored)s, but the file has %(given)s.")
    if in_round:
        differs = _("For item %(key)s the dataset has %(stored)s, but the round has %(given)s.")
    for unit in units:
        if unit.item not in items:
            conflicts.add(
                _("The dataset “%(name)s” has no item %(key)s.")
                % {"name": dataset.name, "key": quote(unit.item)}
            )
            continue
        texts = [(unit.input, items[unit.item][1], differ)] + [
            (unit.output, outputs[place][1], outputs_differ)
            for source in unit.sources
            if (place := (unit.item, *source)) in outputs
        ]
        for given, stored, are_different in texts:
            if are_different(given, stored):
                conflicts.add(
                    differs
                    % {"key": quote(unit.item), "stored": quote(stored), "given": quote(given)}
                )


def store_units(wave: Wave, dataset: Dataset | None, units: Sequence[FileUnit]) -> Sequence[int]:
    """Returns their IDs. Texts that the file lacks are taken from the dataset."""
    items = items_of(dataset, units) if dataset else {}
    outputs = outputs_of(items)
    owner = (wave.round.pk, wave.number)
    rows, sources = [], []
    for place, unit in enumerate(units):
        item_id, item_text = items.get(unit.item, (None, ""))
        input, output = unit.input or item_text, unit.output or None
        for system, rank in unit.sources:
            if system:
                output_id, text = outputs.get((unit.item, system, rank), (None, ""))
                output = output or text
                copies = bool(input) and is_copy(input, output)
                sources.append((place, unit.item, output_id, system, rank, copies))
        rows.append((*owner, unit.key, item_id, unit.item, input, output, "[]"))
    ids = insert_rows_with_ids(Unit, UNIT_COLUMNS, rows)
    insert_rows(
        SampledOutput, SAMPLED_OUTPUT_COLUMNS, [(*owner, ids[at], *rest) for at, *rest in sources]
    )
    return ids


def items_of(dataset: Dataset, units: Sequence[FileUnit]) -> dict[str, tuple[int, str]]:
    items = Item.objects.filter(dataset=dataset, key__in={unit.item for unit in units})
    return {key: (id, text) for key, id, text in items.values_list("key", "id", "text")}


def outputs_of(items: dict[str, tuple[int, str]]) -> dict[tuple[str, str, int], tuple[int, str]]:
    of_items = Output.objects.filter(item__in=[id for id, _text in items.values()])
    found = of_items.values_list("item__key", "system__name", "rank", "id", "text")
    return {(key, system, rank): (id, text) for key, system, rank, id, text in found}
