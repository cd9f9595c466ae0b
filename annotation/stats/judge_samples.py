"""The items that only a judge saw: whether they can correct people's figures, and to what gain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from annotation.stats.comparison import NOBODY
from annotation.stats.estimate import Codes, Floats, Json
from annotation.stats.judge_bias import slope
from annotation.stats.ppi import FEWEST_RATED, Spreads
from annotation.stats.ratings import document_codes
from annotation.stats.study import Study
from annotation.stats.two_way import Clusters
from metaphorum.wording import gettext_noop

ALL_RATED = gettext_noop("The judge saw too few items beyond people’s to correct anything.")
FEW_RATED = gettext_noop(
    "A correction needs ten items of a system that both people and the judge answered."
)
UNKNOWN_DOCUMENTS = gettext_noop(
    "The items that only the judge saw name no documents, so they cannot correct anything."
)
NOTHING_SHARED = gettext_noop("The judge answered nothing that people did.")


@dataclass(frozen=True)
class Items:
    """People's items in their own order, and then those that only judges saw."""

    names: pd.Index
    documents: Codes | None
    clusters: np.typing.NDArray[np.object_]
    """The name of each one's document, or else its own."""
    can_correct: np.typing.NDArray[np.bool_]
    has_unknown: bool = False

    @property
    def cluster_codes(self) -> Codes:
        return np.arange(len(self.names)) if self.documents is None else self.documents


def items_of(study: Study, rated: pd.Index, judged: pd.Series) -> Items:
    names = rated.append(pd.Index(sorted(set(judged) - set(rated)), dtype=object))
    keys, is_rated = names.to_numpy(dtype=object), np.arange(len(names)) < len(rated)
    if study.documents is None:
        return Items(names, None, keys, np.ones(len(names), dtype=bool))
    known = pd.concat([study.documents, study.unrated_fields.get(study.document)])
    known = known[~known.index.duplicated()]
    document = known.reindex(names)
    has_unknown = bool(document[~is_rated].isna().any())
    can_correct = is_rated | (not has_unknown)
    if document_codes(study, rated) is None:
        # People's results are about their one document, and so must the judge's be.
        can_correct &= is_rated | document.isin(study.documents).to_numpy()
        return Items(names, None, keys, can_correct, has_unknown)
    codes = document_codes(replace(study, item_fields=known.to_frame(study.document)), names)
    clusters = np.where(document.fillna("") == "", keys, "\n" + document.fillna(""))
    return Items(names, codes, clusters, can_correct, has_unknown)


def why_uncorrected(items: Items, rated: int) -> str:
    """`rated` is the most items that people and the judge share for one system."""
    if items.has_unknown:
        return UNKNOWN_DOCUMENTS
    return FEW_RATED if rated < FEWEST_RATED else ALL_RATED


def sample_gap(
    scores: Floats, is_rated: np.typing.NDArray[np.bool_], group: Codes, cluster: Codes
) -> Json:
    """How much higher the judge puts the rated items than the rest: nothing, if they are random."""
    clusters = Clusters(cluster, np.full(len(cluster), NOBODY))
    return slope(scores, is_rated.astype(float), group, clusters, ALL_RATED)


def precision_gained(figures: Sequence[tuple[Spreads, float]]) -> float:
    """People's summed variance over the corrected one, less 1. Each figure has its weight."""
    human = sum(float(np.sum(spreads.human)) for spreads, _weight in figures)
    corrected = sum(
        float(np.sum(spreads.corrected(spreads.residual) if weight else spreads.human))
        for spreads, weight in figures
    )
    return max(human / corrected - 1, 0) if corrected > 0 else 0.0


def saved_entry(
    given: int,
    means: Sequence[tuple[Spreads, float]],
    differences: Sequence[tuple[Spreads, float]],
) -> Json:
    """The further answers, on new items, that would make people alone as precise."""
    entry: Json = {"given": given}
    for key, figures in (("means", means), ("differences", differences)):
        gain = precision_gained(figures)
        found = {"ratings": round(given * gain), "share": gain / (1 + gain)}
        entry[key] = found if figures else None
    return entry
