"""LaTeX formulas in Markdown, drawn as MathML, which a browser shows with no script or font."""

import re
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from math_core import LatexError, LatexToMathML

_LONGEST = 4000
_MOST_LINES = 100
_INLINE = re.compile(
    rf"""\$\$ (?P<wide>[^`]{{1,{_LONGEST}}}?) \$\$
    | \\\( (?P<round>[^`]{{1,{_LONGEST}}}?) \\\)
    # Markdown escapes a bracket in the same way, so "\[1\]" and "\[sic\]" are no formulas.
    | \\\[ (?![\w,-]*\\\]) (?P<square>[^`]{{1,{_LONGEST}}}?) \\\]
    # Pandoc's rule, under which "$5 or $10" is money. Nor is "$HOME/$USER" a formula.
    | (?<![A-Za-z0-9$]) \$ (?P<dollar>(?!\s) (?:\\.|[^$\\`\n]){{1,{_LONGEST}}}) (?<!\s)
      \$ (?![A-Za-z0-9{{])
    """,
    re.VERBOSE,
)
_CLOSING = {"$$": "$$", "\\[": "\\]"}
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


def add_maths(parser: MarkdownIt) -> None:
    """Reads `$…$`, `$$…$$`, `\\(…\\)` and `\\[…\\]` as tokens of the type `maths`."""
    parser.inline.ruler.before("escape", "maths", _inline)
    parser.block.ruler.before("table", "maths", _block, {"alt": ["paragraph"]})


def formula(latex: str, written: str, *, wide: bool) -> str:
    """What cannot be drawn in full is shown as it was written."""
    try:
        drawn = _converter().convert_with_local_state(latex, displaystyle=wide)
    except LatexError:
        drawn = ""
    if not drawn or not latex.strip() or _UNSEEN.search(latex) or _MASKING.search(drawn):
        return f'<code class="latex">{escape(written)}</code>'
    drawn = _TAG.sub(lambda tag: _ATTRIBUTE.sub(_as_classes, tag[0]), drawn)
    return f'<span class="wide" tabindex="0">{drawn}</span>' if wide else drawn


@cache
def _converter() -> LatexToMathML:
    return LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def _as_classes(attribute: re.Match[str]) -> str:
    names = [name for style, name in _CLASSES.items() if style in attribute[2]]
    return f' class="{" ".join(names)}"' if names else ""


def _inline(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    if not (found := _INLINE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.content, token.markup = found[str(found.lastgroup)], found[0]
        token.meta["wide"] = found.lastgroup in ("wide", "square")
    state.pos = found.end()
    return True


def _block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula of several lines, any of which Markdown might take for a list or a heading."""
    first = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    closing = _CLOSING.get(first[:2])
    if closing is None or closing in first[2:] or state.is_code_block(start):
        return False
    for last in range(start + 1, min(end, start + _MOST_LINES)):
        if state.isEmpty(last):
            return False
        if closing in state.src[state.bMarks[last] : state.eMarks[last]]:
            break
    else:
        return False
    written = state.getLines(start, last + 1, state.blkIndent, False).strip()
    if not written.endswith(closing) or len(written) > _LONGEST:
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.content, token.markup, token.meta["wide"] = written[2:-2], written, True
        state.line = last + 1
    return True
