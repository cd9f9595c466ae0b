"""The headline test: do two systems differ, for new items and new annotators alike?

The paired t-test's variance covers the choice of items and the noise in ratings, but treats the
annotators as the only ones there are. Two more terms cover the choice of annotators:

    variance = items + taste * K_taste + leniency * K_leniency

Each K follows from who rated what. Where everyone rates everything, K_leniency is 0 and this is
the classical quasi-F denominator for crossed random effects. Where items come from documents, the
first term is clustered by document. docs/statistics.md has the details.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from annotation.stats.components import AnnotatorEffects, Component
from annotation.stats.estimate import (
    CONFIDENCE,
    ONE_ANNOTATOR,
    SIGNIFICANCE,
    Codes,
    Floats,
    UndefinedError,
)
from annotation.stats.threads import one_blas_thread
from metaphorum.wording import gettext_noop

TOO_FEW_ITEMS = gettext_noop("A system has ratings for fewer than two items.")
TOO_FEW_DOCUMENTS = gettext_noop("A system has ratings for fewer than two documents.")
NO_COMMON_ANNOTATOR = gettext_noop("No annotator rated both systems.")
NO_VARIATION = gettext_noop("The ratings do not vary enough to estimate an error.")
ANNOTATORS_CONFOUNDED = gettext_noop(
    "Too few annotators rated each system to tell their habits from the systems' quality."
)

NOBODY = -1
"""The annotator of a default score."""

# Estimated annotator terms may be negative, which keeps the sum unbiased, but only so far. This
# was set by simulation, to hold the error rate and keep the power.
_FLOOR = 0.75
_NEGLIGIBLE = 1e-18
# How fast trust in the annotator terms falls at levels below 5%. Set by simulation likewise.
_DOUBT = 0.2
_SMALLEST_LEVEL, _SMALLEST_P = 1e-8, 1e-300
# The correlation within a document that the small-sample correction supposes. It matters only
# where documents differ in length, and then the test holds its level from 0 to 1.
_WORKING_CORRELATION = 0.2
# With no more of a system's ratings, an annotator's leniency shows in their spread.
SMALL_SHARE = 0.15


@dataclass(frozen=True)
class Ratings:
    """One system's ratings as parallel arrays. Codes mean the same in every system's."""

    item: Codes
    unit: Codes
    annotator: Codes
    value: Floats
    document: Codes | None = None
    """None where items are independent."""

    def where(self, keep: npt.NDArray[np.bool_]) -> "Ratings":
        document = None if self.document is None else self.document[keep]
        return Ratings(
            self.item[keep], self.unit[keep], self.annotator[keep], self.value[keep], document
        )

    @property
    def cluster(self) -> Codes:
        """What counts as one independent observation."""
        return self.item if self.document is None else self.document


@dataclass(frozen=True)
class Inference:
    estimate: float
    by_items: float
    items_df: float
    components: Sequence[Component] = ()
    by_document: bool = False

    @property
    def standard_error(self) -> float:
        return self._error(SIGNIFICANCE)[0]

    @property
    def df(self) -> float:
        return self._error(SIGNIFICANCE)[1]

    @cached_property
    def p(self) -> float:
        """The smallest level at which the test finds a difference."""
        p = self._tail(SIGNIFICANCE)
        if p >= SIGNIFICANCE or self._tail(p) <= p:
            return p
        return math.exp(
            brentq(
                lambda log_level: math.log(self._tail(math.exp(log_level))) - log_level,
                math.log(p) - 1,
                math.log(SIGNIFICANCE),
            )
        )

    @property
    def ci(self) -> tuple[float, float]:
        margin = float(stdtrit(self.df, (1 + CONFIDENCE) / 2)) * self.standard_error
        return self.estimate - margin, self.estimate + margin

    def _error(self, level: float) -> tuple[float, float]:
        variance, df = total_error(
            self.by_items, self.items_df, self.components, level, by_document=self.by_document
        )
        return float(variance) ** 0.5, float(df)

    def _tail(self, level: float) -> float:
        error, df = self._error(level)
        return max(float(2 * stdtr(df, -abs(self.estimate) / error)), _SMALLEST_P)


@one_blas_thread()
def compare(first: Ratings, second: Ratings) -> Inference:
    """`first` minus `second`, corrected for items and annotators. Raises `UndefinedError`."""
    item, cluster, unit, annotator = (
        _joined(first, second, name) for name in ("item", "cluster", "unit", "annotator")
    )
    value = np.concatenate([first.value, second.value])
    system = np.repeat([0, 1], [len(first.value), len(second.value)])
    items = _ItemContrast(first, second)
    by_document = bool(cluster.max() < item.max())

    # A shared unit's ratings are listed for both systems but were given once.
    real = np.flatnonzero(annotator != NOBODY)
    if annotator.max() < 1:
        raise UndefinedError(ONE_ANNOTATOR)
    _, once, rating = np.unique(
        unit[real] * (annotator.max() + 1) + annotator[real], return_index=True, return_inverse=True
    )
    rows = real[once]
    side = np.bincount(rating, 0.5 - system[real]).astype(np.float64)
    weight = np.bincount(rating, items.weight[real]).astype(np.float64)
    item, cluster, unit, rater = item[rows], cluster[rows], unit[rows], annotator[rows]

    rated_both = (np.bincount(rater, side > 0) > 0) & (np.bincount(rater, side < 0) > 0)
    if rated_both.sum() >= 2 and 2 * np.abs(weight) @ rated_both[rater] >= np.abs(weight).sum():
        effects = AnnotatorEffects(item, unit, rater, side, value[rows])
        if taste := effects.taste():
            balanced, leniency, remaining = effects.balance(weight)
            adjusted = value - np.append(leniency, 0)[annotator]
            variance, df = items.variance(adjusted)
            variance += effects.noise * float(np.sum((balanced - weight) ** 2))
            tasted = balanced * side
            components = [taste.times(_exposure(cluster, rater, tasted, tasted, by_document))]
            if spread := effects.leniency():
                exposure = _exposure(
                    cluster, rater, balanced, weight * remaining[rater], by_document
                )
                components.append(spread.times(exposure))
            return _infer(float(items.weight @ adjusted), variance, df, components, by_document)

    # The systems had mostly different annotators. Counting one who rated both as two people
    # errs on the safe side, and makes taste a part of leniency.
    rater = compact(rater * 3 + (2 * side + 1).astype(np.intp))
    spread = AnnotatorEffects(item, unit, rater, side, value[rows]).leniency()
    spread = spread or _at_most(rater, weight, side, value[rows])
    variance, df = items.variance(value)
    if spread is None:
        raise UndefinedError(ANNOTATORS_CONFOUNDED if variance > _NEGLIGIBLE else NO_VARIATION)
    components = [spread.times(_exposure(cluster, rater, weight, weight, by_document))]
    return _infer(float(items.weight @ value), variance, df, components, by_document)


@one_blas_thread()
def compare_for_panel(first: Ratings, second: Ratings, *, for_lengths: bool = False) -> Inference:
    """`first` minus `second` for new items, with the annotators held fixed.

    It is the paired t-test, or with documents the usual cluster-robust test: the sandwich
    variance times G / (G - 1), and t with G - 1 degrees of freedom. That finds too much where
    documents differ in length, unless it is corrected `for_lengths`.
    """
    items = _ItemContrast(first, second)
    if np.intersect1d(first.annotator, second.annotator).max(initial=NOBODY) == NOBODY:
        raise UndefinedError(NO_COMMON_ANNOTATOR)
    value = np.concatenate([first.value, second.value])
    return _infer(float(items.weight @ value), *items.variance(value, for_lengths=for_lengths), [])


@one_blas_thread()
def system_mean(ratings: Ratings, *, annotators_fixed: bool = False) -> Inference:
    """The mean of unit means. Its error covers new annotators too, unless they are held fixed."""
    item, unit = compact(ratings.item), compact(ratings.unit)
    if item.max(initial=0) < 1:
        raise UndefinedError(TOO_FEW_ITEMS)
    sizes = np.bincount(unit)
    weight = 1 / (sizes[unit] * len(sizes))
    mean = float(weight @ ratings.value)
    cluster = compact(ratings.cluster)
    by_document = bool(cluster.max() < item.max())
    if cluster.max() < 1:
        raise UndefinedError(TOO_FEW_DOCUMENTS)
    shares = np.bincount(cluster, weight).astype(float)
    factor, df = cluster_correction(shares, _lengths(cluster, item))
    errors = np.bincount(cluster, weight * (ratings.value - mean)) * factor
    variance = float(errors @ errors)
    if annotators_fixed:
        return _infer(mean, variance, df, [])

    real = ratings.annotator != NOBODY
    item, unit, rater = item[real], unit[real], compact(ratings.annotator[real])
    if rater.max(initial=0) < 1:
        raise UndefinedError(ONE_ANNOTATOR)
    exposure = _exposure(cluster[real], rater, weight[real], weight[real], by_document)
    spread = AnnotatorEffects(
        item, unit, rater, np.zeros(len(unit)), ratings.value[real]
    ).leniency() or _at_most(rater, weight[real], np.zeros(len(unit)), ratings.value[real])
    if spread is None:
        raise UndefinedError(ANNOTATORS_CONFOUNDED)
    return _infer(mean, variance, df, [spread.times(exposure)], by_document)


def _at_most(rater: Codes, weight: Floats, side: Floats, value: Floats) -> Component | None:
    """For a crowd in which each gave too few ratings to tell leniency from noise.

    All the variation around the systems' means then counts as leniency, which errs on the safe
    side. Little of it reaches the estimate, and none if everybody gave one rating.
    """
    if np.bincount(rater, np.abs(weight)).max() > SMALL_SHARE:
        return None
    group = np.unique(side, return_inverse=True)[1]
    residuals = value - (np.bincount(group, value) / np.bincount(group))[group]
    df = max(len(np.unique(rater)) - 2, 1)
    return Component(float(residuals @ residuals) / max(len(value) - 2, 1), 0.0, df)


def item_means(ratings: Ratings) -> tuple[Codes, Floats]:
    """The rated items in order, and each one's mean of unit means."""
    items, item = np.unique(ratings.item, return_inverse=True)
    return items, np.asarray(np.bincount(item, rating_shares(ratings) * ratings.value), dtype=float)


