"""A draft's settings for showing texts side by side."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.protocol.lineup import LARGEST, Lineup

_FIELDS_OF = {
    "pairs": ("pairs_per_item", "budget", "adaptive"),
    "baseline": ("baseline", "pairs_per_item", "budget", "adaptive"),
    "all": (),
    "blocks": ("size", "appearances"),
}


class LineupForm(forms.Form):
    prefix = "lineup"

    design = forms.ChoiceField(
        label=_("What a screen shows"),
        choices=[
            ("", _("One text, unless a question compares texts")),
            ("pairs", _("Pairs of systems")),
            ("baseline", _("Each system against a baseline")),
            ("all", _("All of an item's outputs")),
            ("blocks", _("Balanced blocks of outputs, or of items")),
        ],
        required=False,
    )
    baseline = forms.ChoiceField(label=_("Baseline"), required=False)
    pairs_per_item = forms.IntegerField(
        label=_("Pairs per item"),
        help_text=_("Leave empty for all. Fewer are drawn so that each pair meets equally often."),
        min_value=1,
        required=False,
    )
    budget = forms.IntegerField(
        label=_("Most answers to collect"),
        help_text=_("Leave empty for no limit."),
        min_value=1,
        required=False,
    )
    adaptive = forms.BooleanField(
        label=_("Stop asking about pairs of systems whose order is beyond doubt"), required=False
    )
    size = forms.IntegerField(
        label=_("Texts in a block"),
        help_text=_("Leave empty for 4."),
        min_value=2,
        max_value=LARGEST,
        required=False,
    )
    appearances = forms.IntegerField(
        label=_("Blocks that each text stands in"),
        help_text=_("Leave empty for 8 with items, and 2 with outputs."),
        min_value=1,
        required=False,
    )

    def __init__(self, data: Any, current: Lineup | None, systems: list[str]) -> None:
        super().__init__(data, initial=current.model_dump() if current else {})
        self.fields["baseline"].choices = [(name, name) for name in systems]  # type: ignore[attr-defined]

    def settings_with_designs(self) -> list[tuple[forms.BoundField, str]]:
        """Each with the designs that use it, so that the page can hide the others."""
        return [
            (field, " ".join(name for name, own in _FIELDS_OF.items() if field.name in own))
            for field in self
            if field.name != "design"
        ]

    def settings(self) -> dict[str, Any] | None:
        given = self.cleaned_data
        if not (design := given["design"]):
            return None
        return {"design": design} | {key: given[key] for key in _FIELDS_OF[design] if given[key]}
