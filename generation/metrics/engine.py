"""Running metrics over outputs: each distinct text once, in batches, with a signature."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from generation.metrics.base import (
    Metric,
    OutputScorer,
    Sample,
    Scorer,
    SystemScorer,
    Undefined,
    Value,
)
from generation.metrics.catalogue import Plan, make_plan
from generation.metrics.results import Row, ScoreTable
from generation.words import main_language, unread_language
from metaphorum.errors import InputError
from metaphorum.text import detokenise

CHUNK = 256


@dataclass(frozen=True)
class Meter:
    """A metric that is loaded and ready."""

    metric: Metric
    scorer: Scorer
    detokenise: bool

    @property
    def signature(self) -> str:
        parts: dict[str, object] = {"metric": self.metric.name, "version": self.scorer.version}
        parts |= self.scorer.settings()
        parts["detokenised"] = "yes" if self.detokenise else "no"
        return "|".join(f"{name}:{value}" for name, value in parts.items())

    def sample(self, row: Row) -> Sample:
        clean = detokenise if self.detokenise else str.strip
        other = getattr(row, self.metric.against) if self.metric.against else ""
        return Sample(clean(row.output), clean(other))

    def score_outputs(
        self, rows: Sequence[Row], known: Mapping[Sample, float] | None = None
    ) -> Iterator[list[tuple[int, Value]]]:
        """Chunks of (position in `rows`, value). `known` holds earlier scores to reuse."""
        scorer = cast(OutputScorer, self.scorer)
        places: dict[Sample, list[int]] = defaultdict(list)
        for position, row in enumerate(rows):
            places[self.sample(row)].append(position)
        settled: dict[Sample, Value] = {}
        for sample in places:
            if self.metric.against and not sample.other:
                settled[sample] = Undefined(f"the item has no {self.metric.against}")
            elif not sample.output:
                settled[sample] = scorer.if_empty
            elif reason := unread_language(sample.output, scorer.languages):
                settled[sample] = Undefined(reason)
            elif known and sample in known:
                settled[sample] = known[sample]
        yield [(position, value) for s, value in settled.items() for position in places[s]]
        # Neighbours in this order are of like length, and share the text they are compared with.
        waiting = sorted(
            (sample for sample in places if sample not in settled),
            key=lambda s: (len(s.other), s.other, len(s.output), s.output),
        )
        for start in range(0, len(waiting), CHUNK):
            chunk = waiting[start : start + CHUNK]
            scored = zip(chunk, scorer.score(chunk), strict=True)
            yield [(position, value) for s, value in scored for position in places[s]]

    def score_systems(self, rows: Iterable[Row]) -> Mapping[str, Value]:
        systems: dict[str, list[Sample]] = defaultdict(list)
        for row in rows:
            systems[row.system].append(self.sample(row))
        return cast(SystemScorer, self.scorer).score_systems(systems)


def load_meters(plan: Plan, rows: Sequence[Row]) -> list[Meter]:
    """Load everything at once, so that a missing resource is reported before any work is done."""
    if not rows:
        raise InputError("There are no outputs to score. Import or generate some first.")
    for metric in plan.metrics:
        _check_counterpart(metric, rows)
    language = _language_of_most(rows) if plan.language == "auto" else plan.language
    scorers: dict[tuple[str, type[Scorer]], Scorer] = {}
    for metric in plan.metrics:
        if (key := (metric.family, metric.scorer)) not in scorers:
            try:
                scorers[key] = metric.scorer(plan.options[metric.family], language)
            except ModuleNotFoundError as error:
                raise InputError(
                    f"The metric {metric.name} needs {error.name}. "
                    "Install it with: pip install 'metaphorum[generation]'"
                ) from error
    return [Meter(m, scorers[m.family, m.scorer], plan.detokenise) for m in plan.metrics]


def _check_counterpart(metric: Metric, rows: Sequence[Row]) -> None:
    if metric.against and not any(getattr(row, metric.against).strip() for row in rows):
        remedy = f"Add a column named {metric.against}"
        if metric.against == "reference":
            remedy += f", or compare with the input by using {metric.name}_input"
        raise InputError(
            f"{metric.name} needs each item's {metric.against}, and none has one. {remedy}."
        )


def _language_of_most(rows: Sequence[Row]) -> str:
    votes = Counter(main_language(row.output) for row in rows)
    return "zh" if votes["zh"] > votes["en"] else "en"


def run_plan(
    plan: Plan, rows: Sequence[Row], on_progress: Callable[[str, int], None] = lambda *_: None
) -> ScoreTable:
    """`on_progress` is told a metric's name and how many more rows it has scored."""
    table = ScoreTable(rows)
    for meter in load_meters(plan, rows):
        name = meter.metric.name
        if meter.metric.level == "system":
            table.corpus[name] = meter.score_systems(rows)
            on_progress(name, len(rows))
        else:
            values: dict[int, Value] = {}
            for chunk in meter.score_outputs(rows):
                values.update(chunk)
                on_progress(name, len(chunk))
            table.columns[name] = [values[position] for position in range(len(rows))]
        table.signatures[name] = meter.signature
    return table


def score_rows(
    rows: Sequence[Row],
    metrics: Sequence[str],
    options: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    detokenise: bool = False,
) -> ScoreTable:
    """Score from Python. Options are by family, and name models and files by path or hub name."""
    return run_plan(make_plan(metrics, options, detokenise=detokenise), rows)
