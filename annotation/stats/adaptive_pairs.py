"""The adaptive design for preferences: which pairs of systems need no more votes."""

import numpy as np
import pandas as pd

from annotation.stats.bradley_terry import Votes, fit, votes_of
from annotation.stats.classical import holm

# Haybittle and Peto's kind of boundary. It is so far inside the report's 5% that a pair which gets
# there by chance, and is then left alone, adds little to the false findings.
SETTLED_BELOW = 0.005
FEWEST_ITEMS = 10
"""Errors from fewer items or documents are too rough to act on."""


def settled_pairs(rows: pd.DataFrame, documents: pd.Series | None = None) -> set[tuple[str, str]]:
    """The pairs, each in alphabetical order, whose difference is beyond doubt.

    `rows` are one question's votes so far, with `item`, `annotator`, `system_a`, `system_b` and
    `winner`; `documents` names each item's. Any other pair is in doubt, also one that has not met.
    The rule has no memory: call it again as votes come in, and resume a pair that has dropped out.
    """
    return settled_among(votes_of(rows, documents)) if len(rows) else set()


def settled_among(votes: Votes) -> set[tuple[str, str]]:
    group, _kept = votes.among(votes.groups()[0])
    if len(group.systems) < 2 or len(np.unique(group.clusters.item)) < FEWEST_ITEMS:
        return set()
    found = fit(group)
    first, second = np.triu_indices(len(group.systems), 1)
    differences = found.estimates[first] - found.estimates[second]
    tests = found.variance.errors(first, second).tests(differences)
    return {
        (group.systems[a], group.systems[b])
        for a, b, p in zip(first, second, holm([test["p"] for test in tests]), strict=True)
        if p is not None and p < SETTLED_BELOW
    }
