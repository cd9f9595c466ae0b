from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from metaphorum.corpora.importing.kinds import CORRECTING, ImportKind
from metaphorum.corpora.importing.options import Option, options_of


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "xlsx, CSV, TSV, JSON, JSON Lines, Parquet, a zipped Hugging Face dataset or a text to "
            "a line, gzipped or not, up to 1,000 MB."
        ),
    )

    def __init__(self, kinds: Mapping[str, ImportKind], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["kind"] = forms.ChoiceField(
            label=_("What it holds"),
            choices=[(name, kind.label) for name, kind in kinds.items()],
            widget=forms.RadioSelect,
        )


class _ListField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 1})

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class ImportForm(forms.Form):
    """Where the file goes, and the options of its kind."""

    name = forms.CharField(
        help_text=_("A new name, or an existing one to add to. Letters, digits and hyphens."),
        widget=forms.TextInput(attrs={"list": "targets", "autocomplete": "off"}),
    )

    def __init__(self, kind: ImportKind, data: Any) -> None:
        super().__init__(data)
        self.fields["name"].label = kind.target
        if not kind.creates:
            self.fields["name"].help_text = _("One that exists already.")
        self._options = options_of(kind)
        for name, option in self._options.items():
            self.fields[name] = _field(name, option)

    def options(self) -> list[forms.BoundField]:
        return [self[name] for name in self._options if name not in CORRECTING]

    def corrections(self) -> list[forms.BoundField]:
        return [self[name] for name in self._options if name in CORRECTING]

    def arguments(self) -> dict[str, Any]:
        self.is_valid()
        return {name: self.cleaned_data.get(name) for name in self._options}


def _field(name: str, option: Option) -> forms.Field:
    help_text = option.help
    if option.type == "list":
        help_text = format_lazy("{} {}", help_text, _("One to a line."))
    common: dict[str, Any] = {"label": option.label, "help_text": help_text, "required": False}
    if option.choices:
        choices = [("", _("Automatic")), *((choice, choice) for choice in option.choices)]
        return forms.ChoiceField(choices=choices, **common)
    if option.type == "number":
        return forms.IntegerField(min_value=1, **common)
    if option.type == "flag":
        return forms.BooleanField(**common)
    return (_ListField if option.type == "list" else forms.CharField)(**common)
