"""How forms look, and how a refusal reaches them."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting

from metaphorum.errors import InputError


class Renderer(TemplatesSetting):
    form_template_name = "ui/form.html"
    field_template_name = "ui/field.html"


@contextmanager
def errors_into(form: BaseForm) -> Iterator[None]:
    """Show a refusal above the form, which keeps what the user typed."""
    try:
        yield
    except InputError as error:
        form.add_error(None, str(error))
