"""A whole LaTeX document whose tables can be pasted into a paper. Plots have their own exports."""

from typing import BinaryIO

from annotation.reports.document import Cell, Document, Paragraph, Table
from annotation.reports.formats.latex_text import CHINESE, escape

_WRAPPED_BEYOND = 40
_ROWS_ON_A_PAGE = 35
# As shares of a line.
_CHARACTER, _GAP = 0.0105, 0.026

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


def _columns(table: Table) -> list[str]:
    """Columns of long text wrap, and share by their length the room that the others leave."""
    lengths = [
        max(len(text.encode()) for text in (heading, *(row[n].text for row in table.cells)))
        for n, heading in enumerate(table.header)
    ]
    long = {n: lengths[n] for n in range(table.text_columns) if lengths[n] > _WRAPPED_BEYOND}
    taken = _GAP * len(lengths) + _CHARACTER * (sum(lengths) - sum(long.values()))
    weights = {n: min(length, 3 * _WRAPPED_BEYOND) for n, length in long.items()}
    columns = ["l" if n < table.text_columns else "r" for n in range(len(lengths))]
    for n, weight in weights.items():
        share = max(1 - taken, 0.3) * weight / sum(weights.values())
        columns[n] = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    return columns


def _table(table: Table, document: Document) -> str:
    rows, columns = table.cells, "".join(_columns(table))
    head = [r"\toprule", " & ".join(map(escape, table.header)) + r" \\", r"\midrule"]
    body = [" & ".join(map(_cell, row)) + r" \\" for row in rows]
    caption = rf"\caption{{{escape(document.caption(table))}}}"
    note = [rf"{{\footnotesize {escape(table.note)}\par}}"] if table.note else []
    if "p{" in columns or len(rows) > _ROWS_ON_A_PAGE:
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
