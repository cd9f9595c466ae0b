"""The job that writes a system's outputs."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.generators.base import load_generator
from generation.modelling.batching import derive_seed
from generation.modelling.examples import CutText, Example
from generation.runs.chat import HostedWriter
from generation.runs.generator_choice import job_options
from generation.runs.overlap import count_trained_on
from generation.runs.resolving import resolve_references, stream_items
from generation.runs.systems import follows_recipe, recipe_of, refuse_other_system
from generation.runs.worker import model_work, storable, worker_facts
from metaphorum.chat.calls import tokens_used
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.models import Dataset, Item, Output, System
from metaphorum.corpora.writing import BatchWriter, OutputRow, writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.text import is_copy

# Enough batches for sorting by length to pay, and few enough that little is lost in a crash.
_BATCHES_PER_WRITE = 8
_HOSTED_ITEMS_PER_WRITE = 200
_REJECTIONS_LOGGED = 20


def run(job: RunningJob) -> dict[str, Any]:
    dataset = Dataset.objects.filter(pk=job.params["dataset"]).first()
    if dataset is None:
        raise InputError(_("The dataset has been deleted."))
    name, recipe = job.params["system"], job.params["recipe"]
    refuse_other_system(dataset, name, recipe)
    with (
        model_work(get_generator(recipe["generator"])),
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
    if generator.is_hosted:
        capped = options.model_copy(update={"token_cap": job.params["token_cap"]})
        return _write_hosted(job, batch, HostedWriter(job, generator, capped), missing)
    from generation.modelling.decoding import engines_used

    job.progress(0, None, _("Loading the model"))
    writer = load_generator(generator, resolve_references(options, project=job.project))
    worker = worker_facts(recipe["options"])
    system = batch.system(name, {**recipe, **worker})
    job.progress(done, total, _("Generating"))
    size = recipe["options"].get("batch_size", 16) * _BATCHES_PER_WRITE
    for group in chunks(stream_items(missing), size):
        with engines_used() as engines:
            outputs = writer.generate([item for _id, item in group])
        # An item for which nothing was written gets an empty output, and so counts as done.
        rows = _rows(system, group, [texts or [""] for texts in outputs])
        with batch.step():
            batch.add_outputs(rows)
            _note_engines(system, engines, worker["precision"], is_first=not done)
        done += len(group)
        job.progress(done, total, _("Generating"))
    return system


def _note_engines(system: System, used: set[str], precision: str, *, is_first: bool) -> None:
    """Outputs that are added later may come from another worker, and so from another engine."""
    facts = system.provenance
    earlier = [] if is_first else facts.get("engines", ["transformers"])
    facts["engines"] = sorted({*earlier, *used})
    if facts["engines"] == ["metaphorum"]:
        facts["precision"] = "float32"
    elif "transformers" in used and "transformers" not in earlier:
        facts["precision"] = precision
    system.save(update_fields=["provenance"])


def _write_hosted(
    job: RunningJob, batch: BatchWriter, writer: HostedWriter, missing: QuerySet[Item]
) -> System:
    """Replies are stored as they come, so the outputs can wait until all are in."""
    writer.get_all(missing)
    system = batch.system(job.params["system"], job.params["recipe"])
    for group in chunks(stream_items(missing), _HOSTED_ITEMS_PER_WRITE):
        rows = _rows(system, group, writer.generate([item for _id, item in group]))
        for key, found in (("refused_items", writer.refused), ("served_by", writer.served_by)):
            system.provenance[key] = list(dict.fromkeys([*system.provenance.get(key, ()), *found]))
        with batch.step():
            batch.add_outputs(rows)
            system.save(update_fields=["provenance"])
    for key, cause in islice(writer.rejected.items(), _REJECTIONS_LOGGED):
        job.log(_("Item %(key)s has no output. %(cause)s") % {"key": key, "cause": cause})
    if not Output.with_hidden.filter(system=system).exists():
        raise InputError(next(iter(writer.rejected.values())))
    job.save_state(rejected=len(writer.rejected))
    return system


def _rows(
    system: System, group: Sequence[tuple[int, Example]], outputs: Sequence[Sequence[str]]
) -> list[OutputRow]:
    return [
        (system.pk, item_id, rank, storable(text), isinstance(text, CutText))
        for (item_id, _item), texts in zip(group, outputs, strict=True)
        for rank, text in enumerate(texts, 1)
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
    hosted: dict[str, int] = {}
    if "token_cap" in job.params:
        hosted = tokens_used(job) | {"rejected": job.state.get("rejected", 0)}
        hosted["refused"] = len(system.provenance["refused_items"])
        summary += f" {_about_calls(hosted)}"
    seen = 0
    if data_hash := job.params["recipe"]["training_data_hash"]:
        seen = count_trained_on(system.dataset, data_hash)
    if seen:
        warning = _("Warning: the model was trained on %(count)d of the dataset's items.")
        summary += " " + warning % {"count": seen}
    return {
        "system": system.name,
        **counts,
        **hosted,
        "items_in_training_data": seen,
        "summary": summary,
        "url": system.dataset.get_absolute_url(),
    }


def _about_calls(counts: dict[str, int]) -> str:
    said = [_("Tokens used: %(input_tokens)d in and %(output_tokens)d out.")]
    if counts["refused"]:
        said.append(_("Warning: the model refused %(refused)d of the items, which are marked."))
    if counts["rejected"]:
        said.append(
            _(
                "Warning: %(rejected)d of the items got no output, for reasons that the log gives. "
                "Generate again to retry them."
            )
        )
    return " ".join(said) % counts
