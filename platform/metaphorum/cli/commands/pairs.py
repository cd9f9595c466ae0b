"""`metaphorum pairs`: building literal and metaphoric training pairs."""

import json
from typing import Annotated, Any, Literal

import typer

from metaphorum.cli.groups import group
from metaphorum.cli.output import note
from metaphorum.cli.settings import SetOption, parse_settings
from metaphorum.cli.store import DatasetArgument, open_dataset, open_store
from metaphorum.cli.waiting import DetachOption, wait_for_job
from metaphorum.project_names import split_address

pairs_app = group("pairs", "Build and describe literal and metaphoric training pairs.")

Format = Annotated[Literal["text", "json"], typer.Option(help="How Table 1 is printed.")]


@pairs_app.command()
def build(
    builder: Annotated[str, typer.Argument(help="metanet or poetry.")],
    dataset: DatasetArgument,
    framenet: Annotated[str | None, typer.Option(help="FrameNet 1.7, unpacked.")] = None,
    metanet: Annotated[str | None, typer.Option(help="metanet: metanetdata.ttl.")] = None,
    data: Annotated[
        list[str] | None, typer.Option(help="poetry: a dataset or file of lines. Repeatable.")
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(help="poetry: a metaphor-words checkpoint.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A test dataset to keep out of the pairs. Repeatable.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The masked language model.")] = None,
    max_sentences: Annotated[int | None, typer.Option(help="Try at most this many.")] = None,
    append: Annotated[bool, typer.Option("--append", help="Add to a dataset that exists.")] = False,
    settings: SetOption = None,
    format: Format = "text",
    detach: DetachOption = False,
) -> None:
    """Build pairs into a dataset, and print its Table 1."""
    project, name = split_address(dataset, "dataset")
    open_store()
    from generation.pairing.building import start_build
    from generation.pairs.builders import BUILDERS
    from metaphorum.projects.creation import project_for_import

    flags = {
        "framenet": framenet,
        "metanet": metanet,
        "data": data or None,
        "classifier": classifier,
        "exclude": exclude or None,
        "model": model,
        "max_sentences": max_sentences,
    }
    options = parse_settings(BUILDERS.get(builder).options, settings, flags)
    with project_for_import(project) as owner:
        job = start_build(
            project=owner,
            builder=builder,
            dataset=name,
            options=options,
            append=append,
            operator=True,
        )
    job = wait_for_job(job, detach=detach)
    if not detach:
        note(job.result["summary"])
        summary(dataset, format)


@pairs_app.command()
def summary(dataset: DatasetArgument, format: Format = "text") -> None:
    """Print Table 1 of a dataset of pairs, built or imported."""
    found = open_dataset(dataset)
    from generation.pairing.building import pair_summary

    _print(pair_summary(found), format)


@pairs_app.command()
def builders() -> None:
    """List the builders, with their options."""
    from generation.pairs.builders import BUILDERS

    for name, kind in BUILDERS.all().items():
        typer.echo(name)
        for option, field in kind.options.model_fields.items():
            default = "required" if field.is_required() else json.dumps(field.default)
            typer.echo(f"  {option} ({default}): {field.description}")


def _print(figures: dict[str, Any], format: str) -> None:
    lines = (f"{name.replace('_', ' ')}: {value}" for name, value in figures.items())
    typer.echo(json.dumps(figures) if format == "json" else "\n".join(lines))
