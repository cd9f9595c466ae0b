"""A study's aggregated labels and its annotators' competence, as tables."""

import numpy as np
import pandas as pd

from annotation.stats.aggregation import aggregate
from annotation.stats.best_worst import item_scores
from annotation.stats.preferences import pair_labels
from annotation.stats.ratings import given_once, judgments_of
from annotation.stats.study import OUTPUT_KEY, Study
from annotation.stats.vocabulary import Method
from metaphorum.errors import InputError


def aggregate_study(
    study: Study, method: Method, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Labels, a row for each output and criterion in the study's order; and competence.

    Labels have `item`, `label` (None on a tie), `confidence`, `system`, `rank`, `criterion`,
    `unit` and `votes`. Competence has `annotator`, `criterion`, `competence` and `judgments`.
    Free text and spans are left out.
    """
    labels, competence = [], []
    for criterion in study.criteria:
        once = given_once(judgments_of(study, criterion))
        if criterion.type == "text" or criterion.name in study.span_criteria or once.empty:
            continue
        found = aggregate(once["unit"], once["annotator"], once["value"], method, seed=seed)
        labels.append(
            found.labels.rename_axis("unit").reset_index().assign(criterion=criterion.name)
        )
        people = pd.DataFrame(
            {
                "competence": found.competence,
                "judgments": once["annotator"].astype(object).value_counts(),
            }
        )
        competence.append(
            people.sort_index()
            .rename_axis("annotator")
            .reset_index()
            .assign(criterion=criterion.name)
        )

    label_columns = ["item", "label", "confidence", "system", "rank", "criterion", "unit", "votes"]
    competence_columns = ["annotator", "criterion", "competence", "judgments"]
    if not labels:
        return pd.DataFrame(columns=label_columns), pd.DataFrame(columns=competence_columns)
    outputs = study.judgments[[*OUTPUT_KEY, "criterion", "unit"]].drop_duplicates()
    rows = outputs.merge(pd.concat(labels), on=["criterion", "unit"])
    return _plain(rows[label_columns]), _plain(pd.concat(competence)[competence_columns])


def aggregate_votes(study: Study, method: Method, seed: int, *, competence: bool) -> pd.DataFrame:
    """Best-worst scores where there are any, or else each pair's winner or the competence."""
    if len(study.best_worst) and not (competence or method != "majority"):
        return _plain(item_scores(study)[["item", "score", "criterion"]])
    if study.counted(study.preferences).empty:
        raise InputError(
            "These answers are not labels, so no method weighs them and annotators get no "
            "competence. Best-worst answers are counted as they are."
        )
    labels, people = pair_labels(study, method, seed)
    return _plain(people if competence else labels)


def without_idle_columns(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Drop what tells no rows apart, so that plain labels are item, label and confidence."""
    idle = ["unit", "votes"]
    if not study.judgments["system"].any():
        idle += ["system", "rank"]
    if len(study.criteria) == 1:
        idle.append("criterion")
    return table.drop(columns=idle, errors="ignore")


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Python's own values, with None for what is missing."""
    return table.astype(object).replace({np.nan: None})
