"""People's means and win rates, made more precise by a judge that also saw other items.

    estimate = people's figure - weight * (judge on the rated items - judge on the others)

This is PPI++ (Angelopoulos, Duchi and Zrnic 2023). If the rated items are a random sample, the
bracket is zero on average whatever the judge's faults, so a poor judge only earns a small weight.

The estimate is people's figure for the residuals `rating - weight * (verdict - its mean on the
others)`. So the report's own tests apply to those, with their terms for annotators and documents,
and `Spreads.corrected` adds what they cannot see.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from annotation.stats.bradley_terry import Votes, win_rates
from annotation.stats.comparison import (
    Inference,
    Ratings,
    cluster_correction,
    compact,
    item_means,
    rating_shares,
    system_mean,
)
from annotation.stats.estimate import Codes, Floats, UndefinedError
from annotation.stats.two_way import Errors, TwoWay

FEWEST_RATED = 10
"""Items that people and the judge both answered. With fewer, the judge gets no weight."""
_FEWEST_UNRATED = 3
# A small sample can miss all of a good judge's blunders. So the variance is taken as if the judge
# had been no help on this many further items, as Agresti and Coull (1998) do for a share.
_UNHELPED = 4
_TINY = 1e-300


@dataclass(frozen=True)
class Spreads:
    """Sandwich variances over items or documents. Numbers, or an array with one for each figure."""

    human: Any
    residual: Any
    unrated: Any
    """What the judge's mean on the unrated items adds."""
    together: Any
    """The covariance of those two, which is zero unless they share documents."""
    items: Any
    clusters: Any

    def corrected(self, residual: Any) -> Any:
        """The estimate's variance over items, given the one that a test found for the residuals."""
        # The weight was fitted to these items, which hides one item's worth of their spread.
        fitted = residual * (self.items - 1) / (self.items - 2)
        alike = self.together / np.sqrt(np.maximum(self.residual * self.unrated, _TINY))
        total = fitted + self.unrated + 2 * alike * np.sqrt(fitted * self.unrated)
        gain = np.maximum(self.human - self.residual - self.unrated - 2 * self.together, 0)
        return total + gain * unhelped_share(self.clusters)

    def df(self, df: Any) -> Any:
        return df * (self.items - 2) / (self.items - 1)


def unhelped_share(clusters: Any) -> Any:
    """How much of a judge's apparent gain is not counted, with this many rated items."""
    return _UNHELPED / (clusters + _UNHELPED)


def tuned_weight(people: Floats, judge: Floats) -> float:
    """PPI++'s lambda, as ppi_py computes it. Both are by item, with NaN for no answer."""
    judged = ~np.isnan(judge)
    both = judged & ~np.isnan(people)
    rated, unrated = int(both.sum()), int((judged & ~both).sum())
    if rated < FEWEST_RATED or unrated < _FEWEST_UNRATED or np.ptp(judge[judged]) < 1e-12:
        return 0.0
    covariance = np.cov(people[both], judge[both], bias=True)[0, 1]
    weight = covariance / ((1 + rated / unrated) * judge[judged].var(ddof=1))
    return float(min(weight, 1)) if weight > 1e-9 else 0.0


class Judged:
    """One system's ratings, beside a judge's one score for each unit. They share their codes.

    A system's mean weighs units alike, and a comparison weighs items alike: `by_item`.
    """

    def __init__(self, people: Ratings, judge: Ratings, *, by_item: bool = False) -> None:
        self.people = people
        unrated = judge.where(~np.isin(judge.item, people.item))
        score = _spread_out(judge.unit, judge.value, people.unit.max() + 1)[people.unit]
        has = ~np.isnan(score)
        self.rated_items = len(np.unique(people.item[has]))
        self.unrated_items = len(np.unique(unrated.item))
        self.clusters = len(np.unique(people.cluster))
        self.is_usable = (
            self.rated_items >= FEWEST_RATED
            and self.clusters > 1
            and len(np.unique(unrated.cluster)) >= _FEWEST_UNRATED
        )
        size = max(people.item.max(), judge.item.max(initial=0)) + 1
        self.by_item = np.stack([_spread_out(*item_means(r), size)[:size] for r in (people, judge)])
        self.offset = np.zeros(len(score))
        size = max(people.cluster.max(), judge.cluster.max(initial=0)) + 1
        self.errors = np.zeros((3, size))  # of people's mean, the offsets', and the unrated items'
        shares = _shares(people, by_item)
        if self.is_usable:
            own = _shares(unrated, by_item)
            # Where the judge gave no answer, it corrects nothing.
            self.offset[has] = score[has] - own @ unrated.value
            self.errors[1] = _errors(replace(people, value=self.offset), shares, size)
            self.errors[2] = _errors(unrated, own, size) * (shares @ has)
        if self.clusters > 1:
            self.errors[0] = _errors(people, shares, size)
        self._means = float(shares @ people.value), float(shares @ self.offset)

    @cached_property
    def weight(self) -> float:
        return tuned_weight(*self.by_item) if self.is_usable else 0.0

    def estimate(self, weight: float) -> float:
        return self._means[0] - weight * self._means[1]

    def residuals(self, weight: float) -> Ratings:
        return replace(self.people, value=self.people.value - weight * self.offset)

    @cached_property
    def spreads(self) -> Spreads:
        return _spreads(self.errors, self.weight, self.rated_items, self.clusters)

    def mean(self, *, annotators_fixed: bool = False) -> Inference:
        """As `system_mean`, which it equals where the judge has no weight."""

        def test(weight: float) -> Inference:
            return system_mean(self.residuals(weight), annotators_fixed=annotators_fixed)

        return _inferred(test, self.weight, self.spreads, self.estimate(self.weight))


