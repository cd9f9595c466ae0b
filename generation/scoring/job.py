"""The scoring job. Scores are saved a chunk at a time, and become visible together."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _

from generation.metrics.base import Undefined, Value
from generation.metrics.catalogue import make_plan
from generation.metrics.engine import Meter, load_meters
from generation.metrics.results import undefined_notes
from generation.modelling.batching import derive_seed
from generation.runs.resolving import resolve_references
from generation.runs.worker import model_work
from generation.scoring.stored import StoredOutputs
from metaphorum.corpora.models import Dataset, Score
from metaphorum.corpora.writing import COMPUTED_SCORE_COLUMNS, BatchWriter, writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob


def run(job: RunningJob) -> dict[str, Any]:
    dataset = Dataset.objects.filter(project=job.project, pk=job.params["dataset"]).first()
    if dataset is None:
        raise InputError(_("The dataset has been deleted."))
    plan = make_plan(**job.params["plan"])
    local = {name: resolve_references(o, project=job.project) for name, o in plan.options.items()}
    outputs = StoredOutputs(dataset)
    total = len(outputs.rows) * len(plan.metrics)
    job.progress(0, total, _("Loading the metrics"))
    with model_work():
        meters = load_meters(replace(plan, options=local), outputs.rows)
        # Keyed by the settings, so that asking again after a cancel also picks up the work.
        key = f"{derive_seed([meter.signature for meter in meters]):x}"
        with writing_to(
            job.project, dataset.name, lane="scores", resume_key=key, fence=job.fenced
        ) as writer:
            for number, meter in enumerate(meters):
                score = _score_systems if meter.metric.level == "system" else _score_outputs
                name, values = meter.metric.name, []
                for chunk, left in score(meter, outputs, writer):
                    values += chunk
                    job.progress((number + 1) * len(outputs.rows) - left, total, name)
                for note in undefined_notes(name, values):
                    job.log(note)
    counts = {"outputs": len(outputs.rows), "metrics": ", ".join(job.params["plan"]["names"])}
    return {
        "url": reverse("scoring:scores", args=[job.project.name, dataset.name]),
        "summary": _("Outputs scored: %(outputs)d. Metrics: %(metrics)s.") % counts,
        "signatures": {meter.metric.name: meter.signature for meter in meters},
    }


def _score_outputs(
    meter: Meter, outputs: StoredOutputs, writer: BatchWriter
) -> Iterator[tuple[list[Value], int]]:
    """Yields each chunk once it is saved, with the number of outputs that are left."""
    metric = writer.metric(meter.metric.name, meter.signature, meter.metric.higher_is_better)
    alike = writer.visible(Score).filter(
        metric__dataset=writer.dataset, metric__signature=meter.signature
    )
    saved = set(alike.filter(metric=metric).values_list("output_id", flat=True))
    waiting = [n for n, output_id in enumerate(outputs.ids) if output_id not in saved]
    earlier = dict(alike.exclude(value=None).values_list("output_id", "value")) if waiting else {}
    known = {
        meter.sample(row): earlier[output_id]
        for output_id, row in zip(outputs.ids, outputs.rows, strict=True)
        if output_id in earlier
    }
    left = len(waiting)
    for chunk in meter.score_outputs([outputs.rows[n] for n in waiting], known):
        writer.add_computed_scores(
            (metric.pk, *outputs.keys(waiting[place]), *_stored(value), None)
            for place, value in chunk
        )
        left -= len(chunk)
        yield [value for _place, value in chunk], left


def _score_systems(
    meter: Meter, outputs: StoredOutputs, writer: BatchWriter
) -> Iterator[tuple[list[Value], int]]:
    """A system may have gained outputs since it was scored; its newest score is the one in use."""
    values = meter.score_systems(outputs.rows)
    metric = writer.metric(meter.metric.name, meter.signature, meter.metric.higher_is_better)
    earlier = writer.visible(Score).filter(metric=metric)
    saved = {row[1]: row for row in earlier.values_list(*COMPUTED_SCORE_COLUMNS)}
    sizes = Counter(row.system for row in outputs.rows)
    scores = (
        (metric.pk, outputs.systems[name], None, *_stored(value), sizes[name])
        for name, value in values.items()
    )
    writer.add_computed_scores(row for row in scores if row != saved.get(row[1]))
    yield list(values.values()), 0


def _stored(value: Value) -> tuple[float | None, str]:
    return (None, value.reason) if isinstance(value, Undefined) else (value, "")
