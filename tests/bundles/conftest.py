import io
import zipfile

import pytest

from annotation.bundles.exporting import export_bundle
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from metaphorum.corpora.models import Output
from metaphorum.corpora.writing import writing_to
from metaphorum.tables.records import ItemRecord

QUESTIONS = [
    {"name": "quality", "type": "scale", "prompt": "How good?", "min": 1, "max": 4},
    {"name": "tone", "type": "choice", "prompt": "Its tone?", "options": ["=warm", "NA", "冷"]},
    {"name": "comment", "type": "text", "prompt": "Why?"},
]


@pytest.fixture
def rate():
    """Simulated annotators who like the texts of the system "good"."""

    def opinion(shown, question):
        return 0.9 if shown.text.startswith("Good") else 0.2

    return lambda round, count, seed=1: simulate_annotators(
        round=round, count=count, opinion=opinion, noise=0.25, seed=seed
    )


@pytest.fixture
def study(project, make_dataset, make_round, rate):
    """A sample with a copy, a shared unit, references, item fields, scores and an exclusion."""
    items = [
        ItemRecord(f"00{n}", f"Input {n} .", f"Reference {n}.", fields={"genre": "ab"[n % 2]})
        for n in range(12)
    ]
    outputs = {
        "good": [f'Good {n},\r\n"quoted".' if n % 4 else "Same." for n in range(12)],
        "poor": [f"=Poor {n}" if n % 2 else f"Input {n}." if n % 4 else "Same." for n in range(12)],
    }
    dataset = make_dataset(items, outputs)
    with writing_to(project, dataset.name) as writer:
        metric = writer.metric("length", "characters", None).pk
        writer.add_scores(
            (metric, o.system_id, o.pk, len(o.text) / 7) for o in Output.objects.all()
        )
    round = make_round(
        dataset=dataset,
        questions=QUESTIONS,
        guidelines="Be fair.",
        sample_items=10,
        reference_system="human",
        detokenise=True,
        rate_copies=False,
        planned_pairs=[["good", "poor"]],
    )
    rate(round, 4)
    exclude_annotator(round=round, pseudonym="simulated-001", reason="Guessed.")
    rate(round, 1, seed=2)
    return round


@pytest.fixture
def bundle_of():
    def exported(round, comments=False, **options):
        stream = io.BytesIO()
        export_bundle(stream, round=round, options=ReportOptions(**options), comments=comments)
        return stream

    return exported


@pytest.fixture
def unzip():
    def files(stream):
        with zipfile.ZipFile(stream) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    return files
