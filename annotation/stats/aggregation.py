"""One label for each unit from several annotators' votes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy import sparse
from scipy.special import digamma, softmax

from annotation.stats.estimate import Codes, Floats
from annotation.stats.vocabulary import Method
from metaphorum.errors import InputError

MAX_MODELLED_LABELS = 101
_TIE = 1e-9
_TOLERANCE = 1e-6
_MAX_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class Aggregation:
    labels: pd.DataFrame
    """By unit, in order of first appearance: `label` (None on a tie), `confidence`, `votes`."""
    competence: pd.Series
    """By annotator, from 0 to 1; NaN for one who shares no unit with anybody."""


@dataclass(frozen=True)
class _Votes:
    unit: Codes
    annotator: Codes
    label: Codes
    units: int
    annotators: int
    labels: int

    def shares(self) -> Floats:
        """Each label's share of each unit's votes: (units, labels)."""
        counts = np.bincount(
            self.unit * self.labels + self.label, minlength=self.units * self.labels
        )
        table = counts.reshape(self.units, self.labels)
        return np.asarray(table / table.sum(axis=1, keepdims=True))


def aggregate(
    units: npt.ArrayLike,
    annotators: npt.ArrayLike,
    values: npt.ArrayLike,
    method: Method = "majority",
    *,
    seed: int = 0,
) -> Aggregation:
    """Aggregate votes given as parallel sequences, at most one for an annotator and unit.

    | method      | confidence                | competence                                   |
    | majority    | the label's share of votes| agreement with others' votes on the same units |
    | dawid-skene | posterior probability     | probability of giving the true label         |
    | mace        | posterior probability     | probability of answering without guessing    |
    """
    unit, unit_names = pd.factorize(np.asarray(units))
    annotator, annotator_names = pd.factorize(np.asarray(annotators), sort=True)
    label, label_names = pd.factorize(np.asarray(values), sort=True)
    votes = _Votes(unit, annotator, label, len(unit_names), len(annotator_names), len(label_names))
    if method != "majority" and votes.labels > MAX_MODELLED_LABELS:
        raise InputError(
            f"There are {votes.labels:,} different labels, and {method} takes at most "
            f"{MAX_MODELLED_LABELS}. Check which column holds the labels, or use majority."
        )
    if not votes.units:
        return Aggregation(pd.DataFrame(columns=["label", "confidence", "votes"]), pd.Series([]))

    support, competence = _METHODS[method](votes, seed)
    cells = sparse.coo_array(support)
    confidence = np.zeros(votes.units)
    np.maximum.at(confidence, cells.row, cells.data)
    best = cells.data >= confidence[cells.row] - _TIE
    chosen = np.empty(votes.units, dtype=object)
    chosen[cells.row[best]] = label_names[cells.col[best]]
    chosen[np.bincount(cells.row[best]) > 1] = None

    sizes = np.bincount(unit)
    compared = np.bincount(annotator, sizes[unit] > 1) > 0
    labels = pd.DataFrame({"confidence": confidence, "votes": sizes}, index=unit_names)
    labels.insert(0, "label", pd.Series(chosen, index=unit_names, dtype=object))
    return Aggregation(labels, pd.Series(np.where(compared, competence, np.nan), annotator_names))


def _majority(votes: _Votes, _seed: int) -> tuple[sparse.csr_array, Floats]:
    """Sparse, so that free-text labels cost no more than two."""
    sizes = np.bincount(votes.unit)
    counts = sparse.csr_array((np.ones(len(votes.unit)), (votes.unit, votes.label)))
    agreeing = np.bincount(votes.annotator, counts[votes.unit, votes.label] - 1)
    others = np.bincount(votes.annotator, sizes[votes.unit] - 1)
    return sparse.csr_array(counts / sizes[:, None]), agreeing / np.maximum(others, 1)


def _dawid_skene(votes: _Votes, _seed: int) -> tuple[Floats, Floats]:
    """Dawid and Skene (1979): EM over a confusion matrix for each annotator, from vote shares."""
    # Without a pseudo-count, one label that an annotator never gave would veto it for ever.
    smoothing = 0.01
    given = sparse.csr_array(  # (units, annotators x given labels)
        (np.ones(len(votes.unit)), (votes.unit, votes.annotator * votes.labels + votes.label)),
        shape=(votes.units, votes.annotators * votes.labels),
    )
    posterior = votes.shares()
    for _ in range(_MAX_ITERATIONS):
        prior = (posterior.sum(axis=0) + smoothing) / (votes.units + smoothing * votes.labels)
        counts = (given.T @ posterior).reshape(votes.annotators, votes.labels, votes.labels)
        confusion = counts + smoothing  # (annotators, given, true)
        confusion /= confusion.sum(axis=1, keepdims=True)
        evidence = given @ np.log(confusion).reshape(-1, votes.labels)
        previous, posterior = posterior, softmax(evidence + np.log(prior), axis=1)
        if np.abs(posterior - previous).max() < _TOLERANCE:
            break
    return posterior, np.einsum("akk->a", counts) / counts.sum(axis=(1, 2))


def _mace(votes: _Votes, seed: int) -> tuple[Floats, Floats]:
    """Hovy et al. (2013): an annotator either knows the label or guesses by a habit of their own.

    Variational EM with the paper's priors. The first start treats all annotators alike; a random
    one replaces it only if it fits better, so that symmetric votes stay tied where they can.
    """
    random = np.random.default_rng(seed)
    starts = [np.full(votes.annotators, 0.5), *random.uniform(0.2, 0.8, (4, votes.annotators))]
    best = _fit_mace(votes, starts[0])
    for start in starts[1:]:
        fit = _fit_mace(votes, start)
        if fit[0] > best[0] + 1:
            best = fit
    return best[1], best[2]


def _fit_mace(votes: _Votes, knows: Floats) -> tuple[float, Floats, Floats]:
    knowing_prior, habit_prior = 0.5, 10.0
    cell = votes.unit * votes.labels + votes.label
    habit_cell = votes.annotator * votes.labels + votes.label
    load = np.bincount(votes.annotator)
    guesses = np.outer(1 - knows, np.full(votes.labels, 1 / votes.labels))  # (annotators, labels)
    posterior = np.zeros((votes.units, votes.labels))
    for _ in range(_MAX_ITERATIONS):
        know, guess = knows[votes.annotator], guesses.ravel()[habit_cell]
        evidence = np.bincount(cell, np.log1p(know / guess), posterior.size).reshape(
            posterior.shape
        )
        previous, posterior = posterior, softmax(evidence, axis=1)
        knew = posterior.ravel()[cell] * know / (know + guess)
        known = np.bincount(votes.annotator, knew)
        if np.abs(posterior - previous).max() < _TOLERANCE:
            break
        guessed = np.bincount(habit_cell, 1 - knew, guesses.size).reshape(guesses.shape)
        habits = digamma(guessed + habit_prior) - digamma(
            guessed.sum(axis=1, keepdims=True) + habit_prior * votes.labels
        )
        total = digamma(load + 2 * knowing_prior)
        knows = np.exp(digamma(known + knowing_prior) - total)
        guesses = np.exp((digamma(load - known + knowing_prior) - total)[:, None] + habits)
    likelihood = np.log(guess).sum() + np.logaddexp.reduce(evidence, axis=1).sum()
    return float(likelihood), posterior, (known + knowing_prior) / (load + 2 * knowing_prior)


_METHODS: dict[Method, Callable[[_Votes, int], tuple[Floats | sparse.csr_array, Floats]]] = {
    "majority": _majority,
    "dawid-skene": _dawid_skene,
    "mace": _mace,
}
