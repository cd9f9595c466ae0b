"""The headline test: do two systems differ, for new items and new annotators alike?

The paired t-test's variance covers the choice of items and the noise in ratings, but treats the
annotators as the only ones there are. Two more terms cover the choice of annotators:

    variance = items + taste * K_taste + leniency * K_leniency

Each K follows from who rated what. Where everyone rates everything, K_leniency is 0 and this is
the classical quasi-F denominator for crossed random effects. docs/statistics.md has the details.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy.special import stdtr, stdtrit

from annotation.stats.components import AnnotatorEffects, Component
from annotation.stats.estimate import (
    CONFIDENCE,
    ONE_ANNOTATOR,
    Codes,
    Floats,
    UndefinedError,
)
from metaphorum.wording import gettext_noop

TOO_FEW_ITEMS = gettext_noop("A system has ratings for fewer than two items.")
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


@dataclass(frozen=True)
class Ratings:
    """One system's ratings as parallel arrays. Codes mean the same in every system's."""

    item: Codes
    unit: Codes
    annotator: Codes
    value: Floats

    def where(self, keep: npt.NDArray[np.bool_]) -> "Ratings":
        return Ratings(self.item[keep], self.unit[keep], self.annotator[keep], self.value[keep])


@dataclass(frozen=True)
class Inference:
    estimate: float
    standard_error: float
    df: float

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.estimate) / self.standard_error))

    @property
    def ci(self) -> tuple[float, float]:
        margin = float(stdtrit(self.df, (1 + CONFIDENCE) / 2)) * self.standard_error
        return self.estimate - margin, self.estimate + margin


def compare(first: Ratings, second: Ratings) -> Inference:
    """`first` minus `second`, corrected for items and annotators. Raises `UndefinedError`."""
    item, unit, annotator = (
        compact(np.concatenate([getattr(first, name), getattr(second, name)]))
        for name in ("item", "unit", "annotator")
    )
    value = np.concatenate([first.value, second.value])
    system = np.repeat([0, 1], [len(first.value), len(second.value)])
    items = _ItemContrast(
        item, system, np.concatenate([rating_shares(first), rating_shares(second)]), value
    )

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
    item, unit, rater = item[rows], unit[rows], annotator[rows]

    rated_both = (np.bincount(rater, side > 0) > 0) & (np.bincount(rater, side < 0) > 0)
    if rated_both.sum() >= 2 and 2 * np.abs(weight) @ rated_both[rater] >= np.abs(weight).sum():
        effects = AnnotatorEffects(item, unit, rater, side, value[rows])
        if taste := effects.taste():
            balanced, leniency, remaining = effects.balance(weight)
            adjusted = value - np.append(leniency, 0)[annotator]
            variance, df = items.variance(adjusted)
            variance += effects.noise * float(np.sum((balanced - weight) ** 2))
            components = [taste.times(_exposure(item, rater, balanced * side, balanced * side))]
            if spread := effects.leniency():
                exposure = _exposure(item, rater, balanced, weight * remaining[rater])
                components.append(spread.times(exposure))
            return _infer(float(items.weight @ adjusted), variance, df, components)

    # The systems had mostly different annotators. Counting one who rated both as two people
    # errs on the safe side, and makes taste a part of leniency.
    rater = compact(rater * 3 + (2 * side + 1).astype(np.intp))
    spread = AnnotatorEffects(item, unit, rater, side, value[rows]).leniency()
    variance, df = items.variance(value)
    if spread is None:
        raise UndefinedError(ANNOTATORS_CONFOUNDED if variance > _NEGLIGIBLE else NO_VARIATION)
    components = [spread.times(_exposure(item, rater, weight, weight))]
    return _infer(float(items.weight @ value), variance, df, components)


def system_mean(ratings: Ratings, *, annotators_fixed: bool = False) -> Inference:
    """The mean of unit means. Its error covers new annotators too, unless they are held fixed."""
    item, unit = compact(ratings.item), compact(ratings.unit)
    if item.max(initial=0) < 1:
        raise UndefinedError(TOO_FEW_ITEMS)
    sizes = np.bincount(unit)
    weight = 1 / (sizes[unit] * len(sizes))
    mean = float(weight @ ratings.value)
    errors = np.bincount(item, weight * (ratings.value - mean))
    variance, df = float(errors @ errors) * len(errors) / (len(errors) - 1), len(errors) - 1
    if annotators_fixed:
        return _infer(mean, variance, df, [])

    real = ratings.annotator != NOBODY
    item, unit, rater = item[real], unit[real], compact(ratings.annotator[real])
    if rater.max(initial=0) < 1:
        raise UndefinedError(ONE_ANNOTATOR)
    exposure = _exposure(item, rater, weight[real], weight[real])
    spread = AnnotatorEffects(
        item, unit, rater, np.zeros(len(unit)), ratings.value[real]
    ).leniency()
    if spread is None:
        raise UndefinedError(ANNOTATORS_CONFOUNDED)
    return _infer(mean, variance, df, [spread.times(exposure)])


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

    def __init__(self, item: Codes, system: Codes, share: Floats, value: Floats):
        self._cell, self._share = item * 2 + system, share
        self._cells = 2 * (int(item.max(initial=0)) + 1)
        self._has = np.bincount(self._cell, minlength=self._cells).reshape(-1, 2) > 0
        if self._has.sum(axis=0).min() < 2:
            raise UndefinedError(TOO_FEW_ITEMS)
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

    def variance(self, value: Floats) -> tuple[float, float]:
        """Clustered by item: the paired t-test's if all are paired, and Welch's if none is."""
        counts = self._has.sum(axis=0)
        errors = (self._weights * self._residuals(value) * np.sqrt(counts / (counts - 1))).sum(
            axis=1
        )
        variance = float(errors @ errors)
        if self._has.all(axis=1).any():
            return variance, float(counts.min() - 1)
        parts = errors**2 @ self._has
        return variance, variance**2 / max(float((parts**2 / (counts - 1)).sum()), _NEGLIGIBLE**2)

    def _residuals(self, value: Floats) -> Floats:
        means = np.bincount(self._cell, self._share * value, self._cells).reshape(-1, 2)
        return np.asarray((means - means.sum(axis=0) / self._has.sum(axis=0)) * self._has)


def rating_shares(ratings: Ratings) -> Floats:
    """Each rating's weight in its item's mean of unit means."""
    item, unit = compact(ratings.item), compact(ratings.unit)
    within_unit = 1 / np.bincount(unit)[unit]
    return np.asarray(within_unit / np.bincount(item, within_unit)[item])


def _exposure(item: Codes, rater: Codes, loading: Floats, seen_by_items: Floats) -> float:
    """K: how much of an annotator effect reaches the estimate and is not in the items' variance."""
    totals, seen = np.bincount(rater, loading), np.bincount(rater, seen_by_items)
    sittings = np.bincount(compact(rater * (item.max() + 1) + item), seen_by_items)
    items = max(int(np.count_nonzero(np.bincount(item))), 2)
    counted = (sittings @ sittings - seen @ seen / items) * items / (items - 1)
    return max(float(totals @ totals - counted), 0.0)


