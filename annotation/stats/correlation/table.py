"""One metric's correlations with one criterion, by distinct output and by system."""

from collections.abc import Callable

import numpy as np

from annotation.stats.correlation import reasons
from annotation.stats.correlation.coefficients import (
    METHODS,
    Correlation,
    among,
    correlate,
    why_undefined,
)
from annotation.stats.correlation.intervals import clustered_interval, textbook_interval
from annotation.stats.estimate import Codes, Floats, Json

Interval = Callable[[Correlation], list[float] | None]


def corpus_level() -> Json:
    return _undefined(0, reasons.CORPUS_LEVEL)


def by_output(
    scores: Floats,
    ratings: Floats,
    items: Codes,
    documents: Codes | None = None,
    interval: Interval = clustered_interval,
) -> Json:
    known = ~np.isnan(scores)
    scores, ratings, items = scores[known], ratings[known], items[known]
    if reason := why_undefined(scores, ratings):
        return _undefined(len(scores), reason)
    found = [correlate(m, scores, ratings, items, among(documents, known)) for m in METHODS]
    why = reasons.NO_ITEM_INTERVAL if documents is None else reasons.NO_DOCUMENT_INTERVAL
    return {**_coefficients(found, interval, why), "items": len(np.unique(items))}


def by_system(scores: Floats, ratings: Floats) -> Json:
    """Systems are taken as independent, and their means as exact."""
    known = ~np.isnan(scores)
    scores, ratings = scores[known], ratings[known]
    if reason := why_undefined(scores, ratings, reasons.FEW_SYSTEMS):
        return _undefined(len(scores), reason)
    found = [correlate(method, scores, ratings, np.arange(len(scores))) for method in METHODS]
    return _coefficients(found, textbook_interval, reasons.NO_SYSTEM_INTERVAL)


def _coefficients(found: list[Correlation], interval: Interval, no_interval: str) -> Json:
    result: Json = {}
    for each in found:
        result |= {each.method: each.value, f"{each.method}_ci": interval(each)}
    if None in result.values():
        result["reason"] = no_interval
    return {**result, "n": found[0].points}


def _undefined(count: int, reason: str) -> Json:
    blanks = {key: None for method in METHODS for key in (method, f"{method}_ci")}
    return {**blanks, "n": count, "reason": reason}
