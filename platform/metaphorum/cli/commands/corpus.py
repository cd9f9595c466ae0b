"""Building, describing and mining corpora."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.cli.groups import group
from metaphorum.cli.listing import print_json
from metaphorum.cli.settings import given_flags
from metaphorum.cli.store import DatasetArgument, open_dataset, open_store
from metaphorum.cli.waiting import DetachOption, wait_for_job
from metaphorum.project_names import split_address

if TYPE_CHECKING:
    from metaphorum.jobs.models import Job

corpus_app = group("corpus", "Build a corpus from books, mine it, and draw target words.")

_Into = Annotated[str, typer.Option(metavar="NAME", help="The new dataset, in the same project.")]


def _finish(job: "Job", detach: bool) -> None:
    job = wait_for_job(job, detach=detach)
    if not detach:
        typer.echo(f"{job.project.name}/{job.params['name']}")


@corpus_app.command()
def build(
    dataset: DatasetArgument,
    books: Annotated[list[Path], typer.Argument(help="Text files, or a folder per category.")],
    encoding: Annotated[str | None, typer.Option(help="Of every book; by default utf-8.")] = None,
    min_tokens: Annotated[int | None, typer.Option(help="By default 5.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="By default 128.")] = None,
    detach: DetachOption = False,
) -> None:
    """Turn books into a dataset of clean, distinct sentences."""
    project_name, name = split_address(dataset, "dataset")
    open_store()
    from generation.mining.starting import start_building
    from metaphorum.projects.creation import project_for_import

    options = given_flags(encoding=encoding, min_tokens=min_tokens, max_tokens=max_tokens)
    options["books"] = [str(book) for book in books]
    with project_for_import(project_name) as project:
        job = start_building(project=project, name=name, options=options, operator=True)
    _finish(job, detach)


@corpus_app.command()
def stats(dataset: DatasetArgument) -> None:
    """Print a dataset's sentences, tokens, labels and categories as JSON."""
    found = open_dataset(dataset)
    from generation.mining.statistics import corpus_statistics

    print_json(corpus_statistics(found))


@corpus_app.command()
def mine(
    dataset: DatasetArgument,
    into: _Into,
    model: Annotated[str, typer.Option(help="A nominal or cmc-classifier checkpoint.")],
    count: Annotated[int | None, typer.Option(help="The most to keep; by default 1000.")] = None,
    threshold: Annotated[float | None, typer.Option(help="By default 0.5.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A dataset to pass over.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="By default 64.")] = None,
    detach: DetachOption = False,
) -> None:
    """Copy the likeliest metaphors among a dataset's unlabelled sentences into a new dataset."""
    found = open_dataset(dataset)
    from generation.mining.starting import start_mining

    options = given_flags(
        model=model, count=count, threshold=threshold, exclude=exclude, batch_size=batch_size
    )
    _finish(start_mining(dataset=found, name=into, options=options, operator=True), detach)


@corpus_app.command()
def targets(
    dataset: DatasetArgument,
    into: _Into,
    count: Annotated[int | None, typer.Option(help="By default 200.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default 0.")] = None,
    metaphor_label: Annotated[list[str] | None, typer.Option(help="Means metaphor.")] = None,
    detach: DetachOption = False,
) -> None:
    """Draw target words from a dataset's metaphors into a new dataset, to test generators on."""
    found = open_dataset(dataset)
    from generation.mining.starting import start_drawing

    options = given_flags(count=count, seed=seed, metaphor_labels=metaphor_label)
    _finish(start_drawing(dataset=found, name=into, options=options), detach)


@corpus_app.command()
def label(
    dataset: DatasetArgument,
    round: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the dataset's name.")
    ] = None,
) -> None:
    """Send mined sentences to a new labelling round, as a draft."""
    found = open_dataset(dataset)
    from metaphorum.studies.mined import send_to_labelling

    typer.echo(f"{found.project.name}/{send_to_labelling(dataset=found, name=round).name}")
