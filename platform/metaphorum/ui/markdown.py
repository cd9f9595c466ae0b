"""Guidelines and consent texts are Markdown, in which HTML stays text and links work."""

from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING

from metaphorum.ui.writing_systems import has_right_to_left, tag_of

if TYPE_CHECKING:
    from markdown_it.token import Token

_WITH_A_DIRECTION = {"p", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "table", "blockquote"}


@lru_cache(maxsize=128)
def render_markdown(source: str) -> str:
    from markdown_it import MarkdownIt

    # An image would make an annotator's browser call another host.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(source)
    language = tag_of(source).lang if has_right_to_left(source) else None
    for place, token in enumerate(tokens):
        if token.tag == "h1":  # the page has its own
            token.tag = "h2"
        # An example in English keeps its direction in guidelines in Arabic, and the reverse.
        if language and token.nesting == 1 and token.tag in _WITH_A_DIRECTION:
            token.attrSet("dir", tag_of(_text_within(tokens, place), language).dir)
    return str(parser.renderer.render(tokens, parser.options, {}))


def _text_within(tokens: list["Token"], start: int) -> str:
    following = (tokens[place] for place in range(start + 1, len(tokens)))
    inner = takewhile(lambda token: token.level > tokens[start].level, following)
    return " ".join(token.content for token in inner)
