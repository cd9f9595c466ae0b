"""Template filters and tags that every template has without loading them."""

from collections.abc import Sequence
from typing import Literal

from django import forms, template
from django.http import HttpRequest
from django.template.defaulttags import CsrfTokenNode
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from metaphorum import wording
from metaphorum.ui.displays import as_written, readable
from metaphorum.ui.forms import labels_of
from metaphorum.ui.markdown import render_markdown
from metaphorum.ui.responses import page_before
from metaphorum.ui.stale_forms import fingerprint
from metaphorum.ui.writing_systems import tag_of

register = template.Library()
register.filter(readable)
register.filter(fingerprint)


class _DatedToken(CsrfTokenNode):
    def render(self, context: template.Context) -> SafeString:
        return format_html(
            '{}<input type="hidden" name="drawn_at" value="{}">',
            super().render(context),
            timezone.now().isoformat(),
        )


@register.tag
def csrf_token(*_parsed: object) -> template.Node:
    """Stands in for Django's tag, so that no form lacks the time that `drawn_at` reads."""
    return _DatedToken()


@register.filter
def user_text(text: object, language: str | None = None) -> SafeString:
    """A user's text, escaped, with its line breaks and in its own language and direction."""
    return as_written(str(text), tag_of(str(text), language))


@register.filter
def for_page(message: object, form: forms.BaseForm | None = None) -> str:
    """A message that advises the form's fields in place of a command's options."""
    return wording.for_page(message, labels_of(form) if form else {})


@register.filter
def markdown(source: str) -> SafeString:
    return mark_safe(render_markdown(source))


@register.filter
def address_to_reload(request: HttpRequest) -> str:
    """An address that only takes forms shows no page, so that of the form stands in for it."""
    is_form = request.method == "POST" and request.resolver_match is not None
    return (page_before(request) if is_form else "") or request.get_full_path()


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
def language(text: str, likely: Sequence[str] = ()) -> SafeString:
    """The attributes `lang` and `dir` for an element that holds the text."""
    return format_html('lang="{}" dir="{}"', *tag_of(text or "", likely=likely))
