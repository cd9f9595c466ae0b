"""The part of a report that describes systems and compares them on one criterion."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from annotation.stats import classical
from annotation.stats.comparison import (
    NOBODY,
    Inference,
    Ratings,
    compare,
    compare_for_panel,
    system_mean,
    unit_means,
)
from annotation.stats.estimate import NO_JUDGMENTS, SIGNIFICANCE, Json, UndefinedError
from annotation.stats.sequential import Progress, interim_p
from metaphorum.wording import gettext_noop

TOO_FEW_UNITS = gettext_noop("An interval needs at least three units.")
ONE_SYSTEM = gettext_noop("There is only one system, so there is nothing to compare.")
NO_SYSTEMS = gettext_noop("There are no systems to compare.")
NO_SPREAD = gettext_noop("Every unit of each system has the same mean.")
UNRANKED = gettext_noop("A comparison with another system is undefined.")
TESTS_DISAGREE = gettext_noop(
    # xgettext:no-python-format
    "A classical test and the test that allows for annotators disagree at the 5% level."
)

Bounds = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)
Outcomes = dict[tuple[str, str], int]
"""For each ordered pair that could be tested: 1 if the first is better, -1 if worse, or 0."""

# An outcome that this many of the items would have is still missed by about one study in twelve.
_UNSEEN_ITEMS = 2.5


@dataclass(frozen=True)
class Rules:
    """What, besides their ratings, decides how systems are compared on a criterion."""

    planned: Sequence[tuple[str, str]] = ()
    bounds: Bounds = UNBOUNDED
    """The ends of the scale, at which intervals are cut."""
    lower_is_better: bool = False
    progress: Progress | None = None
    """Given where findings must cross a sequential boundary."""


def systems_entry(ratings: Mapping[str, Ratings], rules: Rules) -> Json:
    """`systems` and `comparisons`."""
    rated = [name for name, each in ratings.items() if len(each.value)]
    seen = [end for name in rated for end in (ratings[name].value.min(), ratings[name].value.max())]
    systems = {name: describe(each, rules.bounds, seen) for name, each in ratings.items()}
    pairs = [(b, a) if (b, a) in rules.planned else (a, b) for a, b in combinations(rated, 2)]
    comparisons: list[Json] = [
        {"a": a, "b": b, "planned": (a, b) in rules.planned}
        | _comparison(ratings[a], ratings[b], rules.bounds)
        for a, b in pairs
    ]
    panels = [pair["panel"] for pair in comparisons]
    adjust(comparisons, comparisons, rules.progress)
    adjust(comparisons, panels, rules.progress)
    outcomes = outcomes_of(pairs, comparisons, "adjusted_difference", rules.lower_is_better)
    for_panel = outcomes_of(pairs, panels, "difference", rules.lower_is_better)
    order = sorted(rated, key=lambda name: systems[name]["mean"], reverse=not rules.lower_is_better)
    clusters = _clusters(order, for_panel)
    for name, system in systems.items():
        system |= _rank_range(name, order, outcomes)
        system["panel"] = _rank_range(name, order, for_panel) | {"cluster": clusters.get(name)}
    entry = {"systems": systems, "comparisons": comparisons}
    return entry if pairs else entry | {"comparisons_reason": ONE_SYSTEM if rated else NO_SYSTEMS}


def claimable(test: Json) -> Json:
    """The p-values that a finding rests on: the last that `_adjust` has corrected further."""
    found: Json = test.get("interim") or test.get("for_lengths") or test
    return found


def describe(
    ratings: Ratings,
    bounds: Bounds = UNBOUNDED,
    seen: Sequence[float] = (),
    mean: Callable[..., Inference] | None = None,
) -> Json:
    """A system's means. `ci` allows for items and annotators, and `ci_items` for items alone.

    Where the scale's ends are not known, the extremes of the ratings and of `seen` stand in.
    The intervals are around `mean`, if another estimate than `system_mean` is given.
    """
    mean = mean or partial(system_mean, ratings)
    means = unit_means(ratings)
    given = ratings.value[ratings.annotator != NOBODY]
    entry: Json = {
        "mean": float(means.mean()) if len(means) else None,
        "ci": None,
        "ci_items": None,
        "sd": float(means.std(ddof=1)) if len(means) > 1 else None,
        "mean_of_ratings": float(given.mean()) if len(given) else None,
        "sd_of_ratings": float(given.std(ddof=1)) if len(given) > 1 else None,
        "items": len(np.unique(ratings.item)),
        "units": len(means),
        "ratings": len(given),
    }
    if len(means) < 3:
        return entry | {"reason": TOO_FEW_UNITS if len(means) else NO_JUDGMENTS}
    known = [ratings.value.min(), ratings.value.max(), *seen, *filter(np.isfinite, bounds)]
    # Most ratings lie at an extreme only if the scale ends there, as a count of errors does at 0.
    low, high = (
        seen_end if np.mean(ratings.value == seen_end) >= 0.5 else end
        for seen_end, end in zip((min(known), max(known)), bounds, strict=True)
    )
    ends: list[float] = []
    for key, fixed in (("ci_items", True), ("ci", False)):
        try:
            found = mean(annotators_fixed=fixed)
        except UndefinedError as error:
            entry["reason"] = str(error)
            continue
        # The first interval's ends stay in: new annotators cannot make a mean more certain.
        ends += [*found.ci, _end_away_from_pile(found, ratings, min(known), max(known))]
        entry[key] = np.clip([min(ends), max(ends)], low, high).tolist()
    return entry


def _end_away_from_pile(found: Inference, ratings: Ratings, low: float, high: float) -> float:
    """How far the mean may be towards the middle, where ratings are piled at an end of the scale.

    A sample that happens to lie nearer the end also varies less, so its t interval is too short on
    the inner side. Wilson's interval takes the variance at the mean that is being tested. To that
    is added what rare failures would do, if the sample has missed them.
    """
    near, far = (high, low) if high - found.estimate < found.estimate - low else (low, high)
    away = (found.estimate - near) / (far - near)
    if away <= 0 or (away >= 0.25 and np.mean(ratings.value == near) < 0.5):
        return found.estimate
    margin = (found.ci[1] - found.estimate) / (high - low)
    spread = margin**2 / (away * (1 - away))
    wilson = (away + spread / 2 + np.hypot(margin, spread / 2)) / (1 + spread)
    unseen = _UNSEEN_ITEMS * (1 - 2 * away) ** 2 / len(np.unique(ratings.item))
    return float(near + (far - near) * min(away + np.hypot(wilson - away, unseen), 1))


def tested(found: Inference, bounds: Bounds) -> Json:
    widest = bounds[1] - bounds[0]
    return {
        "ci": np.clip(found.ci, -widest, widest).tolist(),
        "p": found.p,
        "standard_error": found.standard_error,
        "df": found.df,
    }


def _comparison(first: Ratings, second: Ratings, bounds: Bounds) -> Json:
    a, b = unit_means(first), unit_means(second)
    difference = float(a.mean() - b.mean())
    entry: Json = {"difference": difference, "panel": {}}
    for test, result, key in (
        (compare, entry, "adjusted_difference"),
        (compare_for_panel, entry["panel"], "difference"),
    ):
        try:
            found = test(first, second)
        except UndefinedError as error:
            result |= {key: None, "ci": None, "p": None, "reason": str(error)}
        else:
            result |= {key: found.estimate} | tested(found, bounds)
    if first.document is not None:
        panel = entry["panel"]
        p = None if panel["p"] is None else compare_for_panel(first, second, for_lengths=True).p
        panel["for_lengths"] = {"p": p}

    pooled = ((a.var() * len(a) + b.var() * len(b)) / max(len(a) + len(b) - 2, 1)) ** 0.5
    spread = pooled > 1e-9
    entry["cohen_d"] = (
        {"value": difference / float(pooled)} if spread else {"value": None, "reason": NO_SPREAD}
    )
    differences = classical.paired_differences(first, second)
    entry["paired_t"] = classical.paired_t(differences)
    entry["wilcoxon"] = classical.wilcoxon(differences)
    entry["disagrees_with"] = [
        test
        for test in ("paired_t", "wilcoxon")
        if entry["p"] is not None
        and entry[test]["p"] is not None
        and (entry["p"] < SIGNIFICANCE) != (entry[test]["p"] < SIGNIFICANCE)
    ]
    return entry | {"note": TESTS_DISAGREE} if entry["disagrees_with"] else entry


def adjust(pairs: Sequence[Json], tests: Sequence[Json], progress: Progress | None) -> None:
    """Add the corrections for making several tests, and for looking early, to each pair's test."""
    if progress is not None:
        for pair, test in zip(pairs, tests, strict=True):
            share = min(progress.shares.get(pair[side], 0) for side in "ab")
            if (p := claimable(test)["p"]) is not None:
                p = interim_p(p, share, progress.additions)
            test["interim"] = {"share": share, "p": p}
    families = [tests]
    for key in ("for_lengths", "interim"):
        if tests and key in tests[0]:
            families.append([test[key] for test in tests])
    for family in families:
        planned = [test for pair, test in zip(pairs, family, strict=True) if pair["planned"]]
        for key, some in (("p_holm", family), ("p_holm_planned", planned)):
            for test, p in zip(some, classical.holm([test["p"] for test in some]), strict=True):
                test[key] = p


