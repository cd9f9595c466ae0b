"""A study as files, and back: everything that its report is computed from."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from annotation.bundles.redaction import Exact, Redactor
from annotation.reports.formats import json_bytes
from annotation.stats.span_criteria import WEIGHTS_COLUMN
from annotation.stats.study import ANSWER_TABLES, OUTPUT_KEY, VERDICT_TABLES, Study, answer_table
from metaphorum.tables import write_table
from metaphorum.tables.formulas import restore

STUDY, JUDGMENTS, UNITS, COPIES = "study.json", "judgments.csv", "units.csv", "copies.csv"
SCORES, ITEM_FIELDS = "scores.csv", "item_fields.csv"
UNRATED_FIELDS = "unrated_fields.csv"

_COLUMNS = ANSWER_TABLES | VERDICT_TABLES
_IN_TABLES = {"judgments", "texts", "outputs", "scores", "item_fields", "unrated_fields", *_COLUMNS}
_IN_JSON: dict[str, TypeAdapter[Any]] = {
    name: TypeAdapter(kind)
    for name, kind in get_type_hints(Study).items()
    if name not in _IN_TABLES
}
ANSWER_FILES = {name: f"{name}.csv" for name in _COLUMNS}
_FIRST_COLUMNS = [*OUTPUT_KEY, "criterion", "annotator", "value", "unit"]


def files_of(study: Study, redact: Redactor) -> dict[str, bytes]:
    # What one person said about themselves stays on the site.
    study = replace(study, annotator_fields={})
    described = {
        name: adapter.dump_python(getattr(study, name), mode="json")
        for name, adapter in _IN_JSON.items()
    }
    if study.agreement_units is not None:
        described["agreement_units"].sort()
    rows = study.judgments.sort_values(["unit", "criterion", "annotator", "system", "rank"])
    excluded = rows["annotator"].isin([exclusion.annotator for exclusion in study.exclusions])
    rows = rows[[*_FIRST_COLUMNS, *rows.columns.difference(_FIRST_COLUMNS)]].assign(
        status=excluded.map({True: "excluded", False: "counted"}), simulated=study.simulated
    )
    texts = [(unit, Exact(text)) for unit, text in sorted(study.texts.items())]
    tables = {
        JUDGMENTS: rows,
        UNITS: pd.DataFrame(texts, columns=["unit", "text"], dtype=object),
        COPIES: study.outputs.sort_values(OUTPUT_KEY),
        SCORES: study.scores.sort_values(OUTPUT_KEY),
        ITEM_FIELDS: _field_rows(study.item_fields),
    }
    for name, verdicts in study.verdict_tables.items():
        tables[ANSWER_FILES[name]] = verdicts.sort_values(list(verdicts.columns))
        tables[UNRATED_FIELDS] = _field_rows(study.unrated_fields)
    for name, answers in study.answer_tables.items():
        if name in ANSWER_FILES:
            counted = answers.index.isin(study.counted(answers).index)
            marked = answers.assign(status=np.where(counted, "counted", "excluded"))
            tables[ANSWER_FILES[name]] = marked.assign(simulated=study.simulated).sort_values(
                list(answers.columns)
            )
    if (spans := tables.get(ANSWER_FILES["spans"])) is not None:
        # With its texts, it is a table that `analyze` reads.
        spans["output"] = pd.Series(map(dict(texts).get, spans["unit"]), spans.index, object)
        weights = {scoring.name: scoring.weights_cell for scoring in study.span_scorings}
        spans[WEIGHTS_COLUMN] = spans["criterion"].map(weights)
    files = {STUDY: json_bytes(redact(described))}
    for name, table in tables.items():
        cells = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
        files[name] = table_bytes(redact(list(table.columns)), map(redact, cells), "csv")
    return files


def study_of(files: Mapping[str, bytes]) -> Study:
    described = json.loads(files[STUDY])
    judgments = _table(files[JUDGMENTS]).drop(columns=["status", "simulated"])
    judgments["submitted_at"] = pd.to_datetime(
        judgments["submitted_at"], format="ISO8601", utc=True
    )
    judgments["guidelines_version"] = pd.to_numeric(judgments["guidelines_version"])
    outputs, scores, item_fields = (_table(files[name]) for name in (COPIES, SCORES, ITEM_FIELDS))
    metrics = scores.columns.difference(OUTPUT_KEY)
    scores[metrics] = scores[metrics].map(lambda cell: float(cell or "nan"))
    answers: dict[str, Any] = {
        name: _answers(name, files[file]) for name, file in ANSWER_FILES.items() if file in files
    }
    if UNRATED_FIELDS in files:
        answers["unrated_fields"] = _fields(_table(files[UNRATED_FIELDS]))
    return Study(
        judgments=judgments.astype({"rank": int}),
        texts=dict(_table(files[UNITS]).itertuples(index=False)),
        outputs=outputs.assign(copy=outputs["copy"] == "true").astype({"rank": int}),
        scores=scores.astype({"rank": int}),
        item_fields=_fields(item_fields),
        **{name: _IN_JSON[name].validate_python(value) for name, value in described.items()},
        **answers,
    )


def _field_rows(fields: pd.DataFrame) -> pd.DataFrame:
    return fields.sort_index().reset_index(names="item", allow_duplicates=True)


def _fields(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.iloc[:, 1:].set_axis(list(rows.iloc[:, 0]))


def _answers(name: str, content: bytes) -> pd.DataFrame:
    rows = _table(content)
    for column, kind in _COLUMNS[name].items():
        if kind is bool:
            rows[column] = rows[column] == "true"
        elif kind is float:
            rows[column] = rows[column].replace("", "nan")
    return answer_table(name, rows)


def table_bytes(header: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> bytes:
    stream = io.BytesIO()
    write_table(stream, header, rows, format)
    return stream.getvalue()


def _table(content: bytes) -> pd.DataFrame:
    cells = pd.read_csv(io.BytesIO(content), header=None, dtype=object, na_filter=False)
    cells = cells.map(restore).astype(object)
    return cells[1:].set_axis(list(cells.iloc[0]), axis="columns").reset_index(drop=True)
