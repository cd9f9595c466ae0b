"""`import items|outputs|scores|judgments`, `correct` and `export items|outputs|scores`."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from metaphorum.cli.groups import app, export_app, import_app, round_app
from metaphorum.cli.output import OutputOption, TableFormatOption, emit_table, note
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
    open_project,
    open_round,
    open_store,
)
from metaphorum.errors import InputError
from metaphorum.project_names import split_address
from metaphorum.tables import ReadOptions, open_table
from metaphorum.tables.findings import quote
from metaphorum.text import common_start

if TYPE_CHECKING:
    from metaphorum.corpora.corrections import Corrected

FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="xlsx, CSV, TSV, JSON, JSON Lines or plain lines.")
]
MadeOption = Annotated[
    Literal["before", "after"] | None,
    typer.Option(
        help="When the file was made, where texts were corrected. before leaves them out."
    ),
]
_Replace = Annotated[
    bool, typer.Option("--replace", help="Correct stored texts. Open rounds rate them again.")
]
_RemoveMissing = Annotated[
    bool, typer.Option("--remove-missing", help="With --replace, remove what the file lacks.")
]
_Reason = Annotated[str, typer.Option(help="Why texts change; it appears in rounds' reports.")]
_Preview = Annotated[bool, typer.Option("--preview", help="Show the changes, and make none.")]


@import_app.command("items")
@reads_items
def import_items(
    address: DatasetArgument,
    file: FileArgument,
    replace: _Replace = False,
    remove_missing: _RemoveMissing = False,
    reason: _Reason = "",
    preview: _Preview = False,
    *,
    read_options: ReadOptions,
) -> None:
    """Columns item (optional), text, reference and label. Others are kept as fields."""
    settings = {"replace": replace, "remove_missing": remove_missing, "reason": reason}
    run_import("items", split_address(address, "dataset"), file, read_options, settings, preview)


@import_app.command("outputs")
@reads_outputs
def import_outputs(
    address: DatasetArgument,
    file: FileArgument,
    replace: _Replace = False,
    remove_missing: _RemoveMissing = False,
    reason: _Reason = "",
    preview: _Preview = False,
    *,
    read_options: ReadOptions,
) -> None:
    """Columns item, system, output and rank (optional). A column input creates missing items."""
    settings = {"replace": replace, "remove_missing": remove_missing, "reason": reason}
    run_import("outputs", split_address(address, "dataset"), file, read_options, settings, preview)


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
    made: MadeOption = None,
    *,
    read_options: ReadOptions,
) -> None:
    """Columns item, system, rank (optional), and one for each metric."""
    settings = {
        "higher_is_better": higher_is_better,
        "lower_is_better": lower_is_better,
        "made": made,
    }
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
    kind: str,
    names: tuple[str, str],
    file: Path,
    options: ReadOptions,
    settings: Mapping[str, Any],
    preview: bool = False,
) -> None:
    table = open_table(file, options)
    open_store()
    from metaphorum.corpora.importing.base import Import
    from metaphorum.corpora.importing.kinds import IMPORT_KINDS
    from metaphorum.projects.creation import project_for_import

    opened = nullcontext(open_project(names[0])) if preview else project_for_import(names[0])
    with opened as project:
        request = Import(project, names[1], table, settings=settings, is_rehearsal=preview)
        imported = IMPORT_KINDS[kind].start(request)
    print_summary(imported.reading)
    _print_outcome(imported.sentence, imported.correction, preview)


def _print_outcome(sentence: str, corrected: "Corrected", preview: bool) -> None:
    for item, system, rank, column, before, after in corrected.changes if preview else ():
        what = f"{system} ({rank})" if system else column
        # Long texts that differ late would look the same.
        same = max(len(common_start(before, after or "")) - 15, 0)
        old, new = (quote(f"…{t[same:]}" if same else t) for t in (before, after or ""))
        typer.echo(f"Item {quote(item)}, {what}: {old} → {'removed' if after is None else new}")
    for effect in corrected.effects:
        note(effect)
    typer.echo(f"A preview; nothing was stored. {sentence}" if preview else sentence)


@app.command()
def correct(
    address: DatasetArgument,
    item: Annotated[str, typer.Argument(help="The item's key.")],
    system: Annotated[str, typer.Option(help="Correct this system's output for the item.")] = "",
    rank: Annotated[int, typer.Option(min=1, max=2**31 - 1, help="The output's rank.")] = 1,
    text: Annotated[str | None, typer.Option(help="The new text.")] = None,
    reference: Annotated[str | None, typer.Option(help="The item's new reference.")] = None,
    label: Annotated[str | None, typer.Option(help="The item's new label.")] = None,
    field: Annotated[list[str] | None, repeatable("NAME=VALUE", "NAME= takes it away.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the item or output.")] = False,
    reason: _Reason = "",
    preview: _Preview = False,
) -> None:
    """Correct or remove one item or output. Open rounds rate what changed again."""
    dataset = open_dataset(address)
    from metaphorum.corpora.corrections import Edit, correct_texts

    pairs = [each.partition("=") for each in field or ()]
    if not all(name and equals for name, equals, _value in pairs):
        raise InputError("Give each --field as NAME=VALUE.")
    fields = {name: value for name, _equals, value in pairs}
    edit = Edit(item, system, rank, text, reference, label, fields, remove)
    done = correct_texts(dataset=dataset, edits=[edit], reason=reason, preview=preview)
    _print_outcome(done.sentence, done, preview)


@round_app.command()
def link_dataset(
    address: RoundArgument, dataset: Annotated[str, typer.Argument(help="Its name alone.")]
) -> None:
    """Give imported judgments the texts and scores of the dataset that was judged."""
    round = open_round(address)
    found = open_dataset(f"{round.project.name}/{dataset}")
    from annotation.imports.datasets import link_dataset

    typer.echo(link_dataset(round=round, dataset=found))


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
