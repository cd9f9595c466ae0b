"""The formats that a report is written in. Each module has `write(stream, document)`."""

import json
from importlib import import_module
from typing import Any, BinaryIO, Literal, NamedTuple

from annotation.reports.wording import _, in_language
from metaphorum.errors import InputError

Language = Literal["en", "zh-hans"]


class Format(NamedTuple):
    extension: str
    content_type: str


FORMATS = {
    "json": Format("json", "application/json"),
    "md": Format("md", "text/markdown; charset=utf-8"),
    "latex": Format("tex", "application/x-tex; charset=utf-8"),
    "html": Format("html", "text/html; charset=utf-8"),
    "xlsx": Format("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "svg": Format("svg", "image/svg+xml"),
    "pdf": Format("pdf", "application/pdf"),
}
_ALIASES = {"tex": "latex", "markdown": "md", "htm": "html"}


def format_named(name: str) -> str:
    name = _ALIASES.get(name.lower(), name.lower())
    if name not in FORMATS:
        raise InputError(
            _("A report cannot be written as “%(format)s”. Choose one of: %(formats)s.")
            % {"format": name, "formats": ", ".join(FORMATS)}
        )
    return name


def write_report(
    stream: BinaryIO, report: dict[str, Any], format: str, *, only: str = "", language: str = "en"
) -> None:
    """`only` names one section, table or figure. JSON is always the whole report, in English."""
    with in_language(language):
        format = format_named(format)
        if format == "json":
            if only:
                raise InputError(
                    _("JSON is always the whole report. Choose another format for a part.")
                )
            stream.write(
                json.dumps(report, ensure_ascii=False, allow_nan=False, indent=1).encode() + b"\n"
            )
            return
        from annotation.reports.outline import document_of

        document = document_of(report)
        import_module(f"{__name__}.{format}").write(
            stream, document.only(only) if only else document
        )
