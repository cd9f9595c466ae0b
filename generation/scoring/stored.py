"""Reading a dataset's outputs and the scores that they have."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Avg, Count, QuerySet

from generation.metrics.base import Undefined, Value
from generation.metrics.catalogue import is_outdated
from generation.metrics.results import STALE, Row, ScoreTable
from metaphorum.corpora.models import Dataset, Metric, Output, Score, System
from metaphorum.corpora.scores import metrics_in_use, stale_systems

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


def stored_table(dataset: Dataset, names: Sequence[str] = ()) -> ScoreTable:
    """The scores of the named metrics, or of all."""
    outputs, metrics = StoredOutputs(dataset), metrics_in_use(dataset)
    chosen = [metrics[name] for name in names or metrics]
    table = ScoreTable(outputs.rows, stale=stale_systems(chosen))
    for metric in chosen:
        name, scores = metric.name, Score.objects.filter(metric=metric)
        table.signatures[name] = metric.signature
        if whole := _values(scores.filter(output=None), "system__name"):
            whole |= dict.fromkeys(table.stale[name], STALE)
            table.corpus[name] = {
                system: whole.get(system, _UNSCORED) for system in outputs.systems
            }
        else:
            each = _values(scores, "output_id")
            table.columns[name] = [each.get(output_id, _UNSCORED) for output_id in outputs.ids]
    return table


def _values(scores: QuerySet[Score], key: str) -> dict[Any, Value]:
    return {
        found: Undefined(reason or _UNSCORED.reason) if value is None else value
        for found, value, reason in scores.values_list(key, "value", "reason")
    }


@dataclass(frozen=True)
class SystemScore:
    system: str
    value: float | None
    outputs: int
    scored: int | None
    """How many of the outputs the mean is over; None for a corpus-level metric."""
    stale: bool
    """The system has gained outputs since it was scored, so it has no value."""
    reasons: Mapping[str, int]
    """How many scores are blank for each reason."""


@dataclass(frozen=True)
class MetricSummary:
    name: str
    signature: str
    higher_is_better: bool | None
    systems: list[SystemScore]

    @property
    def outdated(self) -> bool:
        return is_outdated(self.signature)

    @property
    def stale(self) -> bool:
        return any(score.stale for score in self.systems)

    @property
    def reasons(self) -> list[tuple[str, int]]:
        return sum((Counter(score.reasons) for score in self.systems), Counter()).most_common()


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
    found: dict[tuple[int, str], tuple[float | None, int | None]] = {
        (metric, system): (mean, count) for metric, system, mean, count in means
    }
    reasons: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
    blank = scores.exclude(output=None).exclude(reason="").order_by()
    for metric_id, system, reason, count in blank.values_list(
        "metric_id", "system__name", "reason"
    ).annotate(Count("id")):
        reasons[metric_id, system][reason] = count
    for metric_id, system, value, reason in scores.filter(output=None).values_list(
        "metric_id", "system__name", "value", "reason"
    ):
        found[metric_id, system] = value, None
        reasons[metric_id, system] = {reason: 1} if reason else {}
    stale_by_metric = stale_systems(metrics)

    def of_system(metric: Metric, system: str) -> SystemScore:
        value, scored = found.get((metric.pk, system), (None, 0))
        stale = system in stale_by_metric[metric.name]
        return SystemScore(
            system,
            None if stale else value,
            sizes[system],
            scored,
            stale,
            reasons[metric.pk, system],
        )

    return [
        MetricSummary(m.name, m.signature, m.higher_is_better, [of_system(m, s) for s in sizes])
        for m in metrics
    ]
