"""Outputs that copy their input, in the three treatments of Stowe, Beck and Gurevych (2021)."""

import numpy as np
import pandas as pd

from annotation.stats.comparison import NOBODY, Ratings
from annotation.stats.estimate import Codes, Json
from annotation.stats.ratings import as_ratings, by_system, document_codes
from annotation.stats.study import OUTPUT_KEY, Criterion, Study

_NONE = np.empty(0, dtype=np.intp)
NO_RATINGS = Ratings(_NONE, _NONE, _NONE, np.empty(0))


def copies_entry(study: Study) -> Json | None:
    """How often each system copied; None where the outputs are not known."""
    if study.outputs.empty:
        return None
    counts = study.outputs.astype({"copy": bool}).groupby("system")["copy"].agg(["size", "sum"])
    systems = {
        system: {"outputs": int(outputs), "copies": int(copies), "share": float(copies / outputs)}
        for system, outputs, copies in counts.itertuples()
    }
    return {"rule": study.copy_rule, "systems": systems}


def treatments(
    study: Study, criterion: Criterion, rows: pd.DataFrame
) -> dict[str, dict[str, Ratings]]:
    """Each system's ratings under each treatment; nothing where no output is a copy.

    `dropped` leaves copies out (their Table 3), `common_items` leaves out every item that any
    system copied (Table 5), and `default_scores` gives copies the criterion's `copy_value`
    (Table 6).
    """
    copies = study.outputs[study.outputs["copy"].astype(bool)].sort_values(OUTPUT_KEY)
    if copies.empty:
        return {}
    is_copy = pd.MultiIndex.from_frame(rows[OUTPUT_KEY]).isin(
        pd.MultiIndex.from_frame(copies[OUTPUT_KEY])
    )
    systems = sorted({*study.outputs["system"], *by_system(rows)})

    def ratings_of(kept: pd.DataFrame) -> dict[str, Ratings]:
        groups = by_system(kept)
        return {
            name: as_ratings(groups[name]) if name in groups else NO_RATINGS for name in systems
        }

    dropped = ratings_of(rows[~is_copy])
    treated = {
        "dropped": dropped,
        "common_items": ratings_of(rows[~rows["item"].isin(copies["item"])]),
    }
    if criterion.copy_value is not None:
        reached = _reached(study, copies, rows)
        items = rows["item"].cat.categories
        items = items.append(pd.Index(reached["item"].unique()).difference(items))
        documents = document_codes(study, items)
        treated["default_scores"] = {
            name: _with_defaults(
                ratings,
                items.get_indexer(reached.loc[reached["system"] == name, "item"].unique()),
                first_unit=len(rows["unit"].cat.categories),
                value=criterion.copy_value,
                documents=documents,
            )
            for name, ratings in dropped.items()
        }
    return treated


def _reached(study: Study, copies: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The copies of the items rated so far, lest they swamp the ratings of an unfinished round.

    Items that every system copied are never rated, so they enter in the same proportion.
    """
    all_copied = study.outputs.astype({"copy": bool}).groupby("item")["copy"].all()
    unrateable, rateable = all_copied.index[all_copied], all_copied.index[~all_copied]
    progress = rateable.isin(rows["item"].cat.categories).mean() if len(rateable) else 1
    included = unrateable[: round(progress * len(unrateable))]
    return copies[copies["item"].isin(rows["item"].cat.categories) | copies["item"].isin(included)]


def _with_defaults(
    ratings: Ratings, items: Codes, *, first_unit: int, value: float, documents: Codes | None
) -> Ratings:
    item = np.concatenate([ratings.item, items])
    return Ratings(
        item,
        np.concatenate([ratings.unit, first_unit + items]),
        np.concatenate([ratings.annotator, np.full(len(items), NOBODY)]),
        np.concatenate([ratings.value, np.full(len(items), value)]),
        None if documents is None else documents[item],
    )
