"""The document's first plot."""

from typing import BinaryIO

from annotation.reports.document import Document
from annotation.reports.plotting import figures_of, svg_of


def write(stream: BinaryIO, document: Document) -> None:
    stream.write(svg_of(figures_of(document)[0], document))
