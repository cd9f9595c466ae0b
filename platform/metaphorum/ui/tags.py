"""Template filters that every template has without loading them."""

import re
from typing import Literal

from django import template
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from metaphorum.text import language_of
from metaphorum.ui.markdown import render_markdown

register = template.Library()

_LONE_RETURN = re.compile(r"\r(?!\n)")


@register.filter
def user_text(text: str) -> SafeString:
    """A user's text, escaped, with its line breaks and in its own language and direction."""
    escaped = str(conditional_escape(text))
    if "\r" in escaped:
        # HTML reads a bare carriage return as a line feed, and breaks no line at an escaped one.
        escaped = _LONE_RETURN.sub("\r<br>", escaped).replace("\r", "&#13;")
    # Code in a right-to-left text must keep its indentation on the left.
    has_code = "```" in text or "\n  " in text or "\n\t" in text
    return format_html(
        '<span class="{}" lang="{}" dir="auto">{}</span>',
        "text with-code" if has_code else "text",
        language_of(text),
        mark_safe(escaped),
    )


@register.filter
def markdown(source: str) -> SafeString:
    return mark_safe(render_markdown(source))


@register.filter
def count(number: int) -> str:
    return f"{number:,}"


@register.filter
def figure(value: float | Literal[""] | None, places: int = 3) -> str:
    return "–" if value in (None, "") else f"{value:.{places}f}"


@register.filter
def percent(share: float | Literal[""] | None, places: int = 0) -> str:
    return "–" if share in (None, "") else f"{share:.{places}%}"


@register.filter
def duration(seconds: float | None) -> str:
    if not isinstance(seconds, int | float):
        return "–"
    if seconds < 90:
        return _("%(n).0f s") % {"n": seconds}
    if seconds < 90 * 60:
        return _("%(n).0f min") % {"n": seconds / 60}
    if seconds < 48 * 3600:
        return _("%(n).1f h") % {"n": seconds / 3600}
    return _("%(n).0f days") % {"n": seconds / 86400}


@register.filter
def language(text: str) -> str:
    return language_of(text or "")