def outcomes_of(
    pairs: Sequence[tuple[str, str]], tests: Sequence[Json], key: str, lower_is_better: bool
) -> Outcomes:
    outcomes: Outcomes = {}
    for (a, b), test in zip(pairs, tests, strict=True):
        if (p := claimable(test)["p_holm"]) is not None:
            wins = 1 if (test[key] < 0) == lower_is_better else -1
            outcomes[a, b] = wins if p < SIGNIFICANCE else 0
            outcomes[b, a] = -outcomes[a, b]
    return outcomes


def _rank_range(name: str, rated: Sequence[str], outcomes: Outcomes) -> Json:
    """The best and worst place that the Holm-adjusted tests leave open."""
    if name not in rated:
        return _no_rank(NO_JUDGMENTS)
    own = [outcomes.get((name, other)) for other in rated if other != name]
    if not own or None in own:
        return _no_rank(UNRANKED if own else ONE_SYSTEM)
    return {"rank_range": [1 + own.count(-1), len(rated) - own.count(1)]}


def _clusters(order: Sequence[str], outcomes: Outcomes) -> dict[str, int]:
    """As at WMT: a new cluster starts where every system so far beats every one that is left."""
    if not outcomes:
        return {}
    clusters, number = {}, 1
    for place, name in enumerate(order, 1):
        clusters[name] = number
        if all(outcomes.get((a, b)) == 1 for a in order[:place] for b in order[place:]):
            number += 1
    return clusters


def _no_rank(reason: str) -> Json:
    return {"rank_range": None, "rank_reason": reason}
