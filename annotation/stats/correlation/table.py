"""One metric's correlations with one criterion, by distinct output and by system."""

from typing import Any

import numpy as np
from scipy import special

from annotation.stats.correlation import reasons
from annotation.stats.correlation.coefficients import (
    METHODS,
    MIN_ITEMS,
    Method,
    correlate,
    fisher_interval,
    is_perfect,
    why_undefined,
)
from annotation.stats.estimate import Codes, Floats


def _undefined(count: int, reason: str) -> dict[str, Any]:
    blanks = {key: None for method in METHODS for key in (method, f"{method}_ci")}
    return {**blanks, "n": count, "reason": reason}


def corpus_level() -> dict[str, Any]:
    return _undefined(0, reasons.CORPUS_LEVEL)


def by_output(scores: Floats, ratings: Floats, items: Codes) -> dict[str, Any]:
    known = ~np.isnan(scores)
    scores, ratings, items = scores[known], ratings[known], items[known]
    if reason := why_undefined(scores, ratings):
        return _undefined(len(scores), reason)
    result: dict[str, Any] = {}
    for method in METHODS:
        found = correlate(method, scores, ratings, items)
        result |= {method: found.value, f"{method}_ci": found.interval()}
    if None in result.values():
        result["reason"] = reasons.NO_ITEM_INTERVAL
    return {**result, "n": len(scores), "items": found.items}


def by_system(scores: Floats, ratings: Floats) -> dict[str, Any]:
    """Systems are taken as independent, and their means as exact."""
    known = ~np.isnan(scores)
    scores, ratings, count = scores[known], ratings[known], int(known.sum())
    if reason := why_undefined(scores, ratings, reasons.FEW_SYSTEMS):
        return _undefined(count, reason)
    result: dict[str, Any] = {}
    for method in METHODS:
        value = correlate(method, scores, ratings, np.arange(count)).value
        result |= {method: value, f"{method}_ci": _textbook_interval(method, value, count)}
    if None in result.values():
        result["reason"] = reasons.NO_SYSTEM_INTERVAL
    return {**result, "n": count}


def _textbook_interval(method: Method, value: float, count: int) -> list[float] | None:
    """The variances of z are Fisher's, Bonett and Wright's, and Fieller, Hartley and Pearson's."""
    if count < MIN_ITEMS or is_perfect(value):
        return None
    variance = {
        "pearson": 1 / (count - 3),
        "spearman": (1 + value**2 / 2) / (count - 3),
        "kendall": 0.437 / (count - 4),
    }[method]
    return fisher_interval(value, float(special.ndtri(0.975) * np.sqrt(variance)))
