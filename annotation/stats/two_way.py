"""Errors of estimates whose observations share items, and also share annotators.

    variance = by items + by annotators - by sittings

Each term is a sandwich estimate over those clusters, and a sitting is one annotator's work on one
item, which the first two both count (Cameron, Gelbach and Miller 2011). With few annotators that
sum finds too much. So each of the first two terms has Bell and McCaffrey's (2002) correction, the
sum is never below either, and tests use t with Satterthwaite's degrees of freedom.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import chdtri, stdtr, stdtrit

from annotation.stats.comparison import NOBODY, cluster_correction, compact
from annotation.stats.estimate import CONFIDENCE, Codes, Floats, Json
from metaphorum.wording import gettext_noop

TOO_FEW_CLUSTERS = gettext_noop(
    "The votes behind it all come from one item, one document or one annotator."
)
NO_VARIATION = gettext_noop("The votes do not vary enough to estimate an error.")

_NEGLIGIBLE = 1e-18
_LEAST_LOAD = 1e-6
# A term that few clusters made look small by chance must not be trusted for being small. So the
# degrees of freedom take each at this upper confidence limit. Set by simulation.
_UPPER_LIMIT = 0.9


@dataclass(frozen=True)
class Clusters:
    """For each observation, its item or document, and its annotator or `NOBODY`."""

    item: Codes
    annotator: Codes

    def where(self, keep: np.typing.NDArray[np.bool_]) -> "Clusters":
        return self if keep.all() else Clusters(self.item[keep], self.annotator[keep])

    @cached_property
    def ways(self) -> list[Codes]:
        """By items, then by annotators and by sittings if there are several annotators.

        Where there is only one item or one annotator, the results are about that one.
        """
        item, annotator = compact(self.item), compact(self.annotator)
        people = annotator.max(initial=0) + 1
        if people < 2:
            return [item if item.any() else np.arange(len(item))]
        if not item.any():
            return [annotator]
        sitting = np.where(annotator == NOBODY, NOBODY, item * people + annotator)
        return [item, annotator, compact(sitting)]


@dataclass(frozen=True)
class Errors:
    """Standard errors, NaN where too few clusters are behind them, and degrees of freedom."""

    standard_error: Floats
    df: Floats

    def tests(self, estimates: Floats) -> list[Json]:
        """For each estimate, its interval and the p of its being zero; or else a `reason`."""
        error = np.where(self.standard_error**2 > _NEGLIGIBLE, self.standard_error, np.nan)
        margin = stdtrit(self.df, (1 + CONFIDENCE) / 2) * error
        p = np.maximum(2 * stdtr(self.df, -np.abs(estimates) / error), 1e-300)
        columns = (estimates - margin, estimates + margin, p, self.standard_error, self.df)
        return [
            {"ci": [low, high], "p": p, "standard_error": error, "df": df}
            if error**2 > _NEGLIGIBLE
            else {"ci": None, "p": None, "reason": NO_VARIATION if error >= 0 else TOO_FEW_CLUSTERS}
            for low, high, p, error, df in zip(*(each.tolist() for each in columns), strict=True)
        ]


class TwoWay:
    """For estimates that solve `scores.sum(axis=0) == 0`.

    `scores` has a row for each observation and a column for each estimate. `weights` has entries in
    the same places, which say how much that observation counts. `bread` is the inverse of minus the
    derivative of the sum: for means, a diagonal of one over their counts.
    """

    def __init__(
        self, scores: sparse.csc_array, weights: sparse.csc_array, bread: Floats, clusters: Clusters
    ) -> None:
        self._terms = []
        for way in clusters.ways:
            meat, df = _meat(scores, weights, way)
            self._terms.append((bread @ meat @ bread, df))

    def errors(self, first: Codes, second: Codes | None = None, *, panel: bool = False) -> Errors:
        """Of the estimates `first`, or of `first` minus `second`. `panel` fixes the annotators."""
        variances, dfs = [], []
        for covariance, df in self._terms[:1] if panel else self._terms:
            variance, own_df = covariance[first, first], df[first]
            if second is not None:
                variance = variance + covariance[second, second] - 2 * covariance[first, second]
                own_df = np.minimum(own_df, df[second])
            variances.append(np.maximum(variance, 0))
            dfs.append(own_df)
        variance, df = (variances[0], dfs[0]) if len(dfs) == 1 else combined(variances, dfs)
        return Errors(np.where(np.isnan(df), np.nan, np.sqrt(variance)), df)


def combined(variances: list[Floats], dfs: list[Floats]) -> tuple[Floats, Floats]:
    """The variance and its degrees of freedom, from those by items, annotators and sittings."""

    def total(items: Floats, annotators: Floats) -> Floats:
        return np.maximum(items + annotators - variances[2], np.maximum(items, annotators))

    limits = [
        np.maximum(variance * df / chdtri(df, _UPPER_LIMIT), _NEGLIGIBLE)
        for variance, df in zip(variances[:2], dfs[:2], strict=True)
    ]
    df = total(*limits) ** 2 / (limits[0] ** 2 / dfs[0] + limits[1] ** 2 / dfs[1])
    return total(*variances[:2]), np.maximum(df, np.minimum(dfs[0], dfs[1]))


def _meat(scores: sparse.csc_array, weights: sparse.csc_array, way: Codes) -> tuple[Floats, Floats]:
    """The clusters' summed squares and products of scores, and each column's degrees of freedom."""
    df, clusters, errors = np.full(scores.shape[1], np.nan), [], []
    for column, (start, end) in enumerate(pairwise(scores.indptr)):
        found, place, sizes = np.unique(
            way[scores.indices[start:end]], return_inverse=True, return_counts=True
        )
        load, score = (np.bincount(place, each.data[start:end]) for each in (weights, scores))
        # An item whose texts are of one length, say, tells nothing about the effect of length.
        named = (found != NOBODY) & (load > _LEAST_LOAD * load[found != NOBODY].max(initial=0))
        load, score = load[named], score[named]
        factor = np.zeros(len(load))
        if len(load) > 1:
            factor, df[column] = cluster_correction(load, sizes[named].astype(float))
        clusters.append(found[named].astype(np.int32))
        # The sum is zero already, unless some observations are nobody's.
        errors.append((score - load / load.sum() * score.sum()) * factor)
    if not errors:
        return np.zeros((0, 0)), df
    starts = np.cumsum([0, *map(len, errors)], dtype=np.int32)
    by_cluster = sparse.csr_array(
        (np.concatenate(errors), np.concatenate(clusters), starts), (len(df), way.max() + 1)
    )
    return (by_cluster @ by_cluster.T).toarray(), df
