"""Reading the cells around an answer: who gave it, to what, and when."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import islice
from operator import itemgetter
from typing import Any

from metaphorum.tables.columns import CellReader, Columns
from metaphorum.tables.findings import Findings, IgnoredFindings, quote
from metaphorum.tables.judgments.layouts import AnswerColumn
from metaphorum.tables.names import normalise
from metaphorum.tables.numbers import FLAGS, parse_amount, parse_number
from metaphorum.tables.records import JUDGMENT_STATUSES, JudgmentRecord
from metaphorum.tables.table import Row
from metaphorum.text import trimmed
from metaphorum.wording import gettext

# Makes one pass through the table, giving each answer as typed, with its row's number.
Answers = Callable[[Findings], Iterator[tuple[int, JudgmentRecord]]]

STATUSES = {status: status for status in (*JUDGMENT_STATUSES, "rejected")}
STATUSES |= dict.fromkeys(
    ("approved", "accepted", "submitted", "awaiting review", "done", "complete", "completed", "ok"),
    "counted",
)
STATUSES |= dict.fromkeys(("returned", "timed-out"), "rejected")
_SPREADSHEET_TIME = re.compile(
    r"(\d{4}(?=[/-])|\d\d?(?=\.))[/.-](\d\d?)[/.-](\d{4}|\d\d?)(?: (\d\d?)(:\d\d(?::\d\d)?))?"
)
_COMBINATIONS_KEPT = 50_000
_TOTALS = {
    "total",
    "totals",
    "sum",
    "mean",
    "average",
    "avg",
    "合计",
    "总计",
    "平均",
    "平均分",
    "平均值",
}
_BESIDE_TOTALS = {"sd", "std", "stdev", "variance", "median", "min", "max", "count", "n", "标准差"}
_LONGEST_FOOTER = 8


def values_in(columns: Columns, layout: list[AnswerColumn]) -> Iterator[tuple[int, str, str]]:
    """The row, criterion and value of each answer that applies, without reading who gave it."""
    roles, ignored = columns.roles, IgnoredFindings(columns.summary)
    read_criterion = columns.name_reader("criterion", "label")
    status, applicable = roles.get("status"), roles.get("applicable")
    for number, cells in _without_footer(columns, ignored):
        if status is not None and STATUSES.get(cells[status].strip().casefold()) == "rejected":
            continue
        if applicable is not None and FLAGS.get(cells[applicable].strip().casefold()) is False:
            continue
        criterion = read_criterion(number, cells, ignored)
        for column in layout:
            if applicable is not None or cells[column.index].strip():
                yield number, column.criterion or criterion, cells[column.index]


def answers_in(columns: Columns, layout: list[AnswerColumn]) -> Answers:
    roles = columns.roles
    is_long = "value" in roles
    item_reader = _item_reader(columns, layout)
    read_system = _system_reader(columns)
    read_rank = columns.rank_reader()
    read_criterion = columns.name_reader("criterion", "label")
    # Only a matrix with a row for each annotator may leave them unnamed.
    read_annotator: CellReader[str] = lambda number, cells, findings: f"row {number}"  # noqa: E731
    if "annotator" in roles:
        read_annotator = columns.key_reader("annotator")
    read_beside = {
        index: columns.key_reader("annotator", index)
        for column in layout
        if (index := column.given_by) is not None
    }
    read_unit = columns.key_reader("unit") if "unit" in roles else None
    named = [roles[role] for role in ("system", "rank", "criterion", "annotator") if role in roles]
    name_cells = itemgetter(*named) if named else lambda cells: None
    is_by_row = "annotator" not in roles and not layout[0].annotator
    kept = 0 if is_by_row else _COMBINATIONS_KEPT
    details = _detail_readers(columns)
    defaults = list(JudgmentRecord._field_defaults.values())
    applicable, document = map(
        list(JudgmentRecord._field_defaults).index, ("applicable", "document")
    )

    def answers(findings: Findings) -> Iterator[tuple[int, JudgmentRecord]]:
        read_item = item_reader()
        # The same few names come again and again, so each combination is read once.
        known: dict[object, tuple[str, int, str, str]] = {}
        documents: dict[str, str] = {}
        for number, cells in _without_footer(columns, findings):
            item = read_item(number, cells, findings)
            if (names := known.get(typed := name_cells(cells))) is None:
                names = (
                    read_system(number, cells, findings),
                    read_rank(number, cells, findings),
                    read_criterion(number, cells, findings),
                    read_annotator(number, cells, findings),
                )
                if len(known) < kept and not findings.has_faults:
                    known[typed] = names
            system, rank, criterion, annotator = names
            unit = read_unit(number, cells, findings) if read_unit else ""
            rest = defaults.copy()
            for place, read in details:
                rest[place] = read(number, cells, findings)
            if (own := rest[document]) and documents.setdefault(item, own) != own:
                findings.fault(
                    number,
                    gettext(
                        "item {item} is in two documents, {first} and {second}. If the numbers "
                        "start again in each document, give each item a key of its own.",
                        item=quote(item),
                        first=quote(documents[item]),
                        second=quote(own),
                    ),
                )
            for column in layout:
                value = cells[column.index]
                if not value.strip() and rest[applicable] and "applicable" not in roles:
                    if is_long:
                        findings.remark(
                            number, gettext("Rows left out because they hold no answer")
                        )
                    continue
                own_item = columns.options.key_prefix + column.item if column.item else item
                if column.given_by is not None:
                    annotator = read_beside[column.given_by](number, cells, findings)
                question = (column.criterion or criterion, column.annotator or annotator)
                own_unit = unit or unit_of(own_item, system, rank)
                fields = (own_item, system, rank, *question, value, own_unit, *rest)
                yield number, JudgmentRecord._make(fields)

    return answers


def unit_of(item: str, system: str, rank: int) -> str:
    """A unit's key in a table that has no column for it."""
    name = item.replace("|", "||")
    return f"{name} | {system} | {rank}" if system or rank > 1 else name


