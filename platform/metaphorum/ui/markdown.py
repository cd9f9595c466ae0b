"""Markdown, in which HTML stays text: a manager's guidelines, and the texts that are judged.

In a judged text nothing loads or links out, and nothing is left out: a link's target, an image's
address and a table's surplus cells are all shown.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from typing import Any

from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.token import Token

from metaphorum.ui.highlighting import highlighted
from metaphorum.ui.maths import add_maths, formula
from metaphorum.ui.writing_systems import has_right_to_left, tag_of

# The parser drops whatever is nested more deeply.
_DEEPEST = 40


@lru_cache(maxsize=128)
def render_markdown(source: str) -> str:
    """For what a manager wrote, whose links work."""
    # An image would make an annotator's browser call another host.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(source)
    for token in tokens:
        if token.tag == "h1":  # the page has its own
            token.tag = "h2"
    _align_by_class(tokens)
    _set_directions(tokens, source, tag_of(source).lang)
    return str(parser.renderer.render(tokens, parser.options, {}))


def render_inert(source: str, language: str) -> str | None:
    """For a text that nobody has vetted. None where rendering would lose a part of it."""
    parser = _inert_parser()
    tokens = parser.parse(source)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return None
    _keep_outline(tokens)
    _keep_numbers(tokens)
    _align_by_class(tokens)
    _set_directions(tokens, source, language)
    return str(parser.renderer.render(tokens, parser.options, {"targets": []}))


def code_block(code: str, language: str, label: str = "") -> str:
    caption = f'<span class="info">{escape(label)}</span>' if label else ""
    return f'<pre dir="ltr">{caption}<code>{highlighted(code, language)}</code></pre>'


class _InertParser(MarkdownIt):
    """No address is followed, so each is taken as it is written."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


class _InertRenderer(RendererHTML):
    """Each method draws the tokens of the type that it is named after."""

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["targets"].append(_target(tokens[idx], "href"))
        return '<span class="link">'

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"</span>{env['targets'].pop()}"

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        label, words, target = _("Image"), tokens[idx].content, _target(tokens[idx], "src")
        return f'<span class="image"><b>{escape(label)}</b> {escape(words)}{target}</span>'

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        info = tokens[idx].info.strip()
        return code_block(tokens[idx].content, info.partition(" ")[0], info)

    def code_block(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return code_block(tokens[idx].content, "")

    def maths(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return formula(tokens[idx].content, tokens[idx].markup, wide=tokens[idx].meta["wide"])

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return '<div class="wide" tabindex="0"><table>'

    def table_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</table></div>"


@cache
def _inert_parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "maxNesting": _DEEPEST}
    parser = _InertParser("commonmark", options, renderer_cls=_InertRenderer)
    # A reference's definition is a well-known way to write what no reader sees.
    parser.enable(["table", "strikethrough"]).disable(["reference", "autolink"])
    parser.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})
    add_maths(parser)
    return parser


def _target(token: Token, attribute: str) -> str:
    written = " ".join(str(part) for name in (attribute, "title") if (part := token.attrGet(name)))
    return f' <span class="target" dir="ltr">({escape(written)})</span>'


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Cells beyond the header's join the row's last one. Markdown would drop them."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and (lines := cells[0].map):
            written = escapedSplit(getLine(state, lines[0]).strip().removeprefix("|"))
            if "".join(surplus := written[len(cells) :]).strip():
                joined = "|".join([written[len(cells) - 1], *surplus])
                cells[-1].content = joined.removesuffix("|").strip()
            cells = []
    return True


def _keep_outline(tokens: Sequence[Token]) -> None:
    """Headings keep their sizes, and take levels under the page's own with none left out."""
    above: list[str] = []
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
            token.attrSet("class", token.tag)
            token.tag = tokens[place + 2].tag = f"h{min(len(above) + 1, 6)}"


def _keep_numbers(tokens: Sequence[Token]) -> None:
    """A list that counts 1, 2, 4 is not corrected. One that repeats its first number counts on."""
    firsts: list[str] = []
    for place, token in enumerate(tokens):
        if token.type == "ordered_list_open":
            firsts.append(tokens[place + 1].info)
        elif token.type == "ordered_list_close":
            firsts.pop()
        elif token.type == "list_item_open" and token.info and token.info != firsts[-1]:
            token.attrSet("value", int(token.info))


def _align_by_class(tokens: Sequence[Token]) -> None:
    """The content security policy forbids inline styles."""
    for token in tokens:
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).removeprefix("text-align:"))


def _set_directions(tokens: Sequence[Token], source: str, language: str) -> None:
    """A paragraph in English keeps its direction among others in Arabic, and the reverse."""
    if not has_right_to_left(source):
        return
    for place, token in enumerate(tokens):
        if token.type in ("paragraph_open", "heading_open"):
            token.attrSet("dir", tag_of(tokens[place + 1].content, language).dir)
