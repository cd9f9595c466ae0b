"""The job that mines a corpus for its likeliest metaphors."""

import heapq
import time
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.generators.base import load_generator
from generation.mining.options import MineOptions
from generation.mining.publishing import make_dataset, source_items
from generation.modelling.examples import ExampleFile
from generation.runs.resolving import resolve_references, stream_items
from generation.runs.worker import model_work
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.models import Item
from metaphorum.corpora.writing import BatchWriter
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.tables.records import ItemRecord
from metaphorum.text import fingerprint

_BATCHES_PER_STEP = 8
_SAVE_SECONDS = 30


def run(job: RunningJob) -> dict[str, Any]:
    options = resolve_references(
        MineOptions.model_validate(job.params["options"]), project=job.project
    )
    items = source_items(job).filter(label="")
    with model_work():
        best = _search(job, items, options)
    if not best:
        raise InputError(
            _(
                "No unlabelled sentence has a probability of %(threshold)s or more. "
                "Lower the threshold, or mine another dataset."
            )
            % {"threshold": options.threshold}
        )

    def fill(writer: BatchWriter) -> None:
        for found in chunks(best):
            rows = items.in_bulk([item for _probability, item, _mark in found])
            writer.add_items(_record(rows[item], probability) for probability, item, _mark in found)

    return make_dataset(job, fill)


def _record(item: Item, probability: float) -> ItemRecord:
    fields = {**item.fields, "metaphor_probability": f"{probability:.4f}"}
    return ItemRecord(item.key, item.text, item.reference, fields=fields)


def _search(job: RunningJob, items: QuerySet[Item], options: MineOptions) -> list[list[Any]]:
    """The probability, ID and fingerprint of the best distinct sentences, likeliest first."""
    total, saved_at = items.count(), time.monotonic()
    done, last, cut = (job.state.get(key, 0) for key in ("done", "last", "cut"))
    best = job.state.get("best", [])
    job.progress(done, total, _("Loading the model"))
    generator = get_generator(job.params["generator"])
    assert generator.options is not None
    settings = options.model_dump(include={"model", "batch_size"})
    identifier = load_generator(generator, generator.options(**settings))
    excluded = {fingerprint(row.text) for path in options.exclude for row in ExampleFile(path)}
    waiting = stream_items(items.filter(id__gt=last))
    for rows in chunks(waiting, options.batch_size * _BATCHES_PER_STEP):
        kept = {mark for _probability, _item, mark in best}
        marked = {fingerprint(row.text): (item, row.text) for item, row in reversed(rows)}
        new = {
            mark: row for mark, row in marked.items() if mark not in kept and mark not in excluded
        }
        texts = [text for _item, text in new.values()]
        probabilities = identifier.probabilities(texts)
        cut += identifier.count_cut(texts)
        likely = [
            [probability, item, mark]
            for probability, (mark, (item, _text)) in zip(probabilities, new.items(), strict=True)
            if probability >= options.threshold
        ]
        best = heapq.nsmallest(options.count, best + likely, key=lambda row: (-row[0], row[1]))
        done += len(rows)
        if time.monotonic() - saved_at >= _SAVE_SECONDS:
            job.save_state(done=done, last=rows[-1][0], best=best, cut=cut)
            saved_at = time.monotonic()
        job.progress(done, total, _("Likely metaphors kept: %(count)d") % {"count": len(best)})
    if cut:
        job.log(
            _("Warning: %(count)d sentences were too long, and only their start was read.")
            % {"count": cut}
        )
    return list(best)
