"""One criterion's judgments, in the form that the statistics take."""

import numpy as np
import pandas as pd

from annotation.stats.comparison import Ratings
from annotation.stats.estimate import Codes
from annotation.stats.study import OUTPUT_KEY, Criterion, Study

_CODED = ["item", "system", "unit", "annotator", "value"]


def judgments_of(study: Study, criterion: Criterion, *, excluded: bool = False) -> pd.DataFrame:
    """The criterion's rows in a fixed order, with excluded annotators' only if asked for.

    Text columns become categories. `position` is the number that agreement compares, and `score`
    the one that means are taken of: NaN where the answers have no mean.
    """
    rows = study.judgments[study.judgments["criterion"] == criterion.name]
    if study.exclusions and not excluded:
        rows = rows[~rows["annotator"].isin([e.annotator for e in study.exclusions])]
    rows = rows.assign(**{name: _categories(rows[name]) for name in _CODED})
    rows = rows.sort_values(["unit", "annotator", "system", "rank"], ignore_index=True)

    answers, answer = list(rows["value"].cat.categories), rows["value"].cat.codes.to_numpy()
    if criterion.is_numeric:
        position = score = np.array(answers, dtype=float)
    else:
        place = {option: n for n, option in enumerate(options_of(criterion, rows))}
        position = np.array([place[option] for option in answers], dtype=float)
        score = np.array([option == criterion.positive for option in answers], dtype=float)
        if criterion.positive is None:
            score[:] = np.nan
    return rows.assign(position=position[answer], score=score[answer])


def options_of(criterion: Criterion, rows: pd.DataFrame) -> list[str]:
    """A choice's declared options, then any other answers that were given."""
    return list(dict.fromkeys([*criterion.options, *rows["value"].cat.categories]))


def has_mean(criterion: Criterion) -> bool:
    return criterion.is_numeric or criterion.positive is not None


def given_once(rows: pd.DataFrame) -> pd.DataFrame:
    """Each judgment once, however many systems share its unit."""
    unit, annotator = codes(rows, "unit"), codes(rows, "annotator")
    repeats = (np.diff(unit, prepend=-1) == 0) & (np.diff(annotator, prepend=-1) == 0)
    return rows[~repeats] if repeats.any() else rows


def for_agreement(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    once = given_once(rows)
    if study.agreement_units is None:
        return once
    return once[once["unit"].isin(study.agreement_units)]


def by_system(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each system's judgments. A text that it gave at two ranks is one unit, and counts once."""
    groups = rows.groupby("system", observed=True)
    return {system: given_once(group) for system, group in groups if system}


def as_ratings(rows: pd.DataFrame, column: str = "score") -> Ratings:
    value = rows[column].to_numpy(dtype=float)
    item, unit, annotator = (codes(rows, name) for name in ("item", "unit", "annotator"))
    document = rows["document_code"].to_numpy() if "document_code" in rows else None
    return Ratings(item, unit, annotator, value, document)


def document_codes(study: Study, items: pd.Index) -> Codes | None:
    """The document of each of these items. One that has none is a document of its own.

    None where items count as independent. So they do within a single document, as the results can
    then only be about that one.
    """
    if study.document not in study.item_fields:
        return None
    names = study.item_fields[study.document]
    if names.nunique() < 2:
        return None
    known = pd.Index(sorted(set(names) - {""}), dtype=object)
    found = known.get_indexer(names.reindex(items))
    return np.where(found < 0, len(known) + np.arange(len(items)), found)


def with_documents(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    documents = document_codes(study, rows["item"].cat.categories)
    return rows if documents is None else rows.assign(document_code=documents[codes(rows, "item")])


def codes(rows: pd.DataFrame, column: str) -> np.typing.NDArray[np.intp]:
    return np.asarray(rows[column].cat.codes, dtype=np.intp)


def output_means(study: Study, criterion: Criterion) -> pd.DataFrame:
    """A row for each rated output: `item`, `system`, `rank`, `unit` and its `mean` rating."""
    groups = judgments_of(study, criterion).groupby([*OUTPUT_KEY, "unit"], observed=True)
    means = groups["score"].mean().dropna().rename("mean").reset_index()
    return means.astype({"item": str, "system": str, "unit": str, "rank": int})


def _categories(column: pd.Series) -> pd.Categorical:
    positions, names = pd.factorize(column.to_numpy(dtype=object), sort=True)
    return pd.Categorical.from_codes(positions, pd.Index(names, dtype=object), validate=False)
