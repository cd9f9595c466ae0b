"""Which items and outputs a round asks about.

Each draw hashes the seed with a key, so it does not depend on the order of rows, and a larger
sample always contains the smaller one.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.protocol.settings import Protocol, field_text
from annotation.stats.documents import DOCUMENT, INDEPENDENT
from metaphorum.corpora.corrections import Correction
from metaphorum.corpora.models import Dataset, Item, Output, System
from metaphorum.text import is_copy

_ITEMS_AT_ONCE = 500
_ITEMS_AT_FIRST = 50
_CHARACTERS_AT_ONCE = 10_000_000
# A page reads this many characters in about a third of a second, or a twentieth as many if it
# detokenises them. Sentences are limited by their number instead.
CHARACTERS_FOR_A_PAGE = 30_000_000
_DETOKENISING_COST = 20
_SENTENCE = 500
_DOCUMENT_FIELDS = [DOCUMENT.upper(), DOCUMENT.title(), DOCUMENT]


@dataclass(frozen=True, slots=True)
class Source:
    """One system's output, or an item's reference."""

    system: str
    rank: int
    output_id: int | None
    text: str
    is_copy: bool
    cut: bool = False


@dataclass(slots=True)
class PlannedItem:
    id: int
    key: str
    input: str
    context: list[tuple[str, str]]
    # By the text that is shown. A labelling round's one unit is under None.
    units: dict[str | None, list[Source]] = field(default_factory=dict)
    unrated_copies: list[Source] = field(default_factory=list)
    written_input: str = ""
    document: str = ""

    @property
    def sources(self) -> list[Source]:
        return [source for own in (*self.units.values(), self.unrated_copies) for source in own]

    @property
    def written_texts(self) -> list[str]:
        return [self.written_input, *(source.text for source in self.sources)]


# An output's rank, ID and text, and whether a limit cut it.
_Stored = tuple[int, int | None, str, bool]


def draw(seed: int, *keys: object) -> bytes:
    return hashlib.blake2b(repr((seed, *keys)).encode(), digest_size=8).digest()


def shuffled_items(
    dataset: Dataset | None,
    protocol: Protocol,
    count: int | None = None,
    *,
    without: Collection[str] = (),
) -> list[int]:
    """The IDs of the first `count` items that have something to judge, in the seeded order.

    A document is drawn as one, keeps the dataset's order, and is never cut short by `count`.
    """
    items = Item.objects.filter(dataset=dataset).order_by()
    if not protocol.is_labelling:
        systems = System.objects.filter(dataset=dataset, name__in=protocol.systems)
        rated = Q(Exists(Output.objects.filter(item=OuterRef("pk"), system__in=list(systems))))
        items = items.filter(rated | ~Q(reference="") if protocol.reference_system else rated)
    lots: dict[int, bytes] = {}
    for name, ids in documents_in(dataset, protocol).items():
        lots |= dict.fromkeys(ids, draw(protocol.seed, DOCUMENT, name))
    keyed = (
        ((key, id) for key, id, _fields in _selected(items, protocol))
        if protocol.where
        else items.values_list("key", "id").iterator()
    )
    drawn = sorted(
        (lots.get(id) or draw(protocol.seed, key), id) for key, id in keyed if key not in without
    )
    last = drawn[count - 1][0] if count and count < len(drawn) else None
    return [id for lot, id in drawn if last is None or lot <= last]


def documents_in(dataset: Dataset | None, protocol: Protocol) -> dict[str, list[int]]:
    """By name, the IDs of each document's items in order. Empty where items are drawn singly."""
    if not draws_documents(protocol):
        return {}
    items, members = Item.objects.filter(dataset=dataset).order_by("id"), defaultdict(list)
    if protocol.document is None:
        items = items.filter(fields__has_any_keys=_DOCUMENT_FIELDS)
    for _key, id, fields in _selected(items, protocol):
        if name := document_of(protocol, fields):
            members[name].append(id)
    return members


def draws_documents(protocol: Protocol) -> bool:
    mixes_items = protocol.lineup and protocol.is_labelling
    return protocol.whole_documents and protocol.document != INDEPENDENT and not mixes_items


def document_of(protocol: Protocol, fields: Mapping[str, object]) -> str:
    names = [protocol.document] if protocol.document else _DOCUMENT_FIELDS
    return next((field_text(fields[n]) for n in names if fields.get(n) is not None), "")


