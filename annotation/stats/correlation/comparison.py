"""Whether one metric tracks the ratings more closely than another."""

from dataclasses import replace

import numpy as np
from scipy import special

from annotation.stats.correlation import reasons
from annotation.stats.correlation.coefficients import (
    Correlation,
    Method,
    among,
    correlate,
    is_perfect,
    why_undefined,
)
from annotation.stats.correlation.intervals import MIN_ITEMS, jackknife_error, t_quantile
from annotation.stats.estimate import Codes, Floats, Json

_NEGLIGIBLE = 1e-9


def compare_metrics(
    a: Floats,
    b: Floats,
    ratings: Floats,
    items: Codes,
    method: Method = "pearson",
    documents: Codes | None = None,
) -> Json:
    """A two-sided test of |r(a)| - |r(b)| on the outputs that both metrics scored.

    Strength is compared, not sign: an error rate at -0.6 predicts as well as a similarity at 0.6.
    `p` allows for items or documents. `williams`, the classic test, takes outputs as independent.
    """
    known = ~(np.isnan(a) | np.isnan(b))
    a, b, ratings, items = a[known], b[known], ratings[known], items[known]
    documents = among(documents, known)
    result: Json = {"method": method, "n": len(a)}
    if reason := why_undefined(a, ratings) or why_undefined(b, ratings):
        return {**result, "difference": None, "ci": None, "p": None, "reason": reason}
    first, second = (correlate(method, scores, ratings, items, documents) for scores in (a, b))
    sign_a, sign_b = (1 if found.value >= 0 else -1 for found in (first, second))
    result |= {"correlation_a": first.value, "correlation_b": second.value}
    first, second = _signed(first, sign_a), _signed(second, sign_b)
    if method != "pearson":
        return result | difference_test(first, second)
    between = sign_a * sign_b * correlate(method, a, b, items).value
    classic = williams(first.value, second.value, between, len(a))
    return result | difference_test(first, second, between) | {"williams": classic}


def _signed(found: Correlation, sign: int) -> Correlation:
    return replace(found, value=sign * found.value, shifts=sign * found.shifts)


def difference_test(
    first: Correlation, second: Correlation, between: float | None = None, widening: float = 1
) -> Json:
    """A jackknife t-test for two correlations that were estimated on the same items.

    Pearson's r can rest on one extreme score, and so can its jackknife. Given the r `between` the
    two series, the error is therefore never less than that of Williams's test.
    """
    gap = first.value - second.value
    untested = {"difference": gap, "ci": None, "p": None, "reason": reasons.NO_TEST}
    if first.clusters < MIN_ITEMS:
        return (untested | {"reason": reasons.FEW_DOCUMENTS}) if first.by_document else untested
    error = jackknife_error(first.shifts - second.shifts)
    if error < _NEGLIGIBLE:
        is_rescaled = abs(gap) < _NEGLIGIBLE  # one metric is the other on another scale
        return {"difference": 0.0, "ci": [0.0, 0.0], "p": 1.0} if is_rescaled else untested
    if between is not None and not is_perfect(between):
        error = max(error, _williams_error(first.value, second.value, between, first.points))
    error *= widening
    margin = t_quantile(first.df) * error
    return {
        "difference": gap,
        "ci": [gap - margin, gap + margin],
        "p": _two_sided(gap / error, first.df),
    }


def williams(a: float, b: float, between: float, count: int) -> Json:
    """Williams's t for two correlations that share a variable, in Steiger's (1980) form."""
    if count < 4 or is_perfect(between):
        return {"t": None, "p": None, "reason": reasons.NO_WILLIAMS}
    t = (a - b) / _williams_error(a, b, between, count)
    return {"t": t, "p": _two_sided(t, count - 3)}


def _williams_error(a: float, b: float, between: float, count: int) -> float:
    determinant = max(1 - a**2 - b**2 - between**2 + 2 * a * b * between, 0)
    spread = 2 * determinant * (count - 1) / (count - 3) + ((a + b) / 2) ** 2 * (1 - between) ** 3
    return float(np.sqrt(spread / ((count - 1) * (1 + between))))


def _two_sided(t: float, freedom: float) -> float:
    return float(2 * special.stdtr(freedom, -abs(t)))
