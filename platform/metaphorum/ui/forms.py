"""How forms look, how options become their fields, and how a refusal reaches them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from typing import Any, Literal, get_args, get_origin

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils.translation import gettext
from django_stubs_ext import StrOrPromise
from pydantic.fields import FieldInfo

from metaphorum.errors import InputError
from metaphorum.ui.option_labels import CHOICE_LABELS, option_label
from metaphorum.wording import for_page, on_page

# A refused form may be sent again as it is, even if the attempt wrote something.
was_refused = ContextVar("was_refused", default=False)

_FIELDS: dict[type, type[forms.Field]] = {
    bool: forms.BooleanField,
    int: forms.IntegerField,
    float: forms.FloatField,
    Decimal: forms.DecimalField,
}


class Renderer(TemplatesSetting):
    form_template_name = "ui/form.html"
    field_template_name = "ui/field.html"


def option_field(
    name: str,
    option: FieldInfo,
    *,
    kind: type[forms.Field] | None = None,
    choice_labels: Mapping[str, StrOrPromise] | None = None,
    placeholder: object = None,
    **arguments: Any,
) -> forms.Field:
    """The field for one option of a pydantic model, which still checks the value.

    The option's type decides the `kind`, and a list is typed as text. `arguments` go to the field.
    """
    types = (option.annotation, *get_args(option.annotation))
    by_origin = {get_origin(each): each for each in types}
    if kind is None and list not in by_origin:
        kind = next((field for each, field in _FIELDS.items() if each in types), None)
        if bool in types and type(None) in types:
            kind = forms.NullBooleanField
            choices = [
                ("", gettext("Automatic")),
                ("True", gettext("Yes")),
                ("False", gettext("No")),
            ]
            arguments["widget"] = forms.Select(choices=choices)
        elif Literal in by_origin:
            kind = forms.ChoiceField
            labels = (choice_labels or {}) if option.title else CHOICE_LABELS
            arguments["choices"] = [(c, labels.get(c, c)) for c in get_args(by_origin[Literal])]
    arguments = {
        "label": gettext(option.title) if option.title else option_label(name),
        "help_text": gettext(option.description) if option.description else "",
        "required": option.is_required(),
        **arguments,
    }
    field = (kind or forms.CharField)(**arguments)
    if not option.title:
        field.widget.attrs["title"] = name  # as the manual, commands and study files call it
    if placeholder is not None and isinstance(field, forms.CharField | forms.IntegerField):
        field.widget.attrs["placeholder"] = placeholder
    return field


def labels_of(*shown: forms.BaseForm) -> dict[str, StrOrPromise]:
    """By a field's name, and by `prefix.name`. Of two fields with one name, the first counts."""
    labels: dict[str, StrOrPromise] = {}
    for form in reversed(shown):
        for name, field in form.fields.items():
            if field.label and not field.widget.is_hidden:
                labels[name] = labels[f"{form.prefix}.{name}"] = field.label
    return labels


@contextmanager
def errors_into(form: forms.BaseForm, *others: forms.BaseForm) -> Iterator[None]:
    """Show a refusal above the form, which keeps what the user typed.

    It names settings and options by their labels in this form, or in the page's `others`.
    """
    labels = labels_of(form, *others)
    try:
        with on_page(labels):
            yield
    except InputError as error:
        was_refused.set(True)
        form.add_error(None, for_page(error, labels))
