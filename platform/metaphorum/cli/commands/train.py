"""`metaphorum train`, and the commands that move checkpoints and files in and out."""

import json
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metaphorum.cli.groups import app, export_app, import_app
from metaphorum.cli.output import note
from metaphorum.cli.settings import SetOption, parse_settings
from metaphorum.cli.store import open_address, open_store
from metaphorum.cli.waiting import DetachOption, wait_for_job
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.projects.models import Project


@app.command()
def train(
    generator: Annotated[str, typer.Argument(help="One that `metaphorum generators` lists.")],
    data: Annotated[
        list[str] | None,
        typer.Option(help="PROJECT/DATASET, a labelling PROJECT/ROUND, or a file. Repeatable."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The Hugging Face name, checkpoint or folder to start from.")
    ] = None,
    name: Annotated[str, typer.Option(help="The checkpoint's name.")] = "",
    project: Annotated[str | None, typer.Option(help="Needed unless --data names it.")] = None,
    prompt: Annotated[
        str | None, typer.Option(help="A template, such as 'Rewrite: {text}'.")
    ] = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    settings: SetOption = None,
    detach: DetachOption = False,
) -> None:
    """Train a checkpoint, and print its name."""
    open_store()
    from django.db import transaction

    from generation.runs.checkpoints import start_training, training_options
    from metaphorum.projects.creation import project_for_import

    flags = {
        "data": data or None,
        "model": model,
        "prompt": prompt,
        "epochs": epochs,
        "max_steps": max_steps,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    options = parse_settings(training_options(generator), settings, flags)
    with project_for_import(project or _project_named_by(options)) as owner, transaction.atomic():
        if "data" in options:
            options["data"] = [_labels_if_round(owner, each) for each in options["data"]]
        checkpoint = start_training(
            project=owner, generator=generator, options=options, name=name, operator=True
        )
    assert checkpoint.job is not None
    job = wait_for_job(checkpoint.job, detach=detach)
    if not detach:
        for figure, value in job.result["results"].items():
            note(f"{figure}: {json.dumps(value, ensure_ascii=False)}")
        typer.echo(checkpoint.name)


def _project_named_by(options: dict[str, Any]) -> str:
    from metaphorum.projects.names import find_project

    for address in options.get("data", []):
        if address.count("/") == 1 and not Path(address).exists():
            return find_project(address.partition("/")[0]).name
    raise InputError("Name the project: --data PROJECT/DATASET, or --project PROJECT.")


def _labels_if_round(project: "Project", address: str) -> str:
    """A round's majority labels are published as a new dataset, which stands in for it."""
    from annotation.rounds.models import Round
    from annotation.rounds.training_sets import Selection, publish_training_set, remarks_on
    from metaphorum.corpora.models import Dataset

    name = address.removeprefix(f"{project.name}/")
    taken = set(Dataset.objects.filter(project=project).values_list("name", flat=True))
    round = Round.objects.filter(project=project, name=name).first()
    if round is None or name in taken:
        return address
    free = next(each for n in count(1) if (each := f"{name[:50]}-labels-{n}") not in taken)
    made = publish_training_set(round=round, name=free, selection=Selection())
    note(f"Training on the round's majority labels, as the dataset {free}.")
    for remark in remarks_on(made):
        note(remark)
    return f"dataset:{free}"


@export_app.command("checkpoint")
def export_checkpoint(
    checkpoint: Annotated[str, typer.Argument(metavar="PROJECT/CHECKPOINT")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder.")],
) -> None:
    """Copy a checkpoint's weights and provenance to a folder."""
    project, name = open_address(checkpoint, "checkpoint")
    from generation.runs.models import Checkpoint
    from generation.runs.storage import copy_checkpoint
    from metaphorum.projects.names import find_named

    found = find_named(Checkpoint.objects.ready(project), name, "finished checkpoint")
    try:
        output.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {output}: {error.strerror}.") from error
    copy_checkpoint(found, output)


@import_app.command("file")
def import_file(
    project: str,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
) -> None:
    """Store a corpus, norms or a zipped folder where every worker can read it."""
    open_store()
    from django.core.files import File

    from generation.runs.resources import add_resource
    from metaphorum.projects.creation import project_for_import

    with project_for_import(project) as owner, file.open("rb") as stream:
        typer.echo(add_resource(project=owner, file=File(stream)).reference)
