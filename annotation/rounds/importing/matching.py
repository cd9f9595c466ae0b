"""Telling whether a file's items are those that a round or a dataset has."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import count

from django.utils.translation import gettext as _

from annotation.rounds.launching.size import item_keys
from annotation.rounds.models import Round, Unit
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError
from metaphorum.tables import JudgmentRecord, Reading
from metaphorum.tables.judgments.rows import unit_of
from metaphorum.text import is_copy


def differ(given: str | None, stored: str | None) -> bool:
    """Spacing and punctuation do not count, as rounds detokenise; nor does a missing text."""
    return bool(given and stored and given != stored and not is_copy(stored, given))


def with_stored_keys(
    reading: Reading[JudgmentRecord], round: Round | None, dataset: Dataset | None
) -> Iterable[JudgmentRecord]:
    """In a file with no keys an item is known by its text, as its rows may be in any order."""
    is_keyless = reading.summary.keyed_by_position and not reading.table.options.key_prefix
    if not is_keyless or "unit" in reading.mapping:
        return reading
    if dataset and "input" in reading.mapping:
        return _rekeyed(
            reading, dict(Item.objects.filter(dataset=dataset).values_list("key", "text"))
        )
    if not {"input", "output"} & reading.mapping.keys():
        return _in_order(reading, round, dataset)
    if round is None:
        return reading
    units = Unit.objects.of(round).order_by("id").values_list("item_key", "input", "output")
    return _rekeyed(reading, {key: input or output or "" for key, input, output in units})


def _in_order(
    records: Iterable[JudgmentRecord], round: Round | None, dataset: Dataset | None
) -> Iterator[JudgmentRecord]:
    """With neither keys nor texts, one missing row gives every later answer to the wrong item."""
    rows = 0
    for record in records:
        rows = int(record.item)
        yield record
    if dataset:
        items = Item.objects.filter(dataset=dataset).count()
    elif round:
        keys = item_keys(round)
        # An item that nobody answered is not stored, but it had a row.
        items = max([len(keys), *(int(key) for key in keys if key.isdecimal())])
    else:
        return
    if rows != items:
        raise InputError(
            _(
                "The file has no keys or texts, and its answers end at item %(rows)d of "
                "%(items)d, so they cannot be matched by order. Add a column “item”."
            )
            % {"rows": rows, "items": items}
        )


def _rekeyed(records: Iterable[JudgmentRecord], stored: dict[str, str]) -> Iterator[JudgmentRecord]:
    # A text that several items have is given to them in their order.
    waiting: defaultdict[str, deque[str]] = defaultdict(deque)
    for key, text in stored.items():
        waiting[text.strip()].append(key)
    unused = (key for key in map(str, count(1)) if key not in stored)
    keys: dict[str, str] = {}
    for record in records:
        if record.item not in keys:
            text = (record.input or record.output).strip()
            if not text:
                keys[record.item] = record.item
            else:
                keys[record.item] = waiting[text].popleft() if waiting.get(text) else next(unused)
        key = keys[record.item]
        # A repeated answer's unit has an ending that keeps it apart.
        ending = record.unit.removeprefix(unit_of(record.item, record.system, record.rank))
        yield record._replace(item=key, unit=unit_of(key, record.system, record.rank) + ending)
