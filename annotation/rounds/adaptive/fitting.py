"""Estimating annotators' confusion matrices from the votes bought so far."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax

from annotation.protocol.adaptive import Weights, assumed_confusion

_ASSUMED_VOTES = 3
_ASSUMED_UNITS = 5
_MOST_ITERATIONS = 100
_TOLERANCE = 1e-4


def is_refit_due(answers: int, at_last_fit: int) -> bool:
    """At every tenth more, so all of a round's fits cost about eleven times its last."""
    return answers >= max(50, 1.1 * at_last_fit)


def fit_weights(votes: Sequence[tuple[Hashable, Hashable, int]], labels: int) -> Weights:
    """EM for Dawid and Skene's (1979) model, from votes of a unit, an annotator and a label.

    Each annotator starts with a few assumed votes under each true label. Without them, somebody
    who has agreed twice would look infallible, and would settle every label alone.
    """
    units: dict[Hashable, int] = {}
    people: dict[Hashable, int] = {}
    rows = [units.setdefault(unit, len(units)) for unit, _, _ in votes]
    columns = [people.setdefault(who, len(people)) * labels + label for _, who, label in votes]
    given = sparse.csr_array(  # (units, annotators x given labels)
        (np.ones(len(votes)), (rows, columns)), shape=(len(units), len(people) * labels)
    )
    assumed = np.array(assumed_confusion(labels))
    confusions = np.tile(assumed, (len(people), 1, 1))  # (annotators, given, true)
    prevalence = np.full(labels, 1 / labels)
    for _ in range(_MOST_ITERATIONS):
        evidence = given @ np.log(confusions).reshape(-1, labels)
        posterior = softmax(evidence + np.log(prevalence), axis=1)  # (units, true)
        counts = (given.T @ posterior).reshape(confusions.shape) + _ASSUMED_VOTES * assumed
        previous, confusions = confusions, counts / counts.sum(axis=1, keepdims=True)
        prevalence = posterior.sum(axis=0) + _ASSUMED_UNITS
        prevalence /= prevalence.sum()
        if np.abs(confusions - previous).max() < _TOLERANCE:
            break
    return Weights(prevalence.tolist(), dict(zip(people, confusions.tolist(), strict=True)))
