"""The job that trains a checkpoint."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db.models import Max
from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.generators.base import train_generator
from generation.modelling.options import LoopOptions, Reference, named_references, parse_options
from generation.runs import overlap, storage
from generation.runs.checkpoints import training_options
from generation.runs.loss_recording import LossRecorder
from generation.runs.models import Checkpoint
from generation.runs.references import named_checkpoint
from generation.runs.resolving import resolve_references
from generation.runs.worker import model_work
from generation.training.provenance import Manifest, data_hash
from generation.training.run import CUT_RESULT, STATE_FILE, TrainingRun
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import JobStopped, RunningJob


def run(job: RunningJob) -> dict[str, Any]:
    checkpoint = Checkpoint.objects.filter(job=job.row).first()
    if checkpoint is None:
        raise InputError(_("This job's checkpoint has been deleted or replaced. Train a new one."))
    if not checkpoint.is_ready:
        with model_work(), _scratch_folder(job) as folder:
            _train(job, checkpoint, folder)
    summary = _("The checkpoint %(name)s is ready.") % {"name": checkpoint.name}
    if cut := checkpoint.manifest["results"].get(CUT_RESULT):
        warning = _("Warning: training examples that were too long, and were cut: %(count)s.")
        summary += " " + warning % {"count": f"{cut:,}"}
    return {
        "checkpoint": checkpoint.name,
        "results": checkpoint.manifest["results"],
        "summary": summary,
        "url": checkpoint.get_absolute_url(),
    }


def _train(job: RunningJob, checkpoint: Checkpoint, folder: Path) -> None:
    named = parse_options(training_options(checkpoint.generator), job.params["options"])
    job.progress(0, None, _("Reading the training data"))
    if not checkpoint.state_file:
        # Items imported from now on must not change the batches of a resumed attempt.
        job.save_state(last_item=Item.objects.aggregate(last=Max("id"))["last"])
    options = resolve_references(named, project=job.project, last_item=job.state["last_item"])
    digest = data_hash(options)
    if job.state.get("data_hash") != digest:
        _replace_state(job, checkpoint, "")
        _check_data(job, checkpoint, digest, named, options)
        job.save_state(data_hash=digest)
    if checkpoint.state_file and default_storage.exists(checkpoint.state_file):
        storage.copy_from_storage(checkpoint.state_file, folder / "state" / STATE_FILE)

    def keep_state(file: Path) -> None:
        name = storage.move_to_storage(file, f"states/{uuid.uuid4().hex}.safetensors")
        _replace_state(job, checkpoint, name)

    job.progress(0, None, _("Loading the model"))
    training = TrainingRun(
        output=folder / "model",
        state=folder / "state",
        on_progress=LossRecorder(job, checkpoint),
        on_saved=keep_state,
        log=job.log,
        save_seconds=settings.TRAINING_SAVE_SECONDS,
    )
    manifest = train_generator(get_generator(checkpoint.generator), options, training, named)
    _publish(job, checkpoint, training.output, manifest)
    _replace_state(job, checkpoint, "")


def _check_data(
    job: RunningJob, checkpoint: Checkpoint, digest: str, named: LoopOptions, options: LoopOptions
) -> None:
    overlap.publish_training_texts(job, digest, options)
    used = overlap.trained_datasets(named)
    datasets = Dataset.objects.filter(project=job.project)
    others = [dataset for dataset in datasets if f"dataset:{dataset.name}" not in used]
    checkpoint.overlaps = list(overlap.find_overlaps(others, digest))
    bases = [
        named_checkpoint(each, job.project) for each in named_references(named, Reference.MODEL)
    ]
    inherited = any(base and base.simulated for base in bases)
    checkpoint.simulated = inherited or any(
        each.simulated for each in datasets if each not in others
    )
    with job.fenced():
        checkpoint.save(update_fields=["overlaps", "simulated"])
    for found in checkpoint.overlaps:
        job.log(
            _("Warning: %(shared)d of the %(size)d items of %(dataset)s are in the training data.")
            % found
        )


def _replace_state(job: RunningJob, checkpoint: Checkpoint, name: str) -> None:
    unneeded = name
    try:
        with job.fenced():
            Checkpoint.objects.filter(pk=checkpoint.pk).update(state_file=name)
        unneeded, checkpoint.state_file = checkpoint.state_file, name
    finally:
        if unneeded:
            default_storage.delete(unneeded)


def _publish(job: RunningJob, checkpoint: Checkpoint, model: Path, manifest: Manifest) -> None:
    prefix = f"checkpoints/{uuid.uuid4().hex}"
    checkpoint.files = storage.move_folder_to_storage(model, prefix)
    checkpoint.folder = prefix
    # Read back from JSON, where an undefined figure is null: the database refuses NaN.
    checkpoint.manifest = json.loads(manifest.model_dump_json())
    try:
        with job.fenced():
            checkpoint.save(update_fields=["folder", "files", "manifest"])
    except JobStopped:
        storage.delete_folder(prefix, checkpoint.files)
        raise


@contextmanager
def _scratch_folder(job: RunningJob) -> Iterator[Path]:
    """One for each attempt, since a superseded attempt may still be running."""
    scratch = Path(settings.HOME) / "scratch"
    for abandoned in scratch.glob(f"training-{job.id}-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    folder = scratch / f"training-{job.id}-{job.attempt}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
