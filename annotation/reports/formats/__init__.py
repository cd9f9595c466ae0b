"""The formats that a report is written in. Each module has `write(stream, document)`."""

import json
from importlib import import_module
from typing import Any, BinaryIO, Literal, NamedTuple

from annotation.reports.document import Document
from metaphorum.errors import InputError
from metaphorum.wording import gettext as _
from metaphorum.wording import in_language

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
    stream: BinaryIO,
    report: dict[str, Any],
    format: str,
    *,
    only: str = "",
    language: str | None = None,
) -> None:
    """`only` names one section, table or figure. JSON is always the whole report, in English."""
    with in_language(language):
        format = format_named(format)
        if format == "json":
            if only:
                raise InputError(
                    _("JSON is always the whole report. Choose another format for a part.")
                )
            write_json(stream, report)
            return
        from annotation.reports.outline import document_of

        document = document_of(report)
        write_document(stream, document.only(only) if only else document, format)


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=1).encode() + b"\n"


def write_json(stream: BinaryIO, data: dict[str, Any]) -> None:
    stream.write(json_bytes(data))


def write_document(stream: BinaryIO, document: Document, format: str) -> None:
    """In any format but JSON. A PDF has the plots, one to a page, and an SVG the first."""
    if (format := format_named(format)) not in ("svg", "pdf"):
        import_module(f"{__name__}.{format}").write(stream, document)
        return
    from annotation.reports.plotting import figures_of, svg_of, write_pdf

    if format == "pdf":
        write_pdf(stream, figures_of(document), document)
    else:
        stream.write(svg_of(figures_of(document)[0], document))
