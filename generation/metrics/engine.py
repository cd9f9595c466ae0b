"""Running metrics over outputs: each distinct text once, in batches, with a signature."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast
from zlib import crc32

from generation.languages import LanguageMix, identifier_name, unread_language
from generation.metrics.base import (
    NO_COUNTERPART,
    Metric,
    OutputScorer,
    Sample,
    Scorer,
    SystemScorer,
    Undefined,
    Value,
)
from generation.metrics.catalogue import Plan
from generation.metrics.results import Row, ScoreTable
from metaphorum.errors import InputError
from metaphorum.text import detokenise
from metaphorum.wording import gettext

CHUNK = 256
_LANGUAGES_NAMED = 5


class _Blank(OutputScorer):
    """Stands in for a scorer that has no model for the texts' language."""

    def __init__(self, why: Undefined, language: str) -> None:
        super().__init__(None, language)
        self._why = why

    def settings(self) -> Mapping[str, object]:
        return {"model": "none", "language": self.language, "langid": identifier_name()}

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [self._why] * len(samples)


class _Mixes(dict[str, LanguageMix]):
    """The languages of the outputs, the inputs and the references, each found when first needed."""

    def __init__(self, rows: Sequence[Row], language: str) -> None:
        self._rows = rows
        self._stated = None if language == "auto" else language

    def __missing__(self, side: str) -> LanguageMix:
        # An input may be in another language, as in translation.
        stated = None if side == "input" else self._stated
        self[side] = LanguageMix((getattr(row, side) for row in self._rows), stated)
        return self[side]

    def of_samples(self, metric: Metric) -> Iterator[frozenset[str]]:
        sides = ["output", metric.against] if metric.against else ["output"]
        for row in self._rows:
            yield frozenset(self[side].of(getattr(row, side)) for side in sides)


@dataclass(frozen=True)
class Meter:
    """A metric that is loaded and ready."""

    metric: Metric
    scorer: Scorer
    detokenise: bool
    mixes: Mapping[str, LanguageMix]

    @property
    def signature(self) -> str:
        parts: dict[str, object] = {
            "metric": self.metric.name,
            "version": self.metric.scorer.version,
        }
        parts |= self.scorer.settings()
        if isinstance(self.scorer, OutputScorer) and (known := sorted(self.scorer.languages)):
            mix = self.mixes["output"]
            digest = f"{len(known)}-languages-{crc32(' '.join(known).encode()):08x}"
            parts["reads"] = ",".join(known) if len(known) <= _LANGUAGES_NAMED else digest
            parts["language"] = mix.stated or f"auto-{mix.main}"
            parts["langid"] = identifier_name()
        parts["detokenised"] = "yes" if self.detokenise else "no"
        return "|".join(f"{name}:{value}" for name, value in parts.items())

    def sample(self, row: Row) -> Sample:
        texts = row.output, getattr(row, self.metric.against) if self.metric.against else ""
        if self.detokenise:
            texts = detokenise(texts[0]), detokenise(texts[1])
        return Sample(*(text if text.strip() else "" for text in texts))

    def _unread(self, sample: Sample, known: Collection[str]) -> str | None:
        if not known:
            return None
        reason = unread_language(self.mixes["output"].of(sample.output), known)
        if not reason and (side := self.metric.against):
            reason = unread_language(self.mixes[side].of(sample.other), known, side)
        return reason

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
                settled[sample] = Undefined(NO_COUNTERPART.format(side=self.metric.against))
            elif reason := self._unread(sample, scorer.languages):
                settled[sample] = Undefined(reason)
            elif not sample.output:
                settled[sample] = scorer.if_empty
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
        raise InputError(gettext("There are no outputs to score. Import or generate some first."))
    for metric in plan.metrics:
        _check_counterpart(metric, rows)
    mixes = _Mixes(rows, plan.language)
    scorers: dict[tuple[str, type[Scorer], str], Scorer] = {}
    meters = []
    for metric in plan.metrics:
        try:
            language = mixes["output"].main
            options = metric.scorer.options_for(
                plan.options[metric.family], mixes.of_samples(metric)
            )
            if (key := (metric.family, metric.scorer, repr(options))) not in scorers:
                make = _Blank if isinstance(options, Undefined) else metric.scorer
                scorers[key] = make(options, language)
        except ModuleNotFoundError as error:
            raise InputError(
                gettext(
                    "The metric {name} needs {library}. Install it with: pip install "
                    "'metaphorum[generation]'",
                    name=metric.name,
                    library=error.name,
                )
            ) from error
        meters.append(Meter(metric, scorers[key], plan.detokenise, mixes))
    return meters


def _check_counterpart(metric: Metric, rows: Sequence[Row]) -> None:
    if metric.against and not any(getattr(row, metric.against).strip() for row in rows):
        if metric.against == "reference":
            raise InputError(
                gettext(
                    "{metric} needs each item's reference, and none has one. Add a column named "
                    "reference, or compare with the input by using {metric}_input.",
                    metric=metric.name,
                )
            )
        raise InputError(
            gettext(
                "{metric} needs each item's {against}, and none has one. Add a column named "
                "{against}.",
                metric=metric.name,
                against=metric.against,
            )
        )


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
