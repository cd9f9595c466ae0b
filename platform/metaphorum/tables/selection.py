"""What options do to a table before any reader sees it: add columns, and keep some rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from metaphorum.errors import InputError
from metaphorum.tables.findings import Findings, Summary, listing, quote
from metaphorum.tables.names import composed
from metaphorum.tables.nested import cell_of, follow, parse_nested, steps_of
from metaphorum.tables.numbers import parse_number
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

# Gives a row's value: a text, or whatever a path leads to.
_Getter = Callable[[list[str]], object]


def selected(table: Table) -> Table:
    table = _with_named_columns(table)
    return _kept_rows(table) if table.options.where else table


def _with_named_columns(table: Table) -> Table:
    """A column for each path, and for each key such as `doc+segment`, that an option names."""
    getters = {
        name: getter
        for name in table.options.named_columns
        if name not in table.header
        and (getter := _path(table, name) or _joined(table, name))
        and any(getter(cells) is not None for _, cells in table.rows())
    }

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        for number, cells in table.rows():
            values = {name: getter(cells) for name, getter in getters.items()}
            for name, value in values.items():
                if isinstance(value, list | dict):
                    findings.note_nested(name)
            yield number, [*cells, *map(cell_of, values.values())]

    return table.derive([*table.header, *getters], rows) if getters else table


def _path(table: Table, name: str) -> _Getter | None:
    for column in sorted(filter(name.startswith, table.header), key=len, reverse=True):
        if steps := steps_of(name.removeprefix(column)):
            index = table.header.index(column)
            return lambda cells: follow(parse_nested(cells[index]), *steps)
    return None


def _joined(table: Table, name: str) -> _Getter | None:
    parts = name.split("+")
    indexes = [index for part in parts if (index := table.locate(part)) is not None]
    if len(indexes) < max(len(parts), 2):
        return None
    return lambda cells: " ".join(cells[index].strip() for index in indexes).strip()


def _plain(cell: str) -> str | float:
    """3.0 is 3, and a spreadsheet's TRUE is JSON's true. Long numbers are keys, and stay exact."""
    cell = composed(cell.strip())
    if len(cell) < 16 and (number := parse_number(cell)) is not None:
        return number
    return cell.lower() if cell.lower() in ("true", "false") else cell


def _kept_rows(table: Table) -> Table:
    """Several values for one column are alternatives, and every column must fit."""
    conditions: dict[tuple[int, bool], set[str | float]] = defaultdict(set)
    for column, is_equal, value in table.options.where:
        index = table.require(column)
        conditions[index, is_equal].add(_plain(value))
        if is_equal and all(_plain(cells[index]) != _plain(value) for _, cells in table.rows()):
            raise InputError(
                gettext(
                    "No row of {file} has {value} in {column}. It has {known}.",
                    file=table.summary.file,
                    value=quote(value),
                    column=quote(column),
                    known=listing({cells[index]: None for _, cells in table.rows()}),
                )
            )

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        for number, cells in table.rows():
            if all(
                (_plain(cells[index]) in values) == is_equal
                for (index, is_equal), values in conditions.items()
            ):
                yield number, cells
            else:
                findings.remark(number, gettext("Rows left out by --where"))

    kept = table.derive(table.header, rows)
    if not kept.row_count:
        raise InputError(gettext("No row of {file} fits every --where.", file=table.summary.file))
    return kept
