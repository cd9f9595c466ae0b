"""Where a judge departs from people in one direction. Errors allow for items and annotators."""

import numpy as np
from scipy import sparse

from annotation.stats.classical import holm
from annotation.stats.comparison import compact
from annotation.stats.estimate import Codes, Floats, Json, undefined
from annotation.stats.two_way import Clusters, TwoWay
from metaphorum.wording import gettext_noop

NO_ERROR = gettext_noop("The answers are too few, or too alike, to estimate an error.")


def means(
    values: Floats, weight: Floats, group: Codes, clusters: Clusters, *, relative: bool = False
) -> list[Json]:
    """Each group's weighted mean; if `relative`, less the average of the other groups' means."""
    totals = np.bincount(group, weight)
    count, share = len(totals), weight / totals[group]
    found = np.bincount(group, share * values)
    contrast = (count * np.eye(count) - 1) / (count - 1) if relative else np.eye(count)
    scores, weights = (_by_group(each, group) for each in (share * (values - found[group]), share))
    tests = _tested(contrast @ found, TwoWay(scores, weights, contrast, clusters))
    adjusted = holm([test["p"] for test in tests])
    return [test | {"p_holm": p} for test, p in zip(tests, adjusted, strict=True)]


def slope(values: Floats, cause: Floats, group: Codes, clusters: Clusters, reason: str) -> Json:
    """By least squares within groups. `reason` is given if the cause is unknown or never varies."""
    known = ~np.isnan(values + cause)
    group = compact(group[known])
    y, x = (
        each[known] - (np.bincount(group, each[known]) / np.bincount(group))[group]
        for each in (values, cause)
    )
    if x @ x < 1e-9:
        return undefined(reason).as_json()
    size, one = x @ y / (x @ x), np.zeros(len(x), dtype=np.intp)
    # Centring has used up one observation of each group.
    lost = np.sqrt((len(x) - 1) / (len(x) - group.max() - 1))
    scores, weights = _by_group(x * (y - size * x) * lost, one), _by_group(x**2 + 1e-9, one)
    variance = TwoWay(scores, weights, np.array([[1 / (x @ x)]]), clusters.where(known))
    return _tested(np.array([size]), variance)[0]


def _by_group(values: Floats, group: Codes) -> sparse.csc_array:
    return sparse.csr_array((values, group, np.arange(len(group) + 1))).tocsc()


def _tested(estimates: Floats, variance: TwoWay) -> list[Json]:
    tests = variance.errors(np.arange(len(estimates))).tests(estimates)
    return [
        {"value": value, "ci": test["ci"], "p": test["p"]}
        | ({} if test["ci"] else {"reason": NO_ERROR})
        for value, test in zip(estimates.tolist(), tests, strict=True)
    ]
