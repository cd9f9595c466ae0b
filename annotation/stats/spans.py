"""The part of a report that says what was marked, and how far annotators marked the same.

Penalties and counts are ordinary criteria, and are compared with the others.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotation.stats.estimate import Codes, Json
from annotation.stats.ratings import document_codes
from annotation.stats.span_agreement import Marks, Texts, character_agreement, f1_with_others
from annotation.stats.span_criteria import SpanScoring
from annotation.stats.study import ANSWER_TABLES, Study
from metaphorum.tables.marks import Span, main_category

# With fewer, an interval over them is too wide to say anything.
_FEWEST_GROUPS = 10


def spans_entry(study: Study) -> Json:
    """By question."""
    return {scoring.name: _entry(study, scoring) for scoring in study.span_scorings}


def span_rows(study: Study, question: str) -> pd.DataFrame:
    """The rows that count, in a fixed order. A text that a system gave twice counts once.

    `is_first` picks one system's rows of a shared text, and `is_span` those that mark something.
    """
    rows = study.counted(study.spans[study.spans["criterion"] == question])
    rows = rows.sort_values(list(ANSWER_TABLES["spans"]), ignore_index=True)
    rows = rows[rows["rank"] == rows.groupby(["unit", "system"])["rank"].transform("min")]
    return rows.assign(
        is_first=rows["system"] == rows.groupby("unit")["system"].transform("first"),
        is_span=rows["start"].notna() | (rows["category"] != ""),
    )


@dataclass(frozen=True)
class _Compared:
    """One question's answers, as agreement takes them."""

    texts: Texts
    groups_are: str
    marks: Marks
    categories: pd.Series
    """One for each of the marks."""
    answers: tuple[Codes, Codes]
    annotators: pd.Index

    def agreement(self, categories: list[str] | None = None) -> Json:
        marks = self.marks
        if categories is not None:
            marks = marks.where(self.categories.isin(categories).to_numpy())
        alpha, f1 = character_agreement(self.texts, marks)
        entry: Json = {}
        for key, found in (("character_alpha", alpha), ("character_f1", f1)):
            entry |= {key: found.value, f"{key}_ci": found.ci and list(found.ci)}
        return entry | {"reason": alpha.reason} if alpha.reason else entry


def _compared(study: Study, once: pd.DataFrame) -> _Compared:
    if study.agreement_units is not None:
        once = once[once["unit"].isin(study.agreement_units)]
    (text, units), (annotator, names) = (
        pd.factorize(once[column], sort=True) for column in ("unit", "annotator")
    )
    is_new, placed = ~once.duplicated(["unit", "annotator"]), once["start"].notna()
    sizes = np.bincount(text[is_new], minlength=len(units))
    start, end = (once.loc[placed, column].to_numpy(np.intp) for column in ("start", "end"))
    length = np.array([len(study.texts.get(unit, "")) for unit in units], dtype=np.intp)
    reach = np.zeros_like(length)
    np.maximum.at(reach, text[placed], end)
    is_known = not ((sizes > 1) & (length == 0) & (reach > 0)).any()

    item, items = pd.factorize(once.groupby(text)["item"].first(), sort=True)
    documents = document_codes(study, items)
    groupings = {} if documents is None else {"documents": documents[item]}
    groupings["items"] = item
    enough = (
        (name, groups)
        for name, groups in groupings.items()
        if len(np.unique(groups[sizes > 1])) >= _FEWEST_GROUPS
    )
    groups_are, groups = next(enough, ("texts", np.arange(len(units))))
    return _Compared(
        # One copy of a text may have had white space at its end.
        Texts(np.maximum(length, reach) if is_known else None, sizes, groups),
        groups_are,
        Marks(text[placed], annotator[placed], start, end),
        once.loc[placed, "category"].astype("category"),
        (text[is_new], annotator[is_new]),
        names,
    )


def _entry(study: Study, scoring: SpanScoring) -> Json:
    rows = span_rows(study, scoring.name)
    labels = list(zip(rows["category"], rows["severity"], strict=True))
    weights = {label: scoring.weight(Span(None, None, *label)) for label in set(labels)}
    # What a span adds to its system's mean, which is over texts and then over their annotators.
    shares = 1 / (
        rows.groupby("unit")["annotator"].transform("nunique")
        * rows.groupby("system")["unit"].transform("nunique")
    )
    rows = rows.assign(weight=np.array([weights[each] for each in labels], float), share=shares)
    once, spans = rows[rows["is_first"]], rows[rows["is_span"]]
    systems = sorted(set(rows["system"]) - {""})
    compared = _compared(study, once)
    names = [criterion.name for criterion in scoring.criteria()]
    by_category = names[len(names) - len(scoring.scored_categories) :]
    return {
        **compared.agreement(),
        "compared_units": int(np.count_nonzero(compared.texts.annotators > 1)),
        "interval_over": compared.groups_are,
        **_counts(once),
        "criteria": [name for name in names if name not in by_category],
        "category_criteria": dict(zip(scoring.scored_categories, by_category, strict=True)),
        "weights": {category: dict(own) for category, own in scoring.weights.items()},
        "systems": {name: _counts(own) for name, own in rows.groupby("system") if name},
        "categories": {
            name: _part(spans[spans["category"].isin(members)], systems)
            | compared.agreement(members)
            for name, members in _categories(spans if scoring.categories else spans[:0])
        },
        "severities": {
            name: {"weight": float(weight)} | _part(spans[spans["severity"] == name], systems)
            for name, weight in sorted(scoring.severities.items(), key=lambda each: each[::-1])
        },
        "by_annotator": _annotators(once, compared),
        "prefilled": study.prefills.get(scoring.name),
    }


def _counts(rows: pd.DataFrame) -> Json:
    return {
        "judgments": int((~rows.duplicated(["unit", "annotator"])).sum()),
        "units": rows["unit"].nunique(),
        "nothing_marked": int((~rows["is_span"]).sum()),
        "spans": int(rows["is_span"].sum()),
        "omissions": int((rows["is_span"] & rows["start"].isna()).sum()),
    }


def _categories(spans: pd.DataFrame) -> Iterator[tuple[str, list[str]]]:
    """Each main category and then its subcategories, the commonest first, with what each holds."""
    given = sorted(spans.loc[spans["is_first"], "category"])
    names = [name for name, _count in Counter(given).most_common()]
    for main, _count in Counter(map(main_category, given)).most_common():
        members = [name for name in names if main_category(name) == main]
        yield main, members
        yield from ((name, [name]) for name in members if name != main)


def _part(spans: pd.DataFrame, systems: list[str]) -> Json:
    """Some of the spans: how many they are, and what they add to each system's means."""
    added = pd.DataFrame({"count": spans["share"], "penalty": spans["share"] * spans["weight"]})
    means = added.groupby(spans["system"]).sum().reindex(systems, fill_value=0.0)
    return {
        "spans": int(spans["is_first"].sum()),
        "penalty": float(spans.loc[spans["is_first"], "weight"].sum()),
        "systems": means.to_dict("index"),
    }


def _annotators(once: pd.DataFrame, compared: _Compared) -> Json:
    found = f1_with_others(compared.texts, compared.marks, compared.answers)
    f1 = pd.Series(found, compared.annotators).dropna().to_dict()
    return {
        name: _counts(own) | {"character_f1": f1.get(name)}
        for name, own in once.groupby("annotator")
    }
