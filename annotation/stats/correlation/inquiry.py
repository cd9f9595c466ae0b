"""A closer look at the metrics that a researcher chooses, for one criterion."""

from collections.abc import Sequence
from functools import cached_property

from annotation.stats.correlation.coefficients import Method
from annotation.stats.correlation.data import Paired
from annotation.stats.correlation.report import (
    combination,
    compare_pair,
    correlation_table,
    scatter_points,
    strongest_first,
)
from annotation.stats.estimate import Json
from annotation.stats.ratings import has_mean, output_means
from annotation.stats.study import OUTPUT_KEY, Study
from annotation.stats.threads import one_blas_thread
from metaphorum.errors import InputError
from metaphorum.wording import gettext


class Inquiry:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.metrics = sorted(name for name in study.scores if name not in OUTPUT_KEY)
        """Those that score single outputs, which alone can be compared and combined."""
        means = {c.name: output_means(study, c) for c in study.criteria if has_mean(c)}
        self.paired = {
            name: Paired(study, rows, study.progress(name))
            for name, rows in means.items()
            if len(rows)
        }

    @cached_property
    def tables(self) -> dict[str, dict[str, Json]]:
        return {name: correlation_table(paired) for name, paired in self.paired.items()}

    @one_blas_thread()
    def answer(
        self,
        criterion: str = "",
        a: str = "",
        b: str = "",
        method: Method = "pearson",
        combine: Sequence[str] = (),
    ) -> Json:
        """By default: the first criterion, its two strongest metrics, and all metrics combined."""
        if not self.paired or not self.study.metrics:
            raise InputError(gettext("The round needs ratings, and its outputs need scores."))
        criterion = criterion or next(iter(self.paired))
        _check("criterion", [criterion], list(self.paired))
        _check("metric", [name for name in (a, b, *combine) if name], self.metrics)
        paired, table = self.paired[criterion], self.tables[criterion]
        ranked = strongest_first(table, method)
        a = a or next((name for name in ranked if name != b), "")
        b = b or next((name for name in ranked if name != a), "")
        return {
            "criterion": criterion,
            "correlations": table,
            "comparison": compare_pair(paired, a, b, method) if a and b else None,
            "scatter": [
                scatter_points(paired, name) for name in dict.fromkeys([a, b]) if name in ranked
            ],
            "combination": combination(paired, sorted(combine or self.metrics)),
        }


def _check(noun: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"There is no {noun} {name!r} here. Choose from: {', '.join(known)}.")
