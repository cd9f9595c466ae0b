"""Lists on standard output: a header and tab-separated rows, for eyes and for `cut`."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import typer


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    typer.echo("\t".join(header))
    for row in rows:
        typer.echo("\t".join(map(_cell, row)))


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return "" if value is None else " ".join(str(value).split())
