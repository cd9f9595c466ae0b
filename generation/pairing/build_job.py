"""The job that runs a pair builder and publishes its pairs as a dataset."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.utils.translation import gettext as _

from generation.modelling.options import parse_options
from generation.pairing.building import check_destination, summarise_items
from generation.pairs.builders import BUILDERS, SENTENCES_PER_STEP
from generation.pairs.records import Pair
from generation.runs.resolving import resolve_references, stream_items
from generation.runs.worker import model_work, worker_facts
from metaphorum.corpora.models import Batch, Dataset, Item
from metaphorum.corpora.writing import BatchWriter, writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.tables.records import ItemRecord
from metaphorum.text import fingerprint


def run(job: RunningJob) -> dict[str, Any]:
    name = job.params["dataset"]
    # A worker may have died between publishing the pairs and reporting it.
    if not Batch.objects.filter(pk=job.state.get("batch", 0), published=True).exists():
        check_destination(job.project, name, append=job.params["append"])
        with model_work():
            _build(job)
    dataset = Dataset.objects.get(project=job.project, name=name)
    counts = {**dataset.summary, "added": job.state["added"]}
    summary = _(
        "Added %(added)d pairs. The dataset has %(pairs)d, from %(distinct_sentences)d sentences "
        "and %(mappings)d mappings."
    )
    return {**counts, "summary": summary % counts, "url": dataset.get_absolute_url()}


def _build(job: RunningJob) -> None:
    kind = BUILDERS.get(job.params["builder"])
    options = parse_options(kind.options, job.params["options"])
    job.progress(0, None, _("Reading the resources and loading the models"))
    builder = kind.load(resolve_references(options, project=job.project))
    total = len(builder.sentences)
    with writing_to(
        job.project,
        job.params["dataset"],
        source={"job": job.id},
        resume_key=f"pairs:{job.id}",
        fence=job.fenced,
    ) as batch:
        if (job.state.get("batch"), job.state.get("total")) != (batch.batch.pk, total):
            job.save_state(batch=batch.batch.pk, total=total, done=0)
        items = batch.visible(Item).filter(dataset=batch.dataset)
        known = {_pair_key(item.text, item.reference) for _id, item in stream_items(items)}
        for start in range(job.state["done"], total, SENTENCES_PER_STEP):
            job.progress(start, total, _("Building pairs"))
            pairs = builder.build(builder.sentences[start : start + SENTENCES_PER_STEP])
            batch.add_items(_new_records(pairs, known))
            job.save_state(done=start + SENTENCES_PER_STEP)
        _describe(job, batch)


def _pair_key(literal: str, metaphor: str) -> str:
    return fingerprint(literal + metaphor)


def _new_records(pairs: Sequence[Pair], known: set[str]) -> Iterator[ItemRecord]:
    """Keys come from the texts, so neither a repeated step nor a second build adds a pair twice."""
    for pair in pairs:
        if (key := _pair_key(pair.literal, pair.metaphor)) not in known:
            known.add(key)
            example = pair.as_example()
            yield ItemRecord(key, example.text, example.reference, fields=dict(example.fields))


def _describe(job: RunningJob, batch: BatchWriter) -> None:
    dataset = batch.dataset
    summary = summarise_items(batch.visible(Item).filter(dataset=dataset))
    if not summary["pairs"]:
        raise InputError(
            _("No pair passed the filters. Raise max_sentences, or lower min_probability.")
        )
    added = Item.with_hidden.filter(batch=batch.batch).count()
    job.save_state(added=added)
    options = job.params["options"]
    build = {"builder": job.params["builder"], "pairs": added, "options": options}
    builds = [*dataset.provenance.get("pair_builds", []), build | worker_facts(options)]
    dataset.provenance = {**dataset.provenance, "pair_builds": builds}
    dataset.summary = {**dataset.summary, **summary}
