"""Tables of scores: a row for each, a column for each metric, or one for each metric and system."""

import re
from collections.abc import Iterable, Iterator

from metaphorum.errors import InputError
from metaphorum.tables import names
from metaphorum.tables.columns import Columns, Reading, as_table, check_names
from metaphorum.tables.findings import Findings, listing, quote
from metaphorum.tables.generations import plain_scores
from metaphorum.tables.numbers import MISSING, choose_decimal, missing_test, parse_number
from metaphorum.tables.opening import Source
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.outputs import systems_in_header
from metaphorum.tables.records import ScoreRecord
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

# A column of scores, its metric, and its system if the name gives one.
_ScoreColumn = tuple[int, str, str]


def read_scores(
    source: Source | Table, options: ReadOptions | None = None, *, systems: Iterable[str] = ()
) -> Reading[ScoreRecord]:
    """`systems` are names that may be part of a column's name, as in `fluency_free`."""
    table, options = as_table(source, options)
    table, options = plain_scores(table, options)
    columns = Columns(table, options, names.SCORES)
    check_names("--system", options.systems)
    check_names("--metric", options.metrics)
    score_columns = _find_scores(columns, systems)
    has_systems = any(system for _, _, system in score_columns)
    only_system = next(iter(options.systems)) if len(options.systems) == 1 else ""
    if len(options.systems) > 1 and not has_systems:
        raise InputError(
            gettext(
                "No column of {file} is named after a metric and one of these systems, as in "
                "fluency_free. For a file of one system, give --system once.",
                file=table.summary.file,
            )
        )
    read_system = columns.name_reader("system", only_system)
    read_metric = columns.name_reader("metric")
    read_rank = columns.rank_reader()
    if "item" not in columns.roles and {"system", "metric"} & set(columns.roles):
        raise columns.missing("item", "item,system,bleu")
    read_key = columns.key_reader("item") if "item" in columns.roles else None
    if read_key is None:
        columns.key_by_position()
    score_cells = ((n, cells[index]) for n, cells in table.rows() for index, _, _ in score_columns)
    decimal = choose_decimal(score_cells, options.decimal, table.summary.separator)
    if decimal == "comma":
        columns.summary.notes.append(gettext("Commas in numbers were read as decimal marks."))
    is_missing = missing_test([*MISSING, *options.missing, ""])
    chosen = _chosen_rows(columns)

    def records(findings: Findings) -> Iterator[ScoreRecord]:
        first_rows: dict[int, int] = {}
        for position, (number, cells) in enumerate(table.rows(), 1):
            key = (
                read_key(number, cells, findings) if read_key else f"{options.key_prefix}{position}"
            )
            system = read_system(number, cells, findings)
            rank = read_rank(number, cells, findings)
            metric = read_metric(number, cells, findings)
            if chosen:
                if metric not in chosen:
                    findings.remark(number, gettext("Rows of other metrics, left out"))
                    continue
                metric = chosen[metric]
            first_row = first_rows.setdefault(hash((key, system, rank, metric)), number)
            if first_row != number:
                findings.fault(
                    number,
                    gettext(
                        "item {key} was already scored in row {first_row}. Remove one row, or "
                        "tell them apart with the columns “system” and “rank”.",
                        key=quote(key),
                        first_row=first_row,
                    ),
                )
                continue
            for index, own_metric, own_system in score_columns:
                if is_missing(cells[index]):
                    findings.remark(number, gettext("Cells with no score"))
                elif (value := parse_number(cells[index], decimal)) is None:
                    findings.fault(
                        number,
                        gettext(
                            "{cell} in {column} is not a number. Correct it, or choose the "
                            "columns of scores with --metric.",
                            cell=quote(cells[index]),
                            column=quote(table.header[index]),
                        ),
                    )
                else:
                    yield ScoreRecord(key, own_system or system, rank, metric or own_metric, value)

    return Reading(columns, records)


def _find_scores(columns: Columns, known_systems: Iterable[str]) -> list[_ScoreColumn]:
    table, options, roles = columns.table, columns.options, columns.roles
    columns.recognise("item", "system", "rank", "metric")
    if "metric" in roles:
        columns.recognise("value")
        if "value" not in roles:
            raise columns.missing("value", "item,system,metric,value")
    if "value" in roles:
        return [(roles["value"], next(iter(options.metrics), table.header[roles["value"]]), "")]
    chosen = {table.require(column or name): name for name, column in options.metrics.items()}
    named = chosen or {index: table.header[index] for index in _numeric(columns)}
    systems = [*options.systems] or [*known_systems, *systems_in_header(table.header)]
    found = [
        (index, *_split_name(name, [] if "system" in roles else systems))
        for index, name in named.items()
    ]
    if any(system for _, _, system in found):
        found = [column for column in found if column[2]]
        columns.summary.layout = gettext("a column for each metric and system")
    if not found:
        raise InputError(
            gettext(
                "{file} has no column of numbers. Give each metric a column, or name one with "
                "--metric COLUMN. If the file has no header, name its columns with --columns.",
                file=table.summary.file,
            )
        )
    check_names(gettext("the header"), {metric: "" for _, metric, _ in found})
    columns.wide["metric"] = {named[index]: table.header[index] for index, _, _ in found}
    for index, metric, system in found:
        columns.use(
            index,
            gettext("metric {metric}", metric=quote(metric))
            + (gettext(" of {system}", system=quote(system)) if system else ""),
        )
    return found


def _chosen_rows(columns: Columns) -> dict[str, str]:
    """Where a column names each row's metric: those that --metric asks for, with their names."""
    index, asked = columns.roles.get("metric"), columns.options.metrics
    if index is None or not asked:
        return {}
    chosen = {theirs or name: name for name, theirs in asked.items()}
    found = {cells[index].strip(): None for _, cells in columns.table.rows()}
    if unknown := chosen.keys() - found:
        raise InputError(
            gettext(
                "{file} has no metric {name}. It has {known}.",
                file=columns.summary.file,
                name=quote(min(unknown)),
                known=listing(found, 30),
            )
        )
    return chosen


def _numeric(columns: Columns) -> list[int]:
    """Columns that are mostly numbers, so that a slip in one is reported and not passed over."""
    header = columns.table.header
    balance = {i: 0 for i in columns.free_and_named() if names.stem(header[i]) not in names.TEXTS}
    for _, cells in columns.table.rows():
        for index, lead in balance.items():
            if (
                abs(lead) < 100
                and (cell := cells[index].strip())
                and cell.casefold() not in MISSING
            ):
                balance[index] += -1 if parse_number(cell) is None else 2
    return [i for i, lead in balance.items() if lead > 0 and parse_number(header[i]) is None]


def _split_name(name: str, systems: list[str]) -> tuple[str, str]:
    for system in sorted(systems, key=len, reverse=True):
        own = re.escape(system)
        if found := re.fullmatch(rf"(.+?)[ _.:-]+{own}|{own}[ _.:-]+(.+)", name[:500], re.I):
            return found[1] or found[2], system
    return name, ""
