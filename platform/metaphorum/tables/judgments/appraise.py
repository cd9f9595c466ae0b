"""Direct assessment, as Appraise exports it and as WMT publishes it: with its control rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from metaphorum.tables import names
from metaphorum.tables.columns import Columns
from metaphorum.tables.findings import Findings, Summary, quote
from metaphorum.tables.judgments.unfolding import chosen_criteria, long_table
from metaphorum.tables.numbers import parse_number
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

_REAL = {"TGT", "SYSTEM"}
# Damaged outputs, references and repeats, which only test the annotator.
_CONTROLS = {"BAD", "BAD_REF", "REF", "CHK", "REPEAT"}
_ROWS_LOOKED_AT = 200


def _also(*more: str) -> list[frozenset[str]]:
    return [frozenset(map(names.normalise, more))]


_COLUMNS: names.Aliases = {
    "item": [*_also("sid", "segmentId"), *names.JUDGMENTS["item"]],
    "system": [*_also("sys_id"), *names.JUDGMENTS["system"]],
    "annotator": names.JUDGMENTS["annotator"],
    "value": names.JUDGMENTS["value"][:1],
    "document": _also("documentId", "doc_id"),
    "whole": _also("isCompleteDocument", "isDocumentLevelScore"),
    "from": _also("srcLang", "Input.src", "source_language"),
    "to": _also("trgLang", "Input.trg", "target_language"),
    "submitted_at": _also("timeEnd", "end_time"),
}


def _type_column(table: Table) -> int | None:
    for index, name in enumerate(table.header):
        if names.stem(name).endswith("type"):
            kinds = [cells[index].strip() for _, cells in islice(table.rows(), _ROWS_LOOKED_AT)]
            # One mistyped cell must not turn the control rows into ratings.
            unknown = sum(kind not in _REAL | _CONTROLS for kind in kinds)
            if _REAL.intersection(kinds) and unknown <= len(kinds) / 5:
                return index
    return None


def check_languages(rows: Sequence[tuple[int, str, str]], findings: Findings) -> None:
    """Of each row's number, annotator and language pair. A slip would be a criterion of its own."""
    sizes = Counter(pair for *_rest, pair in rows)
    pairs: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _number, annotator, pair in rows:
        pairs[annotator][pair] += 1
    for number, annotator, pair in rows:
        if sizes[pair] > max(2, len(rows) / 1000):
            continue
        [(usual, count)] = pairs[annotator].most_common(1)
        if count > sizes[pair]:
            findings.fault(
                number,
                gettext(
                    "the languages are {pair}, but this annotator's other rows have {usual}. "
                    "Correct the cell. If it is right, name every criterion with --criterion; "
                    "one is “score {plain}”.",
                    pair=quote(pair),
                    usual=quote(usual),
                    plain=usual,
                ),
            )


def is_export(table: Table, options: ReadOptions) -> bool:
    return _type_column(table) is not None


def to_long_table(table: Table, options: ReadOptions) -> Table:
    """Each language pair is a criterion of its own, and so are the scores of whole documents."""
    columns, kind = Columns(table, options, _COLUMNS), _type_column(table) or 0
    columns.recognise("document")
    columns.recognise()
    for role in ("item", "system", "annotator", "value"):
        if role not in columns.roles:
            raise columns.missing(role, ",".join(names.APPRAISE_ESA[:7]))
    columns.use(kind, gettext("kind of row"))

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout, summary.columns = gettext("direct assessment"), columns.summary.columns
        scores = []
        for number, cells in table.rows():
            own = dict.fromkeys(_COLUMNS, "") | {
                r: cells[at].strip() for r, at in columns.roles.items()
            }
            if (typed := cells[kind].strip()) not in _REAL | _CONTROLS:
                findings.fault(
                    number,
                    gettext(
                        "the kind of row, {cell}, is not one of {known}. Correct it.",
                        cell=quote(typed),
                        known=", ".join(sorted(_REAL | _CONTROLS)),
                    ),
                )
            elif typed in _CONTROLS or "#bad" in own["document"]:
                findings.remark(
                    number, gettext("Control rows ({kind}), left out", kind=quote(typed))
                )
            else:
                scores.append((number, own, f"{own['from']}-{own['to']}".strip("-").lower()))
        if not options.criteria:
            check_languages([(n, own["annotator"], pair) for n, own, pair in scores], findings)
        has_pairs = len({pair for *_rest, pair in scores}) > 1
        criteria = [
            ("document score" if own["whole"].lower() == "true" else "score")
            + (f" {pair}" if has_pairs else "")
            for _number, own, pair in scores
        ]
        found = list(dict.fromkeys(criteria))
        chosen = chosen_criteria(found, options, summary.file) or {name: name for name in found}
        in_time = sorted(
            zip(scores, criteria, strict=True),
            key=lambda each: parse_number(each[0][1]["submitted_at"]) or 0,
        )
        for (number, own, pair), criterion in in_time:
            item = " ".join(filter(None, [pair if has_pairs else "", own["document"], own["item"]]))
            if criterion in chosen:
                unit = [item, own["system"], own["document"]]
                yield number, [*unit, chosen[criterion], own["annotator"], own["value"]]

    # In Appraise a second row is a change of mind. A crowd worker met the output in another HIT.
    repeats = options.repeats or ("separate" if table.locate("HITId") is not None else "last")
    header = ["item", "system", "document", "criterion", "annotator", "value"]
    return long_table(table, replace(options, repeats=repeats), rows, header)
