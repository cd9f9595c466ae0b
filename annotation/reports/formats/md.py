"""GitHub-flavoured Markdown. Plots are left to their own exports."""

import re
from collections.abc import Iterable
from typing import BinaryIO

from annotation.reports.document import Cell, Document, Paragraph, Table, visible

# An underscore inside a word starts no emphasis, so names such as `t5_base` stay readable.
_MARKUP = re.compile(r"[\\`*|~$]|<(?! )|&(?=#?\w+;)|\](?=[(:\[])|(?<![^\W_])_|_(?![^\W_])|^[#>+=-]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= )")


def write(stream: BinaryIO, document: Document) -> None:
    parts = [f"# {_escape(document.title)}", *map(_paragraph, document.preface())]
    for section in document.sections:
        parts.append(f"## {_escape(section.title)}")
        for block in section.blocks:
            if isinstance(block, Paragraph):
                parts.append(_paragraph(block))
            elif isinstance(block, Table):
                parts += [
                    f"### {_escape(document.caption(block))}",
                    _table(block),
                    _escape(block.note),
                ]
    parts += ["---", _escape(document.signature)]
    stream.write(("\n\n".join(filter(None, parts)) + "\n").encode())


def _escape(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", " ".join(visible(text).split())))


def _paragraph(paragraph: Paragraph) -> str:
    return ("> " if paragraph.warning else "") + _escape(paragraph.text)


def _table(table: Table) -> str:
    rules = ["---" if n < table.text_columns else "---:" for n in range(len(table.header))]
    lines = [map(_escape, table.header), rules, *(map(_cell, row) for row in table.cells)]
    return "\n".join(_row(line) for line in lines)


def _row(texts: Iterable[str]) -> str:
    return f"| {' | '.join(texts)} |"


def _cell(cell: Cell) -> str:
    return f"**{_escape(cell.text)}**" if cell.strong else _escape(cell.text)
