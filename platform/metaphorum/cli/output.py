"""Results go to standard output or a file; notes go to standard error."""

import gzip
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, BinaryIO, cast

import typer

from metaphorum.errors import InputError
from metaphorum.tables import WRITE_FORMATS, check_format, format_of, write_table
from metaphorum.tables.writing import Rows

OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")
]
TableFormatOption = Annotated[
    str | None,
    typer.Option(help=f"{', '.join(WRITE_FORMATS)}. Default: as --output ends, else csv."),
]


def note(message: str) -> None:
    typer.echo(message, err=True)


@contextmanager
def result_stream(output: Path | None) -> Iterator[BinaryIO]:
    """An existing file is replaced only once the whole result is written."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    is_device = output.exists() and not output.is_file()
    partial = output if is_device else output.with_name(f".{output.name}.partial")
    try:
        stream = partial.open("wb")
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error
    try:
        with stream:
            yield stream
        if not is_device:
            partial.replace(output)
    finally:
        if not is_device:
            partial.unlink(missing_ok=True)


def format_for(output: Path | None, chosen: str | None, default: str) -> str:
    """The format that was asked for, or else the one that the file's name implies."""
    return chosen or (output.suffix.removeprefix(".").lower() if output else "") or default


def emit_table(
    header: Sequence[str], rows: Rows, format: str | None = None, output: Path | None = None
) -> None:
    """Write to the file or to standard output, by default as the file's name implies, or as CSV."""
    format = check_format(format or (output and format_of(output)) or "csv")
    with result_stream(output) as stream:
        if output and output.suffix.lower() == ".gz":
            with gzip.open(stream, "wb") as packed:
                write_table(cast(IO[bytes], packed), header, rows, format)
        else:
            write_table(stream, header, rows, format)
