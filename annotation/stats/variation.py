"""Where the ratings of a finished study vary, which is what planning the next one needs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations, islice

import numpy as np

from annotation.stats.comparison import Ratings, compact, rating_shares
from annotation.stats.components import AnnotatorEffects
from annotation.stats.estimate import Codes, Floats, Json, UndefinedError
from annotation.stats.systems import UNBOUNDED, Bounds
from metaphorum.wording import gettext_noop

TOO_SMALL = gettext_noop(
    "This needs two systems with different outputs for at least ten of the same items, most "
    "units rated by two annotators or more, and some disagreement between them."
)

_FEWEST_ITEMS = 10
_MOST_PAIRS = 10


def variation_entry(
    ratings: Mapping[str, Ratings], planned: Sequence[tuple[str, str]], bounds: Bounds
) -> Json:
    """The SDs of `power.Variation`, pooled over the planned pairs, or else over up to ten pairs."""
    pairs = [(a, b) for a, b in planned if a in ratings and b in ratings]
    found = []
    for a, b in islice(pairs or combinations(ratings, 2), _MOST_PAIRS):
        with suppress(UndefinedError):
            found.append(_variances(ratings[a], ratings[b]))
    if not found:
        return {"sds": None, "reason": TOO_SMALL}
    pooled = {name: max(float(np.mean([each[name] for each in found])), 0) for name in found[0]}
    evenness, high_taste = pooled.pop("evenness"), pooled.pop("high_taste")
    by_document, documents = pooled.pop("document_sd"), round(pooled.pop("documents"))
    if bounds[1] == UNBOUNDED[1]:
        given = np.concatenate([each.value for each in ratings.values()])
        bounds = float(given.min()), float(given.max())
    return {
        "scale": list(bounds),
        "sds": {name: variance**0.5 for name, variance in pooled.items()},
        "high_taste_sd": high_taste**0.5,
        "evenness": evenness,
        "documents": documents or None,
        "document_sd": by_document**0.5 if documents else None,
    }


def _variances(first: Ratings, second: Ratings) -> dict[str, float]:
    """By the method of moments, from the items on which the two gave different texts."""
    shared = first.item[np.isin(first.unit, second.unit)]
    items = np.setdiff1d(np.intersect1d(first.item, second.item), shared)
    if len(items) < _FEWEST_ITEMS:
        raise UndefinedError(TOO_SMALL)
    both = [first.where(np.isin(first.item, items)), second.where(np.isin(second.item, items))]
    item, cluster, unit, rater = (
        compact(np.concatenate([getattr(each, name) for each in both]))
        for name in ("item", "cluster", "unit", "annotator")
    )
    value = np.concatenate([each.value for each in both])
    share = np.concatenate([rating_shares(each) for each in both])
    system = np.repeat([0, 1], [len(each.value) for each in both])
    sizes, loads = np.bincount(unit), np.bincount(rater)
    if (sizes[unit] > 1).mean() < 0.5 or not np.ptp(value):
        raise UndefinedError(TOO_SMALL)
    effects = AnnotatorEffects(item, unit, rater, 0.5 - system, value)
    taste, leniency = effects.taste(), effects.leniency()
    if taste is None or leniency is None or effects.noise <= 1e-9 * value.var():
        raise UndefinedError(TOO_SMALL)

    adjusted = value - effects.balance(share)[1][rater]
    means = np.bincount(item * 2 + system, share * adjusted).reshape(-1, 2)
    covariance = np.cov(means.T)
    # The test's taste is for one system over the other, which has twice the variance of either.
    by_rating = effects.noise + max(taste.variance, 0) / 2 * (1 - sizes.mean() / len(loads))
    from_ratings = by_rating * (share @ share) / len(items)
    document = np.zeros(len(items), dtype=np.intp)
    document[item] = cluster
    differences = (means[:, 0] - means[:, 1]).astype(float)
    between, documents = _between_documents(differences, document)
    # A sample of few documents shows only a part of the variance between them.
    seen = between * (1 - 1 / documents) if documents else 0
    return {
        "item_sd": covariance[0, 1],
        "output_sd": (differences.var(ddof=1) - seen - from_ratings) / 2,
        "document_sd": between / 2,
        "documents": documents,
        "leniency_sd": leniency.variance,
        "taste_sd": taste.variance / 2,
        "noise_sd": effects.noise,
        "high_taste": taste.upper_limit() / 2,
        "evenness": loads.sum() ** 2 / (loads @ loads) / len(loads),
    }


def _between_documents(differences: Floats, document: Codes) -> tuple[float, float]:
    """The variance between documents, by one-way ANOVA, and their effective number; or zeros."""
    lengths, items = np.bincount(document), len(document)
    if not 1 < len(lengths) < items:
        return 0, 0
    means = np.bincount(document, differences) / lengths
    within = np.sum((differences - means[document]) ** 2) / (items - len(lengths))
    between = lengths @ (means - differences.mean()) ** 2 - (len(lengths) - 1) * within
    effective = items**2 / (lengths @ lengths)
    return max(float(between / (items - items / effective)), 0), max(float(effective), 2)
