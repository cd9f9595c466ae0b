"""95% intervals of a correlation, made on Fisher's z scale so that they stay within -1 and 1."""

import numpy as np
from scipy import special

from annotation.stats.correlation.coefficients import Correlation, is_perfect
from annotation.stats.estimate import CONFIDENCE, Floats

MIN_ITEMS = 5
_UPPER = (1 + CONFIDENCE) / 2


def jackknife_error(shifts: Floats) -> float:
    return float(np.sqrt((len(shifts) - 1) * np.var(shifts)))


def t_quantile(df: float) -> float:
    return float(special.stdtrit(df, _UPPER))


def clustered_interval(found: Correlation, widening: float = 1) -> list[float] | None:
    """From a jackknife over items or documents, but never narrower than for independent outputs.

    Where one or two scores decide a correlation, the jackknife rests on those alone, and leaving
    them out may by chance change nothing.
    """
    if found.clusters < MIN_ITEMS or is_perfect(found.value):
        return None
    margin = t_quantile(found.df) * jackknife_error(found.shifts) / (1 - found.value**2)
    return _around(found.value, widening * max(margin, _textbook_margin(found)))


def textbook_interval(found: Correlation) -> list[float] | None:
    """For independent points."""
    if found.points < MIN_ITEMS or is_perfect(found.value):
        return None
    return _around(found.value, _textbook_margin(found))


def _textbook_margin(found: Correlation) -> float:
    """The variances of z are Fisher's, Bonett and Wright's, and Fieller, Hartley and Pearson's."""
    variance = {
        "pearson": 1 / (found.points - 3),
        "spearman": (1 + found.value**2 / 2) / (found.points - 3),
        "kendall": 0.437 / (found.points - 4),
    }[found.method]
    return float(special.ndtri(_UPPER) * np.sqrt(variance * found.tie_factor))


def _around(correlation: float, margin: float) -> list[float]:
    return [float(np.tanh(np.arctanh(correlation) + side * margin)) for side in (-1, 1)]
