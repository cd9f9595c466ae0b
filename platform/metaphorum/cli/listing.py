"""Lists and records on standard output, for eyes and for scripts."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

import typer

RecordFormat = Literal["text", "json"]


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    typer.echo("\t".join(header))
    for row in rows:
        typer.echo("\t".join(map(_cell, row)))


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, ensure_ascii=False))


def print_record(fields: Mapping[str, Any], format: RecordFormat) -> None:
    if format == "json":
        print_json(fields)
        return
    for name, value in fields.items():
        if isinstance(value, dict):
            value = [f"{key}={each}" for key, each in value.items()]
        for line in value if isinstance(value, list) else [value]:
            if line is not None:
                typer.echo(f"{name.replace('_', ' '):21} {line}")


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return "" if value is None else " ".join(str(value).split())
