"""The part of a report that says how well each metric tracks one criterion."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from annotation.stats.correlation import table
from annotation.stats.correlation.coefficients import Method
from annotation.stats.correlation.combination import combine_metrics
from annotation.stats.correlation.comparison import compare_metrics
from annotation.stats.correlation.data import Paired
from annotation.stats.estimate import Json
from annotation.stats.sequential import Progress
from annotation.stats.study import Study
from annotation.stats.threads import one_blas_thread

_POINTS_KEPT = 1000


def correlation_report(
    study: Study, means: pd.DataFrame, *, seed: int, progress: Progress | None = None
) -> Json:
    """`means` has a row for each rated output. `seed` draws the folds of the combination."""
    paired = Paired(study, means, progress)
    correlations = correlation_table(paired)
    ranked = strongest_first(correlations)
    return {
        "correlations": correlations,
        "metric_comparisons": _against_strongest(paired, ranked),
        "metric_combination": combination(paired, paired.columns, seed),
        "metric_scatter": scatter_points(paired, ranked[0]) if ranked else None,
    }


@one_blas_thread()
def correlation_table(paired: Paired) -> dict[str, Json]:
    correlations = {}
    for name in paired.metrics:
        if name in paired.columns:
            found = table.by_output(
                paired.columns[name], paired.ratings, paired.items, paired.documents
            )
        else:
            found = table.corpus_level()
        correlations[name] = {**found, "by_system": table.by_system(*paired.by_system(name))}
    return correlations


def strongest_first(correlations: dict[str, Json], method: Method = "pearson") -> list[str]:
    """The metrics that have a correlation by output, whatever its sign."""
    defined = [name for name, found in correlations.items() if found[method] is not None]
    return sorted(defined, key=lambda name: (-round(abs(correlations[name][method]), 12), name))


@one_blas_thread()
def compare_pair(paired: Paired, a: str, b: str, method: Method = "pearson") -> Json:
    columns = paired.columns[a], paired.columns[b]
    test = compare_metrics(*columns, paired.ratings, paired.items, method, paired.documents)
    return paired.with_interim({"a": a, "b": b, **test})


def combination(paired: Paired, names: Iterable[str], seed: int = 0) -> Json:
    columns = {name: paired.columns[name] for name in names}
    found = combine_metrics(columns, paired.ratings, paired.items, seed, paired.documents)
    return found | {"gain": paired.with_interim(found["gain"])} if found.get("gain") else found


def _against_strongest(paired: Paired, ranked: list[str]) -> list[Json]:
    """Any metric could have come first, so Bonferroni's correction counts every pair."""
    pairs = math.comb(len(ranked), 2)
    tests = [compare_pair(paired, ranked[0], other) for other in ranked[1:]]
    for test in (*tests, *(test["interim"] for test in tests if "interim" in test)):
        test["p_adjusted"] = None if test["p"] is None else min(1.0, test["p"] * pairs)
    return tests


def scatter_points(paired: Paired, metric: str) -> Json:
    """Beyond what a plot can show, a fixed random sample of the outputs."""
    known = np.flatnonzero(~np.isnan(paired.columns[metric]))
    kept = np.sort(np.random.default_rng(0).permutation(known)[:_POINTS_KEPT])
    return {
        "metric": metric,
        "n": len(known),
        "scores": paired.columns[metric][kept].tolist(),
        "ratings": paired.ratings[kept].tolist(),
    }
