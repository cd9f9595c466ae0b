"""The options of the results pages, and the filters of the list of judgments."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from annotation.reports.wording import in_words
from annotation.stats.documents import INDEPENDENT
from annotation.stats.options import ReportOptions, report_options


def options_from(query: QueryDict) -> ReportOptions:
    given: dict[str, Any] = {name: query.get(name) or None for name in ReportOptions.model_fields}
    lists = {key: list(filter(None, query.getlist(key))) for key in ("by", "lower_is_better")}
    return report_options(**given | lists)


class OptionsForm(forms.Form):
    """Only shown: `options_from` reads what it sends, as it does for the API."""

    by = forms.ChoiceField(label=_("Break down by"), required=False)
    document = forms.ChoiceField(label=_("Documents are named by"), required=False)
    lower_is_better = forms.MultipleChoiceField(
        label=_("Lower is better in"), required=False, widget=forms.CheckboxSelectMultiple
    )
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
    epsilon = forms.FloatField(label=_("A judge’s head start, ε"), min_value=0, max_value=1)
    seed = forms.IntegerField(label=_("Seed"), min_value=0)
    resamples = forms.IntegerField(label=_("Bootstrap samples"), min_value=100, max_value=10_000)
    z_scores = forms.BooleanField(label=_("Add z-scores"), required=False)

    def __init__(self, options: ReportOptions, report: dict[str, Any]) -> None:
        super().__init__(initial=options.model_dump())
        types = {entry["type"] for entry in report["criteria"].values()}
        for name, applies in (
            ("level", types),
            ("aggregation", "choice" in types or options.aggregation),
            ("z_scores", types - {"choice", "text"}),
            ("epsilon", "judges" in report),
        ):
            if not applies:
                del self.fields[name]
        open_direction = [
            name
            for name, entry in (report["criteria"] | report["preferences"]).items()
            if entry["comparisons"]
            and (name in options.lower_is_better or not entry["lower_is_better"])
        ]
        defaults = {
            "by": [("", _("Nothing"))],
            "document": [("", _("As in the protocol")), (INDEPENDENT, _("Items are independent"))],
            "lower_is_better": [],
        }
        for name, values in (
            ("by", report["breakdown_fields"]),
            ("document", report["document_fields"]),
            ("lower_is_better", open_direction),
        ):
            if values:
                shown = in_words if name == "lower_is_better" else str
                self.fields[name].widget.choices = [
                    *defaults[name],
                    *((v, shown(v)) for v in values),
                ]
            else:
                del self.fields[name]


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
