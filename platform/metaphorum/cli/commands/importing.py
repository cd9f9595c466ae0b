"""`import items|outputs|scores|judgments` and `export items|outputs|scores`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from metaphorum.cli.groups import export_app, import_app
from metaphorum.cli.output import OutputOption, TableFormatOption, emit_table
from metaphorum.cli.reading import (
    print_summary,
    reads_items,
    reads_judgments,
    reads_outputs,
    reads_scores,
)
from metaphorum.cli.settings import repeatable
from metaphorum.cli.store import (
    DatasetArgument,
    RoundArgument,
    open_dataset,
    open_store,
    split_address,
)
from metaphorum.tables import ReadOptions, open_table

FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="xlsx, CSV, TSV, JSON, JSON Lines or plain lines.")
]


@import_app.command("items")
@reads_items
def import_items(
    address: DatasetArgument, file: FileArgument, *, read_options: ReadOptions
) -> None:
    """Columns item (optional), text, reference and label. Others are kept as fields."""
    run_import("items", split_address(address, "dataset"), file, read_options, {})


@import_app.command("outputs")
@reads_outputs
def import_outputs(
    address: DatasetArgument, file: FileArgument, *, read_options: ReadOptions
) -> None:
    """Columns item, system, output and rank (optional). A column input creates missing items."""
    run_import("outputs", split_address(address, "dataset"), file, read_options, {})


@import_app.command("scores")
@reads_scores
def import_scores(
    address: DatasetArgument,
    file: FileArgument,
    higher_is_better: Annotated[
        list[str] | None, repeatable("METRIC", "High values are good.")
    ] = None,
    lower_is_better: Annotated[
        list[str] | None, repeatable("METRIC", "Low values are good.")
    ] = None,
    *,
    read_options: ReadOptions,
) -> None:
    """Columns item, system, rank (optional), and one for each metric."""
    settings = {"higher_is_better": higher_is_better, "lower_is_better": lower_is_better}
    run_import("scores", split_address(address, "dataset"), file, read_options, settings)


@import_app.command("judgments")
@reads_judgments
def import_judgments(
    address: RoundArgument,
    file: FileArgument,
    type: Annotated[
        list[str] | None,
        repeatable("[CRITERION=]TYPE", "choice, scale, slider or text."),
    ] = None,
    level: Annotated[
        list[str] | None,
        repeatable("[CRITERION=]LEVEL", "nominal, ordinal, interval or ratio."),
    ] = None,
    lower_is_better: Annotated[list[str] | None, repeatable("CRITERION", "Its direction.")] = None,
    dataset: Annotated[
        str | None, typer.Option(help="The dataset that was judged, for its texts and scores.")
    ] = None,
    *,
    read_options: ReadOptions,
) -> None:
    """Judgments collected elsewhere: a table, MTurk's batch results or Label Studio's JSON."""
    settings = {
        "type": type,
        "level": level,
        "lower_is_better": lower_is_better,
        "dataset": dataset,
    }
    run_import("judgments", split_address(address, "round"), file, read_options, settings)


def run_import(
    kind: str, names: tuple[str, str], file: Path, options: ReadOptions, settings: Mapping[str, Any]
) -> None:
    table = open_table(file, options)
    open_store()
    from metaphorum.corpora.importing.base import Import
    from metaphorum.corpora.importing.kinds import IMPORT_KINDS
    from metaphorum.projects.creation import project_for_import

    with project_for_import(names[0]) as project:
        imported = IMPORT_KINDS[kind].start(Import(project, names[1], table, settings=settings))
    print_summary(imported.reading)
    typer.echo(imported.sentence)


@export_app.command("items")
def export_items(
    address: DatasetArgument, format: TableFormatOption = None, output: OutputOption = None
) -> None:
    """A dataset's items, with a column for each field."""
    dataset = open_dataset(address)
    from metaphorum.corpora.exports import items_table

    emit_table(*items_table(dataset), format, output)


@export_app.command("outputs")
def export_outputs(
    address: DatasetArgument, format: TableFormatOption = None, output: OutputOption = None
) -> None:
    """A dataset's outputs, each with its input."""
    dataset = open_dataset(address)
    from metaphorum.corpora.exports import outputs_table

    emit_table(*outputs_table(dataset), format, output)


@export_app.command("scores")
def export_scores(
    address: DatasetArgument, format: TableFormatOption = None, output: OutputOption = None
) -> None:
    """The scores of a dataset's outputs, a row for each."""
    dataset = open_dataset(address)
    from metaphorum.corpora.exports import scores_table

    emit_table(*scores_table(dataset), format, output)
