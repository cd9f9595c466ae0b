"""How much annotators differ, in leniency and in their taste for one system over another.

Ratings are centred within units, which removes every item and output effect, so annotators are
only ever compared on what they both judged. What is left reduces to a few independent contrasts
t_i ~ N(0, noise + lambda_i * variance), from which the variance has a one-dimensional REML fit.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from annotation.stats.estimate import Codes, Floats

# The work is cubic in annotators, and those beyond this many add little to either variance.
MODELLED_ANNOTATORS = 300
# Leniencies are shrunk as though each annotator had also given this many average ratings.
SHRINKAGE = 3.0
# Set by simulation, as a trade between the test's error rate and its power.
_UPPER_LIMIT = 0.9
_RANK_TOLERANCE = 1e-8
_ITERATIONS = 8


@dataclass(frozen=True)
class Component:
    """A variance estimated as `spread - chance`: what was seen less what noise would give."""

    spread: Any
    """A number, as `chance` is; the planner gives arrays of the values that they may take."""
    chance: Any
    df: float
    indirect: bool = False
    """A taste that had to be told from ratings of different units."""

    @property
    def variance(self) -> Any:
        return self.spread - self.chance

    def upper_limit(self, trust: float = 1) -> Any:
        """The variance's one-sided 90% confidence limit, or with less trust a higher one."""
        lowest = chdtri(self.df, 1 - (1 - _UPPER_LIMIT) * trust)
        return np.maximum(self.spread * self.df / lowest - self.chance, 0)

    def times(self, factor: float) -> "Component":
        return replace(self, spread=self.spread * factor, chance=self.chance * factor)


