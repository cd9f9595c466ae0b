"""The power of the headline test, without simulating studies.

A design fixes the true variance of the difference, and the chi-squared distributions of the two
terms from which the test estimates it. The test's own rule turns each pair of terms into a
threshold; power is the chance of passing it, averaged over both distributions.

With few ratings a person, the test spends most of what they say on each person's leniency, and
has little left to tell taste from noise. With nothing left, it counts all variation as leniency.
How much is left depends on who rates what, which a plan cannot know, so it takes the least
favourable way in which a round hands out its tasks.
"""

import math
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr, stdtrit

from annotation.stats.comparison import SMALL_SHARE, total_error
from annotation.stats.components import MODELLED_ANNOTATORS, SHRINKAGE, Component
from annotation.stats.estimate import SIGNIFICANCE, Floats
from annotation.stats.two_way import combined

_ITEM_QUANTILES, _TASTE_QUANTILES = 7, 25
# Each pair of those meets one quantile of the noise, which spares a third axis.
_NOISE_ORDER = (
    np.add.outer(range(_ITEM_QUANTILES), 3 * np.arange(_TASTE_QUANTILES)) % _ITEM_QUANTILES
)
# With this many ratings a person, equal workloads are no worse than those left to chance.
_AMPLE_LOAD = 8
# Where people must reach this share of their limit of tasks, they all do about the same.
_LIMIT_BINDS = 0.8
_NEGLIGIBLE = 1e-4
# Where a giant component is just forming, a study of usual size has about this many cycles.
_MOST_CHANCE_CYCLES = 1.5


@dataclass(frozen=True)
class Variation:
    """SDs on the scale of the ratings."""

    item_sd: float
    """Some items bring out better outputs from every system."""
    output_sd: float
    """A system does better on some items than on others, beyond that."""
    leniency_sd: float
    taste_sd: float
    """An annotator likes one system's outputs more than other annotators do."""
    noise_sd: float
    document_sd: float = 0.0
    """A system does better on some documents than on others."""


@dataclass(frozen=True)
class Size:
    """A comparison of two systems."""

    items: int
    annotators: int
    ratings_per_unit: int
    outputs_per_item: int = 1
    shared: float = 0.0
    """The share of items for which both systems give one text."""
    unrated: float = 0.0
    """The share of each system's outputs that are missing, or copies that are not rated."""
    evenness: float = 1.0
    """1 / (annotators * sum of their squared shares of the work): 1 if all do the same."""
    limit_used: float | None = None
    """The share of a limit on each annotator's tasks that they reach on average; None for none."""
    systems: int = 2
    """How many share the annotators' work."""
    comparisons: int = 1
    """Holm's correction divides the 5% by this many where only one difference is real."""
    documents: int | None = None
    """How many documents of one length the items come from; None if they are independent."""
    lineup_size: int | None = None
    """How many texts one answer compares; None for ratings."""
    opponents: int = 1
    """How many systems each one meets at all."""
    meetings: float = 1.0
    """With how many of those it is compared on an item."""


def power(size: Size, variation: Variation, difference: float) -> float:
    """The chance of a significant result where the systems' true means differ by this much."""
    if size.lineup_size:
        return _power_of_votes(size, size.lineup_size, variation, difference)
    equal, used = _Crowd(size, unequal=False), size.limit_used
    if used is not None and used >= _LIMIT_BINDS:
        crowds = [equal]
    else:
        crowds = [_Crowd(size, unequal=True)]
        if equal.load < _AMPLE_LOAD:
            crowds.append(equal)
    if used is not None:
        crowds.append(replace(equal, in_teams=True))
    return min(_power_of_ratings(crowd, variation, difference) for crowd in crowds)


