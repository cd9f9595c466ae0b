"""How well several metrics together predict the ratings of items that they were not fitted on."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from annotation.stats.correlation import reasons
from annotation.stats.correlation.coefficients import among, correlate, standardised, varies
from annotation.stats.correlation.comparison import difference_test
from annotation.stats.correlation.intervals import MIN_ITEMS as MIN_DOCUMENTS
from annotation.stats.correlation.intervals import clustered_interval
from annotation.stats.correlation.table import by_output
from annotation.stats.estimate import Codes, Floats, Json

FOLDS = 10
MIN_ITEMS = 20
PENALTIES = np.logspace(-2, 4, 13)
# A score further than this many SDs from the mean counts as lying there.
CLIP = 3.0
# An item is predicted once and also shapes the other items' predictions. Where the metrics tell
# little, that doubles the variance which a jackknife of the finished predictions sees.
_WIDENING = 2**0.5


def assign_folds(items: Codes, seed: int) -> Codes:
    """All the outputs of an item share a fold, or the fit would have seen their neighbours."""
    distinct, position = np.unique(items, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(distinct)) % FOLDS)[position]


def combine_metrics(
    columns: Mapping[str, Floats],
    ratings: Floats,
    items: Codes,
    seed: int = 0,
    documents: Codes | None = None,
) -> Json:
    """Ridge regression, cross-validated by item or document, beside the best single metric.

    Scaling, the penalty and the choice of the single metric all use the training folds alone.
    Predictions carry no intercept: a training fold's mean falls as the held-out fold's rises,
    which would pull the pooled correlation down.
    """
    usable = {name: values for name, values in columns.items() if varies(values[~np.isnan(values)])}
    if len(usable) < 2:
        return _undefined(reasons.FEW_METRICS)
    scores = np.column_stack(list(usable.values()))
    scored = np.asarray(~np.isnan(scores).all(axis=1))
    scores, ratings, items = scores[scored], ratings[scored], items[scored]
    if len(np.unique(items)) < MIN_ITEMS:
        return _undefined(reasons.FEW_ITEMS)
    documents = among(documents, scored)
    if documents is not None and len(np.unique(documents)) < MIN_DOCUMENTS:
        return _undefined(reasons.FEW_DOCUMENTS)
    if not varies(ratings):
        return _undefined(reasons.ONE_RATING)

    target = standardised(ratings)
    folds = assign_folds(items if documents is None else documents, seed)
    combined, single = np.zeros(len(target)), np.zeros(len(target))
    for fold in np.unique(folds):
        train = folds != fold
        features, centred = _features(scores, train), target[train] - target[train].mean()
        combined[~train] = features[~train] @ _ridge(features[train], centred)
        lengths = np.maximum(np.linalg.norm(features[train], axis=0), 1e-12)
        alignment = centred @ features[train] / lengths
        best = np.argmax(np.abs(alignment))
        single[~train] = features[~train, best] * alignment[best] / lengths[best]
    if not (varies(combined) and varies(single)):
        return _undefined(reasons.FEW_METRICS)

    together, alone = (
        correlate("pearson", p, ratings, items, documents) for p in (combined, single)
    )
    between = correlate("pearson", combined, single, items).value
    interval = partial(clustered_interval, widening=_WIDENING)
    weights = _ridge(_features(scores, np.ones(len(target), dtype=bool)), target)
    return {
        **by_output(combined, ratings, items, documents, interval),
        "folds": len(np.unique(folds)),
        "seed": seed,
        "best_single": {"pearson": alone.value, "pearson_ci": interval(alone)},
        "gain": difference_test(together, alone, between, _WIDENING),
        "weights": dict(zip(usable, weights.tolist(), strict=True)),
    }


def _undefined(reason: str) -> Json:
    return {"pearson": None, "reason": reason}


def _features(scores: Floats, train: NDArray[np.bool_]) -> Floats:
    """Standard scores by the training rows. A missing score counts as the mean."""
    features = np.zeros_like(scores)
    for index, column in enumerate(scores.T):
        seen = column[train & ~np.isnan(column)]
        if varies(seen):
            size = np.abs(seen).max()
            standard = (column / size - (seen / size).mean()) / (seen / size).std()
            features[:, index] = np.nan_to_num(standard.clip(-CLIP, CLIP))
    return np.asarray(features - features[train].mean(axis=0), dtype=float)


def _ridge(features: Floats, target: Floats) -> Floats:
    """Weights for centred data, under the penalty with the least leave-one-out error."""
    left, singular, right = np.linalg.svd(features, full_matrices=False)
    projected = left.T @ target
    kept = singular[:, None] ** 2 / (singular[:, None] ** 2 + PENALTIES)  # [component, penalty]
    residuals = target[:, None] - left @ (kept * projected[:, None])
    leverage = left**2 @ kept + 1 / len(target)
    penalty = PENALTIES[np.argmin(((residuals / (1 - leverage)) ** 2).sum(axis=0))]
    return np.asarray(right.T @ (singular / (singular**2 + penalty) * projected), dtype=float)
