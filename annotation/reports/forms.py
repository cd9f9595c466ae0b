"""The options of the results pages, and the filters of the list of judgments."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from annotation.stats.options import ReportOptions, report_options


def options_from(query: QueryDict) -> ReportOptions:
    given: dict[str, Any] = {name: query.get(name) or None for name in ReportOptions.model_fields}
    return report_options(**given | {"by": [name for name in query.getlist("by") if name]})


class OptionsForm(forms.Form):
    """Only shown: `options_from` reads what it sends, as it does for the API."""

    by = forms.ChoiceField(label=_("Break down by"), required=False)
    level = forms.ChoiceField(
        label=_("Level of α"),
        required=False,
        choices=[
            ("", _("As in the protocol")),
            ("nominal", _("nominal")),
            ("ordinal", _("ordinal")),
            ("interval", _("interval")),
            ("ratio", _("ratio")),
        ],
    )
    aggregation = forms.ChoiceField(
        label=_("Labels by"),
        required=False,
        choices=[
            ("", _("As in the protocol")),
            ("majority", _("majority vote")),
            ("dawid-skene", "Dawid-Skene"),
            ("mace", "MACE"),
        ],
    )
    seed = forms.IntegerField(label=_("Seed"), min_value=0)
    resamples = forms.IntegerField(label=_("Bootstrap samples"), min_value=100, max_value=10_000)
    z_scores = forms.BooleanField(label=_("Add z-scores"), required=False)

    def __init__(self, options: ReportOptions, item_fields: list[str]) -> None:
        super().__init__(initial=options.model_dump())
        if item_fields:
            self.fields["by"].widget.choices = [("", _("Nothing")), *((f, f) for f in item_fields)]
        else:
            del self.fields["by"]


class JudgmentFilters(forms.Form):
    criterion = forms.CharField(label=_("Criterion"), required=False, strip=False)
    system = forms.CharField(label=_("System"), required=False, strip=False)
    annotator = forms.CharField(label=_("Annotator"), required=False)
    unit = forms.CharField(label=_("Unit"), required=False, strip=False)
    field = forms.CharField(label=_("Item field"), required=False, strip=False)
    group = forms.CharField(label=_("Value"), required=False, strip=False)
    week = forms.RegexField(r"^\d{4}-W\d\d$", label=_("Week"), required=False)
    guidelines = forms.IntegerField(
        label=_("Guidelines version"), required=False, min_value=0, max_value=2**31 - 1
    )
