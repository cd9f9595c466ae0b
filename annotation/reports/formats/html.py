"""One HTML file that needs nothing else. The results pages share its tables."""

import html
from collections.abc import Callable, Mapping, Sequence
from typing import BinaryIO

from annotation.reports.document import Block, Cell, Document, Paragraph, Table, visible
from metaphorum.wording import current_language

Linker = Callable[[Mapping[str, str]], str]

_LONGEST_NAME, _LONGEST_UNBROKEN = 40, 24
_PAGE_STYLE = """
:root { color-scheme: light dark }
body { font: 16px/1.55 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 1px solid #8886 }
nav a { margin-right: 1rem; white-space: nowrap }
@media (max-width: 40rem) {
  .scroll table { font-size: .9rem }
  .scroll :is(th, td) { padding-inline: .45rem }
  /* A shadow says that a table goes on. The cover moves with it, and hides it at the end. */
  .scroll { background:
    linear-gradient(to left, Canvas 50%, transparent) right / 2rem 100% no-repeat local,
    linear-gradient(to left, #8889, transparent) right / .6rem 100% no-repeat }
}
"""
# A notebook has rules of its own for tables, which centre them and align all cells right.
_FRAGMENT_STYLE = """
summary { margin: .6rem 0; font-size: 1.15em; font-weight: 600; cursor: pointer }
table { margin: 0; table-layout: auto }
"""
_STYLE = """
h3 { margin: 2rem 0 .5rem; font-size: 1rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #8884; text-align: left }
tbody th { font-weight: normal }
.number { text-align: right } td.number { white-space: nowrap }
tbody :is(th, td):not(.number) { unicode-bidi: plaintext }
.short { white-space: nowrap } .long { min-width: 12rem }
img { max-width: 100%; background: white; border-radius: 4px }
.note { font-size: .85rem; opacity: .8 }
.warning { padding: .6rem .9rem; background: #e8a31722; border-left: 4px solid #e8a317 }
"""


def write(stream: BinaryIO, document: Document) -> None:
    title = _escape(document.title)
    links = (f'<a href="#{s.key}">{_escape(s.title)}</a> ' for s in document.sections)
    parts = [
        f'<!doctype html>\n<html lang="{current_language()}">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title>\n<style>{_PAGE_STYLE}{_STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>",
        *(_block(paragraph, document) for paragraph in document.preface()),
        f'<p class="note">{_escape(document.signature)}</p>\n<nav>{"".join(links)}</nav>',
    ]
    for section in document.sections:
        parts.append(f'<h2 id="{section.key}">{_escape(section.title)}</h2>')
        parts += [_block(block, document) for block in section.blocks]
    stream.write("\n".join([*parts, "</body>\n</html>\n"]).encode())


def fragment(document: Document, notes: Sequence[str] = ()) -> str:
    """For a notebook's cell, which keeps its styles to itself. Only the first section is open."""
    parts = [
        # MathJax would take the text between two dollar signs for a formula.
        f'<div class="metaphorum tex2jax_ignore mathjax_ignore" lang="{current_language()}">',
        f"<style>div.metaphorum.tex2jax_ignore {{{_FRAGMENT_STYLE}{_STYLE}}}</style>",
        f"<h2>{_escape(document.title)}</h2>",
        *(_block(paragraph, document) for paragraph in document.preface()),
        *(f'<p class="note">{_escape(note)}</p>' for note in [*notes, document.signature]),
    ]
    for place, section in enumerate(document.sections):
        parts.append(f"<details{'' if place else ' open'}><summary>{_escape(section.title)}")
        parts += ["</summary>", *(_block(b, document) for b in section.blocks), "</details>"]
    return "\n".join([*parts, "</div>"])


def table_html(table: Table, link: Linker | None = None, *, standalone: bool = False) -> str:
    """`link` turns a cell's source into the address of the judgments behind it."""

    def aligned(column: int) -> str:
        return ' class="number"' if column >= table.text_columns else ""

    def fitted(column: int, cell: Cell) -> str:
        """A narrow screen would break a name at its hyphens, and a text after every word."""
        length = "long" if len(cell.text) > _LONGEST_UNBROKEN else "short"
        if column and column >= table.text_columns:
            return aligned(column)
        return f' class="{length}"' if standalone else ""

    def content(cell: Cell) -> str:
        text = f"<strong>{_escape(cell.text)}</strong>" if cell.strong else _escape(cell.text)
        return (
            f'<a href="{_escape(link(cell.source))}">{text}</a>' if link and cell.source else text
        )

    head = "".join(
        f'<th scope="col"{aligned(n)}>{_escape(h)}</th>' for n, h in enumerate(table.header)
    )
    body = "\n".join(
        f'<tr><th scope="row"{fitted(0, first)}>{content(first)}</th>'
        + "".join(f"<td{fitted(n, cell)}>{content(cell)}</td>" for n, cell in enumerate(rest, 1))
        + "</tr>"
        for first, *rest in table.cells
    )
    has_texts = table.text_columns > 1 or any(
        len(cell.text) > _LONGEST_NAME for row in table.cells for cell in row
    )
    kind = "texts" if has_texts else "numbers"
    return (
        f'<div class="scroll"><table class="{kind}" aria-label="{_escape(table.title)}">\n'
        f"<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody></table></div>"
    )


def _escape(text: str) -> str:
    return html.escape(visible(text))


def _block(block: Block, document: Document) -> str:
    if isinstance(block, Paragraph):
        opening = '<p class="warning">' if block.warning else "<p>"
        return f"{opening}{_escape(block.text)}</p>"
    caption = _escape(document.caption(block))
    if isinstance(block, Table):
        shown = table_html(block, standalone=True)
    else:
        from annotation.reports.plotting import svg_address

        shown = f'<img alt="{caption}" src="{svg_address(block, document)}">'
    note = f'\n<p class="note">{_escape(block.note)}</p>' if block.note else ""
    return f"<h3>{caption}</h3>\n{shown}{note}"
