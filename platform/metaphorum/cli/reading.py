"""The options of every command that reads a table."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from metaphorum.cli.output import note
from metaphorum.tables import Summary
from metaphorum.tables.options import options_from_arguments

Command = Callable[..., None]


def _option(name: str, kind: Any, metavar: str | None, help: str) -> inspect.Parameter:
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        metavar=metavar,
        help=help,
        rich_help_panel="Reading the file",
    )
    return inspect.Parameter(
        f"read_{name}",
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )


_ONE, _MANY = str | None, list[str] | None
_TABLE = [
    _option(
        "map",
        _MANY,
        "OURS=THEIRS",
        "Which column, or path such as doc.text, is which. OURS= ignores one. Repeatable.",
    ),
    _option("where", _MANY, "COLUMN=VALUE", "Keep only these rows; != drops them. Repeatable."),
    _option("columns", _ONE, "A,B", "The columns of a file with no header."),
    _option("encoding", _ONE, "NAME", "Such as utf-8, gb18030, utf-16 or windows-1252."),
    _option("input_format", _ONE, "FORMAT", "csv, tsv, xlsx, json, jsonl, parquet or lines."),
    _option("separator", _ONE, "CHARACTER", "What stands between cells, such as ; or tab."),
    _option("quoting", _ONE, "double|none", "Whether double quotes enclose cells or are text."),
    _option("header_row", int | None, "N", "The row of the header, counting from 1."),
    _option("sheet", _ONE, "NAME", "An xlsx file's sheet (* for all), or a dataset's split."),
    _option("decimal", _ONE, "point|comma", "The decimal mark."),
]
_KEY_PREFIX = _option("key_prefix", _ONE, "TEXT", "Put this before every item's key.")
_MISSING = _option("missing", _MANY, "VALUE", "A value that means none was given. Repeatable.")
_ITEMS = [_option("skip_empty", bool, None, "Leave out rows with no text."), _KEY_PREFIX]
_OUTPUTS = [
    _option(
        "system",
        _MANY,
        "NAME[=COLUMN]",
        "The file's one system or, repeated, each system and the column of its outputs.",
    ),
    _KEY_PREFIX,
]
_SCORES = [
    _option(
        "system",
        _MANY,
        "NAME",
        "The file's one system or, repeated, the systems in column names such as fluency_free.",
    ),
    _option("metric", _MANY, "NAME[=COLUMN]", "A column of scores; by default all. Repeatable."),
    _MISSING,
    _KEY_PREFIX,
]
_CRITERION = _option(
    "criterion",
    _MANY,
    "NAME[=COLUMN]",
    "The file's one criterion or, repeated, each criterion and its column.",
)
_JUDGMENTS = [
    _option(
        "annotator",
        _MANY,
        "NAME[=COLUMN]",
        "The file's one annotator or, repeated, each annotator and their column.",
    ),
    _option(
        "repeats",
        _ONE,
        "refuse|first|last|separate",
        "What to do when an annotator answers the same question twice.",
    ),
    _option("rows", _ONE, "items|annotators", "What each row of a matrix stands for."),
    _option(
        "order", _MANY, "A,B,C", "Read these words as 1, 2, 3. Repeatable, for several scales."
    ),
    _option("scale", _ONE, "MIN-MAX", "Refuse numbers outside this range."),
    _MISSING,
    _option("weight", _MANY, "SEVERITY=NUMBER", "What a span weighs. Default: MQM's weights."),
    _option("values_as_text", bool, None, "Keep answers as typed, even if they look like numbers."),
    _KEY_PREFIX,
]


def _with_options(options: list[inspect.Parameter]) -> Callable[[Command], Command]:
    """A decorator that gives a command these options, gathered into its `read_options`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {o.name.removeprefix("read_"): arguments.pop(o.name) for o in options}
            command(**arguments, read_options=options_from_arguments(given))

        signature = inspect.signature(command, eval_str=True)
        own = [p for p in signature.parameters.values() if p.name != "read_options"]
        run.__signature__ = signature.replace(parameters=[*own, *options])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in [*own, *options]}
        return run

    return decorate


reads_items = _with_options([*_TABLE, *_ITEMS])
reads_outputs = _with_options([*_TABLE, *_OUTPUTS])
reads_scores = _with_options([*_TABLE, *_SCORES])
reads_judgments = _with_options([*_TABLE, _CRITERION, *_JUDGMENTS])
# For a command whose own --criterion picks one from the file.
reads_pilot = _with_options([*_TABLE, *_JUDGMENTS])


def print_summary(summary: Summary) -> None:
    for line in summary.lines():
        note(line)
