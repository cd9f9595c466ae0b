"""Guidelines and consent texts are Markdown, in which HTML stays text and links work."""

from functools import lru_cache

from metaphorum.ui.writing_systems import has_right_to_left, tag_of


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
        if language and token.type in ("paragraph_open", "heading_open"):
            token.attrSet("dir", tag_of(tokens[place + 1].content, language).dir)
    return str(parser.renderer.render(tokens, parser.options, {}))