class Contrast:
    """One system less another. The weight is tuned for the difference itself."""

    def __init__(self, first: Judged, second: Judged) -> None:
        self._sides = first, second
        by_item = _minus(first.by_item, second.by_item, np.nan)
        self.paired = by_item[:, ~np.isnan(by_item).any(axis=0)]  # people's, and the judge's
        if first.is_usable and second.is_usable and self.paired.shape[1] >= FEWEST_RATED:
            self.weight = tuned_weight(*by_item)
        else:
            self.weight = (first.weight + second.weight) / 2
        self.spreads = _spreads(
            _minus(first.errors, second.errors, 0),
            self.weight,
            max(min(first.rated_items, second.rated_items), FEWEST_RATED),
            min(first.clusters, second.clusters),
        )

    def difference(self, compare: Callable[[Ratings, Ratings], Inference]) -> Inference:
        first, second = self._sides

        def test(weight: float) -> Inference:
            return compare(first.residuals(weight), second.residuals(weight))

        plain = first.estimate(self.weight) - second.estimate(self.weight)
        return _inferred(test, self.weight, self.spreads, plain)


def _inferred(
    test: Callable[[float], Inference], weight: float, spreads: Spreads, estimate: float
) -> Inference:
    if not weight:
        return test(0)
    try:
        found = test(weight)
    except UndefinedError:
        # A flawless judge leaves no residual. Any other cause holds for people's ratings too.
        found = replace(test(0), estimate=estimate, by_items=0.0)
    by_items = float(spreads.corrected(found.by_items))
    return replace(found, by_items=by_items, items_df=spreads.df(found.items_df))


def _spreads(errors: Floats, weight: float, items: int, clusters: int) -> Spreads:
    human, residual, unrated = errors[0], errors[0] - weight * errors[1], weight * errors[2]
    products = human @ human, residual @ residual, unrated @ unrated, residual @ unrated
    return Spreads(*products, items, clusters)


def _shares(ratings: Ratings, by_item: bool) -> Floats:
    """Each rating's weight in the system's mean."""
    unit = compact(ratings.unit)
    shares = rating_shares(ratings) if by_item else 1 / np.bincount(unit)[unit]
    return np.asarray(shares / shares.sum())


def _errors(ratings: Ratings, shares: Floats, size: int) -> Floats:
    """What each item or document adds to the error of the mean."""
    present, cluster = np.unique(ratings.cluster, return_inverse=True)
    lengths = np.bincount(cluster[np.unique(ratings.item, return_index=True)[1]]).astype(float)
    factor, _df = cluster_correction(np.bincount(cluster, shares).astype(float), lengths)
    errors = np.zeros(size)
    errors[present] = factor * np.bincount(
        cluster, shares * (ratings.value - shares @ ratings.value)
    )
    return errors


def _spread_out(codes: Codes, values: Floats, size: int) -> Floats:
    """The values at their codes' places, and NaN elsewhere."""
    dense = np.full(max(size, codes.max(initial=0) + 1), np.nan)
    dense[codes] = values
    return dense


def _minus(first: Floats, second: Floats, absent: float) -> Floats:
    both = np.full((2, len(first), max(first.shape[1], second.shape[1])), absent, dtype=float)
    both[0, :, : first.shape[1]], both[1, :, : second.shape[1]] = first, second
    return np.asarray(both[0] - both[1])


