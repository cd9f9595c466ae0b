"""`analyze`, `aggregate` and `export report`."""

from pathlib import Path
from typing import Annotated

import typer

from annotation.reports.formats import FORMATS, Language, format_named, write_report
from annotation.stats.vocabulary import Level, Method
from metaphorum.cli.groups import app, export_app
from metaphorum.cli.output import (
    OutputOption,
    TableFormatOption,
    emit_table,
    format_for,
    note,
    result_stream,
)
from metaphorum.cli.reading import reads_judgments
from metaphorum.cli.settings import repeatable
from metaphorum.cli.store import RoundArgument, open_round
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions
from metaphorum.text import CopyRule

JudgmentsFile = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="A table of judgments, preferences, best-worst or spans."),
]
FormatOption = Annotated[
    str | None,
    typer.Option("--format", help=f"{', '.join(FORMATS)}. Default: as --output ends, else json."),
]
LevelOption = Annotated[Level | None, typer.Option(help="The level of α for numeric criteria.")]
ByOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD", help="Break results down by this item field. Repeatable."),
]
ZScoresOption = Annotated[
    bool, typer.Option("--z-scores", help="Add means of ratings standardised by annotator.")
]
MethodOption = Annotated[Method, typer.Option(help="How votes become labels.")]
AggregationOption = Annotated[
    Method | None, typer.Option(help="How votes become labels. Default: majority, or the round's.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="Fixes every random draw.")]
ResamplesOption = Annotated[int, typer.Option(help="Bootstrap samples for the interval of α.")]
OnlyOption = Annotated[
    str, typer.Option(metavar="PART", help="One section, table or plot, such as li-4 or stowe-3.")
]
DocumentOption = Annotated[
    str | None,
    typer.Option(
        metavar="FIELD",
        help="The item field that names documents, or none. Default: the field “document”.",
    ),
]
EpsilonOption = Annotated[
    float | None,
    typer.Option(
        help="A judge's head start in the alternative annotator test: 0.1 against a crowd (the "
        "default), 0.15 against skilled annotators, 0.2 against experts."
    ),
]
LanguageOption = Annotated[Language, typer.Option(help="The language of headings and notes.")]


@app.command()
@reads_judgments
def analyze(
    file: JudgmentsFile,
    level: LevelOption = None,
    format: FormatOption = None,
    output: OutputOption = None,
    only: OnlyOption = "",
    language: LanguageOption = "en",
    scores: Annotated[
        Path | None, typer.Option(help="Automatic scores: item, system and a column per metric.")
    ] = None,
    judges: Annotated[
        Path | None,
        typer.Option(metavar="VERDICTS", help="Models' answers, which may cover more items."),
    ] = None,
    epsilon: EpsilonOption = None,
    random_sample: Annotated[
        bool,
        typer.Option(
            "--random-sample", help="People's items were drawn at random from the judges'."
        ),
    ] = False,
    higher_is_better: Annotated[list[str] | None, repeatable("METRIC", "Its direction.")] = None,
    lower_is_better: Annotated[
        list[str] | None, repeatable("NAME", "The direction of a criterion or a metric.")
    ] = None,
    document: DocumentOption = None,
    by: ByOption = None,
    items: Annotated[
        Path | None,
        typer.Option(help="The fields for --by and --document, if FILE does not have them."),
    ] = None,
    outputs: Annotated[
        Path | None,
        typer.Option(help="Texts, for copies and lengths: item, system, input, output."),
    ] = None,
    copy_rule: Annotated[CopyRule, typer.Option(help="When an output is a copy.")] = "normalised",
    copy_score: Annotated[
        list[str] | None, repeatable("CRITERION=NUMBER", "A copy's default score.")
    ] = None,
    pair: Annotated[list[str] | None, repeatable("A,B", "A planned comparison.")] = None,
    exclude: Annotated[
        list[str] | None, repeatable("ANNOTATOR[=REASON]", "Report without and with them.")
    ] = None,
    keep_names: Annotated[
        bool, typer.Option("--keep-names", help="Do not replace annotators' names by pseudonyms.")
    ] = False,
    z_scores: ZScoresOption = False,
    aggregation: AggregationOption = None,
    seed: SeedOption = 0,
    resamples: ResamplesOption = 1000,
    *,
    read_options: ReadOptions,
) -> None:
    """Report agreement and compare systems, from a file of judgments. Needs no database."""
    from metaphorum.studies.analysis import Analysis

    chosen = format_named(format_for(output, format, "json"))
    report = Analysis(
        file=file,
        read_options=read_options,
        level=level,
        scores=scores,
        judges=judges,
        epsilon=epsilon,
        random_sample=random_sample,
        higher_is_better=higher_is_better,
        lower_is_better=lower_is_better,
        document=document,
        by=by,
        items=items,
        outputs=outputs,
        copy_rule=copy_rule,
        copy_score=copy_score,
        pair=pair,
        exclude=exclude,
        keep_names=keep_names,
        z_scores=z_scores,
        aggregation=aggregation,
        seed=seed,
        resamples=resamples,
    ).report(note)
    with result_stream(output) as stream:
        write_report(stream, report, chosen, only=only, language=language)


@app.command()
@reads_judgments
def aggregate(
    file: JudgmentsFile,
    method: MethodOption = "majority",
    competence: Annotated[
        bool, typer.Option("--competence", help="List annotators' competence, not the labels.")
    ] = False,
    seed: SeedOption = 0,
    format: TableFormatOption = None,
    output: OutputOption = None,
    *,
    read_options: ReadOptions,
) -> None:
    """Give each item one label, empty on a tie, with its confidence. Needs no database.

    Best-worst answers give each item a score, and preferences give each pair a winner.
    Spans give those that most annotators marked.
    """
    from annotation.reports import span_tables
    from annotation.reports.from_files import study_of_file
    from annotation.stats.labelling import aggregate_study, aggregate_votes, without_idle_columns

    study = study_of_file(file, read_options, note)
    if not study.criteria:
        table = aggregate_votes(study, method, seed, competence=competence)
        if len(study.named("criterion")) == 1:
            table = table.drop(columns="criterion")
        emit_table(list(table.columns), table.itertuples(index=False), format, output)
        return
    if len(study.span_criteria) == len(study.criteria):
        if method != "majority":
            raise InputError("Spans are settled by the majority alone. Leave out --method.")
        make = span_tables.competence_table if competence else span_tables.majority_table
        emit_table(*make(study), format, output)
        return
    for scoring in study.span_scorings:
        note(f"The spans are left out. Choose them alone with --criterion “{scoring.name}”.")
    labels, people = aggregate_study(study, method, seed)
    if labels.empty:
        raise InputError(
            f"The answers in {file.name} are free text. Check which column holds the labels."
        )
    table = without_idle_columns(people if competence else labels, study)
    emit_table(list(table.columns), table.itertuples(index=False), format, output)


@export_app.command("report")
def export_report(
    address: RoundArgument,
    format: FormatOption = None,
    output: OutputOption = None,
    only: OnlyOption = "",
    language: LanguageOption = "en",
    level: LevelOption = None,
    by: ByOption = None,
    lower_is_better: Annotated[
        list[str] | None, repeatable("CRITERION", "Its direction, if the round does not give it.")
    ] = None,
    document: DocumentOption = None,
    epsilon: EpsilonOption = None,
    z_scores: ZScoresOption = False,
    aggregation: AggregationOption = None,
    seed: SeedOption = 0,
    resamples: ResamplesOption = 1000,
) -> None:
    """Write a round's agreement, means and comparisons, or their plots."""
    from annotation.stats.options import report_options

    chosen = format_named(format_for(output, format, "json"))
    options = report_options(
        level=level,
        by=by,
        z_scores=z_scores,
        aggregation=aggregation,
        seed=seed,
        resamples=resamples,
        lower_is_better=lower_is_better,
        document=document,
        epsilon=epsilon,
    )
    round = open_round(address)
    from annotation.reports.loading import study_of_round
    from annotation.stats.report import build_report

    report = build_report(study_of_round(round), options)
    with result_stream(output) as stream:
        write_report(stream, report, chosen, only=only, language=language)
