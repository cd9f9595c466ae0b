"""Removing what was deleted, from the leaves up, in transactions that annotators do not notice.

The order comes from the models' relations, so a new table needs no line here unless it names files.
A purge that is cut short goes on where it stopped.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.core.files.storage import default_storage
from django.db import connection, models, transaction
from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from annotation.bundles.models import StoredBundle
from annotation.recruiting.marketplace import groups_of
from annotation.recruiting.models import Pool
from annotation.rounds.models import Round
from generation.runs import storage
from generation.runs.checkpoints import delete_checkpoint_files
from generation.runs.models import Checkpoint, Resource
from generation.runs.resources import delete_resource_files
from metaphorum.corpora.bulk import CHUNK
from metaphorum.corpora.models import Dataset, System, Upload
from metaphorum.jobs.models import Job
from metaphorum.operations.models import Deletion
from metaphorum.operations.upkeep.deletion import require_unused
from metaphorum.operations.upkeep.kept_texts import copy_kept_for
from metaphorum.operations.upkeep.subjects import MODELS, Kind, rounds_with, subject_of
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User

logger = logging.getLogger(__name__)

# How long one statement should hold SQLite's write lock.
_STEP_SECONDS = 0.01
# On a busy machine, a rest is up to this many times as long as the work before it.
_MOST_REST = 3
_LONGEST_REST_SECONDS = 1

# A row's files go just before it, so that no crash leaves a file that nothing names.
_FILE_REMOVERS: dict[type[Model], Callable[[Any], object]] = {
    Checkpoint: delete_checkpoint_files,
    Resource: delete_resource_files,
    StoredBundle: lambda bundle: default_storage.delete(bundle.path),
    Upload: lambda upload: default_storage.delete(upload.path),
    Dataset: lambda dataset: storage.delete_cached(storage.copies_of_dataset(dataset.pk)),
}


@transaction.atomic
def request_purge(*, deletion: Deletion, user: User | None = None) -> None:
    """From here on it cannot be restored. The scheduler does the work within a minute."""
    if not Deletion.objects.filter(pk=deletion.pk, purging=False).update(purging=True):
        return
    deletion.purging = True
    _within(deletion).update(purging=True)
    about = {"name": deletion.name}
    if deletion.kind != Kind.PROJECT:
        audit(f"{deletion.kind}.purged", project=deletion.project, user=user, **about)
        about["of"] = deletion.project.name
    audit(f"{deletion.kind}.purged", project=None, user=user, **about)


def purge_due() -> None:
    """One that fails holds up no other, and the health page shows its error."""
    due = Deletion.objects.filter(Q(purging=True) | Q(purge_at__lte=timezone.now()))
    failure = None
    for deletion in list(due.order_by("id")):
        try:
            purge(deletion=deletion)
        except Exception as error:
            logger.exception("Deletion %d could not be purged.", deletion.pk)
            failure = error
    if failure:
        raise failure


def purge(*, deletion: Deletion, user: User | None = None) -> None:
    request_purge(deletion=deletion, user=user)
    if not Deletion.objects.filter(pk=deletion.pk, purging=True).exists():
        return
    subject, sweep = subject_of(deletion), _Sweep()
    require_unused(subject)
    for inner in list(_within(deletion).order_by("id")):
        purge(deletion=inner, user=user)
    if isinstance(subject, Round):
        sweep.remove(Pool.with_hidden.filter(project=subject.project_id, name=subject.name))
        sweep.remove(groups_of(subject))
    else:
        # Rounds protect the texts that they show, so they go first.
        sweep.remove(Round.with_hidden.filter(pk__in=[each.pk for each in rounds_with(subject)]))
    if isinstance(subject, Project):
        sweep.remove(Upload.objects.filter(project=subject))
    sweep.remove(
        Job.with_hidden.filter(project=deletion.project_id, deleted_at=deletion.deleted_at)
    )
    sweep.empty(type(subject), [subject.pk])
    copies = _first_ids(copy_kept_for(subject)) if isinstance(subject, Round) else []
    if copies:
        sweep.empty(Dataset, copies)
    with transaction.atomic():
        Deletion.objects.filter(pk=deletion.pk).delete()
        MODELS[deletion.kind].with_hidden.filter(pk=subject.pk).delete()
        Dataset.with_hidden.filter(pk__in=copies).delete()


def _within(deletion: Deletion) -> QuerySet[Deletion]:
    """Earlier deletions that could not be restored without this one."""
    others = Deletion.objects.filter(project=deletion.project_id).exclude(pk=deletion.pk)
    subject = subject_of(deletion)
    if isinstance(subject, Project):
        return others
    inner = Q(kind=Kind.ROUND, subject_id__in=[round.pk for round in rounds_with(subject)])
    if isinstance(subject, Dataset):
        inner |= Q(kind=Kind.SYSTEM, subject_id__in=System.with_hidden.filter(dataset=subject))
    return others.filter(inner)


class _Sweep:
    """Does what a cascade would, a few rows at a time."""

    def __init__(self) -> None:
        # A row's cost differs a thousandfold between tables, so each finds its own step.
        self._steps: dict[type[Model], int] = defaultdict(lambda: 1)
        self._woke = time.perf_counter(), time.thread_time()

    def remove(self, rows: QuerySet[Any]) -> None:
        while ids := _first_ids(rows):
            self.empty(rows.model, ids)
            self._in_steps(rows.model, ids, lambda some: some._raw_delete(some.db))

    def empty(self, model: type[Model], ids: list[Any]) -> None:
        """Remove these rows' files, and all that points at them and does not protect them."""
        for relation in model._meta.get_fields(include_hidden=True):
            if not isinstance(relation, models.ManyToOneRel) or relation.related_model is Deletion:
                continue
            name = relation.field.name
            pointing = relation.field.model._base_manager.filter(**{f"{name}__in": ids})
            if relation.on_delete is models.SET_NULL:
                self._detach(pointing, name)
            elif relation.on_delete in (models.CASCADE, models.RESTRICT):
                self.remove(pointing)
        if remove_files := _FILE_REMOVERS.get(model):
            for row in model._base_manager.filter(pk__in=ids):
                remove_files(row)

    def _detach(self, rows: QuerySet[Any], field: str) -> None:
        while ids := _first_ids(rows):
            self._in_steps(rows.model, ids, lambda some: some.update(**{field: None}))

    def _in_steps(self, model: type[Model], ids: list[Any], write: Callable[[Any], object]) -> None:
        while ids:
            step = self._steps[model]
            some, ids = ids[:step], ids[step:]
            rows = model._base_manager.filter(pk__in=some)
            with transaction.atomic():
                start = time.perf_counter()
                write(rows)
                seconds = time.perf_counter() - start
            fitting = int(len(some) * _STEP_SECONDS / max(seconds, 1e-6))
            if len(some) == step or seconds > _STEP_SECONDS:
                self._steps[model] = max(1, min(fitting, 4 * step, CHUNK))
            if not connection.in_atomic_block:
                self._rest()

    def _rest(self) -> None:
        """At least as long as it has worked, which leaves the lock free for half of the time.

        Time in which this thread did not compute went to waiting for the lock, the processor or
        the database. Others wait for the same, so the rest grows with that share.
        """
        elapsed, computed = time.perf_counter() - self._woke[0], time.thread_time() - self._woke[1]
        stretch = min(max(elapsed / max(computed, 1e-6), 1), _MOST_REST)
        time.sleep(min(elapsed * stretch, _LONGEST_REST_SECONDS))
        self._woke = time.perf_counter(), time.thread_time()


def _first_ids(rows: QuerySet[Any]) -> list[Any]:
    return list(rows.order_by().values_list("pk", flat=True)[:CHUNK])
