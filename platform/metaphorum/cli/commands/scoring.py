"""`metaphorum metrics` and `metaphorum score`."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from metaphorum.cli.groups import app
from metaphorum.cli.listing import RecordFormat, print_json
from metaphorum.cli.output import OutputOption, emit_table, note
from metaphorum.cli.reading import print_summary, reads_outputs
from metaphorum.cli.settings import parse_settings, split_settings
from metaphorum.cli.store import open_dataset, open_project
from metaphorum.cli.waiting import wait_for_job
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions, read_outputs

if TYPE_CHECKING:
    from generation.metrics.catalogue import Plan
    from generation.metrics.results import ScoreTable

_ADDED_BY_SYSTEM = ("dist_1", "dist_2")
_DIRECTIONS = {"higher": "higher is better", "lower": "lower is better", "neither": "no direction"}


@app.command()
def metrics(format: RecordFormat = "text") -> None:
    """List the automatic metrics and their options."""
    from generation.metrics.catalogue import all_metrics, describe_metric

    described = [describe_metric(metric) for metric in all_metrics().values()]
    if format == "json":
        print_json(described)
        return
    families = defaultdict(list)
    for metric in described:
        families[metric["family"]].append(metric)
    for family, members in families.items():
        for metric in members:
            level = "; needs --by system" if metric["level"] == "system" else ""
            facts = f"{_DIRECTIONS[metric['direction']]}{level}"
            typer.echo(f"{metric['name']:<18} {metric['description']} ({facts})")
        for name, option in members[0]["options"].items():
            default = option.get("default")
            shown = "…" if default in (None, "", []) else json.dumps(default).strip('"')
            typer.echo(f"    --set {family}.{name}={shown}  {option.get('description', '')}")
        typer.echo()


@app.command()
@reads_outputs
def score(
    source: Annotated[
        str,
        typer.Argument(
            metavar="PROJECT/DATASET|FILE",
            help="A dataset, or a file with the columns item, system, output, input and reference.",
        ),
    ],
    metrics: Annotated[
        list[str] | None,
        typer.Option(help="Names, such as bleu,chrf. Without it: a dataset's stored scores."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="METRIC.OPTION=VALUE", help="See `metaphorum metrics`."),
    ] = None,
    by: Annotated[
        Literal["output", "system"], typer.Option(help="system gives means, Dist-1 and Dist-2.")
    ] = "output",
    language: Annotated[
        str, typer.Option(help="The outputs' language, such as de. Decides the default models.")
    ] = "auto",
    detokenise: Annotated[
        bool, typer.Option("--detokenise", help="First undo a tokeniser's spacing in all texts.")
    ] = False,
    project: Annotated[
        str | None, typer.Option(help="For a file: the project whose checkpoints options name.")
    ] = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="For a dataset: print the job's ID and return.")
    ] = False,
    format: Literal["csv", "tsv", "xlsx", "json", "jsonl", "parquet"] | None = None,
    output: OutputOption = None,
    *,
    read_options: ReadOptions,
) -> None:
    """Score outputs with automatic metrics. A dataset keeps its scores; a file needs no project."""
    from generation.metrics.catalogue import make_plan

    names = [name for given in metrics or () for name in given.replace(",", " ").split()]
    is_file = Path(source).exists() or "." in source or source.count("/") != 1
    if by == "system" and (names or is_file):
        names += _ADDED_BY_SYSTEM
    # Found out now, not after hours of scoring that a file does not keep.
    if output and not output.parent.is_dir():
        raise InputError(f"Cannot write {output}: its folder does not exist.")
    if not (names or is_file):
        _emit(_stored(source), by, format, output)
        return
    plan = make_plan(names, _by_family(settings or []), language, detokenise)
    for metric in plan.metrics:
        if metric.level == "system" and by != "system":
            raise InputError(f"{metric.name} scores whole systems. Add --by system.")
    if is_file and detach:
        raise InputError("--detach needs a dataset. Import the file with `import outputs` first.")
    if is_file:
        _emit(_score_file(Path(source), read_options, plan, project), by, format, output)
    elif table := _score_dataset(source, plan, detach):
        _emit(table, by, format, output)


def _by_family(settings: list[str]) -> dict[str, dict[str, Any]]:
    from generation.metrics.catalogue import all_metrics

    models = {metric.family: metric.scorer.Options for metric in all_metrics().values()}
    given = defaultdict(list)
    for key, value in split_settings(settings):
        family, _, name = key.partition(".")
        if family not in models or not name:
            raise InputError(
                f"Write --set as METRIC.OPTION=VALUE, where METRIC is one of: {', '.join(models)}."
            )
        given[family].append(f"{name}={value}")
    return {family: parse_settings(models[family], each) for family, each in given.items()}


def _score_file(
    path: Path, options: ReadOptions, plan: "Plan", project: str | None
) -> "ScoreTable":
    from rich.console import Console
    from rich.progress import Progress

    from generation.metrics.engine import run_plan
    from generation.metrics.results import rows_of

    reading = read_outputs(path, options)
    rows = rows_of(list(reading))
    print_summary(reading.summary)
    if project:
        plan = _within_project(plan, project)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Loading the metrics", total=len(rows) * len(plan.metrics))
        return run_plan(
            plan, rows, lambda name, n: progress.update(bar, description=name, advance=n)
        )


def _within_project(plan: "Plan", name: str) -> "Plan":
    project = open_project(name)
    from generation.runs.references import check_references
    from generation.runs.resolving import resolve_references

    options = {
        family: resolve_references(
            check_references(given, project=project, operator=True), project=project
        )
        for family, given in plan.options.items()
    }
    return replace(plan, options=options)


def _score_dataset(address: str, plan: "Plan", detach: bool) -> "ScoreTable | None":
    dataset = open_dataset(address)
    from generation.scoring.starting import start_scoring
    from generation.scoring.stored import stored_table

    names = [metric.name for metric in plan.metrics]
    job = start_scoring(
        dataset=dataset,
        metrics=names,
        options={family: given.model_dump() for family, given in plan.options.items()},
        language=plan.language,
        detokenise=plan.detokenise,
        operator=True,
    )
    wait_for_job(job, detach=detach)
    return None if detach else stored_table(dataset, names)


def _stored(address: str) -> "ScoreTable":
    dataset = open_dataset(address)
    from generation.scoring.stored import stored_table

    table = stored_table(dataset)
    if not table.signatures:
        raise InputError("The dataset has no scores yet. Choose some with --metrics, such as chrf.")
    return table


def _emit(
    table: "ScoreTable", by: Literal["output", "system"], format: str | None, output: Path | None
) -> None:
    from generation.metrics.catalogue import is_outdated

    for name, signature in table.signatures.items():
        note(signature)
        if is_outdated(signature):
            note(f"{name}: an earlier version computed this, and may have erred. Score it again.")
    for line in table.notes():
        note(line)
    emit_table(*table.tabulate(by), format=format, output=output)
