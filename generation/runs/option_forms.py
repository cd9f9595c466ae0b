"""A form made from an options model."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from generation.modelling.options import Reference, references, takes_list
from generation.runs.references import reference_choices
from metaphorum.projects.models import Project
from metaphorum.ui.forms import option_field

_ALWAYS_SHOWN = {
    *("prompt", "system_prompt", "target", "outputs", "epochs"),
    *("self_training", "weighting", "count", "encoding", "token_cap"),
}


class _SuggestingInput(forms.TextInput):
    def __init__(self, suggestions: list[str]) -> None:
        super().__init__({"autocomplete": "off", "spellcheck": "false"})
        self._suggestions = suggestions

    def render(
        self, name: str, value: Any, attrs: dict[str, Any] | None = None, renderer: Any = None
    ) -> SafeString:
        box = super().render(name, value, {**(attrs or {}), "list": f"{name}-list"}, renderer)
        rows = format_html_join("", '<option value="{}">', ((each,) for each in self._suggestions))
        return format_html('{}<datalist id="{}-list">{}</datalist>', box, name, rows)


class OptionsForm(forms.Form):
    """Collects the options that were filled in. A blank field keeps its default, shown in grey.

    `defaults` stand in for the model's own, as a checkpoint's prompt does. The values are checked
    by `parse_options` and `check_references`, which the function that is given them calls.
    """

    template_name = "runs/_options.html"

    def __init__(
        self,
        model: type[BaseModel],
        project: Project,
        data: Any = None,
        *,
        defaults: Mapping[str, Any] | None = None,
        initial: Mapping[str, Any] | None = None,
        prefix: str = "option",
    ) -> None:
        super().__init__(data, initial=dict(initial or {}), prefix=prefix)
        self._model = model
        self._references = references(model)
        self._defaults = {
            name: None if info.is_required() else info.get_default(call_default_factory=True)
            for name, info in model.model_fields.items()
        } | dict(defaults or {})
        for name, info in model.model_fields.items():
            self.fields[name] = self._field(name, info, project)

    def values(self) -> dict[str, Any]:
        given = {}
        for name, value in self.cleaned_data.items():
            if value in self.fields[name].empty_values or value == self.fields[name].initial:
                continue
            if isinstance(value, str):
                value = value.replace("\r\n", "\n")
                if takes_list(self._model.model_fields[name].annotation):
                    value = [line.strip() for line in value.splitlines() if line.strip()]
            given[name] = value
        return given

    def main_fields(self) -> list[forms.BoundField]:
        """The data and the models come before the settings."""
        main = (field for field in self if self._is_main(field))
        return sorted(main, key=lambda field: field.name not in {*self._references, "model"})

    def other_fields(self) -> list[forms.BoundField]:
        return [field for field in self if not self._is_main(field)]

    def _is_main(self, field: forms.BoundField) -> bool:
        named = field.name in self._references or field.name in _ALWAYS_SHOWN
        return named or field.field.required or bool(field.errors)

    def _field(self, name: str, info: FieldInfo, project: Project) -> forms.Field:
        default, many = self._defaults[name], takes_list(info.annotation)
        reference = self._references.get(name)
        arguments: dict[str, Any] = {}
        if reference and not many:
            arguments["widget"] = _SuggestingInput(reference_choices(reference, project))
        elif reference and reference is not Reference.MODEL:
            return _checkboxes(name, info, reference_choices(reference, project))
        elif many:
            arguments["widget"] = forms.Textarea({"rows": 3})
        elif name in ("prompt", "system_prompt"):
            arguments = {"strip": False, "widget": forms.Textarea({"rows": 2})}
        shown = "\n".join(map(str, default or ())) if many else default
        field = option_field(name, info, placeholder=None if shown == "" else shown, **arguments)
        if isinstance(field, forms.NullBooleanField | forms.ChoiceField):
            field.initial = default
        elif isinstance(field, forms.BooleanField):
            field.initial = bool(default)
        return field


def _checkboxes(name: str, info: FieldInfo, known: list[str]) -> forms.Field:
    field = option_field(
        name,
        info,
        kind=forms.MultipleChoiceField,
        choices=[(each, each) for each in known],
        widget=forms.CheckboxSelectMultiple,
    )
    if not known:
        hint = gettext("Nothing to choose yet: import a dataset or upload a file first.")
        field.help_text = f"{field.help_text} {hint}"
    return field
