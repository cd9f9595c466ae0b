from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from annotation.protocol.panes import panes_of
from annotation.protocol.settings import Protocol
from annotation.protocol.span_pictures import pictures
from annotation.protocol.stimulus import Stimulus
from metaphorum.ui.displays import as_written, readable
from metaphorum.ui.inert_markdown import without_markup
from metaphorum.ui.writing_systems import tag_of

register = template.Library()

# So many times an excerpt's length is parsed, which leaves room for tables and links.
_MARKUP_ALLOWANCE = 10


@register.filter
def drawn(stimulus: Stimulus, protocol: Protocol) -> SafeString:
    """A unit's or a gold item's texts in a list or a table."""
    context = {"panes": panes_of(protocol, stimulus), "surroundings": stimulus.surroundings}
    return render_to_string("protocol/stimulus.html", context)


@register.filter
def excerpt(stimulus: Stimulus, protocol: Protocol) -> SafeString:
    """Enough of the judged text to know it again."""
    if stimulus.order:
        texts = (
            (letter, _start(text, protocol, 120)) for letter, _slot, text, _own in stimulus.lineup
        )
        return format_html_join(
            "", '<span class="lettered"><b class="letter">{}</b>{}</span>', texts
        )
    return _start(stimulus.text, protocol, 300)


def _start(whole: str, protocol: Protocol, length: int) -> SafeString:
    text = readable(whole)
    if protocol.judged_format in ("markdown", "chat"):
        text = without_markup(text[: _MARKUP_ALLOWANCE * length]) or text
    if not (text := Truncator(text).chars(length)):
        return format_html('<em class="muted">{}</em>', _("(This text is empty.)"))
    return as_written(text, tag_of(text, protocol.judged_language))


@register.simple_tag
def pictured(protocol: Protocol, question: str, value: str, stimulus: Stimulus) -> str:
    """A gold item's spans on its text. Nothing for another type of question."""
    shown = stimulus.changed(protocol.as_shown)
    return pictures(protocol, protocol.question(question), value, shown)
