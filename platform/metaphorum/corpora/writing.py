"""The one way to write to a dataset: hidden rows in short transactions, published in one step."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from itertools import count
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from metaphorum.corpora.bulk import chunks, delete_rows, insert_rows, yield_to_annotators
from metaphorum.corpora.models import Batch, Dataset, Item, Metric, Output, Score, System
from metaphorum.errors import InputError
from metaphorum.projects.models import Project
from metaphorum.projects.names import check_name
from metaphorum.tables.records import ItemRecord

Named = TypeVar("Named", System, Metric)
Fence = Callable[[], AbstractContextManager[Any]]
# A system's ID, an item's ID, a rank, a text and, optionally, whether a limit cut the text short.
OutputRow = tuple[int, int, int, str] | tuple[int, int, int, str, bool]
COMPUTED_SCORE_COLUMNS = ["metric_id", "system_id", "output_id", "value", "reason", "outputs"]

# A writer that has been silent this long has crashed, and its lane may be taken.
_ABANDONED_AFTER = timedelta(seconds=30)


class BatchWriter:
    """Adds rows to one hidden batch. Made by `writing_to`."""

    def __init__(self, batch: Batch, fence: Fence) -> None:
        self.batch = batch
        self.dataset = batch.dataset
        self._fence = fence
        # Writes that cannot be hidden. They run in the transaction that publishes the batch.
        self.on_publishing: list[Callable[[], object]] = []
        # In a rehearsal, the ID and text that each added item would have, by its key.
        self.unwritten_items: dict[str, tuple[int, str]] = {}

    @contextmanager
    def step(self) -> Iterator[None]:
        """A short transaction that fails if another writer has taken the batch over."""
        with self._fence():
            mine = Batch.objects.filter(pk=self.batch.pk, writer=self.batch.writer)
            if not mine.update(touched_at=timezone.now()):
                raise InputError(_("Another import or job took this one's place. Try again."))
            yield
        yield_to_annotators()

    def visible(self, model: type[Any]) -> QuerySet[Any]:
        """The model's published rows and this batch's own, from every dataset."""
        rows: QuerySet[Any] = model.with_hidden.filter(
            Q(batch__published=True) | Q(batch=self.batch)
        )
        return rows

    def add_items(self, records: Iterable[ItemRecord]) -> int:
        dataset = self.dataset.pk
        rows = (
            (
                dataset,
                r.key,
                r.text,
                r.reference,
                r.label,
                json.dumps(r.fields) if r.fields else "{}",
            )
            for r in records
        )
        return self._insert(
            Item, ["dataset_id", "key", "text", "reference", "label", "fields"], rows
        )

    def system(self, name: str, provenance: dict[str, Any] | None = None) -> System:
        """The system of that name, which is created if the dataset has none."""
        limit = System._meta.get_field("name").max_length or 0
        if not name.strip() or len(name) > limit:
            raise InputError(_("A system's name has 1 to %(limit)d characters.") % {"limit": limit})
        system = System.with_hidden.filter(dataset=self.dataset, name=name).first()
        system = system or self._create(System, name=name, provenance=provenance or {})
        if system.batch_id != self.batch.pk and not system.batch.published:
            raise InputError(
                _("A job has begun the system “%(name)s”. Finish that job, or use another name.")
                % {"name": name}
            )
        return system

    def add_outputs(self, rows: Iterable[OutputRow]) -> int:
        marked = ((*row, False) if len(row) == 4 else row for row in rows)
        return self._insert(Output, ["system_id", "item_id", "rank", "text", "cut"], marked)

    def metric(self, name: str, signature: str, higher_is_better: bool | None) -> Metric:
        """The metric in use under that name, or a new one if its signature differs."""
        newest: Metric | None = self.visible(Metric).filter(dataset=self.dataset, name=name).last()
        if newest is not None and newest.signature == signature:
            return newest
        return self._create(
            Metric, name=name, signature=signature, higher_is_better=higher_is_better
        )

    def _create(self, model: type[Named], **columns: Any) -> Named:
        try:
            with self.step():
                return model.with_hidden.create(dataset=self.dataset, batch=self.batch, **columns)
        except IntegrityError:
            # A writer in another lane has just begun a system of that name.
            return model.with_hidden.get(dataset=self.dataset, name=columns["name"])

    def add_scores(self, rows: Iterable[tuple[int, int, int | None, float | None]]) -> int:
        """Each row is a metric's ID, a system's ID, an output's ID or None, and a value."""
        return self._insert(Score, ["metric_id", "system_id", "output_id", "value"], rows)

    def add_computed_scores(
        self, rows: Iterable[tuple[int, int, int | None, float | None, str, int | None]]
    ) -> int:
        """As `add_scores`, then why a value is blank, and how many outputs a whole system had."""
        return self._insert(Score, COMPUTED_SCORE_COLUMNS, rows)

    def _insert(self, model: type[Model], columns: list[str], rows: Iterable[Sequence[Any]]) -> int:
        added, batch = 0, self.batch.pk
        for chunk in chunks((*row, batch) for row in rows):
            with self.step():
                insert_rows(model, [*columns, "batch_id"], chunk)
            added += len(chunk)
        return added


