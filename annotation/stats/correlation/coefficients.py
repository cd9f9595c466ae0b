"""Pearson's r, Spearman's rho and Kendall's tau-b, and how much each item matters to them.

Outputs for one item resemble each other, so the textbook intervals, which take every output as
independent, are too narrow. Each estimate here carries how far it moves when one item is left out:
exactly for Pearson's r, where one outlier can matter, and to first order for the rank
coefficients. The jackknife variance follows from those shifts, and so does that of a difference.
Where items come from documents, a whole document is left out at a time.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from annotation.stats.correlation import reasons
from annotation.stats.estimate import Codes, Floats

Method = Literal["pearson", "spearman", "kendall"]
METHODS: tuple[Method, ...] = ("pearson", "spearman", "kendall")
# Values that differ by less than this share of their size differ by rounding alone.
_ROUNDING = 1e-12
# The first order understates the pull of a document with this share of the outputs.
_LARGE_SHARE = 0.05


@dataclass(frozen=True)
class Correlation:
    method: Method
    value: float
    points: int
    shifts: Floats  # [item or document]: the estimate minus the estimate without it
    df: float
    by_document: bool
    tie_factor: float = 1.0
    """How many times larger ties make the textbook variance. Only Kendall's changes."""

    @property
    def clusters(self) -> int:
        return len(self.shifts)


def is_perfect(correlation: float) -> bool:
    return abs(correlation) > 1 - _ROUNDING


def varies(values: Floats) -> bool:
    return bool(len(values) and np.ptp(values) > _ROUNDING * np.abs(values).max())


def why_undefined(
    scores: Floats, ratings: Floats, too_few: str = reasons.FEW_OUTPUTS
) -> str | None:
    if len(scores) < 3:
        return too_few
    if not varies(scores):
        return reasons.ONE_SCORE
    if not varies(ratings):
        return reasons.ONE_RATING
    return None


def among(documents: Codes | None, kept: NDArray[np.bool_]) -> Codes | None:
    return None if documents is None else documents[kept]


def correlate(
    method: Method, scores: Floats, ratings: Floats, items: Codes, documents: Codes | None = None
) -> Correlation:
    """The correlation of two series without gaps that both vary."""
    items = np.unique(items if documents is None else documents, return_inverse=True)[1]
    shares = np.bincount(items) / len(items)
    # Documents of uneven length tell as much as fewer of one length, as in the headline test.
    df = len(shares) - 1 if documents is None else max(1 / float(shares @ shares) - 1, 1)
    tie_factor = 1.0
    if method == "pearson":
        value, shifts = _pearson(scores, ratings, items)
    else:
        x, y = _dense_ranks(scores), _dense_ranks(ratings)
        if method == "spearman":
            value, influence = _spearman(x, y)
        else:
            value, influence = _kendall(x, y)
            tie_factor = _kendall_tie_factor(x) * _kendall_tie_factor(y)
        shifts = np.bincount(items, influence) / np.maximum(len(items) - np.bincount(items), 1)
        if documents is not None:
            for large in np.flatnonzero(shares >= _LARGE_SHARE):
                shifts[large] = value - _of_ranks(method, x[items != large], y[items != large])
    value = float(np.clip(value, -1, 1))
    return Correlation(method, value, len(scores), shifts, df, documents is not None, tie_factor)


def standardised(values: Floats) -> Floats:
    scaled = values / np.abs(values).max()  # or the squares of huge perplexities would overflow
    return np.asarray((scaled - scaled.mean()) / scaled.std(), dtype=float)


def _pearson(scores: Floats, ratings: Floats, items: Codes) -> tuple[float, Floats]:
    x, y = standardised(scores), standardised(ratings)
    n, sx, sy, sxx, syy, sxy = (
        term.sum() - np.bincount(items, term)
        for term in (np.ones_like(x), x, y, x * x, y * y, x * y)
    )
    spread = (n * sxx - sx**2) * (n * syy - sy**2)
    # Without the one item in which a series varies, there is no correlation left.
    without = (n * sxy - sx * sy) / np.sqrt(np.where(spread > _ROUNDING * n**4, spread, np.inf))
    value = float(np.mean(x * y))
    return value, value - without


def _of_ranks(method: Method, x: Codes, y: Codes) -> float:
    if not (len(x) and np.ptp(x) and np.ptp(y)):
        return 0.0
    if method == "kendall":
        return float(stats.kendalltau(x, y).statistic)
    return float(np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1])


def _dense_ranks(values: Floats) -> Codes:
    """Ranks from 0 without gaps. Means that are equal but for their last bits are tied."""
    distinct, position = np.unique(values, return_inverse=True)
    steps = np.diff(distinct) > _ROUNDING * np.abs(distinct[1:])
    return np.concatenate([[0], np.cumsum(steps)]).astype(np.intp)[position]


def _spearman(x: Codes, y: Codes) -> tuple[float, Floats]:
    ranks_x, ranks_y = stats.rankdata(x), stats.rankdata(y)
    u, v = standardised(ranks_x), standardised(ranks_y)
    value = float(np.mean(u * v))
    influence = u * v - value / 2 * (u**2 + v**2)
    # An output also lifts the rank of every output above it, and of each tie by a half.
    for codes, ranks, pull in ((x, ranks_x, v - value * u), (y, ranks_y, u - value * v)):
        at_rank = np.bincount(codes, pull / ranks.std())
        influence += (at_rank.sum() - np.cumsum(at_rank) + at_rank / 2)[codes]
    return value, influence


def _kendall(x: Codes, y: Codes) -> tuple[float, Floats]:
    net = _net_concordance(x, y)
    untied_x, untied_y = (len(x) - np.bincount(codes)[codes] for codes in (x, y))
    scale = np.sqrt(untied_x.mean() * untied_y.mean())
    value = float(net.mean() / scale)
    return value, 2 * net / scale - value * (
        untied_x / untied_x.mean() + untied_y / untied_y.mean()
    )


def _kendall_tie_factor(codes: Codes) -> float:
    """From 1 without ties to 1.5 for two values: one series' part in tau-b's variance by chance."""
    untied = len(codes) - np.bincount(codes)[codes]
    return float(12 * stats.rankdata(codes).var() / ((len(codes) + 1) * untied.mean()))


def _net_concordance(x: Codes, y: Codes) -> Floats:
    """For each point, its concordant pairs minus its discordant ones, without visiting each pair.

    Two points with different y are met once: at the highest bit in which their y differ.
    """
    net, span = np.zeros(len(x)), int(x.max()) + 1
    for bit in range(int(y.max()).bit_length()):
        block = y >> bit
        keys = np.sort(block * span + x)
        start = (block ^ 1) * span  # where the neighbouring block begins
        below = np.searchsorted(keys, start + x) - np.searchsorted(keys, start)
        above = np.searchsorted(keys, start + span) - np.searchsorted(keys, start + x, "right")
        net += np.where(block & 1, below - above, above - below)
    return net