class JudgedVotes:
    """Win rates. Each pair of systems is corrected apart, so people's mix of opponents stays.

    All votes have `a < b`, and items for clusters. `scores` is the judge's outcome for each of
    people's votes, or NaN, and `unrated` has its outcome for each meeting that people did not see.
    `documents` is by item.
    """

    def __init__(self, votes: Votes, scores: Floats, unrated: Votes, documents: Codes) -> None:
        count, ones = len(votes.systems), np.ones(len(scores))
        pair, unrated_pair = votes.a * count + votes.b, unrated.a * count + unrated.b
        sizes = np.bincount(unrated_pair, minlength=count**2)
        centre = np.bincount(unrated_pair, unrated.outcome, count**2) / np.maximum(sizes, 1)
        has = ~np.isnan(scores) & (sizes >= _FEWEST_UNRATED)[pair]
        offset = np.where(has, scores - centre[pair], 0)
        reach = np.bincount(pair, has, count**2) / np.sqrt(np.maximum(sizes * (sizes - 1), 1))
        apart = (unrated.outcome - centre[unrated_pair]) * reach[unrated_pair]

        met = (votes.wins + votes.wins.T).sum(axis=1)
        people = win_rates(votes)[0]
        shift = (np.bincount(votes.a, offset, count) - np.bincount(votes.b, offset, count)) / met
        sides = np.stack([votes.a, votes.b])
        own = np.stack([votes.outcome, 1 - votes.outcome]) - people[sides]  # (2, votes)
        offsets = np.stack([offset, -offset]) - shift[sides]
        item, size = votes.clusters.item, len(documents)
        human, judge = (_summed(_sided(votes, *each), item, size) for each in (own, offsets))
        others = _summed(_sided(unrated, apart, -apart), unrated.clusters.item, size)

        self.rated_items = (_summed(_sided(votes, 1.0 * has, 1.0 * has), item, size) > 0).sum(
            axis=0
        )
        spread = (judge * judge + others * others - 2 * judge * others).sum(axis=0)
        weights = np.minimum((human * (judge - others)).sum(axis=0) / np.maximum(spread, 1e-12), 1)
        self.weights = np.where((self.rated_items >= FEWEST_RATED) & (weights > 1e-9), weights, 0)
        self.estimates: Floats = people - self.weights * shift

        weigh, mean = sparse.diags_array(self.weights), sparse.diags_array(1 / met)
        human, judge, others = (
            _summed(each, documents, size) @ mean for each in (human, judge @ weigh, others @ weigh)
        )
        residual = human - judge
        self._products = [
            (left.T @ right).toarray()
            for left, right in ((human, human), (residual,) * 2, (others,) * 2, (residual, others))
        ]
        counts = _sided(votes, ones, ones)
        self._clusters = (_summed(counts, documents[item], size) > 0).sum(axis=0)
        residuals = _sided(votes, *(own - offsets * self.weights[sides]))
        clusters = replace(votes.clusters, item=documents[item])
        self._variance = TwoWay(residuals, counts, np.diag(1 / met), clusters)

    def spreads(self, first: Codes, second: Codes | None = None) -> Spreads:
        """Of the win rates `first`, or of `first` minus `second`."""
        other = first if second is None else second
        products = [each[first, first] for each in self._products]
        if second is not None:
            products = [
                own + each[second, second] - each[first, second] - each[second, first]
                for own, each in zip(products, self._products, strict=True)
            ]
        human, residual, unrated = (np.maximum(each, 0) for each in products[:3])
        items = np.minimum(self.rated_items[first], self.rated_items[other])
        clusters = np.minimum(self._clusters[first], self._clusters[other])
        return Spreads(
            human, residual, unrated, products[3], np.maximum(items, FEWEST_RATED), clusters
        )

    def is_weighted(self, first: Codes, second: Codes | None = None) -> np.typing.NDArray[np.bool_]:
        return np.asarray(
            self.weights[first] + self.weights[first if second is None else second] > 0
        )

    def errors(self, first: Codes, second: Codes | None = None) -> Errors:
        found = self._variance.errors(first, second)
        by_items = self._variance.errors(first, second, panel=True).standard_error ** 2
        spreads, is_weighted = self.spreads(first, second), self.is_weighted(first, second)
        added = np.where(is_weighted, spreads.corrected(by_items) - by_items, 0)
        df = np.where(is_weighted, spreads.df(found.df), found.df)
        return Errors(np.sqrt(np.maximum(found.standard_error**2 + added, 0)), df)


def _sided(votes: Votes, for_a: Floats, for_b: Floats) -> sparse.csc_array:
    return votes.by_system(for_a, for_b, np.empty((len(for_a), 0)))


def _summed(rows: sparse.sparray, group: Codes, size: int) -> sparse.csr_array:
    places = (np.ones(len(group)), (group, np.arange(len(group))))
    return sparse.csr_array(places, shape=(size, len(group))) @ rows
