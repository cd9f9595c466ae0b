"""The planner's form. A field that is left empty shows the value in use, in grey."""

from itertools import pairwise
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from annotation.planning.document import shown_value
from annotation.planning.model import Model
from annotation.planning.options import PlanOptions
from annotation.rounds.models import rounds_of
from metaphorum.projects.models import Project
from metaphorum.ui.forms import option_field

# Each group runs from the option that it names to the next group's.
_GROUPS: dict[str, StrOrPromise] = {
    "scale_min": _("The study"),
    "item_sd": _("How ratings vary"),
    "judged_items": _("A model judge"),
    "seconds_per_task": _("Prices"),
    "max_items": _("Limits for the cheapest mix"),
}


class PlanForm(forms.Form):
    """Only shown: `requests.model_from` reads what it sends, as it does for the API."""

    draft = forms.ChoiceField(label=_("Design from the draft"), required=False)
    pilot = forms.ChoiceField(label=_("SDs from the pilot"), required=False)
    criterion = forms.CharField(label=_("Criterion"), required=False)

    def __init__(self, project: Project, given: dict[str, Any], model: Model | None) -> None:
        super().__init__(initial=given)
        rounds = [r for r in rounds_of(project) if len(r.protocol.rated_systems) > 1]
        for name, is_draft in (("draft", True), ("pilot", False)):
            names = [round.name for round in rounds if round.is_draft == is_draft]
            self.fields[name].widget.choices = [("", _("None")), *((n, n) for n in names)]
        if model and model.pilot:
            self.fields["criterion"].widget.attrs["placeholder"] = model.pilot.criterion
        for name, info in PlanOptions.model_fields.items():
            value = getattr(model.options, name) if model else None
            shown = None if value is None else shown_value(value)
            self.fields[name] = option_field(name, info, placeholder=shown)

    def main_fields(self) -> list[forms.BoundField]:
        return list(self)[: list(self.fields).index(next(iter(_GROUPS)))]

    def groups(self) -> list[dict[str, Any]]:
        starts = [list(self.fields).index(name) for name in _GROUPS]
        groups = (list(self)[start:end] for start, end in pairwise([*starts, len(self.fields)]))
        return [
            {"title": title, "fields": fields, "open": any(field.value() for field in fields)}
            for title, fields in zip(_GROUPS.values(), groups, strict=True)
        ]