class Rehearsal(BatchWriter):
    """Stores nothing, so that a preview can make every check of an import and hold no lock."""

    def __init__(self, dataset: Dataset) -> None:
        self._ids = count(-1, -1)
        super().__init__(Batch(pk=next(self._ids), dataset=dataset), transaction.atomic)

    def add_items(self, records: Iterable[ItemRecord]) -> int:
        new = {record.key: (next(self._ids), record.text) for record in records}
        self.unwritten_items |= new
        return len(new)

    def _create(self, model: type[Named], **columns: Any) -> Named:
        return model(pk=next(self._ids), dataset=self.dataset, batch=self.batch, **columns)

    def _insert(self, model: type[Model], columns: list[str], rows: Iterable[Sequence[Any]]) -> int:
        return sum(1 for _row in rows)


@contextmanager
def writing_to(
    project: Project,
    dataset_name: str,
    *,
    lane: str = "items",
    source: dict[str, Any] | None = None,
    resume_key: str = "",
    owner: str = "",
    fence: Fence = transaction.atomic,
) -> Iterator[BatchWriter]:
    """Write to a dataset, creating it if need be, and publish when the block ends.

    Writers that could collide share a `lane`. After an error the rows are discarded, unless there
    is a `resume_key`: then the next writer with that key finds them again. A job passes its
    `fenced` as `fence`, and its ID as `owner`, so that an attempt after a crash need not wait for
    the lane. Changes to the dataset's provenance, summary and `simulated` are saved.
    """
    dataset, _created = Dataset.with_hidden.get_or_create(
        project=project, name=check_name(dataset_name)
    )
    writer = BatchWriter(_claim_lane(dataset, lane, source or {}, resume_key, owner), fence)
    described = {name: json.dumps(getattr(writer.dataset, name)) for name in _DESCRIPTIONS}
    try:
        yield writer
        changed = {
            name: getattr(writer.dataset, name)
            for name, before in described.items()
            if json.dumps(getattr(writer.dataset, name)) != before
        }
        with writer.step():
            Batch.objects.filter(pk=writer.batch.pk).update(
                published=True, source=writer.batch.source
            )
            Dataset.with_hidden.filter(pk=dataset.pk).update(published=True, **changed)
            for write in writer.on_publishing:
                write()
        writer.dataset.published = True
    except BaseException:
        # An interrupt can come just after the commit that published the batch.
        if not resume_key and not Batch.objects.filter(pk=writer.batch.pk, published=True).exists():
            _discard(writer.batch)
            Dataset.with_hidden.filter(pk=dataset.pk, published=False, batches=None).delete()
        raise


_DESCRIPTIONS = ("provenance", "summary", "simulated")


def _claim_lane(
    dataset: Dataset, lane: str, source: dict[str, Any], resume_key: str, owner: str
) -> Batch:
    token, now = f"{owner}/{secrets.token_hex(8)}", timezone.now()
    in_lane = Batch.objects.filter(dataset=dataset, lane=lane, published=False)
    if resume_key and in_lane.filter(resume_key=resume_key).update(writer=token, touched_at=now):
        return in_lane.get()
    abandoned = Q(touched_at__lt=now - _ABANDONED_AFTER)
    if owner:
        abandoned |= Q(writer__startswith=f"{owner}/")
    if in_lane.filter(abandoned).update(writer=token, resume_key=""):
        _discard(in_lane.get())
    try:
        with transaction.atomic():
            return Batch.objects.create(
                dataset=dataset, lane=lane, writer=token, resume_key=resume_key, source=source
            )
    except IntegrityError:
        raise InputError(
            _("Another import or job is writing to “%(name)s”. Try again in half a minute.")
            % {"name": dataset.name}
        ) from None


def _discard(batch: Batch) -> None:
    for model in (Score, Metric, Output, System, Item):
        delete_rows(model.with_hidden.filter(batch=batch))
    Batch.objects.filter(pk=batch.pk).delete()