@dataclass(frozen=True)
class _Crowd:
    """Who rates the two systems' distinct outputs. Counts are expected values.

    People who work at the same time take turns at the tasks, so each gets a random set of them.
    """

    size: Size
    unequal: bool
    """Chance adds to the differences between workloads, as where nothing limits them."""
    in_teams: bool = False
    """People come one after another, or take bundles, so each few rate the same run of items."""

    @cached_property
    def ratings(self) -> float:
        size = self.size
        units = size.items * (1 - size.unrated) * size.outputs_per_item * (1 - size.shared)
        return 2 * units * size.ratings_per_unit

    @cached_property
    def people(self) -> float:
        """Without those for whom no task is left."""
        size = self.size
        return max(min(size.annotators, self.ratings * size.systems / 2), size.ratings_per_unit, 2)

    @cached_property
    def effective(self) -> float:
        return max(self.people * self.size.evenness, self.size.ratings_per_unit)

    @property
    def modelled(self) -> float:
        return min(MODELLED_ANNOTATORS / self.people, 1)

    @property
    def load(self) -> float:
        return self.ratings / self.people

    @cached_property
    def others(self) -> float:
        """How many further ratings the giver of a rating gave."""
        fewer = 0 if self.unequal else 2 / self.size.systems
        return max(self.ratings / self.effective - fewer, 0)

    @cached_property
    def block(self) -> float:
        """How many ratings are compared with one another: a unit's, or else an item's."""
        size = self.size
        if size.ratings_per_unit > 1:
            return size.ratings_per_unit
        return 2 * size.outputs_per_item / (1 + size.unrated)

    @property
    def comparisons(self) -> float:
        """The degrees of freedom within blocks."""
        return self.ratings * (1 - 1 / self.block)

    def none_of(self, share: float, *, besides_one: bool = False) -> float:
        """The chance that a person has no rating among this share of all, or no further one.

        Their number is binomial, Poisson or negative binomial, whichever has its variance.
        """
        excess = self.others - self.load or 1e-9
        count = self.load + excess if besides_one else self.load
        return math.exp(-count / excess * math.log1p(max(excess * share, 1e-12 - 1)))

    @cached_property
    def noise_df(self) -> float:
        """What is left once every person has a level for each system.

        That is the number of cycles in the graph which joins those levels to the blocks that they
        were given in: edges less nodes in its giant component, and a few more by chance.
        """
        outside = 0.0  # The chance that a rating's giver does not lead to the giant component.
        for _ in range(20):
            outside = self.none_of((1 - outside ** (self.block - 1)) / 2, besides_one=True)
        levels = 2 * self.people * (1 - self.none_of((1 - outside ** (self.block - 1)) / 2))
        giant = self.comparisons * (1 - outside**self.block) - levels
        # Those whom the test does not model get no levels, so their ratings all count as noise.
        unmodelled = self.comparisons - 2 * self.people * self.modelled * (1 - self.none_of(0.5))
        growth = min((self.block - 1) * self.others / 2, 0.99)
        by_chance = min(-math.log1p(-growth) - growth, _MOST_CHANCE_CYCLES)
        return max(giant, unmodelled, 0) + by_chance


def _power_of_ratings(crowd: _Crowd, sds: Variation, difference: float) -> float:
    """Over the ways in which `compare` allows for annotators, by how likely it is to take each."""
    size = crowd.size
    exposure = (1 - size.shared) ** 2 * crowd.others / crowd.ratings
    level = SIGNIFICANCE / size.comparisons

    def passes(term: Component, leniency: float, counted_twice: float = 0) -> float:
        truth = _by_items(crowd, sds, leniency, difference)[0] + 2 * sds.taste_sd**2 * exposure
        by_items, items_df = _by_items(crowd, sds, leniency + counted_twice, difference)
        variance, df = total_error(
            by_items * _ratios(items_df, _ITEM_QUANTILES)[:, None],
            items_df,
            [term],
            level,
            by_document=bool(size.documents),
        )
        return _passes(difference, truth, variance, df, level)

    def as_leniency(variance: float) -> float:
        """Without a taste to go by, one who rated both systems counts as two people."""
        return passes(Component(2 * variance * exposure, 0, crowd.people), sds.leniency_sd**2)

    noise_is_known = -math.expm1(-crowd.noise_df)
    # A taste is estimated if half of the ratings come from people who rated both systems.
    one_sided = crowd.none_of(0.5, besides_one=True)
    error = max(one_sided * (1 - one_sided) / crowd.people, 1e-12) ** 0.5
    most_rate_both = float(ndtr((0.5 - one_sided) / error))
    found = 0.0
    if (chance := noise_is_known * most_rate_both) > _NEGLIGIBLE:
        taste = _taste(crowd, sds, crowd.noise_df / noise_is_known)
        found += chance * passes(taste.times(exposure), *_leniency_left(crowd, sds))
    if (chance := noise_is_known * (1 - most_rate_both)) > _NEGLIGIBLE:
        found += chance * as_leniency(sds.leniency_sd**2 + sds.taste_sd**2)
    # Where even the noise is unknown, there is a test only if no one person weighs much.
    is_crowd = 1 + crowd.others / 2 <= SMALL_SHARE * crowd.ratings / 2
    if (chance := 1 - noise_is_known) > _NEGLIGIBLE and is_crowd:
        found += chance * as_leniency(sum(sd**2 for sd in astuple(sds)))
    return found


