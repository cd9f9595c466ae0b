"""A round's judgments and labels: exports, overrides and training datasets."""

from typing import Annotated

import typer

from annotation.stats.vocabulary import Method
from metaphorum.cli.groups import export_app, round_app
from metaphorum.cli.output import OutputOption, TableFormatOption, emit_table, note
from metaphorum.cli.settings import given_flags
from metaphorum.cli.store import RoundArgument, open_round

QuestionOption = Annotated[str, typer.Option(help="A question's name.")]
AllOption = Annotated[
    bool, typer.Option("--all", help="Also answers that do not count or did not apply.")
]


@export_app.command()
def judgments(
    address: RoundArgument,
    format: TableFormatOption = None,
    output: OutputOption = None,
    everything: AllOption = False,
) -> None:
    """One row per answer."""
    round = open_round(address)
    from annotation.rounds.exports import judgments_table

    emit_table(*judgments_table(round, everything=everything), format, output)
    if any(question.compares for question in round.protocol.questions):
        subject = "best-worst" if round.protocol.is_labelling else "preferences"
        note(f"The comparisons have a table of their own: metaphorum export {subject} {address}")


@export_app.command()
def preferences(
    address: RoundArgument,
    format: TableFormatOption = None,
    output: OutputOption = None,
    everything: AllOption = False,
) -> None:
    """One row per vote between two systems, from preferences, rankings and best-worst answers."""
    round = open_round(address)
    from annotation.rounds.exports import preferences_table

    emit_table(*preferences_table(round, everything=everything), format, output)


@export_app.command()
def best_worst(
    address: RoundArgument,
    format: TableFormatOption = None,
    output: OutputOption = None,
    everything: AllOption = False,
) -> None:
    """One row per best-worst answer."""
    round = open_round(address)
    from annotation.rounds.exports import best_worst_table

    emit_table(*best_worst_table(round, everything=everything), format, output)


@export_app.command()
def questionnaire(
    address: RoundArgument, format: TableFormatOption = None, output: OutputOption = None
) -> None:
    """One row per answer that an annotator gave about themselves. These are personal data."""
    round = open_round(address)
    from annotation.rounds.questionnaire import questionnaire_table

    emit_table(*questionnaire_table(round), format, output)


@export_app.command()
def labels(
    address: RoundArgument,
    format: TableFormatOption = None,
    output: OutputOption = None,
    method: Method | None = None,
    question: QuestionOption = "",
) -> None:
    """One row per unit and question: the label that the votes give, or a manager's override."""
    round = open_round(address)
    from annotation.rounds.exports import labels_table

    emit_table(*labels_table(round, method=method, question=question), format, output)


@round_app.command()
def override(
    address: RoundArgument,
    unit: Annotated[str, typer.Argument(help="As in the exports' unit column.")],
    question: str,
    value: Annotated[
        str | None, typer.Argument(help="Leave it out to remove the override.")
    ] = None,
    reason: str = "",
) -> None:
    """Settle a tie, or replace the majority's label."""
    round = open_round(address)
    from annotation.rounds.labels import override_label

    override_label(round=round, unit_key=unit, question=question, value=value, reason=reason)
    note("The override is removed." if value is None else "The label is overridden.")


@round_app.command()
def dataset(
    address: RoundArgument,
    name: str,
    question: QuestionOption = "",
    method: Method | None = None,
    labels: Annotated[list[str] | None, typer.Option("--label", help="Keep only these.")] = None,
    min_confidence: Annotated[float, typer.Option(help="1 keeps unanimous labels only.")] = 0,
    include_incomplete: bool = False,
    include_flagged: bool = False,
    min_length: Annotated[int, typer.Option(help="In characters.")] = 0,
    max_length: int | None = None,
    size: Annotated[int | None, typer.Option(help="Draw this many at random.")] = None,
    balanced: Annotated[bool, typer.Option(help="As many of each label.")] = False,
    dev_share: Annotated[float, typer.Option(help="Goes to NAME-dev.")] = 0,
    test_share: Annotated[float, typer.Option(help="Goes to NAME-test.")] = 0,
    seed: int = 1,
) -> None:
    """Make a training dataset from the round's labels."""
    chosen = given_flags(**locals())
    round = open_round(chosen.pop("address"))
    from annotation.rounds.training_sets import parse_selection, publish_training_set, remarks_on

    name = chosen.pop("name")
    parts = publish_training_set(round=round, name=name, selection=parse_selection(chosen))
    for remark in remarks_on(parts):
        note(remark)
    for made in parts:
        note(", ".join(f"{count:,} {label}" for label, count in made.summary.items()))
        typer.echo(f"{round.project.name}/{made.name}")