def _constant(value: str) -> CellReader[str]:
    return lambda number, cells, findings: value


def _without_footer(columns: Columns, findings: Findings) -> Iterator[Row]:
    """A sheet may end in rows such as “Mean” and “SD”."""
    rows = columns.table.rows()
    yield from islice(rows, max(columns.table.row_count - _LONGEST_FOOTER, 0))
    last = list(rows)
    titles = [_title_of(columns, cells) for _, cells in last]
    end = len(last)
    while end and titles[end - 1] in _TOTALS | _BESIDE_TOTALS:
        end -= 1
    if _TOTALS.isdisjoint(titles[end:]):
        end = len(last)
    yield from last[:end]
    for number, _ in last[end:]:
        findings.remark(number, gettext("Rows of totals, left out"))


def _title_of(columns: Columns, cells: list[str]) -> str:
    """Empty for a row that names an annotator elsewhere."""
    annotator = columns.roles.get("annotator")
    return "" if annotator and cells[annotator].strip() else normalise(cells[0])


def _system_reader(columns: Columns) -> CellReader[str]:
    index = columns.roles.get("system")
    if index is None:
        return _constant("")
    read = columns.name_reader("system")
    # A labelling round's export has the column, and no systems.
    if not any(cells[index].strip() for _, cells in columns.table.rows()):
        return _constant("")
    return read


def _item_reader(columns: Columns, layout: list[AnswerColumn]) -> Callable[[], CellReader[str]]:
    """Makes a reader of item keys for one pass through the table."""
    roles = columns.roles
    if "item" in roles or layout[0].item:
        read_key = columns.key_reader("item") if "item" in roles else _constant("")
        return lambda: read_key
    # Where a unit takes several rows, only its text can say which rows belong together.
    spans_rows = bool({"annotator", "criterion", "system"} & set(roles))
    text = roles.get("input", roles.get("output"))
    if spans_rows and text is None:
        raise columns.missing("item", "item,annotator,value")
    columns.key_by_position(gettext("distinct text") if spans_rows else gettext("row"))

    def fresh_reader() -> CellReader[str]:
        positions: dict[str | int, int] = {}

        def read(number: int, cells: list[str], findings: Findings) -> str:
            identity: str | int = number
            if spans_rows and text is not None and not (identity := trimmed(cells[text])):
                findings.fault(
                    number,
                    gettext(
                        "the text is empty, and no column holds a key, so its item is not known. "
                        "Fill it in; a merged cell holds its text in the first row only."
                    ),
                )
            position = positions.setdefault(identity, len(positions) + 1)
            return f"{columns.options.key_prefix}{position}"

        return read

    return fresh_reader


def _detail_readers(columns: Columns) -> list[tuple[int, CellReader[Any]]]:
    """A reader for each optional column that the table has, with its place among the details."""
    parsers: dict[str, Callable[[str], Any]] = {
        "status": lambda cell: STATUSES.get(cell.casefold()),
        "guidelines_version": _parse_version,
        "submitted_at": _parse_time,
        "seconds": parse_amount,
        "simulated": lambda cell: FLAGS.get(cell.casefold()),
        "applicable": lambda cell: FLAGS.get(cell.casefold()),
        "document": str,
        "adaptive_labelling": str,
    }
    return [
        (place, _detail_reader(role, columns.roles[role], parsers[role], default))
        if role in parsers
        else (place, columns.text_reader(role))
        for place, (role, default) in enumerate(JudgmentRecord._field_defaults.items())
        if role in columns.roles
    ]


def _detail_reader(
    role: str, index: int, parse: Callable[[str], Any], default: Any
) -> CellReader[Any]:
    def read(number: int, cells: list[str], findings: Findings) -> Any:
        if not (cell := cells[index].strip()):
            return default
        if (value := parse(cell)) is not None:
            return value
        if default is None:
            findings.remark(
                number, gettext("Cells of “{role}” that could not be read, left blank", role=role)
            )
        else:
            # These columns decide whether an answer counts, so they are never guessed.
            known = (
                ", ".join([*JUDGMENT_STATUSES, "rejected"]) if role == "status" else "true, false"
            )
            findings.fault(
                number,
                gettext(
                    "{cell} in “{role}” is not one of {known}. Correct it. Or keep the rows that "
                    "count with --where, and then ignore the column with --map {role}=",
                    cell=quote(cell),
                    role=role,
                    known=known,
                ),
            )
        return default

    return read


def _parse_version(cell: str) -> int | None:
    number = parse_number(cell)
    return int(number) if number is not None and number.is_integer() and 0 <= number < 1e6 else None


def _parse_time(cell: str) -> datetime | None:
    """ISO 8601, or a spreadsheet's form that leaves no doubt. 3/4/2024 could be either month."""
    if found := _SPREADSHEET_TIME.fullmatch(cell):
        first, month, last, hour, rest = found.groups()
        year, day = (first, last) if len(first) == 4 else (last, first)
        cell = f"{year}-{month:0>2}-{day:0>2}T{hour or 0:0>2}{rest or ':00'}"
    try:
        moment = datetime.fromisoformat(cell)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