def _leniency_left(crowd: _Crowd, sds: Variation) -> tuple[float, float]:
    """After the test's correction, and the part of that which is the correction's own noise.

    It corrects as far as annotators can be compared on the same units. It adds that noise to the
    variance by items, which already shows it.
    """
    if crowd.in_teams:
        return 0, 0
    size, whole = crowd.size, sds.leniency_sd**2
    units = 2 * size.items * (1 - size.unrated) * size.outputs_per_item
    compared = units * (size.ratings_per_unit - 1) / (crowd.people - 1)
    noise = crowd.modelled * sds.noise_sd**2 * compared / (compared + SHRINKAGE) ** 2
    removed = crowd.modelled * (1 - (SHRINKAGE / (compared + SHRINKAGE)) ** 2)
    return whole * (1 - removed) + noise, noise


def _by_items(
    crowd: _Crowd, sds: Variation, leniency: float, difference: float
) -> tuple[float, float]:
    """The expected variance by items, and its degrees of freedom."""
    size = crowd.size
    each, distinct = size.ratings_per_unit, 1 - size.shared
    rated = size.items * (1 - size.unrated)
    by_rating = sds.noise_sd**2 + (sds.taste_sd**2 + leniency) * (1 - each / crowd.effective)
    by_output = sds.output_sd**2 + by_rating / (each * size.outputs_per_item)
    by_pair = 2 * by_output * distinct + difference**2 * size.shared / distinct
    by_lone_pair = 2 * (by_output + sds.item_sd**2)
    by_items = 1 / (rated * (1 - size.unrated) / by_pair + rated * size.unrated / by_lone_pair)

    clusters = min(size.documents or rated, rated)
    if size.documents:
        by_items += 2 * (sds.document_sd * distinct) ** 2 / clusters
    return by_items, max(clusters - 1, 1)


def _taste(crowd: _Crowd, sds: Variation, noise_df: float) -> Component:
    """The values that the test's estimate of taste may take."""
    each, people, load = crowd.size.ratings_per_unit, crowd.people, crowd.load
    # With one rating a unit, annotators are compared across an item's outputs instead.
    noise = sds.noise_sd**2 + (sds.output_sd**2 if each == 1 else 0)
    if crowd.in_teams:
        # A team's common taste cannot be told from its items' quality.
        contrasts = even = max(people * (1 - 1 / each) if each > 1 else people - 1, 1)
        information = contrasts * load / 4
    else:
        active, modelled = 1 - crowd.none_of(1), people * crowd.modelled
        both = modelled * (2 * (1 - crowd.none_of(0.5)) - active)
        spent = modelled * active * (1 - each / crowd.effective)
        # Within items, one person's worth of the comparisons goes to the systems' own difference.
        left = max(crowd.comparisons * (1 - 1 / people if each == 1 else 1) - spent, 1)
        contrasts, information = max(min(both - 1, left), 1), left * crowd.modelled / 4
        # How many contrasts of one precision would be as good. People who gave more weigh more,
        # and so do those whose units happen to overlap well.
        repeats = load - active
        squares = load * (crowd.others - 1) + active + 2 * active * repeats / load
        by_load = max(modelled * repeats**2 / max(squares, 1e-9) - 1, 1)
        blocks = crowd.ratings / crowd.block
        by_overlap = blocks / (left * (left + blocks)) * (1 - each / crowd.effective)
        even = min(max(1 / (1 / by_load + by_overlap), 1), contrasts)
    chance, taste = noise * contrasts / information, 2 * sds.taste_sd**2
    seen = _ratios(noise_df, _ITEM_QUANTILES)[_NOISE_ORDER]
    # A faint taste is estimated mostly from the most precise contrasts, and a clear one from all.
    # The less noise the test happens to see, the clearer a taste seems to it.
    clarity = np.maximum(1 - chance * seen / (taste + chance), 0)
    df = even + (contrasts - even) * taste / (taste + chance)
    chance *= (even / contrasts) ** (1 - 2 * clarity)
    spread = (taste + chance) * _ratios(df, _TASTE_QUANTILES)
    return Component(spread, chance * seen, df, indirect=each == 1)


