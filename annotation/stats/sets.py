"""Agreement on the whole answer to a multi-select question.

It is Krippendorff's alpha, 1 - D_observed / D_expected, with the MASI distance of Passonneau
(2006): 1 - J * M, where J is the sets' Jaccard index, and M is 1 for equal sets, 2/3 if one holds
the other, and 1/3 if they only overlap. Two empty sets are equal. The interval is a jackknife's
over units.
"""

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy import sparse, stats

from annotation.stats import coefficients
from annotation.stats.criteria import YES, Criterion
from annotation.stats.estimate import (
    CONFIDENCE,
    NO_OVERLAP,
    ONE_UNIT,
    ONE_VALUE,
    Codes,
    Estimate,
    Floats,
    Json,
    undefined,
)
from annotation.stats.ratings import for_agreement, judgments_of
from annotation.stats.study import Study
from metaphorum.wording import gettext_noop

_SETS_AT_ONCE = 500
_FEWEST_FOR_INTERVAL = 15

NO_INTERVAL = gettext_noop(
    "An interval needs some disagreement, and 15 units with other than the commonest answer."
)


def sets_entry(study: Study) -> Json:
    """By multi-select question."""
    options: dict[str, list[Criterion]] = {}
    for criterion in study.criteria:
        if criterion.option_of:
            options.setdefault(criterion.option_of, []).append(criterion)
    return {question: _entry(study, criteria) for question, criteria in options.items()}


def _entry(study: Study, criteria: list[Criterion]) -> Json:
    answers = pd.DataFrame(
        {
            criterion.name: for_agreement(study, judgments_of(study, criterion))
            .set_index(["unit", "annotator"])["value"]
            .astype(object)
            for criterion in criteria
        }
    )
    chosen = (answers == YES).to_numpy()
    units = pd.factorize(answers.index.get_level_values("unit"))[0]
    which = np.unique(chosen, axis=0, return_inverse=True)[1]
    return {
        "criteria": list(answers.columns),
        "judgments": len(chosen),
        "mean_chosen": float(chosen.sum() / len(chosen)) if len(chosen) else None,
        "alpha": {"distance": "masi", "ci": None} | set_alpha(units, chosen).as_json(),
        "raw": coefficients.raw_agreement(units, which).as_json(),
    }


def set_alpha(units: Codes, chosen: npt.NDArray[np.bool_]) -> Estimate:
    """`chosen` has a row for each judgment and a column for each option."""
    pairable = np.bincount(units)[units] > 1
    units = np.unique(units[pairable], return_inverse=True)[1]
    distinct, which = np.unique(chosen[pairable], axis=0, return_inverse=True)
    sets = distinct.astype(np.float64)
    if not len(units):
        return undefined(NO_OVERLAP)
    if units.max() == 0:
        return undefined(ONE_UNIT)
    if len(sets) == 1:
        return undefined(ONE_VALUE)
    counts = sparse.csr_array((np.ones(len(units)), (units, which)))  # (units, sets)
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    sizes_of_sets = sets.sum(axis=1)

    # Each set's summed distance to all judgments, a block of the table of distances at a time.
    to_all = np.concatenate(
        [
            _masi(block @ sets.T, block.sum(axis=1, keepdims=True), sizes_of_sets) @ totals
            for block in np.split(sets, range(_SETS_AT_ONCE, len(sets), _SETS_AT_ONCE))
        ]
    )
    cells = counts.tocoo()
    given = pd.DataFrame({"unit": cells.row, "set": cells.col, "times": cells.data})
    pairs = given.merge(given, on="unit").query("set_x != set_y")
    first, second = pairs["set_x"].to_numpy(), pairs["set_y"].to_numpy()
    shared = sum(option[first] * option[second] for option in sets.T)
    apart = _masi(np.asarray(shared), sizes_of_sets[first], sizes_of_sets[second])
    weights = apart * pairs["times_x"] * pairs["times_y"]
    within = np.bincount(pairs["unit"], weights, minlength=len(sizes))  # (units,)

    observed, expected, judgments = within / (sizes - 1), totals @ to_all, sizes.sum()
    value = float(1 - (judgments - 1) * observed.sum() / expected)
    expected_without = expected - 2 * (counts @ to_all) + within
    informative = len(np.unique(units[which != totals.argmax()]))
    if informative < _FEWEST_FOR_INTERVAL or value == 1 or expected_without.min() < 1e-9:
        return Estimate(value, reason=NO_INTERVAL)
    without = 1 - (judgments - sizes - 1) * (observed.sum() - observed) / expected_without
    degrees = len(sizes) - 1
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, degrees) * np.sqrt(degrees * without.var())
    return Estimate(value, (float(value - reach), float(min(value + reach, 1))))


def _masi(shared: Floats, first: Floats, second: Floats) -> Floats:
    """From the sizes of two sets and of their intersection."""
    union = first + second - shared
    closeness = np.where(shared == np.minimum(first, second), 2 / 3, 1 / 3)
    return np.where(shared == union, 0.0, 1 - closeness * shared / np.maximum(union, 1))
