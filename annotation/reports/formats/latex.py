"""A whole LaTeX document whose tables can be pasted into a paper. Plots have their own exports."""

import re
import unicodedata
from typing import BinaryIO

from annotation.reports.document import Cell, Document, Paragraph, Table

_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "α": r"$\alpha$",
    "κ": r"$\kappa$",
    "ρ": r"$\rho$",
    "τ": r"$\tau$",
    "−": "$-$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "–": "--",
    "‘": "`",
    "’": "'",
}
_CHINESE = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
_WRAPPED_BEYOND = 40
_ROWS_ON_A_PAGE = 35

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{array,booktabs,float,graphicx,iftex,longtable}
\floatplacement{table}{H}
\ifPDFTeX\usepackage[T1]{fontenc}\else\usepackage{fontspec}\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
"""
_CHINESE_PREAMBLE = r"""\usepackage[UTF8,scheme=plain]{ctex}
"""


def write(stream: BinaryIO, document: Document) -> None:
    parts = [rf"\section*{{{_escape(document.title)}}}", *map(_paragraph, document.preface())]
    parts.append(rf"{{\small {_escape(document.signature)}}}")
    for section in document.sections:
        parts.append(rf"\subsection*{{{_escape(section.title)}}}")
        for block in section.blocks:
            if isinstance(block, Paragraph):
                parts.append(_paragraph(block))
            elif isinstance(block, Table):
                parts.append(_table(block, document))
    body = "\n\n".join(parts)
    preamble = _PREAMBLE + _CHINESE_PREAMBLE * bool(_CHINESE.search(body))
    text = (
        f"% !TeX program = xelatex\n{preamble}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"
    )
    stream.write(text.encode())


def _escape(text: str) -> str:
    printable = (c for c in " ".join(text.split()) if not unicodedata.category(c).startswith("C"))
    escaped = "".join(_SPECIAL.get(character, character) for character in printable)
    # After a row break or a rule, these would be read as its argument.
    return f"{{}}{escaped}" if escaped.startswith(("[", "*", "(")) else escaped


def _paragraph(paragraph: Paragraph) -> str:
    return rf"\emph{{{_escape(paragraph.text)}}}" if paragraph.warning else _escape(paragraph.text)


def _cell(cell: Cell) -> str:
    return rf"\textbf{{{_escape(cell.text)}}}" if cell.strong else _escape(cell.text)


def _table(table: Table, document: Document) -> str:
    rows = table.cells
    long = [
        any(len(row[n].text.encode()) > _WRAPPED_BEYOND for row in rows)
        for n in range(table.text_columns)
    ]
    wrapped = rf">{{\raggedright\arraybackslash}}p{{{0.45 / max(sum(long), 1):.2f}\linewidth}}"
    columns = "".join(wrapped if wraps else "l" for wraps in long) + "r" * (
        len(table.header) - len(long)
    )
    head = [r"\toprule", " & ".join(map(_escape, table.header)) + r" \\", r"\midrule"]
    body = [" & ".join(map(_cell, row)) + r" \\" for row in rows]
    caption = rf"\caption{{{_escape(document.caption(table))}}}"
    note = [rf"{{\footnotesize {_escape(table.note)}\par}}"] * bool(table.note)
    if any(long) or len(rows) > _ROWS_ON_A_PAGE:
        opening = [
            rf"{{\small\begin{{longtable}}{{{columns}}}",
            caption + r" \\",
            *head,
            r"\endfirsthead",
        ]
        lines = [*opening, *head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}}", *note]
    else:
        lines = [
            r"\begin{table}\centering",
            caption + r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *head,
            *body,
            r"\bottomrule",
            r"\end{tabular}}\par\smallskip",
            *note,
            r"\end{table}",
        ]
    return "\n".join([f"% {document.signature}", *lines])
