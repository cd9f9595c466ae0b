"""Correcting and removing stored items and outputs, together with all that rests on them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import islice
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from metaphorum.corpora.bulk import chunks, delete_rows, listed
from metaphorum.corpora.models import Batch, Dataset, Item, Output, Score, System
from metaphorum.corpora.writing import BatchWriter, Fence, Rehearsal, writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.tables.findings import quote
from metaphorum.tables.names import composed, spellings

CHANGES_LISTED = 200
# What a correction adds to a system's provenance.
EDIT_COUNTS = ("edited_outputs", "removed_outputs")
# Under this, a correction's batch lists what `changed_texts` gives.
CHANGED = "changed"
_STILL_WRITING = timedelta(seconds=30)


class ItemState(NamedTuple):
    """Its fields are columns of `Item`."""

    text: str
    reference: str
    label: str
    fields: dict[str, Any]

    def with_fields(self, given: Mapping[str, str]) -> "ItemState":
        """An empty value takes a field away. A stored number equals its written form."""
        changed = {n: v for n, v in given.items() if differs(v, written(self.fields.get(n)))}
        fields = {n: v for n, v in (self.fields | changed).items() if changed.get(n) != ""}
        return self._replace(fields=fields)


def states_of(items: QuerySet[Item]) -> Iterator[tuple[int, str, ItemState]]:
    """Each with its ID and key."""
    rows = items.values_list("id", "key", *ItemState._fields).iterator()
    return ((id, key, ItemState(*state)) for id, key, *state in rows)


class ItemEdit(NamedTuple):
    key: str
    before: ItemState
    after: ItemState | None
    """None removes the item, with its outputs."""


class OutputEdit(NamedTuple):
    item_id: int
    key: str
    system: str
    rank: int
    before: str
    after: str | None
    """None removes the output."""


class Change(NamedTuple):
    """One value that changes. `after` is None where the item or output is removed."""

    item: str
    system: str
    rank: int | None
    column: str
    before: str
    after: str | None


@dataclass
class Correction:
    """Edits by the ID of their row."""

    items: dict[int, ItemEdit] = field(default_factory=dict)
    outputs: dict[int, OutputEdit] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.items or self.outputs)

    def edit_item(self, id: int, key: str, before: ItemState, after: ItemState | None) -> None:
        if after and not after.text.strip():
            raise InputError(
                _("Item %(key)s needs a text. To take it away, remove it.") % {"key": quote(key)}
            )
        if after != before:
            self.items[id] = ItemEdit(key, before, after)

    @property
    def removed_items(self) -> list[int]:
        return [id for id, edit in self.items.items() if edit.after is None]

    @property
    def removed_outputs(self) -> list[int]:
        return [id for id, edit in self.outputs.items() if edit.after is None]

    def changes(self) -> Iterator[Change]:
        for key, before, after in self.items.values():
            if after is None:
                yield Change(key, "", None, "text", before.text, None)
                continue
            values = list(zip(("text", "reference", "label"), before[:3], after[:3], strict=True))
            values += [
                (name, written(before.fields.get(name)), written(after.fields.get(name)))
                for name in before.fields | after.fields
            ]
            yield from (Change(key, "", None, *each) for each in values if each[1] != each[2])
        for edit in self.outputs.values():
            yield Change(edit.key, edit.system, edit.rank, "output", edit.before, edit.after)


def differs(given: str, stored: str) -> bool:
    """Saving a file may rewrite its accents and line ends, which is no reason to rate again."""
    if given == stored:
        return False
    ours, theirs = (composed(text).replace("\r\n", "\n") for text in (given, stored))
    return ours != theirs


def written(value: object) -> str:
    """A field's value as a form or a table has it."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Corrected:
    """What a correction did or, in a preview, would do."""

    corrected: int = 0
    removed: int = 0
    changes: list[Change] = field(default_factory=list)
    """The first few."""
    effects: list[str] = field(default_factory=list)
    """On scores, rounds and judges, in sentences."""

    def __bool__(self) -> bool:
        return bool(self.corrected or self.removed)

    @property
    def sentence(self) -> str:
        if not self:
            return _("Nothing was changed.")
        counts = {"corrected": f"{self.corrected:,}", "removed": f"{self.removed:,}"}
        return _("Corrected: %(corrected)s. Removed: %(removed)s.") % counts

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"changes": [change._asdict() for change in self.changes]}


class Follower(Protocol):
    """What a higher app keeps about a dataset's texts. Making one only reads, and may refuse."""

    effects: list[str]

    def prepare(self, fence: Fence) -> None:
        """Writes whatever can stay hidden."""

    def publish(self, reason: str, user: User | None) -> None:
        """Runs in the transaction that changes the dataset, while the old rows are still there."""


FOLLOWERS: list[str] = []
"""Each is "module:class", and is made from a dataset and a correction."""


AFTER_NEW_OUTPUTS: list[str] = []
"""Each is "module:function", and gives sentences on what a dataset's rounds now lack."""


