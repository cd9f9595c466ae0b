"""One label for each unit from several annotators' votes."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy import sparse

from annotation.stats.estimate import Floats
from annotation.stats.label_models import DawidSkene, Mace, Votes
from annotation.stats.vocabulary import Method
from metaphorum.errors import InputError
from metaphorum.wording import gettext

MAX_MODELLED_LABELS = 101
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Aggregation:
    labels: pd.DataFrame
    """By unit, in order of first appearance: `label` (None on a tie), `confidence`, `votes`."""
    competence: pd.Series
    """By annotator, from 0 to 1; NaN for one who shares no unit with anybody."""


def aggregate(
    units: npt.ArrayLike,
    annotators: npt.ArrayLike,
    values: npt.ArrayLike,
    method: Method = "majority",
    *,
    seed: int = 0,
) -> Aggregation:
    """Aggregate votes given as parallel sequences, at most one for an annotator and unit.

    | method      | confidence                | competence                                   |
    | majority    | the label's share of votes| agreement with others' votes on the same units |
    | dawid-skene | posterior probability     | probability of giving the true label         |
    | mace        | posterior probability     | probability of answering without guessing    |

    `annotation.stats.label_models` says how the two models are fitted, and what `seed` draws.
    """
    unit, unit_names = pd.factorize(np.asarray(units))
    annotator, annotator_names = pd.factorize(np.asarray(annotators), sort=True)
    label, label_names = pd.factorize(np.asarray(values), sort=True)
    votes = Votes(unit, annotator, label, len(unit_names), len(annotator_names), len(label_names))
    if method != "majority" and votes.labels > MAX_MODELLED_LABELS:
        raise InputError(
            gettext(
                "There are {labels:,} different labels, and {method} takes at most {most}. Check "
                "which column holds the labels, or use majority.",
                labels=votes.labels,
                method=method,
                most=MAX_MODELLED_LABELS,
            )
        )
    if not votes.units:
        return Aggregation(pd.DataFrame(columns=["label", "confidence", "votes"]), pd.Series([]))

    if method == "majority":
        cells, competence = _majority(votes)
    else:
        model = (Mace if method == "mace" else DawidSkene)(votes, seed)
        cells, competence = sparse.coo_array(model.posterior), model.competence
    confidence = np.zeros(votes.units)
    np.maximum.at(confidence, cells.row, cells.data)
    best = cells.data >= confidence[cells.row] - _TIE
    chosen = np.empty(votes.units, dtype=object)
    chosen[cells.row[best]] = label_names[cells.col[best]]
    chosen[np.bincount(cells.row[best]) > 1] = None

    sizes = np.bincount(unit)
    compared = np.bincount(annotator, sizes[unit] > 1) > 0
    labels = pd.DataFrame({"confidence": confidence, "votes": sizes}, index=unit_names)
    labels.insert(0, "label", pd.Series(chosen, index=unit_names, dtype=object))
    return Aggregation(labels, pd.Series(np.where(compared, competence, np.nan), annotator_names))


def _majority(votes: Votes) -> tuple[sparse.coo_array, Floats]:
    """Sparse, so that free-text labels cost no more than two."""
    sizes = np.bincount(votes.unit)
    counts = sparse.csr_array((np.ones(len(votes.unit)), (votes.unit, votes.label)))
    agreeing = np.bincount(votes.annotator, counts[votes.unit, votes.label] - 1)
    others = np.bincount(votes.annotator, sizes[votes.unit] - 1)
    return sparse.coo_array(counts / sizes[:, None]), agreeing / np.maximum(others, 1)
