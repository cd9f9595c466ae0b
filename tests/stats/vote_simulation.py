"""Simulated votes, from annotators with tastes on items that suit some systems."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from annotation.stats.bradley_terry import Votes
from annotation.stats.two_way import Clusters


@dataclass(frozen=True)
class Arena:
    """SDs are in logits."""

    strengths: tuple[float, ...] = (0.0,) * 6
    items: int = 100
    annotators: int = 15
    answers_per_lineup: int = 2
    rankings: bool = False
    """Each answer ranks all of an item's outputs, where otherwise every pair is a line-up."""
    taste_sd: float = 0.3
    fit_sd: float = 0.8
    uneven: bool = False
    """The k-th annotator does 1/k as much as the first."""
    tie_width: float = 0.0


def simulate(arena: Arena, random: np.random.Generator) -> Votes:
    """Item by item, as a round serves them."""
    count = len(arena.strengths)
    pairs = np.array(list(combinations(range(count), 2)))
    lineups, each = arena.items * (1 if arena.rankings else len(pairs)), arena.answers_per_lineup
    pace = np.arange(1, arena.annotators + 1) if arena.uneven else 1
    # Those who get to a line-up first take its places, so nobody answers it twice.
    arrival = random.exponential(size=(lineups, arena.annotators)) * pace
    annotator = np.argpartition(arrival, each - 1, axis=1)[:, :each].ravel()
    item = np.arange(len(annotator)) // (len(annotator) // arena.items)
    felt = (
        np.array(arena.strengths)
        + random.normal(0, arena.fit_sd, (arena.items, count))[item]
        + random.normal(0, arena.taste_sd, (arena.annotators, count))[annotator]
        + random.gumbel(size=(len(item), count))
    )
    answer = np.arange(len(item))
    if arena.rankings:
        answer = answer.repeat(len(pairs))
        a, b = np.tile(pairs, (len(item), 1)).T
    else:
        a, b = pairs[answer // each % len(pairs)].T
    lead = felt[answer, a] - felt[answer, b]
    outcome = np.where(np.abs(lead) < arena.tie_width, 0.5, lead > 0)
    names = [f"s{n:02}" for n in range(count)]
    return Votes(names, a, b, outcome, Clusters(item[answer], annotator[answer]))


def win_chances(arena: Arena) -> np.ndarray:
    """Of each row's system against each column's, over all items and annotators."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    spread = (2 * (arena.fit_sd**2 + arena.taste_sd**2)) ** 0.5
    lead = np.subtract.outer(arena.strengths, arena.strengths)[..., None] + spread * nodes
    chance = (expit(lead - arena.tie_width) + expit(lead + arena.tie_width)) / 2
    return chance @ weights / weights.sum()


def true_strengths(arena: Arena) -> np.ndarray:
    """What endless votes on all pairs would give, by Zermelo's iteration."""
    wins = win_chances(arena) * (1 - np.eye(len(arena.strengths)))
    merit = np.ones(len(wins))
    for _ in range(2000):
        merit = wins.sum(axis=1) / ((wins + wins.T) / np.add.outer(merit, merit)).sum(axis=1)
    return np.log(merit) - np.log(merit).mean()


def as_rows(votes: Votes) -> pd.DataFrame:
    names = np.array(votes.systems)
    return pd.DataFrame(
        {
            "item": [f"i{n}" for n in votes.clusters.item],
            "annotator": [f"w{n}" for n in votes.clusters.annotator],
            "system_a": names[votes.a],
            "system_b": names[votes.b],
            "winner": np.array(["b", "tie", "a"])[(2 * votes.outcome).astype(int)],
        }
    )
