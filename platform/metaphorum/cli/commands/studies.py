"""`metaphorum study`: from one file to a draft round."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.cli.groups import group
from metaphorum.cli.listing import print_rows
from metaphorum.cli.output import note
from metaphorum.cli.store import open_address, open_store
from metaphorum.cli.waiting import DetachOption, wait_for_job
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.studies.models import Study

study_app = group("study", "Run a whole study from one file, up to its draft round.")


@study_app.command()
def run(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A study file, or a recipe's name.")],
    data: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="Holds the study's files. Default: FILE's folder."),
    ] = None,
    project: Annotated[str | None, typer.Option(help="In place of the file's own.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="List the steps that would run, and run none.")
    ] = False,
    detach: DetachOption = False,
) -> None:
    """Run the steps that are not finished, and print each round that they draft."""
    open_store()
    from metaphorum.projects.creation import project_for_import
    from metaphorum.studies.files import parse_study
    from metaphorum.studies.starting import start_study, trial_of_study

    text, folder = _read(file)
    name = project or parse_study(text).project
    if not name:
        raise InputError('Name the project: project = "…" in the file, or --project.')
    data = data or str(folder)
    data = f"path:{data}" if Path(data).is_dir() else data
    if check:
        with (
            project_for_import(name, keep=False) as owner,
            trial_of_study(project=owner, text=text, data=data) as study,
        ):
            _print_steps(study)
        return
    with project_for_import(name) as owner:
        study = start_study(project=owner, text=text, data=data, operator=True)
    if skipped := sum(row.is_finished for row in study.steps.select_related("job")):
        note(f"Steps finished earlier: {skipped} of {study.steps.count()}.")
    assert study.job is not None
    job = wait_for_job(study.job, detach=detach)
    if not detach:
        note(job.result["summary"])
        for round in study.rounds():
            if round.is_draft:
                note(f"To open a draft to annotators: metaphorum round launch {name}/{round.name}")
            typer.echo(f"{name}/{round.name}")


def _read(file: str) -> tuple[str, Path]:
    """The study's text, and the folder in which its files are by default."""
    from metaphorum.studies.files import LARGEST_FILE, decode_study, recipes

    if file in (known := recipes()):
        return known[file], Path()
    try:
        with Path(file).open("rb") as stream:
            return decode_study(stream.read(LARGEST_FILE + 1)), Path(file).parent
    except OSError as error:
        raise InputError(
            f"Cannot read {file}: {error.strerror}. Give a study file or a recipe: "
            f"{', '.join(known)}."
        ) from None


@study_app.command()
def status(address: Annotated[str, typer.Argument(metavar="PROJECT/STUDY")]) -> None:
    """List a study's steps, each with its job."""
    project, name = open_address(address, "study")
    from metaphorum.projects.names import find_named
    from metaphorum.studies.models import Study

    _print_steps(find_named(Study.objects.filter(project=project), name, "study"))


def _print_steps(study: "Study") -> None:
    from metaphorum.studies.steps import parse_step

    rows = [
        (
            row.position,
            parse_step(row.settings).title,
            row.job.status if row.job else "not started",
            row.job_id or "",
        )
        for row in study.steps.select_related("job")
    ]
    print_rows(["step", "title", "status", "job"], rows)


@study_app.command()
def recipes(
    name: Annotated[str | None, typer.Argument(help="Print this one, to copy and change.")] = None,
) -> None:
    """List the papers' studies that come with Metaphorum."""
    from metaphorum.studies import files

    if name:
        typer.echo(files.recipe(name), nl=False)
    else:
        rows = [(name, files.summary_of(text)) for name, text in files.recipes().items()]
        print_rows(["recipe", "summary"], rows)
