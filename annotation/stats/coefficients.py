"""Agreement coefficients other than alpha. Judgments come as parallel sequences."""

from typing import Literal

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy import sparse

from annotation.stats.estimate import (
    NO_OVERLAP,
    ONE_UNIT,
    ONE_VALUE,
    Estimate,
    Floats,
    undefined,
)
from metaphorum.wording import gettext_noop

INCOMPLETE = gettext_noop("This form needs every annotator to have rated every unit.")
UNITS_ALIKE = gettext_noop("Every unit has the same mean.")

ICC_FORMS = ("ICC1", "ICC2", "ICC3", "ICC1k", "ICC2k", "ICC3k")


def raw_agreement(units: npt.ArrayLike, values: npt.ArrayLike) -> Estimate:
    """The share of a unit's pairs of judgments that agree, averaged over units."""
    counts = _pairable_counts(units, values)
    return Estimate(_agreement(counts)) if counts.shape[0] else undefined(NO_OVERLAP)


def fleiss_kappa(units: npt.ArrayLike, values: npt.ArrayLike) -> Estimate:
    """Fleiss (1971), where chance is sum(p^2). Units count equally whatever their size."""
    counts = _pairable_counts(units, values)
    if problem := _problem(counts):
        return undefined(problem)
    return _beyond_chance(counts, float((_prevalence(counts) ** 2).sum()))


def gwet_ac1(units: npt.ArrayLike, values: npt.ArrayLike, categories: int = 0) -> Estimate:
    """Gwet (2008), where chance is sum(p(1 - p)) / (q - 1) for q possible answers.

    Unlike kappa, it stays high when annotators agree and one answer is far the commonest.
    """
    counts = _pairable_counts(units, values)
    if problem := _problem(counts):
        return undefined(problem)
    shares = _prevalence(counts)
    return _beyond_chance(counts, float(shares @ (1 - shares)) / (max(categories, len(shares)) - 1))


def cohen_kappa(
    first: Floats, second: Floats, weights: Literal["linear", "quadratic"] | None = None
) -> Estimate:
    """Cohen (1960, 1968) for two annotators' numbers on the same units, in the same order."""
    if not len(first):
        return undefined(NO_OVERLAP)
    values, position = np.unique(np.concatenate([first, second]), return_inverse=True)
    if len(values) < 2:
        return undefined(ONE_VALUE)
    p, q = (np.bincount(half, minlength=len(values)) / len(first) for half in np.split(position, 2))
    if weights is None:
        observed, expected = np.mean(first != second), 1 - p @ q
    elif weights == "linear":
        # Each gap between neighbouring values counts when the two answers lie on either side.
        below_p, below_q = p.cumsum()[:-1], q.cumsum()[:-1]
        observed = np.mean(np.abs(first - second))
        expected = np.diff(values) @ (below_p + below_q - 2 * below_p * below_q)
    else:
        observed = np.mean((first - second) ** 2)
        expected = first.var() + second.var() + (first.mean() - second.mean()) ** 2
    return Estimate(float(1 - observed / expected))


def intraclass_correlations(
    units: npt.ArrayLike, annotators: npt.ArrayLike, values: npt.ArrayLike
) -> dict[str, Estimate]:
    """The six forms of Shrout and Fleiss (1979), from units with two ratings or more.

    ICC1 and ICC1k suit units with different raters, and take the usual effective unit size
    where sizes differ. The others need a complete table.
    """
    unit = pd.factorize(np.asarray(units))[0]
    keep = np.bincount(unit)[unit] > 1
    unit, annotator = pd.factorize(unit[keep])[0], pd.factorize(np.asarray(annotators)[keep])[0]
    value = np.asarray(values, dtype=float)[keep]
    sizes = np.bincount(unit)
    n, total = len(sizes), len(value)
    if n < 2 or np.ptp(value) == 0:
        reason = ONE_VALUE if n >= 2 else ONE_UNIT if n else NO_OVERLAP
        return dict.fromkeys(ICC_FORMS, undefined(reason))

    value = (value - value.mean()) / value.std()
    means = np.bincount(unit, value) / sizes
    between = float(sizes @ means**2) / (n - 1)
    within_sum = ((value - means[unit]) ** 2).sum()
    within = within_sum / (total - n)
    k = float(total - sizes @ sizes / total) / (n - 1)
    forms = dict.fromkeys(ICC_FORMS, undefined(INCOMPLETE))
    forms["ICC1"] = _ratio(between - within, between + (k - 1) * within)
    forms["ICC1k"] = _ratio(between - within, between)
    if total == n * (annotator.max() + 1):
        judges_sum = (np.bincount(annotator, value) ** 2).sum() / n
        judges, error = judges_sum / (k - 1), (within_sum - judges_sum) / ((n - 1) * (k - 1))
        bias = (judges - error) / n
        forms["ICC2"] = _ratio(between - error, between + (k - 1) * error + k * bias)
        forms["ICC3"] = _ratio(between - error, between + (k - 1) * error)
        forms["ICC2k"] = _ratio(between - error, between + bias)
        forms["ICC3k"] = _ratio(between - error, between)
    return forms


def _ratio(numerator: float, denominator: float) -> Estimate:
    if denominator < 1e-12:
        return undefined(UNITS_ALIKE)
    return Estimate(float(numerator / denominator))


def _pairable_counts(units: npt.ArrayLike, values: npt.ArrayLike) -> sparse.csr_array:
    unit, unit_names = pd.factorize(np.asarray(units))
    value, value_names = pd.factorize(np.asarray(values))
    shape = (len(unit_names), len(value_names))
    return sparse.csr_array((np.ones(len(unit)), (unit, value)), shape=shape)[np.bincount(unit) > 1]


def _problem(counts: sparse.csr_array) -> str | None:
    if not counts.shape[0]:
        return NO_OVERLAP
    return ONE_VALUE if np.ptp(counts.indices) == 0 else None


def _agreement(counts: sparse.csr_array) -> float:
    sizes = counts.sum(axis=1)
    return float(np.mean((counts.power(2).sum(axis=1) - sizes) / (sizes * (sizes - 1))))


def _prevalence(counts: sparse.csr_array) -> Floats:
    return np.asarray(counts.T @ (1 / counts.sum(axis=1)) / counts.shape[0])


def _beyond_chance(counts: sparse.csr_array, chance: float) -> Estimate:
    return Estimate((_agreement(counts) - chance) / (1 - chance))
