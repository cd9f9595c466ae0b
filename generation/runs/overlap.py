"""Finding test data that a model has seen in training."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.utils.translation import gettext as _

from generation.modelling.examples import Example, ExampleFile, read_examples
from generation.modelling.options import Options, Reference, named_references
from generation.runs.resolving import stream_items
from metaphorum.corpora.bulk import chunks, yield_to_annotators
from metaphorum.corpora.models import Dataset, Item, TrainingText
from metaphorum.jobs.attempt import RunningJob
from metaphorum.text import fingerprint

# A larger dataset is a corpus, not a test set, and checking it would hold training up.
_LARGEST_TEST_SET = 100_000


def trained_datasets(options: Options) -> list[str]:
    return named_references(
        options,
        Reference.DATASET,
        where=lambda marks: marks.get("trained_on", True) and not marks.get("left_out"),
    )


def publish_training_texts(job: RunningJob, data_hash: str, options: Options) -> None:
    """Store a fingerprint of every text and reference. Repeating this adds nothing."""
    files = [ExampleFile(path) for path in trained_datasets(options)]
    excluded = named_references(
        options, Reference.DATASET, where=lambda marks: marks.get("left_out")
    )
    left_out = set[str]().union(*map(_fingerprints, read_examples(excluded)))
    done, total = 0, sum(map(len, files))
    for examples in chunks(example for file in files for example in file):
        kept = (marks for marks in map(_fingerprints, examples) if marks.isdisjoint(left_out))
        rows = [
            TrainingText(project=job.project, data_hash=data_hash, fingerprint=mark)
            for mark in set[str]().union(*kept)
        ]
        TrainingText.objects.bulk_create(rows, ignore_conflicts=True)
        yield_to_annotators()
        done += len(examples)
        job.progress(done, total, _("Recording the training texts"))


def find_overlaps(datasets: Iterable[Dataset], data_hash: str) -> Iterator[dict[str, Any]]:
    for dataset in datasets:
        size = Item.objects.filter(dataset=dataset).count()
        if size <= _LARGEST_TEST_SET and (shared := count_trained_on(dataset, data_hash)):
            yield {"dataset": dataset.name, "shared": shared, "size": size}


def count_trained_on(dataset: Dataset, data_hash: str) -> int:
    """Items whose text or reference was trained on, whatever its case, spacing and punctuation."""
    trained = TrainingText.objects.filter(project=dataset.project, data_hash=data_hash)
    count = 0
    for rows in chunks(stream_items(Item.objects.filter(dataset=dataset))):
        marks = [_fingerprints(item) for _id, item in rows]
        matches = trained.filter(fingerprint__in=set().union(*marks))
        found = set(matches.values_list("fingerprint", flat=True))
        count += sum(not found.isdisjoint(own) for own in marks)
    return count


def _fingerprints(example: Example) -> set[str]:
    return {fingerprint(text) for text in (example.text, example.reference) if text}