class AnnotatorEffects:
    """Least squares for `value = block + system + leniency[a] + taste[a] * side + noise`.

    `side` is +1/2 for the first system, -1/2 for the second and 0 for a unit that they share.
    """

    def __init__(self, item: Codes, unit: Codes, annotator: Codes, side: Floats, value: Floats):
        load = np.bincount(annotator)
        self._modelled = np.argsort(-load, kind="stable")[:MODELLED_ANNOTATORS]
        self._annotators = len(load)
        size = len(self._modelled)
        column = np.full(len(load), -1)
        column[self._modelled] = np.arange(size)
        rows = np.flatnonzero(column[annotator] >= 0)
        self._design = sparse.csr_array(  # leniencies, the system, tastes
            (
                np.concatenate([np.ones(len(rows)), side, side[rows]]),
                (
                    np.concatenate([rows, np.arange(len(side)), rows]),
                    np.concatenate(
                        [
                            column[annotator[rows]],
                            np.full(len(side), size),
                            size + 1 + column[annotator[rows]],
                        ]
                    ),
                ),
            ),
            shape=(len(value), 2 * size + 1),
        )
        self._unit, self._value, self._side = unit, value, side
        self._sitting = np.unique(annotator * (item.max() + 1) + item, return_inverse=True)[1]
        self._block = _blocks(unit, item)
        self._gram = _centred_gram(self._design, self._block)
        self._sums = self._design.T @ _centre(value, self._block)

        self._leniency, _, _ = self._contrasts(slice(size, size + 1), slice(0, size))
        self._taste, fit, rank = self._contrasts(slice(0, size + 1), slice(size + 1, None))
        self._residual = _centre(value - self._design @ fit, self._block)
        self._noise_df = len(value) - np.count_nonzero(np.bincount(self._block)) - rank
        self.noise = float(self._residual @ self._residual / max(int(self._noise_df), 1))

    def leniency(self) -> Component | None:
        return self._component(*self._leniency, loading=np.ones(len(self._side)))

    def taste(self) -> Component | None:
        found = self._component(*self._taste, loading=self._side)
        return found and replace(found, indirect=self._block is not self._unit)

    def balance(self, weight: Floats) -> tuple[Floats, Floats, Floats]:
        """Correct the contrast `weight @ value` for who happened to rate what.

        Returns the corrected weights, each annotator's estimated leniency, and the share of it
        that stays in the values because too few of their units were also rated by others.
        """
        size = len(self._modelled)
        design = self._design[:, :size]
        by_unit = self._block is self._unit
        gram = self._gram[:size, :size] if by_unit else _centred_gram(design, self._unit)
        inverse = np.linalg.inv(gram + SHRINKAGE * np.eye(size))
        leniency, remaining = np.zeros(self._annotators), np.ones(self._annotators)
        leniency[self._modelled] = inverse @ (design.T @ _centre(self._value, self._unit))
        remaining[self._modelled] = SHRINKAGE * inverse.diagonal()
        shift = _centre(design @ (inverse @ (design.T @ weight)), self._unit)
        return weight - shift, leniency, remaining

    def _contrasts(self, given: slice, effects: slice) -> tuple[tuple[Floats, Floats], Floats, int]:
        """(lambda_i, t_i^2) of `effects` after `given`, and the coefficients and rank of both."""
        values, vectors = _spectrum(self._gram[given, given])
        inverse = (vectors / values) @ vectors.T
        carried = inverse @ self._gram[given, effects]
        scales, axes = _spectrum(
            self._gram[effects, effects] - self._gram[effects, given] @ carried
        )
        sums = axes.T @ (self._sums[effects] - carried.T @ self._sums[given])
        fit = np.zeros(len(self._sums))
        fit[effects] = axes @ (sums / scales)
        fit[given] = inverse @ self._sums[given] - carried @ fit[effects]
        return (scales, sums**2 / scales), fit, len(values) + len(scales)

    def _component(self, scales: Floats, squares: Floats, loading: Floats) -> Component | None:
        if not len(scales) or self._noise_df < 1:
            return None
        # One person's errors on two outputs for the same item may be related, as when they are
        # shown together. That cancels in a taste contrast and adds up in a leniency.
        loaded = self._residual * loading
        together = np.bincount(self._sitting, loaded)
        noise = self.noise * (together @ together) / max(loaded @ loaded, 1e-300)
        noise /= self._related_by_centring(loading)
        variance = 0.0
        for _ in range(_ITERATIONS):
            expected = max(noise, 1e-12) + scales * variance
            weights = scales / expected**2
            weights /= weights @ scales
            variance = (variance + max(weights @ (squares - noise), 0)) / 2
        parts = weights * expected
        df = float(parts.sum() ** 2 / (parts @ parts))
        return Component(float(weights @ squares), float(noise * weights.sum()), df)

    def _related_by_centring(self, loading: Floats) -> float:
        """What that ratio is where errors are independent.

        If one person gave an item's only two ratings, centring makes their residuals opposite.
        Taken for a relation, that would double the noise and hide as much taste.
        """
        if self._block is self._unit:
            return 1
        scaled = loading / np.sqrt(np.bincount(self._block)[self._block])
        together = np.bincount(self._sitting, scaled)
        whole = loading @ loading
        return max(float((whole - together @ together) / (whole - scaled @ scaled)), 1e-9)


def _blocks(unit: Codes, item: Codes) -> Codes:
    """The finest grouping in which most ratings have company."""
    for block in (unit, item):
        if (np.bincount(block)[block] > 1).mean() >= 0.5:
            return block
    return np.zeros_like(unit)


def _centre(values: Floats, block: Codes) -> Floats:
    return np.asarray(
        values - (np.bincount(block, values) / np.maximum(np.bincount(block), 1))[block]
    )


def _centred_gram(design: sparse.csr_array, block: Codes) -> Floats:
    """X'X for the design centred within blocks, without making it dense."""
    root = 1 / np.sqrt(np.bincount(block)[block])
    totals = sparse.csr_array((root, (block, np.arange(len(block))))) @ design
    return np.asarray((design.T @ design).toarray() - (totals.T @ totals).toarray())


def _spectrum(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(gram)
    keep = values > _RANK_TOLERANCE * max(values.max(initial=0), 100)
    return values[keep], vectors[:, keep]
