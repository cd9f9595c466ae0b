"""Whether one metric tracks the ratings more closely than another."""

from typing import Any

import numpy as np
from scipy import special

from annotation.stats.correlation import reasons
from annotation.stats.correlation.coefficients import (
    MIN_ITEMS,
    Correlation,
    Method,
    correlate,
    is_perfect,
    why_undefined,
)
from annotation.stats.estimate import Codes, Floats


def compare_metrics(
    a: Floats, b: Floats, ratings: Floats, items: Codes, method: Method = "pearson"
) -> dict[str, Any]:
    """A two-sided test of |r(a)| - |r(b)| on the outputs that both metrics scored.

    Strength is compared, not sign: an error rate at -0.6 predicts as well as a similarity at 0.6.
    `p` allows for items. `williams` is the classic test, which takes outputs as independent.
    """
    known = ~(np.isnan(a) | np.isnan(b))
    a, b, ratings, items = a[known], b[known], ratings[known], items[known]
    result: dict[str, Any] = {"method": method, "n": len(a)}
    if reason := why_undefined(a, ratings) or why_undefined(b, ratings):
        return {**result, "difference": None, "ci": None, "p": None, "reason": reason}
    first, second = (correlate(method, scores, ratings, items) for scores in (a, b))
    sign_a, sign_b = (1 if found.value >= 0 else -1 for found in (first, second))
    result |= {"correlation_a": first.value, "correlation_b": second.value}
    result |= difference_test(_signed(first, sign_a), _signed(second, sign_b))
    if method == "pearson":
        between = sign_a * sign_b * correlate(method, a, b, items).value
        result["williams"] = williams(abs(first.value), abs(second.value), between, len(a))
    return result


def _signed(found: Correlation, sign: int) -> Correlation:
    return Correlation(sign * found.value, sign * found.shifts)


def difference_test(first: Correlation, second: Correlation) -> dict[str, Any]:
    """A jackknife t-test for two correlations that were estimated on the same items."""
    gap = Correlation(first.value - second.value, first.shifts - second.shifts)
    untested = {"difference": gap.value, "ci": None, "p": None, "reason": reasons.NO_TEST}
    if gap.items < MIN_ITEMS:
        return untested
    if gap.error < 1e-9:
        if abs(gap.value) < 1e-9:  # one metric is the other on another scale
            return {"difference": 0.0, "ci": [0.0, 0.0], "p": 1.0}
        return untested
    return {
        "difference": gap.value,
        "ci": [gap.value - gap.margin, gap.value + gap.margin],
        "p": _two_sided(gap.value / gap.error, gap.items - 1),
    }


def williams(a: float, b: float, between: float, count: int) -> dict[str, Any]:
    """Williams's t for two correlations that share a variable, in Steiger's (1980) form."""
    if count < 4 or is_perfect(between):
        return {"t": None, "p": None, "reason": reasons.NO_WILLIAMS}
    determinant = max(1 - a**2 - b**2 - between**2 + 2 * a * b * between, 0)
    spread = 2 * determinant * (count - 1) / (count - 3) + ((a + b) / 2) ** 2 * (1 - between) ** 3
    t = float((a - b) * np.sqrt((count - 1) * (1 + between) / spread))
    return {"t": t, "p": _two_sided(t, count - 3)}


def _two_sided(t: float, freedom: int) -> float:
    return float(2 * special.stdtr(freedom, -abs(t)))
