"""A file's answers that are spans: as a study holds them, and as the majority marks them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from annotation.protocol.marking import majority
from annotation.stats.inferring import StatedWeights, infer_scoring, reweighed
from annotation.stats.span_criteria import SpanScoring
from annotation.stats.spans import span_rows, spans_entry
from annotation.stats.study import OUTPUT_KEY, Study, answer_table
from metaphorum.tables.marks import SPAN_COLUMNS, Span, read_spans

_PARTS = list(Span._fields)
_NOTHING_MARKED = [(None, None, "", "", "")]


def scored(
    name: str, rows: pd.DataFrame, weights: Mapping[str, float], stated: StatedWeights | None
) -> tuple[SpanScoring, list[pd.DataFrame]]:
    """One question's answers as the judgments of each of its criteria."""
    answers = {cell: read_spans(cell) for cell in rows["value"].unique()}
    scoring = infer_scoring(name, (span for spans in answers.values() for span in spans), stated)
    scoring = replace(scoring, severities=reweighed(scoring.severities, weights))
    said = pd.DataFrame.from_dict(
        {cell: dict(scoring.observations(spans)) for cell, spans in answers.items()}, "index"
    )
    return scoring, [rows.assign(criterion=n, value=rows["value"].map(said[n])) for n in said]


def one_row_each(answers: pd.DataFrame) -> pd.DataFrame:
    """`Study.spans`, from judgments whose values are spans."""
    marked = [
        [(*span.cells(), span.note) for span in read_spans(cell)] or _NOTHING_MARKED
        for cell in answers["value"]
    ]
    parts = pd.DataFrame([row for rows in marked for row in rows], columns=_PARTS)
    repeated = answers.iloc[pd.RangeIndex(len(answers)).repeat(list(map(len, marked)))]
    return answer_table("spans", repeated.reset_index(drop=True).join(parts))


def majority_table(study: Study) -> tuple[list[str], Iterable[tuple[Any, ...]]]:
    """A table of spans, with the characters that more than half of a text's annotators marked."""
    found = {}
    for scoring in study.span_scorings:
        rows = span_rows(study, scoring.name)
        votes: dict[str, dict[str, list[Span]]] = {}
        columns = ["unit", "annotator", "is_span", *_PARTS]
        for unit, annotator, is_span, start, end, *labels in rows.loc[
            rows["is_first"], columns
        ].itertuples(index=False):
            own = votes.setdefault(unit, {}).setdefault(annotator, [])
            if is_span:
                place = (None, None) if pd.isna(start) else (int(start), int(end))
                own.append(Span(*place, *labels))
        for unit, answers in votes.items():
            found[scoring.name, unit] = majority(list(answers.values()))
    outputs = study.spans[["criterion", "unit", *OUTPUT_KEY]].drop_duplicates()
    return [*SPAN_COLUMNS, "criterion", "rank"], (
        (item, system, "majority", study.texts[unit], *cells[:4], name, rank)
        for name, unit, item, system, rank in outputs.itertuples(index=False)
        if (name, unit) in found
        for cells in [span.cells() for span in found[name, unit]] or _NOTHING_MARKED
    )


def competence_table(study: Study) -> tuple[list[str], Iterable[tuple[Any, ...]]]:
    """An annotator's competence is their F1 by character with the others."""
    return ["annotator", "criterion", "competence", "judgments"], (
        (annotator, name, own["character_f1"], own["judgments"])
        for name, entry in spans_entry(study).items()
        for annotator, own in entry["by_annotator"].items()
    )
