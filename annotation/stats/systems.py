"""The part of a report that describes systems and compares them on one criterion."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from annotation.stats import classical
from annotation.stats.comparison import NOBODY, Ratings, compare, system_mean, unit_means
from annotation.stats.estimate import (
    NO_JUDGMENTS,
    SIGNIFICANCE,
    Json,
    UndefinedError,
)
from metaphorum.wording import gettext_noop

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


def systems_entry(
    ratings: Mapping[str, Ratings], planned: Sequence[tuple[str, str]], bounds: Bounds = UNBOUNDED
) -> Json:
    """`systems` and `comparisons`. Intervals are cut at what the scale's `bounds` allow."""
    systems = {name: describe(each, bounds) for name, each in ratings.items()}
    rated = [name for name, each in ratings.items() if len(each.value)]
    pairs = [(b, a) if (b, a) in planned else (a, b) for a, b in combinations(rated, 2)]
    comparisons: list[Json] = [
        {"a": a, "b": b, "planned": (a, b) in planned} | _comparison(ratings[a], ratings[b], bounds)
        for a, b in pairs
    ]
    _adjust(comparisons, "p_holm")
    _adjust([pair for pair in comparisons if pair["planned"]], "p_holm_planned")
    for name, system in systems.items():
        system |= _rank_range(name, comparisons) if name in rated else _no_rank(NO_JUDGMENTS)
    entry = {"systems": systems, "comparisons": comparisons}
    return entry if pairs else entry | {"comparisons_reason": ONE_SYSTEM if rated else NO_SYSTEMS}


def describe(ratings: Ratings, bounds: Bounds = UNBOUNDED) -> Json:
    """A system's means. `ci` allows for items and annotators, and `ci_items` for items alone."""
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
    if not len(means):
        return entry | {"reason": NO_JUDGMENTS}
    for key, fixed in (("ci_items", True), ("ci", False)):
        try:
            entry[key] = np.clip(system_mean(ratings, annotators_fixed=fixed).ci, *bounds).tolist()
        except UndefinedError as error:
            entry["reason"] = str(error)
    return entry


def _comparison(first: Ratings, second: Ratings, bounds: Bounds) -> Json:
    a, b = unit_means(first), unit_means(second)
    difference = float(a.mean() - b.mean())
    entry: Json = {"difference": difference}
    try:
        found = compare(first, second)
    except UndefinedError as error:
        entry |= {"adjusted_difference": None, "ci": None, "p": None, "reason": str(error)}
    else:
        widest = bounds[1] - bounds[0]
        entry |= {
            "adjusted_difference": found.estimate,
            "ci": np.clip(found.ci, -widest, widest).tolist(),
            "p": found.p,
            "standard_error": found.standard_error,
            "df": found.df,
        }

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


def _adjust(family: Sequence[Json], key: str) -> None:
    for pair, p in zip(family, classical.holm([pair["p"] for pair in family]), strict=True):
        pair[key] = p


def _rank_range(name: str, comparisons: Sequence[Json]) -> Json:
    """The best and worst place, highest mean first, that the Holm-adjusted tests leave open."""
    own = [pair for pair in comparisons if name in (pair["a"], pair["b"])]
    if not own or any(pair["p"] is None for pair in own):
        return _no_rank(UNRANKED if own else ONE_SYSTEM)
    wins = [
        (pair["adjusted_difference"] > 0) == (pair["a"] == name)
        for pair in own
        if pair["p_holm"] < SIGNIFICANCE
    ]
    return {"rank_range": [1 + wins.count(False), 1 + len(own) - wins.count(True)]}


def _no_rank(reason: str) -> Json:
    return {"rank_range": None, "rank_reason": reason}
