"""Reading a dataset's outputs and the scores that they have."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Avg, Count

from generation.metrics.base import Undefined, Value
from generation.metrics.results import Row, ScoreTable
from metaphorum.corpora.models import Dataset, Metric, Output, Score, System

_UNSCORED = Undefined("no score is stored")


class StoredOutputs:
    """`rows` and `ids` run in step."""

    def __init__(self, dataset: Dataset) -> None:
        self.systems = dict(System.objects.filter(dataset=dataset).values_list("name", "id"))
        found = Output.objects.filter(system__in=self.systems.values()).values_list(
            "id", "item__key", "system__name", "rank", "text", "item__text", "item__reference"
        )
        self.ids = [row[0] for row in found]
        self.rows = [Row(*row[1:]) for row in found]

    def keys(self, position: int) -> tuple[int, int]:
        """The IDs of an output's system and of the output itself."""
        return self.systems[self.rows[position].system], self.ids[position]


def metrics_in_use(dataset: Dataset) -> dict[str, Metric]:
    return {metric.name: metric for metric in Metric.objects.filter(dataset=dataset)}


def stored_table(dataset: Dataset, names: Sequence[str] = ()) -> ScoreTable:
    """The scores of the named metrics, or of all."""
    outputs, metrics = StoredOutputs(dataset), metrics_in_use(dataset)
    table = ScoreTable(outputs.rows)
    for name in names or metrics:
        scores = Score.objects.filter(metric=metrics[name])
        table.signatures[name] = metrics[name].signature
        if whole := dict(scores.filter(output=None).values_list("system__name", "value")):
            table.corpus[name] = {system: _value(whole.get(system)) for system in outputs.systems}
        else:
            each = dict(scores.values_list("output_id", "value"))
            table.columns[name] = [_value(each.get(output_id)) for output_id in outputs.ids]
    return table


def _value(stored: float | None) -> Value:
    return _UNSCORED if stored is None else stored


@dataclass(frozen=True)
class SystemScore:
    system: str
    value: float | None
    outputs: int
    scored: int | None
    """How many of the outputs the mean is over; None for a corpus-level metric."""


@dataclass(frozen=True)
class MetricSummary:
    name: str
    signature: str
    higher_is_better: bool | None
    systems: list[SystemScore]


def summarise(dataset: Dataset) -> list[MetricSummary]:
    """Each metric by system, computed in the database."""
    metrics = metrics_in_use(dataset).values()
    sizes = dict(
        Output.objects.filter(system__dataset=dataset)
        .values_list("system__name")
        .annotate(Count("id"))
        .order_by("system_id")
    )
    scores = Score.objects.filter(metric__in=metrics)
    means = (
        scores.exclude(output=None)
        .values_list("metric_id", "system__name")
        .annotate(Avg("value"), Count("value"))
        .order_by()
    )
    whole = scores.filter(output=None).values_list("metric_id", "system__name", "value")
    found: dict[tuple[int, str], tuple[float | None, int | None]] = {
        **{(metric, system): (mean, count) for metric, system, mean, count in means},
        **{(metric, system): (value, None) for metric, system, value in whole},
    }

    def of_system(metric: Metric, system: str) -> SystemScore:
        value, scored = found.get((metric.pk, system), (None, 0))
        return SystemScore(system, value, sizes[system], scored)

    return [
        MetricSummary(m.name, m.signature, m.higher_is_better, [of_system(m, s) for s in sizes])
        for m in metrics
    ]
