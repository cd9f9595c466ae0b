"""The job that draws the target words on which generators are tested."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from generation.generators.nominal.sentences import means_metaphor
from generation.generators.nominal.targets import annotated_target, draw_targets, extract_target
from generation.mining.options import DrawOptions
from generation.mining.publishing import make_dataset, source_items
from generation.modelling.examples import Example
from generation.runs.resolving import stream_items
from metaphorum.corpora.bulk import chunks
from metaphorum.jobs.attempt import RunningJob
from metaphorum.tables.records import ItemRecord


def run(job: RunningJob) -> dict[str, Any]:
    options = DrawOptions.model_validate(job.params["options"])
    items = source_items(job)
    total, is_labelled = items.count(), items.exclude(label="").exists()

    def metaphors() -> Iterator[Example]:
        done = 0
        for rows in chunks(stream_items(items)):
            job.progress(done, total, _("Finding target words"))
            done += len(rows)
            for _id, row in rows:
                if not is_labelled or means_metaphor(row, options.metaphor_labels):
                    yield row

    annotated = any(map(annotated_target, metaphors()))
    if not annotated:
        job.log(_("No sentence has a target or tenor column, so the words were found by rule."))
    found = (
        annotated_target(row) if annotated else extract_target(row.text) for row in metaphors()
    )
    words = draw_targets(found, options.count, options.seed)
    records = [ItemRecord(str(key), word) for key, word in enumerate(words, 1)]
    return make_dataset(job, lambda writer: writer.add_items(records))
