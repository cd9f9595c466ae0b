"""Krippendorff's alpha (Krippendorff 2011, "Computing Krippendorff's Alpha-Reliability").

    alpha = 1 - (n - 1) * sum_u D_u / (m_u - 1) / sum_ck n_c n_k d(c, k)

A unit u has m_u values and D_u is the sum of d over their ordered pairs; n_c counts value c in
units with at least two. Units with the same values are interchangeable, so the data reduce to
distinct patterns with weights, and a resample or a left-out annotator is only other weights.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import krippendorff
import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy import sparse

from annotation.stats.estimate import (
    CONFIDENCE,
    NO_OVERLAP,
    NOT_NUMBERS,
    ONE_UNIT,
    ONE_VALUE,
    Codes,
    Estimate,
    Floats,
    undefined,
)
from annotation.stats.threads import one_blas_thread
from annotation.stats.vocabulary import Level
from metaphorum.wording import gettext_noop

NEGATIVE_RATIO = gettext_noop("The ratio level needs values of zero or more.")
FEW_UNITS = gettext_noop("An interval needs five units that were judged by two annotators.")

# The package builds several arrays of units x values x values.
_PACKAGE_CELLS = 6_000_000
_CHUNK_CELLS = 1_000_000
# Both were set by simulation: benchmarks/agreement_errors.py.
_FEWEST_UNITS = 5
_UNSEEN_WEIGHT = 0.75


@one_blas_thread()
def alpha(
    units: npt.ArrayLike, values: npt.ArrayLike, level: Level, *, resamples: int = 0, seed: int = 0
) -> Estimate:
    """Alpha of judgments given as parallel sequences; all levels but nominal need numbers.

    With `resamples`, there is an interval for new units with the same annotators.
    """
    unit_codes, value_codes, domain = _encode(units, values)
    counts, pattern_of_unit = _distinct_rows(_count(unit_codes, value_codes, len(domain)))
    return _estimate(
        _Patterns(counts, domain, level), np.bincount(pattern_of_unit), resamples, seed
    )


@one_blas_thread()
def alpha_without_each(
    units: npt.ArrayLike, annotators: npt.ArrayLike, values: npt.ArrayLike, level: Level
) -> dict[Hashable, Estimate]:
    """Alpha with each annotator left out in turn. An annotator judges a unit at most once."""
    annotator_codes, names = pd.factorize(np.asarray(annotators), sort=True)
    unit_codes, value_codes, domain = _encode(units, values)
    if not len(names) or _level_problem(domain, level):
        return dict.fromkeys(names, undefined(_level_problem(domain, level) or NO_OVERLAP))
    counts, pattern_of_unit = _distinct_rows(_count(unit_codes, value_codes, len(domain)))

    # Removing a judgment moves its unit from one pattern to that pattern less one value.
    before = pattern_of_unit[unit_codes]
    removals, removal = np.unique(before * len(domain) + value_codes, return_inverse=True)
    removed = _count(np.arange(len(removals)), removals % len(domain), len(domain))
    patterns = _Patterns(counts, domain, level).and_also(counts[removals // len(domain)] - removed)
    size = patterns.counts.shape[0]
    moves = _count(annotator_codes, counts.shape[0] + removal, size) - _count(
        annotator_codes, before, size
    )
    everyone = np.bincount(pattern_of_unit, minlength=size)

    results: list[Estimate] = []
    for chunk in _chunks(len(names), size):
        weights = (moves[chunk].toarray() + everyone).T
        for value, overlap in zip(
            patterns.alphas(weights), patterns.pairable @ weights, strict=True
        ):
            reason = ONE_VALUE if overlap else NO_OVERLAP
            results.append(undefined(reason) if np.isnan(value) else Estimate(float(value)))
    return dict(zip(names, results, strict=True))


@dataclass(frozen=True)
class _Patterns:
    counts: sparse.csr_array  # (patterns, values)
    domain: npt.NDArray[np.generic]
    level: Level

    @cached_property
    def sizes(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1), dtype=float)

    @cached_property
    def pairable(self) -> Floats:
        return (self.sizes >= 2).astype(float)

    @cached_property
    def _pair_weight(self) -> Floats:
        return self.pairable / np.maximum(self.sizes - 1, 1)

    def and_also(self, counts: sparse.csr_array) -> "_Patterns":
        return replace(self, counts=sparse.vstack([self.counts, counts], format="csr"))

    def alphas(self, weights: Floats) -> Floats:
        """Alpha for each column of weights (patterns, samples); NaN where it is undefined."""
        totals = self.counts.T @ (weights * self.pairable[:, None])  # (values, samples)
        n = totals.sum(axis=0)
        if self.level == "nominal":
            observed = self._nominal_disagreement @ weights
            expected = n**2 - (totals**2).sum(axis=0)
        elif self.level == "ratio":
            observed = self._ratio_disagreement @ weights
            expected = self._ratio_expected(totals)
        else:
            observed, expected = self._squared_distances(weights, totals)
        varied = np.count_nonzero(totals, axis=0) > 1
        return np.where(varied, 1 - (n - 1) * observed / np.where(varied, expected, 1), np.nan)

    @cached_property
    def _nominal_disagreement(self) -> Floats:
        return np.asarray((self.sizes**2 - self.counts.power(2).sum(axis=1)) * self._pair_weight)

    def _squared_distances(self, weights: Floats, totals: Floats) -> tuple[Floats, Floats]:
        """Ordinal distance is interval distance between mid-ranks, and either has a closed form."""
        n = totals.sum(axis=0)
        if self.level == "ordinal":
            position = totals.cumsum(axis=0) - totals / 2
        else:
            position = self.domain.astype(float)[:, None]
        position = position - (totals * position).sum(axis=0) / np.maximum(n, 1)
        paired = weights * self._pair_weight[:, None]
        squares = (self.counts.T @ (paired * self.sizes[:, None])) * position**2
        sums = self.counts @ position  # (patterns, samples)
        observed = squares.sum(axis=0) - np.einsum("ps,ps,ps->s", paired, sums, sums)
        return observed, n * (totals * position**2).sum(axis=0)

    @cached_property
    def _ratio_disagreement(self) -> Floats:
        cells = self.counts.tocoo()
        table = pd.DataFrame({"row": cells.row, "value": self.domain[cells.col], "n": cells.data})
        pairs = table.merge(table, on="row")
        distance = _ratio_distance(pairs["value_x"].to_numpy(), pairs["value_y"].to_numpy())
        sums = np.bincount(pairs["row"], distance * pairs["n_x"] * pairs["n_y"], len(self.sizes))
        return np.asarray(sums * self._pair_weight)

    def _ratio_expected(self, totals: Floats) -> Floats:
        domain = self.domain.astype(float)
        expected = np.zeros(totals.shape[1])
        for rows in _chunks(len(domain), len(domain)):
            distances = _ratio_distance(domain[rows, None], domain)
            expected += (totals[rows] * (distances @ totals)).sum(axis=0)
        return expected


def _ratio_distance(first: Floats, second: Floats) -> Floats:
    total = first + second
    return ((first - second) / np.where(total == 0, 1, total)) ** 2


def _estimate(patterns: _Patterns, weights: Codes, resamples: int, seed: int) -> Estimate:
    keep = np.flatnonzero(patterns.pairable * weights)
    if not len(keep):
        return undefined(NO_OVERLAP)
    if problem := _level_problem(patterns.domain, patterns.level):
        return undefined(problem)
    patterns = _Patterns(patterns.counts[keep], patterns.domain, patterns.level)
    weights = weights[keep]
    if len(np.unique(patterns.counts.indices)) < 2:
        return undefined(ONE_VALUE)
    value = _point_value(patterns, weights)
    if not resamples:
        return Estimate(value)
    if weights.sum() < _FEWEST_UNITS:
        return Estimate(value, reason=FEW_UNITS if weights.sum() > 1 else ONE_UNIT)
    low, high = _interval(patterns, weights, resamples, seed)
    return Estimate(value, (min(low, value), min(max(high, value), 1)))


def _interval(
    patterns: _Patterns, weights: Codes, resamples: int, seed: int
) -> tuple[float, float]:
    """Rubin's (1981) Bayesian bootstrap, with an unseen unit that pulls each limit outwards.

    A plain bootstrap knows only the units that were seen. With a rare answer, a study often has no
    unit on which all gave it, or none on which they split over it, and every resample then repeats
    that accident. Clopper and Pearson's limits for a share come about in the same way.
    """
    random = np.random.default_rng(seed)
    widened = patterns.and_also(_unseen(patterns, weights))
    lows, highs = [], []
    for chunk in _chunks(resamples, len(weights)):
        drawn = np.zeros((len(weights) + 2, chunk.stop - chunk.start))  # (patterns, samples)
        drawn[:-2] = random.standard_gamma(weights[:, None], drawn[:-2].shape)
        unseen = random.standard_gamma(_UNSEEN_WEIGHT, drawn.shape[1])
        scale = weights.sum() / (drawn.sum(axis=0) + unseen)
        drawn *= scale
        drawn[-2] = unseen * scale
        lows.append(widened.alphas(drawn))
        drawn[[-2, -1]] = drawn[[-1, -2]]
        highs.append(widened.alphas(drawn))
    return (
        float(np.quantile(np.concatenate(lows), (1 - CONFIDENCE) / 2)),
        float(np.quantile(np.concatenate(highs), (1 + CONFIDENCE) / 2)),
    )


def _unseen(patterns: _Patterns, weights: Codes) -> sparse.csr_array:
    """Of units that mix the usual value and an unusual one, those that lower and raise alpha most.

    An unusual value is the rarest category, or an end of the range.
    """
    totals = patterns.counts.T @ weights
    given = np.flatnonzero(totals)
    if patterns.level == "nominal":
        rarest, usual = given[np.argsort(totals[given], kind="stable")[[0, -1]]]
        unusual = [rarest]
    else:
        usual, unusual = np.searchsorted(totals.cumsum(), totals.sum() / 2), [given[0], given[-1]]
    size = round(patterns.sizes @ weights / weights.sum())
    mixes = np.array(
        [[value] * n + [usual] * (size - n) for value in unusual for n in (1, size // 2, size)]
    )
    candidates = _count(np.arange(mixes.size) // size, mixes.ravel(), len(totals))
    each_added = np.vstack([np.outer(weights, np.ones(len(mixes))), np.eye(len(mixes))])
    found = patterns.and_also(candidates).alphas(each_added).round(9)
    return candidates[[found.argmin(), found.argmax()]]


def _point_value(patterns: _Patterns, weights: Codes) -> float:
    if int(weights.sum()) * len(patterns.domain) ** 2 > _PACKAGE_CELLS:
        return float(patterns.alphas(weights[:, None].astype(float))[0])
    return float(
        krippendorff.alpha(
            value_counts=np.repeat(patterns.counts.toarray(), weights, axis=0),
            value_domain=None if patterns.level == "nominal" else patterns.domain.astype(float),
            level_of_measurement=patterns.level,
        )
    )


def _level_problem(domain: npt.NDArray[np.generic], level: Level) -> str | None:
    if level != "nominal" and domain.dtype.kind not in "iuf":
        return NOT_NUMBERS
    if level == "ratio" and (domain.astype(float) < 0).any():
        return NEGATIVE_RATIO
    return None


def _encode(
    units: npt.ArrayLike, values: npt.ArrayLike
) -> tuple[Codes, Codes, npt.NDArray[np.generic]]:
    value_codes, domain = pd.factorize(np.asarray(values), sort=True)
    return pd.factorize(np.asarray(units))[0], value_codes, domain


def _count(rows: Codes, columns: Codes, width: int) -> sparse.csr_array:
    shape = (int(rows.max(initial=-1)) + 1, width)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _distinct_rows(counts: sparse.csr_array) -> tuple[sparse.csr_array, Codes]:
    """The distinct rows, in an order that does not depend on the input's, and each row's place."""
    # Sorting 64-bit hashes is far quicker than sorting rows; a collision is a one in 10^7 event
    # even among a million distinct rows.
    salt = np.random.default_rng(0).integers(2**64, size=counts.shape[1], dtype=np.uint64)
    _, first, place = np.unique(
        counts.astype(np.uint64) @ salt, return_index=True, return_inverse=True
    )
    return counts[first], place


def _chunks(length: int, cells_each: int) -> Iterator[slice]:
    step = max(1, _CHUNK_CELLS // max(cells_each, 1))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
