"""Test items that a system has seen in training, whatever their case, spacing and punctuation."""

from collections import defaultdict

from annotation.planning.survey import Survey
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.models import Dataset, Item, System, TrainingText
from metaphorum.text import comparable, fingerprint


def items_trained_on(survey: Survey) -> dict[str, set[str]]:
    """The items' keys, for each rated system whose training texts are on record."""
    round = survey.round
    systems = System.objects.filter(dataset=round.dataset, name__in=survey.protocol.systems)
    recorded = TrainingText.objects.filter(project=round.project)
    hashes = {
        system.name: data_hash
        for system in systems
        if (data_hash := system.provenance.get("training_data_hash"))
        and recorded.filter(data_hash=data_hash).exists()
    }
    found: dict[str, set[str]] = {data_hash: set() for data_hash in hashes.values()}
    marks = _fingerprints(survey) if hashes else {}
    for chunk in chunks(marks):
        rows = recorded.filter(data_hash__in=found, fingerprint__in=chunk)
        for data_hash, mark in rows.values_list("data_hash", "fingerprint"):
            found[data_hash] |= marks[mark]
    return {name: found[data_hash] for name, data_hash in hashes.items()}


def items_in_dataset(survey: Survey, training: Dataset) -> set[str]:
    marks, found = _fingerprints(survey), set[str]()
    for texts in Item.objects.filter(dataset=training).values_list("text", "reference").iterator():
        found.update(*(marks.get(fingerprint(text), ()) for text in texts if text))
    return found


def _fingerprints(survey: Survey) -> dict[str, set[str]]:
    """The items that have each fingerprint, as their text or as their reference."""
    marks = defaultdict(set)
    for ids in chunks(item.id for item in survey.items):
        for key, *texts in Item.objects.filter(pk__in=ids).values_list("key", "text", "reference"):
            for text in filter(comparable, texts):
                marks[fingerprint(text)].add(key)
    return marks
