"""A draft's settings for adaptive labelling."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

from annotation.protocol.adaptive import Adaptive


class AdaptiveForm(forms.Form):
    prefix = "adaptive"

    rule = forms.ChoiceField(
        label=_("Rule"),
        help_text=_("Use the majority for a few colleagues, and weights for an uneven crowd."),
        choices=[
            ("", _("Off")),
            ("majority", _("Stop when the majority is certain")),
            ("weighted", _("Stop when the weighted label is likely enough")),
        ],
        required=False,
    )
    min_annotators = forms.IntegerField(
        label=_("Fewest annotators per unit"),
        help_text=_("At least 1, and fewer than “Annotators per unit”, which becomes the most."),
        required=False,
    )
    confidence = forms.FloatField(
        label=_("Probability at which a weighted label is settled"),
        help_text=_("Above 0.5 and below 1. The majority rule does not use it."),
        required=False,
    )
    full_count_share = forms.FloatField(
        label=_("Share of units that always get the full count"),
        help_text=_("From 0.01 to 1. Stopping early biases agreement, so it is measured on these."),
        required=False,
    )

    def __init__(self, data: Any, current: Adaptive | None, full_count: int | None) -> None:
        initial = current.model_dump() if current else Adaptive().model_dump(exclude={"rule"})
        super().__init__(data, initial=initial)
        self._full_count = full_count

    def clean(self) -> None:
        if (settings := self.settings()) is None:
            return
        faulty = set()
        try:
            Adaptive.model_validate(settings)
        except ValidationError as error:
            faulty = {str(fault["loc"][0]) for fault in error.errors()}
        if self._full_count and settings.get("min_annotators", 0) >= self._full_count:
            faulty.add("min_annotators")
        for name in faulty:
            self.add_error(name, _("This number is out of range."))

    def settings(self) -> dict[str, Any] | None:
        given = {key: value for key, value in self.cleaned_data.items() if value is not None}
        return given if given.get("rule") else None
