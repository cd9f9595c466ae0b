"""The tests that papers usually report, and corrections for making several."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from annotation.stats.comparison import Ratings, item_means
from annotation.stats.estimate import Floats, Json
from metaphorum.wording import gettext_noop

TOO_FEW_PAIRS = gettext_noop("Fewer than two items were rated for both systems.")
CONSTANT_DIFFERENCE = gettext_noop("The difference is the same on every item.")
NO_DIFFERENCE = gettext_noop("The systems have the same mean on every item.")


def paired_differences(first: Ratings, second: Ratings) -> Floats:
    """For each item that both have. Rounded, so that float error neither makes nor breaks ties."""
    (items_a, means_a), (items_b, means_b) = item_means(first), item_means(second)
    _, in_a, in_b = np.intersect1d(items_a, items_b, assume_unique=True, return_indices=True)
    return np.asarray(np.round(means_a[in_a] - means_b[in_b], 12))


def paired_t(differences: Floats) -> Json:
    """Two-sided, with `d_z`, the mean difference in SDs of the differences."""
    n = len(differences)
    if n < 2 or np.ptp(differences) < 1e-10:
        reason = TOO_FEW_PAIRS if n < 2 else CONSTANT_DIFFERENCE
        return {"t": None, "p": None, "n": n, "reason": reason}
    result = stats.ttest_1samp(differences, 0)
    return {
        "t": float(result.statistic),
        "p": float(result.pvalue),
        "n": n,
        "mean_difference": float(differences.mean()),
        "d_z": float(result.statistic / n**0.5),
    }


def wilcoxon(differences: Floats) -> Json:
    """Two-sided signed ranks without zeros: normal approximation, corrected for ties only."""
    rounded = np.round(differences, 9)
    nonzero = rounded[rounded != 0]
    if len(differences) < 2 or not len(nonzero):
        reason = TOO_FEW_PAIRS if len(differences) < 2 else NO_DIFFERENCE
        return {"w": None, "p": None, "n": len(nonzero), "reason": reason}
    result = stats.wilcoxon(nonzero, method="approx", correction=False)
    return {"w": float(result.statistic), "p": float(result.pvalue), "n": len(nonzero)}


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's (1979) step-down adjustment over the tests that could be made."""
    made = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for step, (p, place) in enumerate(made):
        adjusted[place] = highest = min(max(highest, (len(made) - step) * p), 1.0)
    return adjusted
