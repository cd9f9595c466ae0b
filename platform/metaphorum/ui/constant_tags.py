"""Django's `translate` and `static` tags, drawn once per language where their argument is fixed.

An annotator's page has twenty of them, and they took half of the time needed to draw it.
"""

import re
from collections.abc import Callable

from django.template import Context, Library, Node
from django.template.base import Parser, Token
from django.templatetags.i18n import do_translate
from django.templatetags.static import do_static
from django.utils.translation import get_language

register = Library()

_ONE_LITERAL = re.compile(r"""\w+ ("[^"]*"|'[^']*')""")


class _Constant(Node):
    def __init__(self, node: Node) -> None:
        self._node = node
        self._drawn: dict[tuple[str | None, bool], str] = {}

    def render(self, context: Context) -> str:
        key = (get_language(), context.autoescape)
        if key not in self._drawn:
            self._drawn[key] = self._node.render(context)
        return self._drawn[key]


def _remembering(tag: Callable[[Parser, Token], Node]) -> Callable[[Parser, Token], Node]:
    def parse(parser: Parser, token: Token) -> Node:
        node = tag(parser, token)
        return _Constant(node) if _ONE_LITERAL.fullmatch(token.contents) else node

    return parse


register.tag("translate", _remembering(do_translate))
register.tag("static", _remembering(do_static))
