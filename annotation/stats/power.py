"""The power of the headline test, without simulating studies.

A design fixes the true variance of the difference, and the chi-squared distributions of the two
terms from which the test estimates it. The test's own rule turns each pair of terms into a
threshold; power is the chance of passing it, averaged over both distributions.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr, stdtrit

from annotation.stats.comparison import total_error
from annotation.stats.components import SHRINKAGE, Component
from annotation.stats.estimate import SIGNIFICANCE, Floats
from annotation.stats.two_way import combined

_ITEM_QUANTILES, _TASTE_QUANTILES = 7, 25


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
    """A comparison of two systems, whose units go to annotators at random."""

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
    by_items, items_df, taste = _terms(size, variation, difference)
    possible = replace(taste, spread=taste.spread * _ratios(taste.df, _TASTE_QUANTILES))
    level = SIGNIFICANCE / size.comparisons
    variance, df = total_error(
        by_items * _ratios(items_df, _ITEM_QUANTILES)[:, None],
        items_df,
        [possible],
        level,
        by_document=bool(size.documents),
    )
    threshold = stdtrit(df, 1 - level / 2) * np.sqrt(variance)
    error = (by_items + taste.variance) ** 0.5
    passes = ndtr((difference - threshold) / error) + ndtr((-difference - threshold) / error)
    return float(passes.mean())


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
    threshold = stdtrit(df, 1 - SIGNIFICANCE / size.comparisons / 2) * np.sqrt(variance)
    error = (fit + noise + taste) ** 0.5
    passes = ndtr((difference - threshold) / error) + ndtr((-difference - threshold) / error)
    return float(passes.mean())


def smallest_difference(
    size: Size, variation: Variation, wanted_power: float, largest: float
) -> float | None:
    """The difference that is found with this power; None if not even `largest` is."""
    if power(size, variation, largest) < wanted_power:
        return None
    return float(
        brentq(lambda d: power(size, variation, d) - wanted_power, 0, largest, xtol=largest * 1e-6)
    )


def _terms(size: Size, sds: Variation, difference: float) -> tuple[float, float, Component]:
    """The expected variance by items, its degrees of freedom, and the expected taste term."""
    each, people, distinct = size.ratings_per_unit, size.annotators, 1 - size.shared
    effective = max(people * size.evenness, each)
    rated = size.items * (1 - size.unrated)
    units = rated * size.outputs_per_item * distinct  # of one system
    noise = sds.noise_sd**2

    # The test corrects for leniency as far as annotators can be compared on the same units.
    compared = 2 * rated * size.outputs_per_item * (each - 1) / (people - 1)
    leniency = (sds.leniency_sd**2 * SHRINKAGE**2 + noise * compared) / (compared + SHRINKAGE) ** 2
    by_rating = noise + (sds.taste_sd**2 + leniency) * (1 - each / effective)
    by_output = sds.output_sd**2 + by_rating / (each * size.outputs_per_item)
    by_pair = 2 * by_output * distinct + difference**2 * size.shared / distinct
    by_lone_pair = 2 * (by_output + sds.item_sd**2)
    by_items = 1 / (rated * (1 - size.unrated) / by_pair + rated * size.unrated / by_lone_pair)

    clusters = min(size.documents or rated, rated)
    if size.documents:
        by_items += 2 * (sds.document_sd * distinct) ** 2 / clusters

    # With one rating a unit, annotators are compared across an item's two outputs instead.
    if each > 1:
        chance = noise / (units / 2 * (each - 1) / (people - 1))
    else:
        chance = (noise + sds.output_sd**2) / (units * (1 - size.unrated) / 4 / people)
    # A faint taste is estimated mostly from the busiest annotators, and a clear one from all.
    clarity = 2 * sds.taste_sd**2 / (2 * sds.taste_sd**2 + chance)
    chance *= (effective / people) ** (1 - 2 * clarity)
    df = max(effective - 1 + clarity * (people - effective), 1)
    taste = Component(2 * sds.taste_sd**2 + chance, chance, df, indirect=each == 1)
    return by_items, max(clusters - 1, 1), taste.times(distinct**2 / effective)


def _ratios(df: float, count: int) -> Floats:
    """Equally likely ratios of an estimated variance to the true one."""
    return np.asarray(chdtri(df, (np.arange(count) + 0.5) / count) / df)