def _selected(items: QuerySet[Item], protocol: Protocol) -> Iterator[tuple[str, int, Any]]:
    """The key, ID and fields of those that meet `where`."""
    for key, id, label, fields in items.values_list("key", "id", "label", "fields").iterator():
        if protocol.selects({"label": label, **fields}):
            yield key, id, fields


def plan_items(
    dataset: Dataset | None,
    protocol: Protocol,
    item_ids: Sequence[int],
    systems: Sequence[str],
    *,
    correction: Correction | None = None,
    picked: Collection[int] = (),
) -> Iterator[PlannedItem]:
    """The units of the given items, in their order, for some of the protocol's systems.

    The texts are as a `correction` will leave them. The outputs that were `picked` before come
    before any other of their system's.
    """
    stored = System.objects.filter(dataset=dataset, name__in=set(systems) & set(protocol.systems))
    names = dict(stored.values_list("id", "name"))
    done, size = 0, _ITEMS_AT_FIRST
    while ids := item_ids[done : done + size]:
        outputs: dict[tuple[int, str], list[_Stored]] = defaultdict(list)
        rows = Output.objects.filter(item__in=ids, system__in=names).order_by()
        for item_id, system_id, rank, id, text, cut in rows.values_list(
            "item_id", "system_id", "rank", "id", "text", "cut"
        ):
            if correction and (edit := correction.outputs.get(id)):
                if edit.after is None:
                    continue
                text, cut = edit.after, False
            outputs[item_id, names[system_id]].append((rank, id, text, cut))
        items = Item.with_hidden.in_bulk(ids)
        for item in items.values():
            if correction and item.pk in correction.items:
                after = correction.items[item.pk].after
                assert after is not None
                item.text, item.reference, item.label, item.fields = after
        characters = sum(len(output[2]) for own in outputs.values() for output in own)
        characters += sum(len(item.text) for item in items.values())
        done += len(ids)
        size = min(_CHARACTERS_AT_ONCE * len(ids) // max(characters, 1) + 1, _ITEMS_AT_ONCE)
        for item in map(items.__getitem__, ids):
            if protocol.reference_system and item.reference:
                outputs[item.pk, protocol.reference_system] = [(1, None, item.reference, False)]
            sources = [
                Source(system, rank, id, text, is_copy(item.text, text, protocol.copy_rule), cut)
                for system in systems
                for rank, id, text, cut in _pick(
                    protocol, item.key, system, outputs[item.pk, system], picked
                )
            ]
            yield _plan(protocol, item, sources)


def enough_for_a_page(protocol: Protocol, items: Iterable[PlannedItem]) -> Iterator[PlannedItem]:
    """The first items, until their long texts would keep a page waiting."""
    left = CHARACTERS_FOR_A_PAGE // (_DETOKENISING_COST if protocol.detokenise else 1)
    for item in items:
        yield item
        left -= sum(max(len(text) - _SENTENCE, 0) for text in item.written_texts)
        if left < 0:
            return


def _pick(
    protocol: Protocol, key: str, system: str, ranked: list[_Stored], picked: Collection[int]
) -> list[_Stored]:
    if protocol.pick_outputs == "random":
        ranked.sort(key=lambda output: draw(protocol.seed, key, system, output[0]))
    else:
        ranked.sort(key=lambda output: output[0])
    if picked:
        ranked.sort(key=lambda output: output[1] not in picked)
    return ranked[: protocol.outputs_per_item]


def _plan(protocol: Protocol, item: Item, sources: list[Source]) -> PlannedItem:
    fields = (
        {"reference": protocol.as_shown(item.reference), **item.fields}
        if protocol.show_fields
        else {}
    )
    context = [
        (name, field_text(fields[name]))
        for name in protocol.show_fields
        if fields.get(name) not in (None, "")
    ]
    shown = protocol.as_shown(item.text)
    planned = PlannedItem(item.pk, item.key, shown, context, written_input=item.text)
    planned.document = document_of(protocol, item.fields)
    if protocol.is_labelling:
        planned.units[None] = []
    for source in sources:
        if source.is_copy and not protocol.rate_copies:
            planned.unrated_copies.append(source)
        else:
            planned.units.setdefault(protocol.as_shown(source.text), []).append(source)
    return planned
