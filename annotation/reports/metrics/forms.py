from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from annotation.reports.wording import in_words


class InquiryForm(forms.Form):
    """Every field may be left out, so that the bare address shows the defaults."""

    def __init__(
        self, data: Any, criteria: Sequence[str], metrics: Sequence[str], methods: Mapping[Any, str]
    ) -> None:
        super().__init__(data)
        named = [(name, name) for name in metrics]
        menus = {
            "criterion": (_("Criterion"), [(name, in_words(name)) for name in criteria]),
            "method": (_("Coefficient"), list(methods.items())),
            "a": (_("Metric A"), [("", _("Strongest")), *named]),
            "b": (_("Metric B"), [("", _("Strongest of the rest")), *named]),
        }
        for name, (label, choices) in menus.items():
            self.fields[name] = forms.ChoiceField(label=label, choices=choices, required=False)
        self.fields["combine"] = forms.MultipleChoiceField(
            label=_("With none ticked, all are combined."),
            choices=named,
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )

    def chosen(self) -> dict[str, Any]:
        """The valid choices. A link may name a metric that is gone: its field says so."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}
