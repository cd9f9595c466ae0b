"""`plan` and `round check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from annotation.reports.formats import FORMATS, Language
from metaphorum.cli.groups import app, round_app
from metaphorum.cli.listing import RecordFormat, print_json
from metaphorum.cli.output import OutputOption, format_for, note, result_stream
from metaphorum.cli.reading import reads_pilot
from metaphorum.cli.settings import given_flags, split_settings
from metaphorum.cli.store import RoundArgument, open_round
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions


@app.command()
@reads_pilot
def plan(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A pilot's table of judgments.")
    ] = None,
    pilot: Annotated[
        str | None, typer.Option(metavar="PROJECT/ROUND", help="Take the SDs from this round.")
    ] = None,
    judges: Annotated[
        Path | None, typer.Option(metavar="VERDICTS", help="A model judge's answers for FILE.")
    ] = None,
    draft: Annotated[
        str | None, typer.Option(metavar="PROJECT/ROUND", help="Take the design from this draft.")
    ] = None,
    criterion: Annotated[
        str, typer.Option(metavar="NAME[=COLUMN]", help="Default: the first with a scale.")
    ] = "",
    difference: Annotated[
        float | None, typer.Option(help="To be found, in points. Default: a tenth of the scale.")
    ] = None,
    power: Annotated[float | None, typer.Option(help="The power wanted. Default: 0.8.")] = None,
    items: Annotated[int | None, typer.Option(help="Default: 100.")] = None,
    annotators: Annotated[int | None, typer.Option(help="In all. Default: 10.")] = None,
    ratings_per_unit: Annotated[int | None, typer.Option(help="Default: 3.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=NUMBER",
            help="Any other assumption, by its name in the plan's last table. Repeatable.",
        ),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help=f"{', '.join(FORMATS)}. Default: as --output ends, else md.")
    ] = None,
    output: OutputOption = None,
    language: Annotated[Language, typer.Option(help="The language of the text.")] = "en",
    *,
    read_options: ReadOptions,
) -> None:
    """Find a study's power, its smallest findable difference and the cheapest mix."""
    from annotation.planning.document import write_plan
    from annotation.planning.model import model_of
    from annotation.planning.pilots import pilot_of
    from annotation.reports.from_files import study_of_file
    from annotation.reports.verdict_files import with_verdicts
    from annotation.stats.options import ReportOptions
    from annotation.stats.report import build_report

    criterion, _equals, column = criterion.partition("=")
    if column:
        read_options = replace(read_options, criteria={criterion: column})
    given = dict(split_settings(settings)) | given_flags(
        difference=difference,
        power=power,
        items=items,
        annotators=annotators,
        ratings_per_unit=ratings_per_unit,
    )
    if read_options.scale:
        given |= {"scale_min": read_options.scale[0], "scale_max": read_options.scale[1]}
    if file and pilot:
        raise InputError("Give one pilot: a file or --pilot, not both.")
    if judges and not file:
        raise InputError("--judges goes with a pilot's file. A round brings its own judges.")

    earlier, quickly = None, ReportOptions(resamples=100)
    if file:
        study = study_of_file(file, read_options, note)
        if judges:
            study = with_verdicts(study, judges, read_options, note)
        earlier = pilot_of(build_report(study, quickly), criterion)
    if pilot:
        round = open_round(pilot)
        from annotation.planning.from_rounds import pilot_from
        from annotation.reports.loading import study_of_round

        earlier = pilot_from(round, build_report(study_of_round(round), quickly), criterion)
    if draft:
        round = open_round(draft)
        from annotation.planning.from_rounds import model_for

        model = model_for(given, draft=round, pilot=earlier, criterion=criterion)
    else:
        model = model_of(given, pilot=earlier)
    with result_stream(output) as stream:
        write_plan(stream, model, format_for(output, format, "md"), language)


@round_app.command()
def check(
    address: RoundArgument,
    training: Annotated[
        str, typer.Option(metavar="DATASET", help="Look for the items in this training data.")
    ] = "",
    format: RecordFormat = "text",
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on any warning.")] = False,
) -> None:
    """Look for faults in a draft before launch, and give the differences that it can find."""
    round = open_round(address)
    from annotation.planning.checks import Finding
    from annotation.planning.document import points
    from annotation.planning.outlook import outlook_of

    outlook = outlook_of(round, training=training, thorough=True)
    warnings = sum(finding["severity"] == "warning" for finding in outlook["findings"])
    if format == "json":
        print_json(outlook)
    else:
        for finding in outlook["findings"]:
            typer.echo(Finding(**finding))
        for entry in outlook["power"]:
            found = ", ".join(
                f"{points(each['difference']) if each['difference'] else 'none'} with "
                f"{each['annotators']:,} annotators"
                for each in entry["smallest"]
            )
            basis = f"SDs from {entry['pilot']}" if entry["pilot"] else "typical SDs"
            typer.echo(
                f"Smallest difference in {entry['criterion']} found {entry['power']:.0%} of the "
                f"time: {found} ({basis})."
            )
        if "power_reason" in outlook and len(round.protocol.rated_systems) > 1:
            typer.echo(outlook["power_reason"])
        typer.echo(f"Items checked: {outlook['items']:,}. Warnings: {warnings}.")
    if strict and warnings:
        raise typer.Exit(1)
