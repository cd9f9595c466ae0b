"""`metaphorum.analyze`."""

import inspect
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from metaphorum.cli.commands import reporting
from metaphorum.errors import InputError, describe_faults
from metaphorum.notebook.arguments import TableLike, as_file, as_texts
from metaphorum.notebook.report import Language, Report
from metaphorum.studies.analysis import Analysis
from metaphorum.tables.options import options_from_arguments

_READING = "read_"
# The command's signature is the one list of options, with their types and defaults.
_OPTIONS = {
    name.removeprefix(_READING): option
    for name, option in inspect.signature(reporting.analyze).parameters.items()
    if name not in ("file", "format", "output", "only", "language")
}


def analyze(
    frame: TableLike, *, name: str | None = None, language: Language = "en", **options: Any
) -> Report:
    """Report agreement and compare systems, as `metaphorum analyze` does. Needs no database.

    `frame` holds ratings, labels, preferences, best-worst answers or spans, in any layout that the
    command reads. The options are the command's, with `_` for `-`. Give a list where it repeats one
    and a dictionary for NAME=VALUE. `scores`, `judges`, `items` and `outputs` are tables too.

        analyze(frame, map={"item": "sentence"}, scale=(1, 5), by="genre", judges=verdicts)

    `name` is for the report's title, and `language` is that of its headings and notes.
    """
    notes: list[str] = []
    with TemporaryDirectory(prefix="metaphorum-") as folder:
        given = {key: _checked(key, value, Path(folder)) for key, value in options.items()}
        own: dict[str, Any] = {}
        reading: dict[str, Any] = {}
        for key, option in _OPTIONS.items():
            value = option.default if given.get(key) is None else given[key]
            (reading if option.name.startswith(_READING) else own)[key] = value
        file = as_file(frame, Path(folder, "DataFrame"))
        analysis = Analysis(file=file, read_options=options_from_arguments(reading), **own)
        figures = analysis.report(notes.append)
    return Report(figures if name is None else figures | {"name": name}, notes, language)


def _checked(name: str, value: Any, folder: Path) -> Any:
    """The value as the command would have parsed it."""
    if name not in _OPTIONS:
        alike = get_close_matches(name, _OPTIONS) or sorted(_OPTIONS)
        raise InputError(f"There is no option “{name}”. Did you mean one of: {', '.join(alike)}?")
    if value is None:
        return None
    kind = get_args(_OPTIONS[name].annotation)[0]
    if Path in get_args(kind):
        return as_file(value, folder / name, "output" if name == "outputs" else "value")
    texts = as_texts(name, value)
    if any(get_origin(each) is list for each in get_args(kind)):
        return texts
    if len(texts) != 1:
        raise InputError(f"The option “{name}” takes one value, not {value!r}.")
    try:
        return TypeAdapter(kind).validate_python(texts[0])
    except ValidationError as error:
        raise InputError(f"{name}: {describe_faults(error)}") from None
