"""`metaphorum generators` and `metaphorum generate`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metaphorum.cli.groups import app
from metaphorum.cli.listing import RecordFormat, print_json
from metaphorum.cli.settings import SetOption, parse_settings, split_settings
from metaphorum.cli.store import DatasetArgument, open_dataset
from metaphorum.cli.waiting import DetachOption, wait_for_job

if TYPE_CHECKING:
    from pydantic import BaseModel


@app.command()
def generators(
    name: Annotated[str | None, typer.Argument(help="Describe this one's options.")] = None,
    format: RecordFormat = "text",
) -> None:
    """List the generators and other trainable models, with their options."""
    from generation.generators import all_generators, get_generator

    chosen = [get_generator(name)] if name else list(all_generators().values())
    if format == "json":
        print_json([each.describe() for each in chosen])
        return
    for generator in chosen:
        typer.echo(f"{typer.style(generator.name, bold=True)}: {generator.summary}")
        if generator.options and generator.generates:
            _print_options("generate", generator.options, described=bool(name))
        if generator.train_options:
            _print_options("train", generator.train_options, described=bool(name))
        typer.echo()


def _print_options(command: str, model: "type[BaseModel]", *, described: bool) -> None:
    import textwrap

    if not described:
        line = f"  {command}: {', '.join(model.model_fields)}"
        typer.echo(textwrap.fill(line, 100, subsequent_indent="    "))
        return
    typer.echo(f"\n  Options of `metaphorum {command}`, given as --set NAME=VALUE:")
    for option, field in model.model_fields.items():
        default = "required"
        if not field.is_required():
            value = field.get_default(call_default_factory=True)
            default = f"default {json.dumps(value, ensure_ascii=False)}"
        typer.echo(f"    {option:<22} {field.description} ({default})")


@app.command()
def generate(
    dataset: DatasetArgument,
    system: Annotated[str, typer.Option(help="The name under which the outputs appear.")],
    generator: Annotated[str | None, typer.Option(help="A checkpoint knows its own.")] = None,
    model: Annotated[
        str | None, typer.Option(help="A Hugging Face name, checkpoint, folder or ENDPOINT/MODEL.")
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(help="A template, such as 'Rewrite: {text}'.")
    ] = None,
    outputs: Annotated[int | None, typer.Option(help="Ranked outputs for each item.")] = None,
    num_beams: Annotated[int | None, typer.Option(help="Beam width.")] = None,
    max_new_tokens: Annotated[int | None, typer.Option(help="The longest output.")] = None,
    sample: Annotated[bool | None, typer.Option("--sample", help="Draw at random.")] = None,
    temperature: Annotated[float | None, typer.Option(help="For --sample.")] = None,
    refuse_copy: Annotated[
        bool | None, typer.Option("--refuse-copy", help="Do not return the input unchanged.")
    ] = None,
    seed: int | None = None,
    batch_size: int | None = None,
    token_cap: Annotated[
        int | None, typer.Option(help="A hosted model stops before it has used more tokens.")
    ] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Only count a hosted model's tokens.")
    ] = False,
    settings: SetOption = None,
    detach: DetachOption = False,
) -> None:
    """Add a system to a dataset. Run the same command again to resume it."""
    found = open_dataset(dataset)
    from generation.runs.generator_choice import find_generator
    from generation.runs.systems import expected_tokens, start_generation

    flags = {
        "model": dict(split_settings(settings)).get("model", model),
        "prompt": prompt,
        "outputs": outputs,
        "num_beams": num_beams,
        "max_new_tokens": max_new_tokens,
        "sample": sample,
        "temperature": temperature,
        "refuse_copy": refuse_copy,
        "seed": seed,
        "batch_size": batch_size,
        "token_cap": token_cap,
    }
    chosen, options = find_generator(
        generator, flags["model"], project=found.project, operator=True
    )
    asked: dict[str, Any] = {"dataset": found, "generator": chosen.name, "operator": True}
    asked["options"] = parse_settings(options, settings, flags)
    if estimate:
        typer.echo(expected_tokens(**asked))
        return
    job = start_generation(system=system, **asked)
    job = wait_for_job(job, detach=detach)
    if not detach:
        typer.echo(job.result["summary"])
