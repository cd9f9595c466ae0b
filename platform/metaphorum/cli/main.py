"""The entry point of the `metaphorum` command."""

import gc
import io
import sys
from typing import Annotated

import typer

from metaphorum import __version__
from metaphorum.cli.groups import app
from metaphorum.errors import InputError
from metaphorum.registry import import_submodules

import_submodules("metaphorum.cli.commands")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _fault_of_the_machine(error: Exception) -> str | None:
    """What went wrong, unless it is our own fault, whose traceback is worth reporting."""
    from django.db import OperationalError

    from metaphorum.operations.disk import is_full_disk

    if is_full_disk(error):
        return "The disk is full. Make room and run this again; what was stored before is safe."
    if isinstance(error, OperationalError):
        return f"The database cannot be used: {' '.join(str(error).split())}"
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    return None


def main() -> None:
    # Starting up and reading tables make many objects and few cycles, so collect less often.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        # Windows would write to a file or a pipe in a code page that lacks most scripts.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        app(prog_name="metaphorum")
    except InputError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if cause := _fault_of_the_machine(error):
            sys.exit(f"Error: {cause}")
        raise
    finally:
        gc.freeze()  # Python would otherwise go through every object once more as it exits.
