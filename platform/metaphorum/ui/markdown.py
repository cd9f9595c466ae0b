"""Guidelines and consent texts are Markdown, in which HTML stays text."""

from functools import lru_cache


@lru_cache(maxsize=128)
def render_markdown(source: str) -> str:
    from markdown_it import MarkdownIt

    # An image would make an annotator's browser call another host.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(source)
    for token in tokens:
        if token.tag == "h1":  # the page has its own
            token.tag = "h2"
    return str(parser.renderer.render(tokens, parser.options, {}))