def unit_means(ratings: Ratings) -> Floats:
    unit = compact(ratings.unit)
    return np.bincount(unit, ratings.value) / np.bincount(unit)


class _ItemContrast:
    """Weights on ratings that give the difference between two systems' item means.

    Items that both have are compared in pairs. An item that only one has tells less, the more
    alike the two systems' results are from item to item (generalised least squares).
    """

    def __init__(self, first: Ratings, second: Ratings):
        item, cluster = _joined(first, second, "item"), _joined(first, second, "cluster")
        system = np.repeat([0, 1], [len(first.value), len(second.value)])
        share = np.concatenate([rating_shares(first), rating_shares(second)])
        value = np.concatenate([first.value, second.value])
        self._cell, self._share = item * 2 + system, share
        self._cells = 2 * (int(item.max(initial=0)) + 1)
        self._has = np.bincount(self._cell, minlength=self._cells).reshape(-1, 2) > 0
        if self._has.sum(axis=0).min() < 2:
            raise UndefinedError(TOO_FEW_ITEMS)
        self._cluster = np.zeros(len(self._has), dtype=np.intp)
        self._cluster[item] = cluster
        self._lengths = self._by_cluster(self._has)
        if np.count_nonzero(self._lengths, axis=0).min() < 2:
            raise UndefinedError(TOO_FEW_DOCUMENTS)
        both = self._has[:, 0] & self._has[:, 1]
        pairs = self._residuals(value)[both]
        likeness = 0.0
        if len(pairs) >= 10:
            covariance = np.cov(pairs.T)
            likeness = np.clip(2 * covariance[0, 1] / max(covariance.trace(), _NEGLIGIBLE), 0, 0.99)
        paired = np.linalg.inv([[1, likeness], [likeness, 1]])
        alone = self._has & ~both[:, None]
        direction = np.linalg.solve(len(pairs) * paired + np.diag(alone.sum(axis=0)), [1, -1])
        self._weights = np.where(both[:, None], paired @ direction, alone * direction)  # (items, 2)
        self.weight: Floats = self._weights.ravel()[self._cell] * share

    def variance(self, value: Floats, *, for_lengths: bool = True) -> tuple[float, float]:
        """Without documents, the paired t-test's if all items are paired and Welch's if none is."""
        has = self._lengths > 0
        counts = has.sum(axis=0)
        factors, dfs = has * np.sqrt(counts / (counts - 1)), counts - 1.0
        if for_lengths:
            shares = self._by_cluster(np.abs(self._weights))
            for side, own in enumerate(has.T):
                factors[own, side], dfs[side] = cluster_correction(
                    shares[own, side], self._lengths[own, side]
                )
        errors = (self._by_cluster(self._weights * self._residuals(value)) * factors).sum(axis=1)
        variance = float(errors @ errors)
        if has.all(axis=1).any():
            return variance, float(dfs.min())
        parts = errors**2 @ has
        return variance, variance**2 / max(float((parts**2 / dfs).sum()), _NEGLIGIBLE**2)

    def _by_cluster(self, by_item: npt.NDArray[Any]) -> Floats:
        return np.stack([np.bincount(self._cluster, side) for side in by_item.T], axis=1)

    def _residuals(self, value: Floats) -> Floats:
        means = np.bincount(self._cell, self._share * value, self._cells).reshape(-1, 2)
        return np.asarray((means - means.sum(axis=0) / self._has.sum(axis=0)) * self._has)


