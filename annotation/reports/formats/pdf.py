"""The document's plots, one to a page."""

from typing import BinaryIO

from annotation.reports.document import Document
from annotation.reports.plotting import figures_of, write_pdf


def write(stream: BinaryIO, document: Document) -> None:
    write_pdf(stream, figures_of(document), document)
