"""LaTeX formulas in Markdown, drawn as MathML, which a browser shows with no script or font."""

import re
from functools import cache
from html import escape

from math_core import LatexError, LatexToMathML

_ACROSS_LINES = r"(?: [^`\n$\\] | \\[^`\n()\[\]] | \\?\n(?![ \t>]*\r?\n) ){1,4000}+"
FORMULA = rf"""
      \$\$ (?P<wide>{_ACROSS_LINES}) \$\$
    | \\\( (?P<round>{_ACROSS_LINES}) \\\)
    # Markdown escapes a bracket in the same way, so "\[1\]" and "\[sic\]" are no formulas.
    | \\\[ (?![\w,-]*\\\]) (?P<square>{_ACROSS_LINES}) \\\]
    # Pandoc's rule, under which "$5 or $10" is money. Nor are "$HOME/$USER" and "($)" formulas.
    | (?<![A-Za-z0-9$]) \$ (?![\s),:;\]]) (?P<dollar> (?:\\[^`\n] | [^$\\`\n]){{1,4000}}+ )
      (?<![\s(]) \$ (?![A-Za-z0-9{{])
"""
"""A verbose pattern for `$…$`, `$$…$$`, `\\(…\\)` and `\\[…\\]`."""
# A comment, a label or a macro that is never used would vanish from the formula.
_UNSEEN = re.compile(
    r"(?<!\\)(?:\\\\)*%|\\(?:label|(?:re)?newcommand|providecommand|[gex]?def|let)\b"
)
# These link, blank out or cover up a part of it.
_MASKING = re.compile(r'<(?:a|mphantom|mpadded|merror)\b|="-(?!0\.[0-3]\d*em)')
_TAG = re.compile(r"<(\w+) [^>]*>")
_ATTRIBUTE = re.compile(r' (style|id)="([^"]*)"')
# The content security policy forbids inline styles. What they would draw is done by classes.
_CLASSES = {
    "text-align: right": "right",
    "text-align: left": "left",
    "padding-right: 0;": "tight-right",
    "padding-left: 0;": "tight-left",
    "border-left": "rule-left",
    "border-right": "rule-right",
    "border-top": "rule-top",
    "border-bottom": "rule-bottom",
}


def formula(found: re.Match[str]) -> str:
    """For a match of `FORMULA`. What cannot be drawn in full is shown as it was written."""
    latex, written, wide = (
        found[str(found.lastgroup)],
        found[0],
        found.lastgroup in ("wide", "square"),
    )
    try:
        drawn = _converter().convert_with_local_state(latex, displaystyle=wide)
    except LatexError:
        drawn = ""
    if not drawn or not latex.strip() or _UNSEEN.search(latex) or _MASKING.search(drawn):
        return f'<code class="latex">{escape(written)}</code>'
    drawn = _TAG.sub(lambda tag: _ATTRIBUTE.sub(_as_classes, tag[0]), drawn)
    return f'<span class="scrolls" tabindex="0">{drawn}</span>' if wide else drawn


@cache
def _converter() -> LatexToMathML:
    return LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def _as_classes(attribute: re.Match[str]) -> str:
    names = [name for style, name in _CLASSES.items() if style in attribute[2]]
    return f' class="{" ".join(names)}"' if names else ""