def correct(
    writer: BatchWriter, correction: Correction, *, reason: str, user: User | None
) -> Corrected:
    """The correction takes effect when the writer publishes, everywhere at once."""
    if not correction:
        return Corrected()
    dataset = writer.dataset
    _refuse_while_jobs_read(writer)
    rows = _Rows(writer, correction)
    followers: list[Follower] = [resolve_name(name)(dataset, correction) for name in FOLLOWERS]
    removed = len(correction.removed_items) + len(correction.removed_outputs)
    done = Corrected(
        len(correction.items) + len(correction.outputs) - removed,
        removed,
        list(islice(correction.changes(), CHANGES_LISTED)),
        rows.effects + [effect for each in followers for effect in each.effects],
    )
    if isinstance(writer, Rehearsal):
        return done
    reason = reason.strip() or _("No reason was given.")
    for follower in followers:
        follower.prepare(writer.step)
    counts = {"corrected": done.corrected, "removed": done.removed}
    # A removed text may be one that must not be kept, so the dataset's log holds no texts.
    writer.batch.source["correction"] = counts | {
        "reason": reason,
        "user": user.username if user else "",
        "keys": list(dict.fromkeys(change.item for change in done.changes)),
    }
    writer.batch.source[CHANGED] = _changed(dataset, correction)
    details = {"dataset": dataset.name, **counts}
    writer.on_publishing += [
        partial(_refuse_while_jobs_read, writer),
        *(partial(follower.publish, reason, user) for follower in followers),
        rows.change,
        partial(audit, "dataset.corrected", project=dataset.project, user=user, **details),
    ]
    return done


class ChangedText(NamedTuple):
    """A column of an item or, with a system's ID, an output that was removed and may come again."""

    key: str
    system: int | None
    rank: int
    column: str


def changed_texts(dataset_id: int | None) -> Iterator[ChangedText]:
    """Of all corrections so far. An output that was edited has its own mark instead."""
    batches = Batch.objects.filter(dataset=dataset_id, published=True, source__has_key=CHANGED)
    for source in batches.values_list("source", flat=True):
        yield from map(ChangedText._make, source[CHANGED])


def _changed(dataset: Dataset, correction: Correction) -> list[ChangedText]:
    systems = dict(System.objects.filter(dataset=dataset).values_list("name", "id"))
    return [
        ChangedText(change.item, systems.get(change.system), change.rank or 1, change.column)
        for change in correction.changes()
        if not change.system or change.after is None
    ]


def _refuse_while_jobs_read(writer: BatchWriter) -> None:
    """They would store what they made of the old texts as if it were of the new ones."""
    dataset = writer.dataset
    jobs = Job.objects.filter(
        project=dataset.project, status=Job.Status.RUNNING, params__dataset=dataset.pk
    )
    others = Batch.objects.filter(
        dataset=dataset, published=False, touched_at__gt=timezone.now() - _STILL_WRITING
    )
    if jobs.exists() or others.exclude(lane="items").exists():
        raise InputError(
            _("A job or an import is working on “%(name)s”. Correct it once that has ended.")
            % {"name": dataset.name}
        )


