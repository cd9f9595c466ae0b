"""Asking for a checkpoint to be trained, and deleting one."""

from collections.abc import Mapping
from itertools import count, islice
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.modelling.options import LoopOptions, Reference, names_by_option, parse_options
from generation.runs import storage
from generation.runs.apps import TRAIN
from generation.runs.models import Checkpoint
from generation.runs.references import check_references
from generation.runs.resolving import ITEMS_CHECKED_AT_ONCE, stream_items
from metaphorum.corpora.models import Item
from metaphorum.errors import InputError
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import check_name


def training_options(generator: str) -> type[LoopOptions]:
    model = get_generator(generator).train_options
    if model is None:
        raise InputError(_("%(name)s cannot be trained.") % {"name": generator})
    return model


def start_training(
    *,
    project: Project,
    generator: str,
    options: Mapping[str, Any],
    name: str = "",
    user: User | None = None,
    operator: bool = False,
) -> Checkpoint:
    """Submit the job, which is the checkpoint's `job`.

    Asking again for a checkpoint that is being trained returns it. One whose training failed or
    was cancelled gives up its name.
    """
    parsed = parse_options(training_options(generator), options)
    checked = check_references(parsed, project=project, operator=operator)
    _check_items(project, generator, checked)
    params = {"generator": generator, "options": checked.model_dump(mode="json")}
    with transaction.atomic():
        project.lock()
        name = check_name(name or _free_name(project, generator))
        if earlier := Checkpoint.objects.filter(project=project, name=name).first():
            if earlier.is_training and earlier.job and earlier.job.params == params:
                return earlier
            if earlier.is_ready or earlier.is_training:
                raise InputError(
                    _("The project has a checkpoint called %(name)s. Use another name.")
                    % {"name": name}
                )
            delete_checkpoint(checkpoint=earlier, user=user)
        title = _("Train %(name)s") % {"name": name}
        job = submit_job(project=project, kind=TRAIN, title=title, params=params, user=user)
        audit("checkpoint.requested", project=project, user=user, name=name, generator=generator)
        return Checkpoint.objects.create(project=project, name=name, generator=generator, job=job)


def _check_items(project: Project, generator: str, options: LoopOptions) -> None:
    """Refuse a template that names a column which the project's datasets lack."""
    if check := get_generator(generator).check_training_item:
        for reference in names_by_option(options, Reference.DATASET)["data"]:
            scheme, _colon, name = reference.partition(":")
            if scheme == "dataset":
                items = Item.objects.filter(dataset__project=project, dataset__name=name)
                for _id, item in islice(stream_items(items), ITEMS_CHECKED_AT_ONCE):
                    check(options, item)


def delete_checkpoint(*, checkpoint: Checkpoint, user: User | None = None) -> None:
    """Outputs that it wrote stay, with their provenance."""
    if checkpoint.is_training:
        raise InputError(_("This checkpoint is being trained. Cancel its job first."))
    with transaction.atomic():
        audit("checkpoint.deleted", project=checkpoint.project, user=user, name=checkpoint.name)
        # Its job would go on offering it, or a later checkpoint of the same name.
        if job := checkpoint.job:
            summary = _("The checkpoint %(name)s was deleted.") % {"name": checkpoint.name}
            job.refresh_from_db(fields=["result"])
            job.result.pop("url", None)
            job.result |= {"summary": summary, "deleted": True}
            job.save(update_fields=["result"])
        checkpoint.delete()
        transaction.on_commit(lambda: delete_checkpoint_files(checkpoint))


def delete_checkpoint_files(checkpoint: Checkpoint) -> None:
    if checkpoint.folder:
        storage.delete_folder(checkpoint.folder, checkpoint.files)
    if checkpoint.state_file:
        default_storage.delete(checkpoint.state_file)


def _free_name(project: Project, generator: str) -> str:
    taken = set(Checkpoint.objects.filter(project=project).values_list("name", flat=True))
    return next(name for number in count(1) if (name := f"{generator}-{number}") not in taken)
