"""Writing Parquet, with a type for each column."""

import json
import pickle
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.wording import gettext


class _Json(str):
    """The text of a list or an object."""


_GROUP_ROWS = 20_000
_TYPES = {
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({datetime}): pa.timestamp("us", "UTC"),
    frozenset({_Json}): pa.json_(),
}


def write_parquet(stream: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A column of numbers, flags, times or nested data has that type, and any other is text."""
    kinds: list[set[type]] = [set() for _name in header]
    remaining, groups = iter(rows), 0
    # The last row can still change a column's type, so the rows are set aside until it is known.
    with SpooledTemporaryFile(20 * limits.MEGABYTE) as aside:
        while group := list(islice(remaining, _GROUP_ROWS)):
            columns = [list(map(_storable, column)) for column in zip(*group, strict=True)]
            for own, column in zip(kinds, columns, strict=True):
                own.update(map(type, column))
            pickle.dump(columns, aside)
            groups += 1
        types = [_TYPES.get(frozenset(own - {type(None)}), pa.string()) for own in kinds]
        schema = pa.schema(zip(header, types, strict=True))
        aside.seek(0)
        with pq.ParquetWriter(stream, schema) as writer:
            for _group in range(groups):
                arrays = list(map(_array, header, pickle.load(aside), types))
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _storable(value: Any) -> Any:
    if value is None or type(value) in (str, bool):
        return value
    if isinstance(value, datetime) and value.tzinfo:
        return value
    if isinstance(value, dict | list | tuple):
        return _Json(json.dumps(value, ensure_ascii=False, default=str))
    if hasattr(value, "item"):  # A NumPy scalar.
        value = value.item()
    if isinstance(value, float):
        return None if value != value else value
    # A longer number would lose digits beside a float, and is an identifier anyway.
    return value if isinstance(value, int) and abs(value) < 2**53 else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _array(name: str, values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        values = [own if own is None or type(own) is str else _text(own) for own in values]
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:
        raise InputError(
            gettext(
                "The column “{name}” holds half of a character (a lone \\ud800-\\udfff). Remove "
                "it.",
                name=name,
            )
        ) from None
