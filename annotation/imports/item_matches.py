"""Telling whether a file's items are those that a round or a dataset has."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count

from django.utils.translation import gettext as _

from annotation.rounds.models import Round, Unit
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError
from metaphorum.tables import JudgmentRecord, Reading
from metaphorum.tables.findings import listing
from metaphorum.tables.judgments.rows import unit_of
from metaphorum.text import is_copy, look_alike, normalised, trimmed

_POSITION = re.compile(r"[1-9][0-9]{0,6}")


def differ(given: str | None, stored: str | None) -> bool:
    """Spacing and punctuation do not count, as rounds detokenise; nor does a missing text."""
    return bool(given and stored and given != stored and not is_copy(stored, given))


def outputs_differ(given: str | None, stored: str | None) -> bool:
    """Case and punctuation count here, as they are part of what was rated."""
    return bool(given and stored and not look_alike(given, stored))


def with_stored_keys(
    reading: Reading[JudgmentRecord], round: Round | None, dataset: Dataset | None
) -> Iterable[JudgmentRecord]:
    """In a file with no keys an item is known by its text or, lacking that too, by its place."""
    is_keyless = reading.summary.keyed_by_position and not reading.table.options.key_prefix
    if not is_keyless or "unit" in reading.mapping:
        return reading
    has_texts = bool({"input", "output"} & reading.mapping.keys())
    if dataset and ("input" in reading.mapping or not has_texts):
        stored = dict(Item.objects.filter(dataset=dataset).values_list("key", "text"))
        return _of_dataset(reading, stored) if has_texts else _in_order(reading, list(stored))
    if round is None:
        return reading
    units = Unit.objects.of(round).order_by("id").values_list("item_key", "input", "output")
    stored = {key: input or output or "" for key, input, output in units}
    if has_texts:
        return _of_round(reading, stored)
    numbers = [int(key) for key in stored if _POSITION.fullmatch(key)]
    if len(numbers) == len(stored) and numbers == sorted(numbers):
        # An item that nobody answered is not stored, but it had a row.
        return _in_order(reading, range(1, numbers[-1] + 1))
    return _in_order(reading, list(stored))


def _in_order(
    records: Iterable[JudgmentRecord], keys: Sequence[str | int]
) -> Iterator[JudgmentRecord]:
    """With neither keys nor texts, one missing row gives every later answer to the wrong item."""
    rows = 0
    for record in records:
        if (rows := int(record.item)) <= len(keys):
            yield _rekeyed(record, str(keys[rows - 1]))
    if rows != len(keys):
        raise InputError(
            _(
                "The file has no keys or texts, and its answers end at item %(rows)d of "
                "%(items)d, so they cannot be matched by order. Add a column “item”."
            )
            % {"rows": rows, "items": len(keys)}
        )


def _of_dataset(
    reading: Reading[JudgmentRecord], stored: dict[str, str]
) -> Iterator[JudgmentRecord]:
    texts = _texts_in(reading)
    # Annotators often saw the texts detokenised.
    keys = _match(texts, stored, trimmed, lambda text: normalised(text.strip()))
    if unknown := [text for item, text in texts.items() if item not in keys]:
        raise InputError(
            _("These texts match no item of the dataset: %(texts)s. Add a column “item”.")
            % {"texts": listing(unknown)}
        )
    return _with_keys(reading, keys)


def _of_round(reading: Reading[JudgmentRecord], stored: dict[str, str]) -> Iterator[JudgmentRecord]:
    """A text that differs only in punctuation may be a further item, so it is not merged."""
    texts = _texts_in(reading)
    keys = _match(texts, stored, trimmed)
    new = {item: text for item, text in texts.items() if item not in keys}
    unused = (key for key in map(str, count(1)) if key not in stored)
    keys.update(zip(new, unused, strict=False))
    yield from _with_keys(reading, keys)
    if new:
        reading.summary.notes.append(
            _("Texts that the round did not have, taken as further items: %(texts)s.")
            % {"texts": listing(new.values(), 3)}
        )


def _texts_in(records: Iterable[JudgmentRecord]) -> dict[str, str]:
    return {r.item: text for r in records if (text := r.input or r.output).strip()}


def _match(
    texts: dict[str, str], stored: dict[str, str], *looser: Callable[[str], str]
) -> dict[str, str]:
    """The stored key of each that has one: by its exact text, or else by each looser form in turn.

    A text that several items have is given in order.
    """
    keys: dict[str, str] = {}
    for plain in (str, *looser):
        if len(keys) == len(texts):
            break
        taken = set(keys.values())
        waiting: defaultdict[str, deque[str]] = defaultdict(deque)
        for key, text in stored.items():
            if key not in taken:
                waiting[plain(text)].append(key)
        for item, text in texts.items():
            if item not in keys and (alike := waiting.get(plain(text))):
                keys[item] = alike.popleft()
    return keys


def _with_keys(records: Iterable[JudgmentRecord], keys: dict[str, str]) -> Iterator[JudgmentRecord]:
    """An item with no text keeps its place as its key, unless a text has claimed that."""
    taken = set(keys.values())
    for record in records:
        if record.item in taken and record.item not in keys:
            raise InputError(
                _("The file's item %(place)s has neither a key nor a text. Fill in its text.")
                % {"place": record.item}
            )
        yield _rekeyed(record, keys.get(record.item, record.item))


def _rekeyed(record: JudgmentRecord, key: str) -> JudgmentRecord:
    # A repeated answer's unit has an ending that keeps it apart.
    ending = record.unit.removeprefix(unit_of(record.item, record.system, record.rank))
    return record._replace(item=key, unit=unit_of(key, record.system, record.rank) + ending)
