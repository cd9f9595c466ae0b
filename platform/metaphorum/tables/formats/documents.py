"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from metaphorum.conversations import is_conversation
from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.tables.findings import Findings, listing
from metaphorum.tables.formats.decoding import Text
from metaphorum.tables.table import Row
from metaphorum.wording import gettext

Record = tuple[int, Any]

_SPACE = re.compile(r"\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LIST_NAMES = ("results", "data", "items", "rows", "records")


def is_json_lines(text: Text) -> bool:
    """Whether the first line is a whole record, and not the file's only value."""
    lines = (line for line in text.lines() if line.strip())
    try:
        first = json.loads(next(lines, ""))
    except (ValueError, RecursionError, InputError):
        return False
    if next(lines, None) is not None:
        return isinstance(first, dict | list)
    return isinstance(first, dict) and not any(isinstance(v, dict | list) for v in first.values())


def read_json_lines(text: Text, findings: Findings) -> Iterator[Record]:
    for number, line in enumerate(text.lines(), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                findings.fault(
                    number,
                    gettext("this is not valid JSON ({cause}). Correct it.", cause=_cause(error)),
                )


def read_json(text: Text, name: str) -> Iterator[Record]:
    if text.size > limits.JSON_BYTES:
        raise InputError(
            gettext(
                "{name} is over the limit of {limit} MB for one JSON document. Save it as JSON "
                "Lines or CSV.",
                name=name,
                limit=limits.JSON_BYTES // limits.MEGABYTE,
            )
        )
    document = text.whole()
    start = _skip_space(document, 0)
    try:
        if document.startswith("[", start):
            yield from enumerate(_array(document, start), 1)
        else:
            yield from enumerate(_records_in(json.loads(document), name), 1)
    except (ValueError, RecursionError) as error:
        line = (
            gettext(" at line {line}", line=error.lineno)
            if isinstance(error, json.JSONDecodeError)
            else ""
        )
        raise InputError(
            gettext(
                "{name} is not valid JSON{line} ({cause}). Correct it, or name another format "
                "with --input-format.",
                name=name,
                line=line,
                cause=_cause(error),
            )
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return gettext(
            "{cause} at column {column}", cause=error.msg.removesuffix(" at"), column=error.colno
        )
    return (
        gettext("it is nested too deeply")
        if isinstance(error, RecursionError)
        else gettext("a number is too long")
    )


def _skip_space(document: str, position: int) -> int:
    space = _SPACE.match(document, position)
    return space.end() if space else position


def _array(document: str, start: int) -> Iterator[Any]:
    """One element at a time: a million records at once would take a gigabyte."""
    decode = json.JSONDecoder().raw_decode
    position = _skip_space(document, start + 1)
    while not document.startswith("]", position):
        value, position = decode(document, position)
        yield value
        position = _skip_space(document, position)
        if document.startswith(",", position):
            position = _skip_space(document, position + 1)
        elif not document.startswith("]", position):
            raise json.JSONDecodeError("Expecting ',' or ']'", document, position)
    if _skip_space(document, position + 1) < len(document):
        raise json.JSONDecodeError("Extra data", document, position + 1)


def _records_in(document: Any, name: str) -> Iterable[Any]:
    """The records of an object: a list that it wraps, a list for each column, or itself."""
    if not isinstance(document, dict):
        raise InputError(
            gettext(
                "{name} holds a single value. It needs a list with an object for each row.",
                name=name,
            )
        )
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    if isinstance(run := document.get("eval"), dict) and isinstance(document.get("samples"), list):
        # An Inspect log names its model once.
        return [{"model": run.get("model")} | _sample(each) for each in document["samples"]]
    tables = [
        k for k, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)
    ]
    if any(is_conversation(document.get(key)) for key in ("messages", "conversation")):
        return [document]
    tables = [key for key in tables if key in _LIST_NAMES] or tables
    if len(tables) > 1:
        raise InputError(
            gettext(
                "{name} holds several lists: {tables}. Save one to a file.",
                name=name,
                tables=listing(tables),
            )
        )
    if tables:
        return list(document[tables[0]])
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for key in values[0]):
            return [{k: column.get(row) for k, column in document.items()} for row in values[0]]
        return [{"key": key, **value} for key, value in document.items()]
    return [document]


def _sample(sample: Any) -> dict[str, Any]:
    """Without its transcript, which is often over the limit for a cell."""
    kept = ("id", "epoch", "input", "target", "output", "scores", "metadata", "error")
    return {key: sample[key] for key in kept if isinstance(sample, dict) and key in sample}


def peek(records: Iterator[Record]) -> tuple[Any, Iterator[Record]]:
    first = next(records, None)
    return (first[1], chain([first], records)) if first else (None, records)


def rows_of_lists(records: Iterable[Record], findings: Findings) -> Iterator[Row]:
    for number, record in records:
        if isinstance(record, list):
            yield number, _checked(number, list(map(_cell, record)), findings)
        else:
            findings.fault(
                number, gettext("it is not a list, as the first record is. Make them alike.")
            )


def rows_of_objects(
    records: Iterable[Record], columns: dict[str, int], findings: Findings
) -> Iterator[Row]:
    """`columns` gains each key when it is first seen."""
    for number, record in records:
        if isinstance(record, str) or is_conversation(record):
            record = {"text": record}
        if not isinstance(record, dict):
            findings.fault(
                number, gettext("it is not an object with a key for each column. Make it one.")
            )
            continue
        cells = [""] * len(columns)
        for key, value in record.items():
            if type(value) in (list, dict):
                findings.note_nested(key)
            if key in columns:
                cells[columns[key]] = value if type(value) is str else _cell(value)
            else:
                columns[_checked(number, [key], findings)[0]] = len(columns)
                cells.append(_cell(value))
        if any(cells):
            yield number, _checked(number, cells, findings)


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _checked(number: int, cells: list[str], findings: Findings) -> list[str]:
    joined = "".join(cells)
    if not joined.isascii() and _SURROGATE.search(joined):
        findings.fault(
            number, gettext("it holds half of a character (a lone \\ud800-\\udfff). Remove it.")
        )
    return cells
