"""WMT's Error Span Annotation: spans and a score from 0 to 100.

It comes as Appraise's CSV, which has no texts; as JSON Lines with a rating on each line (2024);
and with a source segment on each line (2025). Appraise counts UTF-16, and its ends are inclusive.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from metaphorum.tables.findings import NOT_USED, Findings, Summary
from metaphorum.tables.judgments import offsets
from metaphorum.tables.judgments.appraise import check_languages
from metaphorum.tables.judgments.unfolding import (
    MALFORMED,
    SPANS,
    as_cell,
    chosen_criteria,
    long_table,
    refuse_mapping,
)
from metaphorum.tables.marks import LEVELS, Span, format_spans
from metaphorum.tables.names import APPRAISE_ESA
from metaphorum.tables.numbers import parse_number
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

_HEADER = ["item", "system", "document", "input", "output", "annotator", "criterion", "value"]
_OF_RATINGS = {
    "line_id": "item",
    "system": "system",
    "doc_id": "document",
    "src": "input",
    "tgt": "output",
    "annotator": "annotator",
    "esa_score": "score",
    "esa_spans": SPANS,
}
_OF_APPRAISE = {
    "itemId": "item",
    "system": "system",
    "documentId": "document",
    "username": "annotator",
    "score": "score",
    "errorSpans": SPANS,
}
_OF_SEGMENTS = {"doc_id": "item", "src_text": "input", "tgt_text": "output", "scores": "value"}
_JOINT = "_#_"


class _Rating(NamedTuple):
    row: int
    languages: str
    item: str
    system: str
    document: str
    input: str
    output: str
    annotator: str
    score: str
    spans: list[Span]
    time: float = 0


def _form(table: Table) -> dict[str, str] | None:
    forms = (_OF_RATINGS, _OF_APPRAISE, _OF_SEGMENTS)
    return next((form for form in forms if form.keys() <= set(table.header)), None)


def is_export(table: Table, options: ReadOptions) -> bool:
    return _form(table) is not None and not options.mapping.get("value")


def to_long_table(table: Table, options: ReadOptions) -> Table:
    """Each language pair gets criteria of its own, as a mean over several would mean nothing."""
    refuse_mapping(options, table.summary.file)
    form = _form(table) or {}

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout = gettext("ESA ratings")
        summary.columns = dict.fromkeys(table.header, NOT_USED) | form
        ratings = sorted(_ratings(table, form, findings), key=lambda rating: rating.time)
        if not options.criteria:
            check_languages([(r.row, r.annotator, r.languages) for r in ratings], findings)
        pairs = sorted({rating.languages for rating in ratings})
        suffixes = {pair: f" {pair}" if len(pairs) > 1 else "" for pair in pairs}
        found = [kind + suffix for suffix in suffixes.values() for kind in (SPANS, "score")]
        chosen = chosen_criteria(found, options, summary.file) or {name: name for name in found}
        is_utf16 = offsets.counts_utf16((each.output, each.spans) for each in ratings)
        for rating in ratings:
            number, text, spans = rating.row, rating.output, rating.spans
            if is_utf16:
                spans = offsets.converted(spans, text, number, findings)
            if text and any(span.extent.stop > len(text) for span in spans):
                findings.remark(number, gettext("Answers with a span beyond the text, cut there"))
                spans = [_within(span, len(text)) for span in spans]
            for kind, value in ((SPANS, format_spans(spans)), ("score", rating.score)):
                if name := chosen.get(kind + suffixes[rating.languages]):
                    yield number, [*rating[2:8], name, value]

    # A second row is a change of mind. In a segment's line it is a second wave's rating.
    repeats = options.repeats or ("separate" if form is _OF_SEGMENTS else "last")
    return long_table(table, replace(options, repeats=repeats), rows, _HEADER)


def _ratings(table: Table, form: dict[str, str], findings: Findings) -> Iterator[_Rating]:
    for (number, _cells), row in zip(table.rows(), table.dicts(), strict=True):
        try:
            if form is _OF_SEGMENTS:
                yield from _of_segment(number, row)
            elif _counts(rating := _of_row(number, row, form)) and row.get("itemType") != "BAD":
                yield rating
            else:
                findings.remark(
                    number, gettext("Tutorials, attention checks and fillers, left out as at WMT")
                )
        except MALFORMED:
            findings.fault(number, gettext("this is not a rating as WMT publishes it. Correct it."))


def _counts(rating: _Rating) -> bool:
    marks = ("-tutorial", "#bad", "#dup", "#incomplete")
    return not any(mark in rating.document for mark in marks)


def _of_row(number: int, row: dict[str, str], form: dict[str, str]) -> _Rating:
    own = {role: row[column] for column, role in form.items()}
    if form is _OF_RATINGS:
        languages, times = row.get("langs", ""), json.loads(row.get("times") or "[0]")
    else:
        languages, times = "-".join(row[name] for name in APPRAISE_ESA[4:6]), [row["timeEnd"]]
    return _Rating(
        number,
        languages,
        f"{languages} {own['document']} {own['item']}".strip(),
        system=own["system"],
        document=own["document"],
        annotator=own["annotator"],
        input=own.get("input", ""),
        output=own.get("output", ""),
        score=own["score"],
        spans=list(map(_span, json.loads(own[SPANS]))),
        time=parse_number(as_cell(times[-1])) or 0,
    )


def _of_segment(number: int, row: dict[str, str]) -> Iterator[_Rating]:
    """Its `doc_id` is languages, domain, document and segment, or only the last two."""
    *document, _segment = row["doc_id"].split(_JOINT)
    texts = json.loads(row["tgt_text"] or "{}")
    for system, ratings in json.loads(row["scores"] or "{}").items():
        for rating in ratings:
            yield _Rating(
                number,
                document[0] if len(document) > 1 else "",
                row["doc_id"],
                system,
                _JOINT.join(document),
                row["src_text"],
                as_cell(texts.get(system)),
                as_cell(rating["annotator"]),
                as_cell(rating["score"]),
                list(map(_span, rating["errors"])),
            )


def _span(error: dict[str, Any]) -> Span:
    kind = error.get("error_type") or error.get("category") or []
    category = LEVELS.join(filter(None, [kind] if isinstance(kind, str) else kind))
    severity = as_cell(error.get("severity")).casefold()
    if "missing" in (ends := (error["start_i"], error["end_i"])):
        return Span(None, None, category, severity)
    first, last = sorted(max(int(end), 0) for end in ends)
    return Span(first, last + 1, category, severity)


def _within(span: Span, length: int) -> Span:
    if span.is_omission:
        return span
    return span._replace(start=min(span.extent.start, length), end=min(span.extent.stop, length))
