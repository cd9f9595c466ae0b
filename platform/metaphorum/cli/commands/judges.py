"""Model judges: `round judge`, `round judges`, and importing and exporting verdicts."""

from pathlib import Path
from typing import Annotated

import typer

from metaphorum.cli.commands.importing import FileArgument, MadeOption, run_import
from metaphorum.cli.groups import export_app, import_app, round_app
from metaphorum.cli.listing import RecordFormat, print_json, print_rows
from metaphorum.cli.output import OutputOption, TableFormatOption, emit_table, note
from metaphorum.cli.reading import reads_judgments
from metaphorum.cli.settings import SetOption, given_flags, split_settings
from metaphorum.cli.store import RoundArgument, open_round
from metaphorum.cli.waiting import DetachOption, wait_for_job
from metaphorum.errors import InputError
from metaphorum.project_names import split_address
from metaphorum.tables import ReadOptions

_COUNTS = ("items", "verdicts")


@round_app.command()
def judge(
    address: RoundArgument,
    name: Annotated[str, typer.Option(help="The name under which its verdicts appear.")],
    model: Annotated[
        str, typer.Option(help="ENDPOINT/MODEL, or a Hugging Face name, checkpoint or folder.")
    ],
    prompt: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="A file of instructions, with {questions} in it."
        ),
    ] = None,
    samples: Annotated[int | None, typer.Option(help="How often each question is put.")] = None,
    temperature: float | None = None,
    max_new_tokens: Annotated[int | None, typer.Option(help="The longest reply.")] = None,
    seed: int | None = None,
    token_cap: Annotated[
        int | None, typer.Option(help="Stop before more tokens than this are used.")
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Print the prompt and the cost, and send nothing.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a judge that was made another way.")
    ] = False,
    settings: SetOption = None,
    detach: DetachOption = False,
) -> None:
    """Have a model answer the round's questions. Run it again to resume, or after adding items."""
    round = open_round(address)
    from annotation.judges.runs import preview_judge, start_judge

    options = given_flags(
        model=model,
        prompt=prompt and _text_of(prompt),
        samples=samples,
        temperature=temperature,
        max_new_tokens=max_new_tokens,
        seed=seed,
        token_cap=token_cap,
    ) | dict(split_settings(settings))
    if preview:
        shown = preview_judge(round=round, options=options, operator=True)
        for turn in (turn for turns in shown.prompts for turn in turns):
            typer.echo(f"[{turn['role']}]\n{turn['content']}\n")
        note(f"Items: {shown.items:,}. {shown.expected}")
        return
    job = start_judge(round=round, name=name, options=options, replace=replace, operator=True)
    job = wait_for_job(job, detach=detach)
    if not detach:
        typer.echo(job.result["summary"])


def _text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from None


@round_app.command()
def judges(
    address: RoundArgument,
    remove: Annotated[
        str | None, typer.Option(metavar="NAME", help="Remove this judge and its verdicts.")
    ] = None,
    format: RecordFormat = "text",
) -> None:
    """List the round's judges. As JSON, each has its prompt and settings."""
    round = open_round(address)
    from annotation.judges.api import JudgeSerializer
    from annotation.judges.models import judges_of
    from annotation.judges.storage import remove_judge
    from metaphorum.projects.names import find_named

    if remove is not None:
        remove_judge(judge=find_named(judges_of(round), remove, "judge"))
    if format == "json":
        print_json(JudgeSerializer(judges_of(round), many=True).data)
        return
    rows = (
        (
            *(each.name, each.recipe.get("model") or each.recipe["file"]),
            *(*map(each.summary.get, _COUNTS), sum(each.summary["faults"].values())),
        )
        for each in judges_of(round)
    )
    print_rows(("judge", "source", *_COUNTS, "faults"), rows)


@import_app.command("verdicts")
@reads_judgments
def import_verdicts(
    address: RoundArgument,
    file: FileArgument,
    made: MadeOption = None,
    *,
    read_options: ReadOptions,
) -> None:
    """Models' answers from elsewhere: any table of answers, whose annotators become judges."""
    run_import("verdicts", split_address(address, "round"), file, read_options, {"made": made})


@export_app.command("verdicts")
def export_verdicts(
    address: RoundArgument,
    table: Annotated[
        str | None,
        typer.Option(help="preferences, best-worst, judgments or faults. Default: the first apt."),
    ] = None,
    format: TableFormatOption = None,
    output: OutputOption = None,
) -> None:
    """The judges' answers for all items, each judge as an annotator."""
    round = open_round(address)
    from annotation.judges.exports import tables_of, verdicts_table

    emit_table(*verdicts_table(round, table), format, output)
    if table is None and (others := tables_of(round)[1:-1]):
        note(f"Other verdicts have a table of their own: --table {' or '.join(others)}")
