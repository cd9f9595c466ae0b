"""The stored reason for a blank score, in the reader's language."""

import re

from django.utils.translation import get_language, pgettext, to_locale
from django.utils.translation import gettext as _

from generation.languages import UNREAD, language_name, language_names
from generation.metrics.base import NO_COUNTERPART, NO_MODEL, TOO_FEW, TOO_LONG

_TEMPLATES = {
    template: re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+)", re.escape(template)))
    for template in (UNREAD, NO_COUNTERPART, NO_MODEL, TOO_FEW, TOO_LONG)
}


def translated(reason: str) -> str:
    locale = to_locale(get_language() or "en")
    for template, pattern in _TEMPLATES.items():
        if locale != "en" and (found := pattern.fullmatch(reason)):
            words = {language_name(code): name for code, name in language_names(locale).items()}
            words["text"] = pgettext("what a model reads", "text")
            words["input"] = pgettext("what a model reads", "input")
            words["reference"] = pgettext("what a model reads", "reference")
            values = {
                name: ", ".join(words.get(part, part) for part in value.split(" and "))
                for name, value in found.groupdict().items()
            }
            return _(template).format(**values)
    return _(reason)
