"""Parts of a document, for a page."""

from dataclasses import replace

from django.http import HttpResponse
from django.utils.safestring import mark_safe

from annotation.reports.document import Block, Document, Figure, Paragraph
from annotation.reports.formats.html import Linker, table_html
from metaphorum.wording import for_page


def shown_block(block: Block, link: Linker | None = None) -> dict[str, Block | str]:
    if isinstance(block, Paragraph):
        return {"paragraph": replace(block, text=for_page(block.text, {}))}
    if isinstance(block, Figure):
        return {"part": block}
    return {"part": block, "table": mark_safe(table_html(block, link))}


def picture_response(document: Document) -> HttpResponse:
    """The document's first plot."""
    from annotation.reports.plotting import figures_of, svg_of

    picture = svg_of(figures_of(document)[0], document, standalone=False)
    response = HttpResponse(picture, content_type="image/svg+xml")
    response.csp = {"style-src": "'unsafe-inline'"}  # type: ignore[attr-defined]
    return response
