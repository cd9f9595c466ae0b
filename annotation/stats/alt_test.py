"""The alternative annotator test (Calderon, Reichart and Dror 2025).

Each annotator is left out in turn. On each of their units, they and the judge are scored against
the other annotators: by the share who gave the same category, or by the root mean squared
difference. A one-sided t-test asks whether the annotator wins less than `epsilon` more often than
the judge, a tie counting for both, and Benjamini and Yekutieli's procedure corrects for the number
of annotators. The judge passes if it beats at least half of them.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtr
from scipy.stats import false_discovery_control

from annotation.stats.comparison import compact
from annotation.stats.estimate import SIGNIFICANCE, Codes, Floats, Json
from metaphorum.wording import gettext_noop

TOO_FEW_SHARED = gettext_noop(
    "The test needs an annotator with 30 units that the judge and another annotator also answered."
)

FEWEST_UNITS = 30
PASS_MARK = 0.5


def margins(unit: Codes, theirs: Floats, its: Floats, *, nominal: bool) -> Floats:
    """For each person's answer, how much nearer the others the judge's is; NaN with no others."""
    unit = compact(unit)
    others = np.bincount(unit)[unit] - 1
    if nominal:
        alike = pd.Series(unit).groupby([unit, theirs]).transform("size").to_numpy() - 1
        margin = np.bincount(unit, theirs == its)[unit] - (theirs == its) - alike
    else:
        # The difference of the two sums of squares.
        rest = np.bincount(unit, theirs)[unit] - theirs
        margin = (theirs - its) * (others * (theirs + its) - 2 * rest)
    return np.where(others > 0, margin, np.nan)


def alt_test(contests: pd.DataFrame, epsilon: float) -> Json:
    """From rows of `annotator`, `margin` and `cluster`, the item or document.

    The published test takes units as independent. `clustered_winning_rate` does not.
    """
    rows = contests[contests["margin"].notna() & (contests["annotator"] != "")]
    rows = rows[rows.groupby("annotator")["margin"].transform("size") >= FEWEST_UNITS]
    if rows.empty:
        nothing = dict.fromkeys(("winning_rate", "advantage_probability", "passes"))
        return nothing | {"epsilon": epsilon, "annotators": 0, "reason": TOO_FEW_SHARED}
    annotator = pd.factorize(rows["annotator"], sort=True)[0]
    lead = -np.sign(rows["margin"].to_numpy().round(9))  # 1 where only the person wins
    rate = _winning_rate(annotator, np.arange(len(rows)), lead, epsilon)
    cluster = pd.factorize(rows["cluster"])[0]
    loads = np.bincount(annotator)
    return {
        "winning_rate": rate,
        "advantage_probability": float(np.mean(np.bincount(annotator, lead <= 0) / loads)),
        "passes": rate >= PASS_MARK,
        "clustered_winning_rate": _winning_rate(annotator, cluster, lead, epsilon),
        "epsilon": epsilon,
        "annotators": len(loads),
    }


def _winning_rate(annotator: Codes, cluster: Codes, lead: Floats, epsilon: float) -> float:
    loads = np.bincount(annotator)
    mean = np.bincount(annotator, lead) / loads
    _, first, sitting = np.unique(
        cluster * len(loads) + annotator, return_index=True, return_inverse=True
    )
    sums, owner = np.bincount(sitting, lead - mean[annotator]), annotator[first]
    df = np.bincount(owner) - 1
    error = np.sqrt(np.bincount(owner, sums**2) * (df + 1) / np.maximum(df, 1)) / loads
    p = np.where(df > 0, stdtr(np.maximum(df, 1), (mean - epsilon) / np.maximum(error, 1e-12)), 1)
    return float(np.mean(false_discovery_control(p, method="by") <= SIGNIFICANCE))
