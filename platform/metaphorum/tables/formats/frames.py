"""pandas DataFrames, as the table that a clean file of the same data would hold."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any

import numpy as np
import pandas as pd

from metaphorum.errors import InputError
from metaphorum.tables import names
from metaphorum.tables.findings import quote
from metaphorum.tables.formats.parquet import write_parquet
from metaphorum.tables.header import name_columns
from metaphorum.wording import gettext

_KEYS = names.names_of(names.JUDGMENTS, "item", "input") | {"tuple", "winner"}
_ANNOTATORS = names.names_of(names.JUDGMENTS, "annotator")
_AXES = names.names_of(names.JUDGMENTS, "item", "system", "criterion", "annotator") | {"metric"}
_TOTALS = {"all", "total", "sum", "mean", "average", "avg", "median", "sd", "std", "count"}
_JOINED_LATER = _AXES | _TOTALS | {"", "input", "text", "prompt", "output", "document", "rank"}


def write_frame(stream: IO[bytes], frame: pd.DataFrame, cells_are: str = "value") -> None:
    """As Parquet. `cells_are` names the cells of a pivot table, which has no name for them."""
    write_parquet(stream, *table_of(frame, cells_are))


def table_of(
    frame: pd.DataFrame, cells_are: str = "value"
) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """The header, with the index in front, and rows of `plain` values."""
    frame = _unpivoted(_with_named_index(frame), cells_are)
    header = [_label(label) for label in frame.columns]
    columns = [frame.iloc[:, place] for place in range(len(header))]
    for level, name in reversed(list(enumerate(frame.index.names))):
        labels = frame.index.get_level_values(level)
        if name is None:
            continue
        # `set_index(…, drop=False)` leaves the column in both places.
        if name in header and pd.Index(columns[header.index(name)]).equals(labels):
            continue
        header.insert(0, _label(name))
        columns.insert(0, labels)
    header = name_columns(header)
    return header, zip(*map(plain_column, header, map(_values, columns)), strict=True)


def plain_column(name: str, values: Any) -> Iterator[Any]:
    try:
        yield from (value if type(value) is str else plain(value) for value in values)
    except UnicodeDecodeError:
        raise InputError(
            gettext(
                "The column {name} holds binary data that is not UTF-8 text. Decode it, or leave "
                "it out.",
                name=quote(name),
            )
        ) from None


def plain(value: Any) -> Any:
    """As JSON holds it. One gap turns a column's whole numbers into floats, so 3.0 is 3."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, np.float32 | np.float16):
        # Its shortest digits, as 0.1 would otherwise become 0.10000000149.
        value = float(str(value))
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return int(value) if value.is_integer() and abs(value) < 2**53 else float(value)
    if isinstance(value, Mapping):
        return {_label(key): plain(own) for key, own in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return list(map(plain, value))
    return _plain_scalar(value)


def _plain_scalar(value: Any) -> Any:
    if pd.isna(value) is True:
        return None
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, timedelta | np.timedelta64):
        return plain(pd.Timedelta(value).total_seconds())
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    return plain(value.item()) if isinstance(value, np.generic | np.ndarray) else str(value)


def _values(column: pd.Series | pd.Index) -> Any:
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    if dtype in (np.float32, np.float16):
        return column.to_numpy(dtype=dtype, na_value=np.nan)
    return column.tolist()


def _label(label: Any) -> str:
    """Several levels are joined, as in fluency_rater1."""
    parts = map(plain, label if isinstance(label, tuple) else [label])
    return "_".join(str(part) for part in parts if part not in (None, ""))


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A level that has no name gets the one that `reset_index` gives, unless it numbers rows."""
    named = [*frame.columns, *frame.columns.names, *frame.index.names]
    has_key = any(names.stem(_label(name)) in _KEYS for name in named)
    chosen = list(frame.index.names)
    for level in (level for level, name in enumerate(frame.index.names) if name is None):
        labels = frame.index.get_level_values(level)
        if pd.api.types.is_integer_dtype(labels):
            # Filtering, sorting and joining frames all leave their old row numbers behind.
            if has_key or labels.is_unique:
                continue
        elif {names.stem(re.sub(r"\d+$", "", str(one))) for one in labels.unique()} <= _ANNOTATORS:
            chosen[level] = "annotator"
            continue
        chosen[level] = f"level_{level}" if "index" in chosen else "index"
    return frame.rename_axis(index=chosen)


def _unpivoted(frame: pd.DataFrame, cells_are: str) -> pd.DataFrame:
    """A pivot table says what its columns stand for, which a file of it would leave to a guess."""
    levels = [n for n, name in enumerate(frame.columns.names) if names.stem(_label(name)) in _AXES]
    labels = {
        names.stem(_label(label)) for n in levels for label in frame.columns.get_level_values(n)
    }
    # Columns keep the level's name when others join them, such as the item after `reset_index`.
    is_mixed = labels & _JOINED_LATER
    if not levels or is_mixed or None in frame.index.names or not frame.columns.is_unique:
        return frame
    long = frame.stack(levels)
    return (long.to_frame(cells_are) if isinstance(long, pd.Series) else long).dropna(how="all")
