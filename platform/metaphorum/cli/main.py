"""The entry point of the `metaphorum` command."""

import gc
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


def main() -> None:
    # Starting up and reading tables make many objects and few cycles, so collect less often.
    gc.set_threshold(50_000)
    try:
        app(prog_name="metaphorum")
    except InputError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # Python would otherwise go through every object once more as it exits.
