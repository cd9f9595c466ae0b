"""One metric's correlations with one criterion, by distinct output and by system."""

from collections.abc import Callable

import numpy as np

from annotation.stats.correlation import reasons
from annotation.stats.correlation.coefficients import METHODS, Correlation, correlate, why_undefined
from annotation.stats.correlation.intervals import clustered_interval, textbook_interval
from annotation.stats.estimate import Codes, Floats, Json

Interval = Callable[[Correlation], list[float] | None]


def corpus_level() -> Json:
    return _undefined(0, reasons.CORPUS_LEVEL)


def by_output(
    scores: Floats, ratings: Floats, items: Codes, interval: Interval = clustered_interval
) -> Json:
    known = ~np.isnan(scores)
    scores, ratings, items = scores[known], ratings[known], items[known]
    if reason := why_undefined(scores, ratings):
        return _undefined(len(scores), reason)
    found = _coefficients(scores, ratings, items, interval, reasons.NO_ITEM_INTERVAL)
    return {**found, "items": len(np.unique(items))}


def by_system(scores: Floats, ratings: Floats) -> Json:
    """Systems are taken as independent, and their means as exact."""
    known = ~np.isnan(scores)
    scores, ratings = scores[known], ratings[known]
    if reason := why_undefined(scores, ratings, reasons.FEW_SYSTEMS):
        return _undefined(len(scores), reason)
    systems = np.arange(len(scores))
    return _coefficients(scores, ratings, systems, textbook_interval, reasons.NO_SYSTEM_INTERVAL)


def _coefficients(
    scores: Floats, ratings: Floats, groups: Codes, interval: Interval, no_interval: str
) -> Json:
    result: Json = {}
    for method in METHODS:
        found = correlate(method, scores, ratings, groups)
        result |= {method: found.value, f"{method}_ci": interval(found)}
    if None in result.values():
        result["reason"] = no_interval
    return {**result, "n": len(scores)}


def _undefined(count: int, reason: str) -> Json:
    blanks = {key: None for method in METHODS for key in (method, f"{method}_ci")}
    return {**blanks, "n": count, "reason": reason}