class _Rows:
    """The dataset's own part of a correction."""

    def __init__(self, writer: BatchWriter, correction: Correction) -> None:
        self._batch, self._dataset, self._correction = writer.batch, writer.dataset, correction
        # Metrics read an item's text and reference, and nothing else of it.
        self._changed_items = [
            id
            for id, edit in correction.items.items()
            if edit.after is None or edit.after[:2] != edit.before[:2]
        ]
        outdated = self._outdated()
        scores = sum(Score.objects.filter(output__in=ids).count() for ids in chunks(outdated))
        scores += Score.objects.filter(output=None, system__in=set(outdated.values())).count()
        self.effects: list[str] = []
        if scores:
            dropped = _("Scores of the old texts that are dropped: %(count)s.")
            self.effects.append(dropped % {"count": f"{scores:,}"})
        if outputs := sum(
            Output.objects.filter(item__in=ids).count() for ids in chunks(correction.removed_items)
        ):
            with_items = _("Outputs that go with their items: %(count)s.")
            self.effects.append(with_items % {"count": f"{outputs:,}"})

    def _outdated(self) -> dict[int, int]:
        """The outputs whose scores no longer hold, each with its system."""
        found: dict[int, int] = {}
        for column, ids in (("pk", self._correction.outputs), ("item", self._changed_items)):
            for chunk in chunks(ids):
                outputs = Output.with_hidden.filter(**{f"{column}__in": listed(chunk)}).order_by()
                found.update(outputs.values_list("id", "system"))
        return found

    def change(self) -> None:
        correction, outdated = self._correction, self._outdated()
        removed = set(correction.removed_outputs)
        for ids in chunks(correction.removed_items):
            removed.update(Output.with_hidden.filter(item__in=ids).values_list("id", flat=True))
        delete_rows(Score.with_hidden.filter(output=None, system__in=set(outdated.values())))
        for named in map(listed, chunks(outdated)):
            delete_rows(Score.with_hidden.filter(output__in=named))
            # A cancelled job wrote these for the old input, and writes them anew when it resumes.
            delete_rows(Output.with_hidden.filter(pk__in=named, batch__published=False))
            # `stale_systems` takes an unscored output in its metric's own batch for a blank.
            Output.with_hidden.filter(pk__in=named).update(batch=self._batch)
        outputs = [(e.after, id) for id, e in correction.outputs.items() if id not in removed]
        items = [
            (*after[:3], json.dumps(after.fields), id)
            for id, (_key, _before, after) in correction.items.items()
            if after
        ]
        with connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE corpora_output SET text = %s, cut = FALSE, edited = TRUE WHERE id = %s",
                outputs,
            )
            cursor.executemany(
                "UPDATE corpora_item SET text = %s, reference = %s, label = %s, fields = %s"
                " WHERE id = %s",
                items,
            )
        for ids in chunks(removed):
            delete_rows(Output.with_hidden.filter(pk__in=ids))
        for ids in chunks(correction.removed_items):
            delete_rows(Item.with_hidden.filter(pk__in=ids))
        self._note_on_systems(outdated, removed)
        self._note_on_dataset()

    def _note_on_systems(self, system_of: dict[int, int], removed: set[int]) -> None:
        correction = self._correction
        lost = Counter(system_of[id] for id in removed)
        keys = defaultdict(set)
        for id, edit in correction.outputs.items():
            keys[system_of[id]].add(edit.key)
        gone = {correction.items[id].key for id in correction.removed_items}
        for system in System.with_hidden.filter(pk__in={*lost, *keys}):
            made = system.provenance
            if "refused_items" in made:
                unmarked = keys[system.pk] | gone
                made["refused_items"] = [k for k in made["refused_items"] if k not in unmarked]
            edited = Output.with_hidden.filter(system=system, edited=True).count()
            counts = (edited, made.get("removed_outputs", 0) + lost[system.pk])
            made |= dict(zip(EDIT_COUNTS, counts, strict=True))
            system.provenance = {n: v for n, v in made.items() if v or n not in EDIT_COUNTS}
            system.save(update_fields=["provenance"])

    def _note_on_dataset(self) -> None:
        dataset = Dataset.with_hidden.filter(pk=self._dataset.pk)
        provenance = dataset.get().provenance
        for key, _before, after in self._correction.items.values():
            provenance.setdefault("edited_items" if after else "removed_items", []).append(key)
        for name in {"edited_items", "removed_items"} & provenance.keys():
            provenance[name] = list(dict.fromkeys(provenance[name]))
        dataset.update(provenance=provenance)


@dataclass(frozen=True)
class Edit:
    """What somebody asks of one item or, with a `system`, of one output. None leaves a value."""

    item: str
    system: str = ""
    rank: int = 1
    text: str | None = None
    reference: str | None = None
    label: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    remove: bool = False


def correct_texts(
    *,
    dataset: Dataset,
    edits: Iterable[Edit],
    reason: str = "",
    user: User | None = None,
    preview: bool = False,
) -> Corrected:
    """Corrects or removes items and outputs one by one."""
    if preview:
        return correct(Rehearsal(dataset), _correction(dataset, edits), reason=reason, user=user)
    with writing_to(dataset.project, dataset.name) as writer:
        return correct(writer, _correction(dataset, edits), reason=reason, user=user)


def _correction(dataset: Dataset, edits: Iterable[Edit]) -> Correction:
    correction, named = Correction(), set()
    for edit in edits:
        about = {"key": quote(edit.item), "system": quote(edit.system), "rank": edit.rank}
        items = Item.objects.filter(dataset=dataset, key__in=spellings([edit.item]))
        if (item := items.first()) is None:
            raise InputError(_("The dataset has no item %(key)s.") % about)
        if (place := (item.pk, edit.system, edit.rank)) in named:
            raise InputError(_("Item %(key)s is named twice for the same text.") % about)
        named.add(place)
        given = {name: getattr(edit, name) for name in ("text", "reference", "label")}
        given = {name: value for name, value in given.items() if value is not None}
        if edit.remove == bool(given or edit.fields):
            raise InputError(_("For item %(key)s, give either new values or a removal.") % about)
        if not edit.system:
            before = ItemState(item.text, item.reference, item.label, item.fields)
            after = None if edit.remove else before._replace(**given).with_fields(edit.fields)
            correction.edit_item(item.pk, item.key, before, after)
            continue
        if edit.fields or given.keys() - {"text"}:
            raise InputError(_("An output has only a text. Correct its item for the rest."))
        outputs = Output.objects.filter(
            item=item, system__name__in=spellings([edit.system]), rank=edit.rank
        )
        if (output := outputs.first()) is None:
            raise InputError(
                _("Item %(key)s has no output of rank %(rank)d from %(system)s.") % about
            )
        if edit.text != output.text:
            correction.outputs[output.pk] = OutputEdit(
                item.pk, item.key, output.system.name, output.rank, output.text, edit.text
            )
    gone = set(correction.removed_items)
    correction.outputs = {id: e for id, e in correction.outputs.items() if e.item_id not in gone}
    return correction