def total_error(by_items: Any, df: float, components: list[Component]) -> tuple[Any, Any]:
    """The variance and its Satterthwaite degrees of freedom, for numbers or arrays of them.

    Each annotator term enters those at its upper confidence limit. Taken as estimated, a term that
    three annotators made look small by chance would also be trusted as if it came from hundreds
    of items, and the test would be wrong twice as often as it claims.
    """
    # With one rating a unit, a taste as large as what noise gives by chance easily goes unseen.
    floor = _FLOOR * np.maximum(by_items, sum(c.chance for c in components if c.indirect))
    variance = np.maximum(by_items + sum(c.variance for c in components), floor)
    parts = [(by_items, df), *((c.upper_limit, c.df) for c in components)]
    total = sum(part for part, _ in parts)
    return variance, 1 / sum((part / total) ** 2 / max(each, _NEGLIGIBLE) for part, each in parts)


def _infer(estimate: float, by_items: float, df: float, components: list[Component]) -> Inference:
    if max(by_items, by_items + sum(c.variance for c in components)) <= _NEGLIGIBLE:
        raise UndefinedError(NO_VARIATION)
    variance, df = total_error(by_items, df, components)
    return Inference(estimate, float(variance) ** 0.5, float(df))


def compact(codes: Codes) -> Codes:
    """Renumber from 0, keeping `NOBODY`."""
    distinct, renumbered = np.unique(codes, return_inverse=True)
    return renumbered - np.count_nonzero(distinct == NOBODY)
