"""A table with a row for each span. One person's rows about one text are one answer."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from metaphorum.tables import limits, names
from metaphorum.tables.columns import Columns
from metaphorum.tables.findings import Findings, Summary, quote
from metaphorum.tables.header import name_columns
from metaphorum.tables.judgments.offsets import beyond
from metaphorum.tables.judgments.unfolding import SPANS, chosen_criteria, long_table
from metaphorum.tables.marks import OMISSION, Span, format_spans
from metaphorum.tables.numbers import MISSING, parse_number
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

# A row's number, its cells, and its span: None where it says that there is nothing to mark.
SpanRows = Callable[[Findings], Iterator[tuple[int, list[str], Span | None]]]

NO_ERROR = "noerror"
_TEXT_ROLES = ("item", "system", "rank", "unit")


def is_export(table: Table, options: ReadOptions) -> bool:
    """Ratings may have `start` and `end` too: times, or the place of the word that was rated."""
    stems = list(map(names.stem, table.header))

    def place(*roles: str) -> int | None:
        if mapped := options.mapping.get(roles[0]):
            return table.locate(mapped)
        known = names.names_of(names.SPANS, *roles)
        return next((at for at, name in enumerate(stems) if name in known), None)

    start, end, text = place("start"), place("end"), place("item", "output", "input")
    if start is None or end is None or options.mapping.get("value"):
        return False
    if "start" in options.mapping or None not in (place("category"), place("severity")):
        return True
    if text is None or names.RATINGS & set(stems):
        return False
    if place("output") is None and place("input") is None and "category" not in stems:
        return False
    places = {(cells[text], cells[start], cells[end]) for _number, cells in table.rows()}
    starts = {start for _text, start, _end in places}
    given = {each for each in starts if not _is_blank(each)}
    varies = given != starts or len(places) > len({text for text, _start, _end in places})
    return bool(given) and None not in map(_offset, given) and (varies or "category" in stems)


def to_long_table(table: Table, options: ReadOptions) -> Table:
    columns = Columns(table, options, names.SPANS)
    columns.recognise()
    roles = columns.roles
    text_at = roles.get("output", None if "system" in roles else roles.get("input"))

    def rows(findings: Findings) -> Iterator[tuple[int, list[str], Span | None]]:
        for number, cells in table.rows():
            start, end, *labels, prefilled = (
                cells[roles[role]].strip() if role in roles else "" for role in names.OF_A_SPAN
            )
            if prefilled:
                findings.remark(
                    number,
                    gettext("Spans that were pre-filled, which can make annotators agree more"),
                )
            span = _span(start, end, labels, number, findings)
            if span and text_at is not None and (fault := beyond(span.end or 0, cells[text_at])):
                findings.fault(number, fault)
            yield number, cells, span

    return folded(columns, rows, gettext("a row for each span"), text_at)


def _is_blank(cell: str) -> bool:
    return not cell.strip() or cell.strip().casefold() in MISSING


def _offset(cell: str) -> int | None:
    number = parse_number(cell)
    if number is None or not number.is_integer() or not 0 <= number <= limits.CELL_CHARACTERS:
        return None
    return int(number)


def _span(start: str, end: str, labels: list[str], number: int, findings: Findings) -> Span | None:
    category, severity, _note = labels
    if not (_is_blank(start) and _is_blank(end)):
        first, last = _offset(start), _offset(end)
        if first is not None and last is not None and first <= last:
            return Span(first, last, *labels)
        findings.fault(
            number,
            gettext(
                "{start} to {end} is no span. Give two whole numbers from 0 up, the smaller first, "
                "or leave both empty.",
                start=quote(start),
                end=quote(end),
            ),
        )
    elif not _is_blank(category) and names.normalise(category) != NO_ERROR:
        return Span(None, None, *labels)
    elif not _is_blank(severity) and names.normalise(severity) != NO_ERROR:
        findings.remark(
            number,
            gettext(
                "Rows with only a severity, taken as nothing marked; an omission needs a category"
            ),
        )
    return None


def folded(columns: Columns, spans_in: SpanRows, layout: str, text_at: int | None) -> Table:
    """The table with a row for each answer. Columns that describe the text stay as they are."""
    table, options, roles = columns.table, columns.options, columns.roles
    of_spans = {roles[role] for role in roles.keys() - names.JUDGMENTS.keys()}
    kept = [index for index in range(len(table.header)) if index not in of_spans]
    naming = _TEXT_ROLES if roles.keys() & {"item", "unit"} else (*_TEXT_ROLES, "input", "output")
    of_text = [roles[role] for role in naming if role in roles]
    of_answer = [roles[role] for role in ("criterion", "annotator", "status") if role in roles]

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout, summary.columns = layout, columns.summary.columns
        texts: dict[tuple[str, ...], str] = {}
        answers: dict[tuple[tuple[str, ...], ...], tuple[int, list[str], list[Span]]] = {}
        for number, cells, span in spans_in(findings):
            text, who = (tuple(cells[at].strip() for at in each) for each in (of_text, of_answer))
            own = "" if text_at is None else cells[text_at]
            if own and texts.setdefault(text, own).rstrip() != own.rstrip():
                findings.fault(
                    number,
                    gettext(
                        "an earlier row has another text for this item and system, so their "
                        "offsets cannot be compared. Give each its own item, system or rank."
                    ),
                )
            spans = answers.setdefault((text, who), (number, cells, []))[2]
            if span:
                spans.append(span)

        def criterion(cells: list[str]) -> str:
            return cells[roles["criterion"]].strip() if "criterion" in roles else SPANS

        found = list({criterion(cells): None for _number, cells, _spans in answers.values()})
        chosen = chosen_criteria(found, options, summary.file) or {name: name for name in found}
        with_categories = {
            criterion(cells)
            for _number, cells, spans in answers.values()
            if any(s.category and (s.category != OMISSION or not s.is_omission) for s in spans)
        }
        for (text, _who), (number, cells, spans) in answers.items():
            if (name := criterion(cells)) in chosen:
                if text_at is not None:
                    cells[text_at] = texts.get(text, "")
                if name not in with_categories:
                    spans = [span._replace(category="") for span in spans]
                yield number, [*(cells[at] for at in kept), chosen[name], format_spans(spans)]

    header = name_columns([*(table.header[at] for at in kept), "criterion", "value"])
    mapping = {role: table.header[roles[role]] if role in roles else "" for role in names.JUDGMENTS}
    mapping |= {"criterion": header[-2], "value": header[-1]}
    long = long_table(table, options, rows, header)
    long.options = replace(long.options, mapping=mapping, annotators=options.annotators)
    return long
