"""The language of an annotator's pages, which come in more languages than the managers' do."""

from django import template
from django.conf import settings
from django.http import HttpRequest
from django.utils import translation
from django.utils.translation.trans_real import parse_accept_lang_header

register = template.Library()

_BY_MAIN_PART = {code.partition("-")[0]: code for code in settings.ANNOTATOR_LANGUAGES}


@register.simple_tag
def annotator_languages() -> list[tuple[str, str]]:
    return list(settings.ANNOTATOR_LANGUAGES.items())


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