def _passes(difference: float, truth: float, variance: Any, df: Any, level: float) -> float:
    """`truth` is the estimate's variance, and `variance` what the test may take it for."""
    threshold, error = stdtrit(df, 1 - level / 2) * np.sqrt(variance), truth**0.5
    passes = ndtr((difference - threshold) / error) + ndtr((-difference - threshold) / error)
    return float(np.mean(passes))


def _power_of_votes(size: Size, texts: int, sds: Variation, difference: float) -> float:
    """For the leaderboard's test. `difference` is the chance to win a vote, less a half.

    A vote is 1, 0.5 or 0, and is taken as linear in the two systems' qualities, fits and tastes.
    """
    each, distinct = size.ratings_per_unit, 1 - size.shared
    items = size.items * (1 - size.unrated) ** 2
    people = max(size.annotators * size.evenness, each)
    # What an error of each line-up adds, when votes against third systems count as well.
    spread = 2 * size.opponents / ((size.opponents + 1) * items * size.meetings)
    spread /= size.outputs_per_item
    # A third of the noise in a ranking's pair is its own, and the rest its two texts'.
    noise = sds.noise_sd**2 * (1 + texts) / 3 + sds.taste_sd**2 * texts * (1 - each / people)
    noise *= spread * distinct / each
    unmet = max(1 - size.meetings / size.opponents, 0)
    fit = 2 * sds.output_sd**2 * distinct * (1 / (items * size.outputs_per_item) + spread * unmet)
    clusters = min(size.documents or items, items)
    if size.documents:
        fit += 2 * (sds.document_sd * distinct) ** 2 / clusters
    taste = 2 * (sds.taste_sd * distinct) ** 2 / people
    # The items' fits are noise among annotators too, as far as they do not all see the same.
    sittings = noise + fit * (1 - each / people) / (each * max(size.meetings / (texts - 1), 1))
    dfs = max(clusters - 1, 1), max(people - 1, 1)
    terms = [
        (fit + noise) * _ratios(dfs[0], _ITEM_QUANTILES)[:, None],
        (taste + sittings) * _ratios(dfs[1], _TASTE_QUANTILES),
        np.array(sittings),
    ]
    variance, df = combined(terms, [np.array(each) for each in dfs])
    return _passes(difference, fit + noise + taste, variance, df, SIGNIFICANCE / size.comparisons)


def smallest_difference(
    size: Size, variation: Variation, wanted_power: float, largest: float
) -> float | None:
    """The difference that is found with this power; None if not even `largest` is."""
    if power(size, variation, largest) < wanted_power:
        return None
    return float(
        brentq(lambda d: power(size, variation, d) - wanted_power, 0, largest, xtol=largest * 1e-6)
    )


def _ratios(df: float, count: int) -> Floats:
    """Equally likely ratios of an estimated variance to the true one."""
    return np.asarray(chdtri(df, (np.arange(count) + 0.5) / count) / df)
