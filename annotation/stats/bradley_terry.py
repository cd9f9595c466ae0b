"""Bradley and Terry's (1952) strengths, by maximum likelihood with no prior.

    P(a is preferred to b) = logistic(strength[a] - strength[b] + covariates @ effects)

A tie counts half each way, and strengths have mean zero. They are finite only among systems of
which each has, directly or through others, beaten or tied with every other (Ford 1957).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from annotation.stats.comparison import NOBODY
from annotation.stats.estimate import Codes, Floats, UndefinedError
from annotation.stats.two_way import Clusters, TwoWay
from metaphorum.wording import gettext_noop

CONFOUNDED = gettext_noop("In these votes the effect cannot be told from the systems’ strengths.")
UNBOUNDED = gettext_noop("It predicts the winner so well that its size has no finite estimate.")

_OUTCOMES = {"a": 1.0, "b": 0.0, "tie": 0.5}
_MOST_STEPS, _LONGEST_STEP, _CLOSE_ENOUGH = 60, 2.0, 1e-9


@dataclass(frozen=True)
class Votes:
    """Parallel arrays. `a` and `b` are places in `systems`."""

    systems: list[str]
    a: Codes
    b: Codes
    outcome: Floats
    """1 if `a` was preferred, 0 if `b` was, and 0.5 for a tie."""
    clusters: Clusters

    @cached_property
    def wins(self) -> Floats:
        """How often each row's system beat each column's, with ties as halves."""
        return self.tally(self.outcome) + self.tally(1 - self.outcome).T

    def tally(self, amounts: Floats) -> Floats:
        """Summed by `a` in rows and `b` in columns."""
        count = len(self.systems)
        sums = np.bincount(self.a * count + self.b, amounts, count**2)
        return sums.reshape(count, count).astype(np.float64)

    def groups(self) -> list[Codes]:
        """The sets of systems within which strengths are finite, the largest first."""
        count, group = connected_components(self.wins > 0, connection="strong")
        found = (np.flatnonzero(group == number) for number in range(count))
        return sorted(found, key=lambda members: (-len(members), members[0]))

    def among(self, members: Codes) -> tuple["Votes", np.typing.NDArray[np.bool_]]:
        """The votes between these systems, and which of all the votes they are."""
        if len(members) == len(self.systems):
            return self, np.ones(len(self.a), dtype=bool)
        place = np.full(len(self.systems), -1)
        place[members] = np.arange(len(members))
        a, b = place[self.a], place[self.b]
        keep = (a >= 0) & (b >= 0)
        names = [self.systems[member] for member in members]
        return Votes(names, a[keep], b[keep], self.outcome[keep], self.clusters.where(keep)), keep

    def by_system(self, for_a: Floats, for_b: Floats, more: Floats) -> sparse.csc_array:
        """A row for each vote, with a column for each system and then those of `more`."""
        count, width = len(self.systems), 2 + more.shape[1]
        further = np.broadcast_to(count + np.arange(more.shape[1]), more.shape)
        columns = np.column_stack([self.a, self.b, further]).astype(np.int32).ravel()
        values = np.column_stack([for_a, for_b, more]).ravel()
        starts = np.arange(0, len(values) + 1, width, dtype=np.int32)
        return sparse.csr_array(
            (values, columns, starts), shape=(len(self.a), count + width - 2)
        ).tocsc()


def votes_of(rows: pd.DataFrame, documents: pd.Series | None = None) -> Votes:
    """From `item`, `annotator`, `system_a`, `system_b` and `winner`; `documents` is by item."""
    sides = np.concatenate([rows[side].to_numpy(dtype=object) for side in ("system_a", "system_b")])
    system, names = pd.factorize(sides, sort=True)
    outcome = rows["winner"].map(_OUTCOMES).to_numpy(dtype=float)
    a, b = system[: len(rows)], system[len(rows) :]
    return Votes(list(names), a, b, outcome, clusters_of(rows, documents))


def clusters_of(rows: pd.DataFrame, documents: pd.Series | None = None) -> Clusters:
    """A row with no item is an item of its own, and an item with no document a document."""
    item, items = named_codes(rows["item"])
    if documents is not None:
        document, names = named_codes(documents.reindex(items).fillna(""))
        own = np.where(document == NOBODY, len(names) + np.arange(len(items)), document)
        if len(np.unique(own)) > 1:
            item = np.append(own, NOBODY)[item]
    alone = item.max(initial=0) + 1 + np.arange(len(item))
    return Clusters(np.where(item == NOBODY, alone, item), named_codes(rows["annotator"])[0])


def named_codes(names: pd.Series) -> tuple[Codes, list[str]]:
    """Numbered in alphabetical order, with `NOBODY` for an empty name."""
    codes, distinct = pd.factorize(names.to_numpy(dtype=object), sort=True)
    blank = int(len(distinct) > 0 and distinct[0] == "")
    return codes - blank, list(distinct[blank:])


@dataclass(frozen=True)
class Fit:
    estimates: Floats
    """The strengths, and then the covariates' effects."""
    variance: TwoWay


def fit(votes: Votes, covariates: Floats | None = None) -> Fit:
    """The votes are those of one of `Votes.groups`. Covariates may raise `UndefinedError`."""
    count, ones = len(votes.systems), np.ones(len(votes.a))
    covariates = np.empty((len(ones), 0)) if covariates is None else covariates
    design = votes.by_system(ones, -ones, covariates)  # (votes, systems + covariates)
    # Adding one number to every strength changes nothing, and this rules that out.
    level = np.zeros((design.shape[1],) * 2)
    level[:count, :count] = 1 / count

    def information(weight: Floats) -> Floats:
        met = votes.tally(weight)
        among = np.diag((met + met.T).sum(axis=1)) - met - met.T
        beside = design.T @ (covariates * weight[:, None])
        return np.hstack([np.vstack([among, beside[:count].T]), beside])

    if np.linalg.matrix_rank(information(ones) + level, rtol=1e-11, hermitian=True) < len(level):
        raise UndefinedError(CONFOUNDED)
    estimates = np.zeros(len(level))
    for _step in range(_MOST_STEPS):
        expected = np.clip(expit(design @ estimates), 1e-12, 1 - 1e-12)
        residual, weight = votes.outcome - expected, expected * (1 - expected)
        bread = np.linalg.inv(information(weight) + level) - level
        step = bread @ (design.T @ residual)
        if (length := np.abs(step).max()) < _CLOSE_ENOUGH:
            scores, weights = (
                sparse.csc_array((values, design.indices, design.indptr), design.shape)
                for values in (
                    design.data * residual[design.indices],
                    design.data**2 * weight[design.indices],
                )
            )
            return Fit(estimates, TwoWay(scores, weights, bread, votes.clusters))
        estimates = estimates + step * min(1, _LONGEST_STEP / length)
    raise UndefinedError(UNBOUNDED)


def win_rates(votes: Votes) -> tuple[Floats, TwoWay]:
    """Each system's share of its votes, with ties as halves, whoever its opponents were."""
    met = (votes.wins + votes.wins.T).sum(axis=1)
    rate, ones = votes.wins.sum(axis=1) / met, np.ones(len(votes.a))
    nothing = np.empty((len(ones), 0))
    for_a, for_b = votes.outcome - rate[votes.a], 1 - votes.outcome - rate[votes.b]
    scores, weights = votes.by_system(for_a, for_b, nothing), votes.by_system(ones, ones, nothing)
    return rate, TwoWay(scores, weights, np.diag(1 / met), votes.clusters)