def rating_shares(ratings: Ratings) -> Floats:
    """Each rating's weight in its item's mean of unit means."""
    item, unit = compact(ratings.item), compact(ratings.unit)
    within_unit = 1 / np.bincount(unit)[unit]
    return np.asarray(within_unit / np.bincount(item, within_unit)[item])


def _joined(first: Ratings, second: Ratings, name: str) -> Codes:
    return compact(np.concatenate([getattr(first, name), getattr(second, name)]))


def _lengths(cluster: Codes, item: Codes) -> Floats:
    """How many items each cluster has."""
    return np.bincount(cluster, 1 / np.bincount(item)[item]).astype(float).round()


def cluster_correction(shares: Floats, lengths: Floats) -> tuple[Floats, float]:
    """Factors for the clusters' errors around a weighted mean, and their degrees of freedom.

    A long document draws the mean towards itself, which hides its error; the factors undo that, as
    Bell and McCaffrey's (2002) do. The degrees of freedom count how many documents of one length
    would be as even. For those, and for single items, this gives sqrt(G / (G - 1)) and G - 1.
    """
    count = len(shares)
    if lengths.max() == 1:
        return np.full(count, (count / (count - 1)) ** 0.5), count - 1
    shares = shares / shares.sum()
    own = shares**2 * (_WORKING_CORRELATION + (1 - _WORKING_CORRELATION) / lengths)
    seen = own * (1 - 2 * shares) + shares**2 * own.sum()
    return np.sqrt(own / seen), max(float(1 / (shares @ shares)) - 1, 1)


