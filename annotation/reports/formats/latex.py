"""A whole LaTeX document whose tables can be pasted into a paper. Plots have their own exports."""

from typing import BinaryIO

from annotation.reports.document import Cell, Document, Paragraph, Table
from annotation.reports.formats.latex_text import CHINESE, escape

_WRAPPED_BEYOND = 40
_ROWS_ON_A_PAGE = 35

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{array,booktabs,float,graphicx,iftex,longtable}
\floatplacement{table}{H}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{lmodern}\else\usepackage{fontspec}\fi
\ifXeTeX\TeXXeTstate=1\fi
\tracinglostchars=3 % A character that the font lacks is an error, not a gap.
\setlength{\emergencystretch}{3em}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
"""
_CHINESE_PREAMBLE = r"""\usepackage[UTF8,scheme=plain]{ctex}
\ifXeTeX\xeCJKsetup{CJKspace}\fi
\IfFontExistsTF{Noto Serif CJK SC}{\setCJKmainfont{Noto Serif CJK SC}}{}
"""


def write(stream: BinaryIO, document: Document) -> None:
    parts = [rf"\section*{{{escape(document.title)}}}", *map(_paragraph, document.preface())]
    parts.append(rf"{{\small {escape(document.signature)}}}")
    for section in document.sections:
        parts.append(rf"\subsection*{{{escape(section.title)}}}")
        for block in section.blocks:
            if isinstance(block, Paragraph):
                parts.append(_paragraph(block))
            elif isinstance(block, Table):
                parts.append(_table(block, document))
    body = "\n\n".join(parts)
    preamble = _PREAMBLE + (_CHINESE_PREAMBLE if CHINESE.search(body) else "")
    text = (
        f"% !TeX program = xelatex\n{preamble}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"
    )
    stream.write(text.encode())


def _paragraph(paragraph: Paragraph) -> str:
    return rf"\emph{{{escape(paragraph.text)}}}" if paragraph.warning else escape(paragraph.text)


def _cell(cell: Cell) -> str:
    return rf"\textbf{{{escape(cell.text)}}}" if cell.strong else escape(cell.text)


def _table(table: Table, document: Document) -> str:
    rows = table.cells
    long = [
        any(len(row[n].text.encode()) > _WRAPPED_BEYOND for row in rows)
        for n in range(table.text_columns)
    ]
    share = max(0.45, 0.95 - 0.15 * (len(table.header) - sum(long))) / max(sum(long), 1)
    wrapped = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    columns = "".join(wrapped if wraps else "l" for wraps in long) + "r" * (
        len(table.header) - len(long)
    )
    head = [r"\toprule", " & ".join(map(escape, table.header)) + r" \\", r"\midrule"]
    body = [" & ".join(map(_cell, row)) + r" \\" for row in rows]
    caption = rf"\caption{{{escape(document.caption(table))}}}"
    note = [rf"{{\footnotesize {escape(table.note)}\par}}"] * bool(table.note)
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
