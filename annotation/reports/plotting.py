"""Figures as SVG and PDF."""

import io
import threading
import warnings
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, BinaryIO

import matplotlib
import matplotlib.figure
from matplotlib import font_manager
from matplotlib.backends.backend_pdf import PdfPages

from annotation.reports.document import Document, Figure, visible
from metaphorum.errors import InputError
from metaphorum.wording import gettext as _

_CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)
_MISSING_GLYPH = "Glyph .* missing"
# Matplotlib's settings are global, and the web server draws from several threads.
_drawing = threading.Lock()


def figures_of(document: Document) -> list[Figure]:
    figures = [block for block in document.blocks() if isinstance(block, Figure)]
    if not figures:
        raise InputError(_("There is no plot here. Choose a format for tables, such as HTML."))
    return figures


def svg_of(figure: Figure, document: Document, *, standalone: bool = True) -> bytes:
    """Text stays text, so the viewer's fonts draw it. A standalone plot carries its caption."""
    stream = io.BytesIO()
    with _style():
        warnings.filterwarnings("ignore", _MISSING_GLYPH)
        metadata = {
            "Title": visible(document.caption(figure)),
            "Description": document.signature,
            "Date": None,
        }
        _draw(figure, document, standalone).savefig(stream, format="svg", metadata=metadata)
    return stream.getvalue()


def svg_address(figure: Figure, document: Document) -> str:
    """A data URL, for a page that gives the caption itself."""
    picture = b64encode(svg_of(figure, document, standalone=False)).decode()
    return f"data:image/svg+xml;base64,{picture}"


def write_pdf(stream: BinaryIO, figures: Sequence[Figure], document: Document) -> None:
    """A page for each figure."""
    metadata = {
        "Title": visible(document.title),
        "Subject": document.signature,
        "CreationDate": None,
    }
    pdf = io.BytesIO()
    with (
        _style(),
        warnings.catch_warnings(record=True) as raised,
        PdfPages(pdf, metadata=metadata) as pages,
    ):
        warnings.simplefilter("always")
        for figure in figures:
            pages.savefig(_draw(figure, document, standalone=True))
    if any("missing from" in str(warning.message) for warning in raised):
        raise InputError(
            _(
                "No installed font has every character in this plot. Install one that does, such "
                "as Noto Sans CJK for Chinese, or export the plot as SVG."
            )
        )
    stream.write(pdf.getvalue())


def _draw(figure: Figure, document: Document, standalone: bool) -> matplotlib.figure.Figure:
    width, height = figure.inches
    canvas = matplotlib.figure.Figure((width, height + 0.5 * standalone), layout="constrained")
    figure.draw(canvas)
    if standalone or document.simulated:
        canvas.suptitle(
            visible(document.caption(figure)) if standalone else _("Simulated data"), fontsize=10
        )
    if standalone:
        canvas.supxlabel(document.signature, fontsize=6, color="#555555")
    return canvas


@contextmanager
def _style() -> Iterator[None]:
    settings: dict[Any, Any] = {
        "font.family": [*_fonts(), "sans-serif"],
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#888888",
        "axes.axisbelow": True,
        "grid.color": "#e3e3e3",
        "legend.frameon": False,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "metaphorum",
        "pdf.fonttype": 42,
    }
    with _drawing, matplotlib.rc_context(settings), warnings.catch_warnings():
        yield


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *[name for name in _CHINESE_FONTS if name in installed][:1]]