def _exposure(
    cluster: Codes, rater: Codes, loading: Floats, seen_by_items: Floats, by_document: bool
) -> float:
    """K: how much of an annotator effect reaches the estimate and is not in the items' variance."""
    totals, seen = np.bincount(rater, loading), np.bincount(rater, seen_by_items)
    sittings = np.bincount(compact(rater * (cluster.max() + 1) + cluster), seen_by_items)
    sizes = np.bincount(cluster)
    count: float = max(int(np.count_nonzero(sizes)), 2)
    # Each cluster's error lacks its share of the annotator's total. Items have equal shares.
    lacking = seen @ seen / count
    if by_document:
        shares = sizes / sizes.sum()
        lacking = 2 * (seen_by_items * shares[cluster]) @ seen[rater]
        lacking -= (shares @ shares) * (seen @ seen)
        count = max(1 / (shares @ shares), 2)
    counted = (sittings @ sittings - lacking) * count / (count - 1)
    return max(float(totals @ totals - counted), 0.0)


def total_error(
    by_items: Any,
    df: float,
    components: Sequence[Component],
    level: float = SIGNIFICANCE,
    *,
    by_document: bool = False,
) -> tuple[Any, Any]:
    """The variance and its Satterthwaite degrees of freedom, for numbers or arrays of them.

    Each annotator term enters those at its upper confidence limit. Taken as estimated, a term that
    three annotators made look small by chance would also be trusted as if it came from hundreds
    of items, and the test would be wrong twice as often as it claims.

    At a smaller `level`, as after Holm's correction for many pairs, more of the wrong findings come
    from such chances. So the limit and the floor rise, and the noise that was subtracted from each
    term counts towards its uncertainty.

    Nor may an annotator term that is only an upper limit make a few documents count as more.
    """
    trust = min(max(level, _SMALLEST_LEVEL) / SIGNIFICANCE, 1) ** _DOUBT
    # With one rating a unit, a taste as large as what noise gives by chance easily goes unseen.
    floor = np.maximum(by_items, sum(c.chance for c in components if c.indirect))
    variance = np.maximum(
        by_items + sum(c.variance for c in components), floor * (1 - (1 - _FLOOR) * trust)
    )
    together = np.minimum(*(_df(by_items, df, components, each) for each in (1, trust)))
    return variance, np.minimum(together, df) if by_document else together


def _df(by_items: Any, df: float, components: Sequence[Component], trust: float) -> Any:
    limits = [c.upper_limit(trust) for c in components]
    total = by_items + sum(limits)
    parts = [(by_items, df)]
    parts += [(at + (1 - trust) * c.chance, c.df) for at, c in zip(limits, components, strict=True)]
    return 1 / sum((part / total) ** 2 / max(each, _NEGLIGIBLE) for part, each in parts)


def _infer(
    estimate: float,
    by_items: float,
    df: float,
    components: list[Component],
    by_document: bool = False,
) -> Inference:
    if max(by_items, by_items + sum(c.variance for c in components)) <= _NEGLIGIBLE:
        raise UndefinedError(NO_VARIATION)
    return Inference(estimate, by_items, df, components, by_document)


def compact(codes: Codes) -> Codes:
    """Renumber from 0, keeping `NOBODY`."""
    distinct, renumbered = np.unique(codes, return_inverse=True)
    return renumbered - np.count_nonzero(distinct == NOBODY)
