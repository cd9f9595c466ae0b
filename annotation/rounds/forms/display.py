"""A draft's settings for how its texts are drawn, and in which languages they are."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.protocol.display import LANGUAGE_KEYS
from annotation.protocol.settings import Protocol
from metaphorum.ui.writing_systems import check_language

_FORMATS = [
    ("text", _("Plain text")),
    ("markdown", "Markdown"),
    ("code", _("Code")),
    ("chat", _("Conversation")),
]


class _LanguageField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, empty_value=None, **kwargs)

    def clean(self, value: Any) -> str | None:
        try:
            return check_language(tag) if (tag := super().clean(value)) else None
        except ValueError:
            raise forms.ValidationError(_("Write a tag such as he, pt-BR or zh-Hant.")) from None


def _format_field(label: Any) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=_FORMATS, required=False)


class DisplayForm(forms.Form):
    prefix = "display"

    input = _format_field(_("Show inputs as"))
    output = _format_field(_("Show outputs as"))
    code_language = forms.CharField(
        label=_("Programming language"),
        help_text=_("Colours texts that are shown as code: python, java, sql and so on."),
        required=False,
    )
    input_heading = forms.CharField(
        label=_("Heading in place of “Original”"), max_length=200, required=False
    )
    output_heading = forms.CharField(
        label=_("Heading in place of “Text to judge”"), max_length=200, required=False
    )
    language = _LanguageField(
        label=_("Language of the judged texts"),
        help_text=_("A tag such as he, pt-BR or zh-Hant. It sets their direction and fonts."),
    )
    input_language = _LanguageField(label=_("Language of the inputs, if it differs"))
    guidelines_language = _LanguageField(label=_("Language of the guidelines and questions"))

    def __init__(self, data: Any, protocol: Protocol) -> None:
        languages = protocol.model_dump(include=set(LANGUAGE_KEYS))
        super().__init__(data, initial=protocol.display.model_dump() | languages)
        self._shown = {f"field_{place}": name for place, name in enumerate(protocol.show_fields)}
        for key, name in self._shown.items():
            self.fields[key] = _format_field(_("Show the field “%(name)s” as") % {"name": name})
            self.initial[key] = protocol.display.of_field(name)
        self.order_fields(["input", "output", *self._shown])
        if protocol.is_labelling:
            self.initial["input"] = protocol.judged_format
            del self.fields["output"]

    def settings(self, show_fields: list[str]) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        languages = {key: given.pop(key) for key in LANGUAGE_KEYS}
        formats = {name: given.pop(key) for key, name in self._shown.items()}
        given["fields"] = {
            name: own for name, own in formats.items() if own and name in show_fields
        }
        return languages | {"display": {key: value for key, value in given.items() if value}}
