"""`metaphorum round`: from a round file to a closed round."""

from pathlib import Path
from typing import Annotated

import typer

from metaphorum.cli.groups import round_app
from metaphorum.cli.listing import RecordFormat, print_record, print_rows
from metaphorum.cli.output import note
from metaphorum.cli.store import RoundArgument, open_project, open_round, open_store


@round_app.command()
def create(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Create a draft round from a TOML file."""
    open_store()
    from annotation.rounds import drafting
    from annotation.rounds.launching.size import round_size
    from metaphorum.projects.names import find_project

    with file.open("rb") as stream:
        settings = drafting.read_round_file(stream.read(drafting.LARGEST_ROUND_FILE + 1))
    project, name, dataset = (
        drafting.take_name(settings, key) for key in ("project", "name", "dataset")
    )
    round = drafting.create_round(
        project=find_project(project),
        name=name,
        dataset=dataset,
        settings=settings,
        folder=file.parent,
    )
    size = round_size(round)
    note(
        f"A draft with {size.items:,} items, {size.units:,} units and {size.places:,} answers to "
        f"collect. Open it with: metaphorum round launch {project}/{name}"
    )
    typer.echo(f"{project}/{name}")


@round_app.command(name="list")
def list_rounds(project: str) -> None:
    """List a project's rounds."""
    found = open_project(project)
    from annotation.rounds.models import rounds_of

    columns = ("name", "status", "dataset__name", "created_at", "archived_at")
    rounds = rounds_of(found).values_list(*columns)
    print_rows(["round", "status", "dataset", "created", "archived"], rounds)


@round_app.command()
def launch(address: RoundArgument) -> None:
    """Freeze a draft and open it to annotators, or resume a paused round."""
    round = open_round(address)
    from annotation.planning.checks import launch_warnings
    from annotation.rounds.launching.size import round_size
    from annotation.rounds.lifecycle import launch_round

    for warning in launch_warnings(round):
        note(str(warning))
    launch_round(round=round)
    size = round_size(round)
    copies = (
        f" Copies of the input, not rated: {size.unrated_copies:,}." if size.unrated_copies else ""
    )
    note(f"{address} is open, with {size.units:,} units in {size.tasks:,} tasks.{copies}")


@round_app.command()
def pause(address: RoundArgument) -> None:
    """Hand out no more tasks until the round is launched again."""
    round = open_round(address)
    from annotation.rounds.lifecycle import pause_round

    pause_round(round=round)
    note(f"{address} is paused.")


@round_app.command()
def close(address: RoundArgument) -> None:
    """End the round. Later answers are kept but do not count."""
    round = open_round(address)
    from annotation.rounds.lifecycle import close_round

    close_round(round=round)
    note(f"{address} is closed.")


@round_app.command()
def status(address: RoundArgument, format: RecordFormat = "text") -> None:
    """Count units, complete units and judgments."""
    round = open_round(address)
    from annotation.rounds.progress import round_status

    print_record(round_status(round), format)
