"""The job that writes a system's outputs."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.generators.base import Writer, load_generator
from generation.modelling.batching import derive_seed
from generation.modelling.examples import CutText, Example
from generation.runs.generator_choice import job_options
from generation.runs.overlap import count_trained_on
from generation.runs.resolving import resolve_references, stream_items
from generation.runs.systems import follows_recipe, recipe_of, refuse_other_system
from generation.runs.worker import model_work, storable, worker_facts
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.models import Dataset, Item, Output, System
from metaphorum.corpora.writing import BatchWriter, OutputRow, writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.text import is_copy

# Enough batches for sorting by length to pay, and few enough that little is lost in a crash.
_BATCHES_PER_WRITE = 8


def run(job: RunningJob) -> dict[str, Any]:
    dataset = Dataset.objects.filter(pk=job.params["dataset"]).first()
    if dataset is None:
        raise InputError(_("The dataset has been deleted."))
    name, recipe = job.params["system"], job.params["recipe"]
    refuse_other_system(dataset, name, recipe)
    with (
        model_work(),
        writing_to(
            job.project,
            dataset.name,
            lane=f"system:{name}",
            source={"job": job.id},
            resume_key=f"generate:{derive_seed(recipe):x}",
            fence=job.fenced,
        ) as batch,
    ):
        system = _write_missing(job, batch)
    return _report(job, system)


def _write_missing(job: RunningJob, batch: BatchWriter) -> System:
    """Groups of items are written whole and in order, so a resumed job forms the same groups."""
    name, recipe = job.params["system"], job.params["recipe"]
    generator = get_generator(recipe["generator"])
    options = job_options(generator, recipe)
    if not follows_recipe(recipe, recipe_of(generator, options, job.project)):
        raise InputError(_("The model has been replaced since this job began. Start a new job."))
    items = Item.objects.filter(dataset=batch.dataset)
    begun: System | None = batch.visible(System).filter(dataset=batch.dataset, name=name).first()
    written = Output.with_hidden.filter(system=begun, item=OuterRef("pk"))
    missing = items.filter(~Exists(written)) if begun else items
    total = items.count()
    done = total - missing.count()
    if done:
        job.log(
            _("%(done)d of %(total)d items have outputs already.") % {"done": done, "total": total}
        )
    if begun and done == total:
        return begun
    if generator.check_item:
        for _id, item in stream_items(missing):
            generator.check_item(options, item)
    job.progress(0, None, _("Loading the model"))
    writer = load_generator(generator, resolve_references(options, project=job.project))
    system = batch.system(name, {**recipe, **worker_facts(recipe["options"])})
    job.progress(done, total, _("Generating"))
    size = recipe["options"].get("batch_size", 16) * _BATCHES_PER_WRITE
    for group in chunks(stream_items(missing), size):
        rows = _generate(writer, system, group)
        with batch.step():
            batch.add_outputs(rows)
        done += len(group)
        job.progress(done, total, _("Generating"))
    return system


def _generate(
    writer: Writer, system: System, group: Sequence[tuple[int, Example]]
) -> list[OutputRow]:
    """An item for which nothing was written gets an empty output, and so counts as done."""
    outputs = writer.generate([item for _id, item in group])
    return [
        (system.pk, item_id, rank, storable(text), isinstance(text, CutText))
        for (item_id, _item), texts in zip(group, outputs, strict=True)
        for rank, text in enumerate(texts or [""], 1)
    ]


def _report(job: RunningJob, system: System) -> dict[str, Any]:
    counts = {"outputs": 0, "copies": 0, "empty": 0, "cut": 0}
    for source, text, cut in (
        Output.objects.filter(system=system).values_list("item__text", "text", "cut").iterator()
    ):
        counts["outputs"] += 1
        counts["copies"] += is_copy(source, text)
        counts["empty"] += not text.strip()
        counts["cut"] += cut
    summary = _(
        "“%(name)s” has %(outputs)d outputs; %(copies)d copy their input and %(empty)d are empty."
    ) % {"name": system.name, **counts}
    if counts["cut"]:
        warning = _(
            "Warning: %(cut)d reached max_new_tokens or the end of the model's context, and are "
            "marked as cut short."
        )
        summary += " " + warning % counts
    seen = 0
    if data_hash := job.params["recipe"]["training_data_hash"]:
        seen = count_trained_on(system.dataset, data_hash)
    if seen:
        warning = _("Warning: the model was trained on %(count)d of the dataset's items.")
        summary += " " + warning % {"count": seen}
    return {
        "system": system.name,
        **counts,
        "items_in_training_data": seen,
        "summary": summary,
        "url": system.dataset.get_absolute_url(),
    }
