"""From Python's values to what the commands and the API take: files, and options as text."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from metaphorum.errors import InputError
from metaphorum.tables.formats.frames import plain, write_frame

TableLike: TypeAlias = pd.DataFrame | pd.Series | list[dict[str, Any]] | str | PathLike[str]

# The options whose one value has several parts.
_JOINED_BY = {"columns": ",", "order": ",", "pair": ",", "scale": "-"}


def as_file(table: TableLike, path: Path, cells_are: str = "value") -> Path:
    """A file that exists already, or else `path`, where the table is then saved."""
    if isinstance(table, str | PathLike):
        return Path(table).expanduser()
    if isinstance(table, pd.Series):
        table = table.to_frame(cells_are if table.name is None else table.name)
    elif isinstance(table, list) and all(isinstance(row, Mapping) for row in table):
        table = pd.DataFrame(table, dtype=object)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            "A table is a pandas DataFrame, a list of dictionaries or the path of a file, not a "
            f"{type(table).__module__}.{type(table).__name__}."
        )
    with path.open("wb") as stream:
        write_frame(stream, table, cells_are)
    return path


def as_texts(option: str, value: Any) -> list[str]:
    """What would follow each use of the option in a command. A dictionary gives NAME=VALUE."""
    if isinstance(value, Mapping):
        return [
            f"{_text(name)}={text}" for name, own in value.items() for text in as_texts(option, own)
        ]
    if not _has_parts(value):
        return [_text(value)]
    parts = list(value)
    if option in _JOINED_BY and parts and not any(map(_has_parts, parts)):
        if option == "order" and len(parts) > 1:
            parts = ['"{}"'.format(_text(word).replace('"', '""')) for word in parts]
        is_joined = option == "pair" and all("," in str(part) for part in parts)
        return parts if is_joined else [_JOINED_BY[option].join(map(_text, parts))]
    return [text for part in parts for text in as_texts(option, part)]


def _has_parts(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _text(value: Any) -> str:
    """As the same value reads in a cell."""
    value = plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
