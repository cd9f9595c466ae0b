"""The language of an annotator's pages, which come in more languages than the managers' do."""

from functools import lru_cache
from urllib.parse import urlencode

from django import template
from django.conf import settings
from django.http import HttpRequest, QueryDict
from django.utils import translation
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation.trans_real import parse_accept_lang_header

register = template.Library()

_BY_MAIN_PART = {code.partition("-")[0]: code for code in settings.ANNOTATOR_LANGUAGES}


@register.simple_tag
def language_name() -> str:
    return settings.ANNOTATOR_LANGUAGES.get(translation.get_language() or "", "")


@register.simple_tag
def language_links(kept: QueryDict | None = None) -> SafeString:
    """To this page in each language. A template's loop would take half of a page's time."""
    others = [(name, values) for name, values in (kept or QueryDict()).lists() if name != "lang"]
    return _links(f"?{urlencode(others, doseq=True)}&" if others else "?")


@lru_cache(maxsize=16)
def _links(start: str) -> SafeString:
    link = '<a href="{0}lang={1}" lang="{1}">{2}</a>'
    languages = settings.ANNOTATOR_LANGUAGES.items()
    return format_html_join("", link, ((start, code, name) for code, name in languages))


def chosen_language(request: HttpRequest) -> str:
    """What the language chooser has just sent, if anything."""
    chosen = request.GET.get("lang", "")
    return chosen if chosen in settings.ANNOTATOR_LANGUAGES else ""


def speak(request: HttpRequest, chosen: str) -> None:
    """Without a choice, the site's language cookie or else the browser decides."""
    if not chosen and settings.LANGUAGE_COOKIE_NAME not in request.COOKIES:
        accepted = parse_accept_lang_header(request.META.get("HTTP_ACCEPT_LANGUAGE", ""))
        known = (_BY_MAIN_PART.get(code.partition("-")[0]) for code, weight in accepted if weight)
        chosen = next(filter(None, known), "")
    if chosen:
        translation.activate(chosen)
