"""A round's spans: exporting, settling and pre-filling them."""

from pathlib import Path
from typing import Annotated

import typer

from metaphorum.cli.groups import export_app, round_app
from metaphorum.cli.output import OutputOption, TableFormatOption, emit_table, note
from metaphorum.cli.store import RoundArgument, open_round
from metaphorum.cli.waiting import DetachOption, wait_for_job
from metaphorum.errors import InputError

QuestionOption = Annotated[str, typer.Option(help="Where the round has several spans questions.")]


@export_app.command()
def spans(
    address: RoundArgument,
    format: TableFormatOption = None,
    output: OutputOption = None,
    settled: Annotated[
        bool, typer.Option("--settled", help="One set a text: a manager's, or the majority's.")
    ] = False,
) -> None:
    """One row per marked span, with offsets in code points."""
    round = open_round(address)
    from annotation.rounds.spans import spans_table

    emit_table(*spans_table(round, settled=settled), format, output)


@round_app.command()
def settle(
    address: RoundArgument,
    unit: Annotated[str, typer.Argument(help="As in the exports' unit column.")],
    spans: Annotated[
        str | None,
        typer.Argument(help="JSON, as the work API takes it. Leave it out to unsettle the text."),
    ] = None,
    question: QuestionOption = "",
    reason: str = "",
) -> None:
    """Replace the majority's spans on one text."""
    round = open_round(address)
    from annotation.rounds.spans import settle_spans

    settle_spans(round=round, unit_key=unit, question=question, spans=spans, reason=reason)
    note("The text has the majority's spans again." if spans is None else "The text is settled.")


@round_app.command()
def prefill(
    address: RoundArgument,
    file: Annotated[Path | None, typer.Argument(help="A table of spans.")] = None,
    model: Annotated[str, typer.Option(help="A checkpoint of metaphor-words.")] = "",
    clear: Annotated[bool, typer.Option("--clear", help="Take them away again.")] = False,
    question: QuestionOption = "",
    detach: DetachOption = False,
) -> None:
    """Give a draft's texts spans to start with, from a file or a trained tagger."""
    if [bool(file), bool(model), clear].count(True) != 1:
        raise InputError("Give one of a file, --model and --clear.")
    round = open_round(address)
    from annotation.rounds.prefills import clear_prefills, prefill_from_table
    from metaphorum.studies.tagging import start_tagging
    from metaphorum.tables import open_table

    if file:
        note(prefill_from_table(round=round, table=open_table(file), question=question).summary)
    elif model:
        job = start_tagging(round=round, model=model, question=question, operator=True)
        job = wait_for_job(job, detach=detach)
        if not detach:
            note(job.result["summary"])
    else:
        clear_prefills(round=round, question=question)
        note("The texts start unmarked again.")
