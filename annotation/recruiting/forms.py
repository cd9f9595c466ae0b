"""The manager's forms. The functions that they feed check the values again."""

from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.recruiting.campaign_settings import MOST_DAYS, MOST_PLACES
from annotation.recruiting.campaigns import default_settings
from annotation.recruiting.channel import channel_type
from annotation.recruiting.ledger import budget_of
from annotation.recruiting.screening.section import GOLD_KEYS
from annotation.recruiting.screening.settings import MOST_GOLD_ITEMS, Screening, screening_of
from annotation.rounds.models import Round, rounds_of
from metaphorum.tables import open_table
from metaphorum.ui.forms import option_field
from metaphorum.ui.stale_forms import EditForm

CHOICE_LABELS = {
    "automatic": _("Automatic"),
    "approve-only": _("Approve automatically, and do the rest by hand"),
    "manual": _("By hand"),
    "none": _("None"),
    "sensitive": _("Sensitive topics"),
    "explicit": _("Explicit or disturbing content"),
}
_MONEY: dict[str, Any] = {"min_value": 0, "max_digits": 10, "decimal_places": 2}


class BudgetForm(EditForm):
    limit = forms.DecimalField(label=_("Budget, with fees"), **_MONEY)
    currency = forms.CharField(label=_("Currency"), min_length=3, max_length=3)
    hourly_target = forms.DecimalField(label=_("Target for hourly pay"), **_MONEY)


class CampaignForm(forms.Form):
    """A field for each setting of the channel."""

    def __init__(self, *args: Any, round: Round, channel: str, purpose: str) -> None:
        super().__init__(*args)
        described = channel_type(channel).settings_type.model_fields
        for name, default in default_settings(round, channel, purpose).items():
            setting, arguments = described[name], dict[str, Any]()
            if setting.annotation is int:
                arguments = {"required": True, "min_value": 0}
            elif setting.annotation is Decimal:
                arguments = {"required": True, **_MONEY}
                if not setting.description:
                    said = _("In %(currency)s, the budget's currency, before fees.")
                    arguments["help_text"] = said % {"currency": budget_of(round).currency}
            elif name == "description":
                arguments = {"widget": forms.Textarea({"rows": 3})}
            self.fields[name] = option_field(
                name, setting, choice_labels=CHOICE_LABELS, **arguments
            )
            self.initial[name] = ", ".join(default) if isinstance(default, list) else default


class ExtendForm(forms.Form):
    places = forms.IntegerField(
        label=_("Places in all"), min_value=1, max_value=MOST_PLACES, required=False
    )
    days = forms.IntegerField(label=_("Days to add"), min_value=0, max_value=MOST_DAYS, initial=0)


class OverruleForm(forms.Form):
    reason = forms.CharField(label=_("Reason for overruling"), max_length=2000)


class ScreeningForm(EditForm):
    """Each kind of gold item has a file, a round to draw from, and a box that removes it."""

    consent = forms.CharField(
        label=_("Consent text"),
        help_text=_("Markdown. If it is empty, a short general text is shown."),
        widget=forms.Textarea({"rows": 4}),
        required=False,
    )
    pool = forms.CharField(
        label=_("Pool"),
        help_text=_(
            "Those who pass join it, and its members skip the test. Empty means the round's "
            "name. Name an earlier pool and give no test to admit its members only."
        ),
        required=False,
    )
    min_completed = forms.IntegerField(
        label=_("Fewest items done"), help_text=_("Empty means four fifths."), required=False
    )
    mean_error_below = forms.FloatField(label=_("Mean error below"))
    max_error = forms.FloatField(label=_("Largest error at most"))
    min_accuracy = forms.FloatField(label=_("Lowest accuracy on choices, from 0 to 1"))
    hidden_gold_every = forms.IntegerField(label=_("One hidden gold task in every"))
    min_seconds = forms.FloatField(
        label=_("Flag a median time below, in seconds"),
        help_text=_("Empty means a third of the typical annotator's."),
        required=False,
    )

    def __init__(self, *args: Any, round: Round) -> None:
        super().__init__(*args)
        self.initial = (screening_of(round) or Screening()).model_dump()
        earlier = rounds_of(round.project).exclude(status=Round.Status.DRAFT)
        names = [("", "–"), *earlier.values_list("name", "name")]
        for key in GOLD_KEYS:
            self.fields |= {
                f"{key}_file": forms.FileField(label=_("From a file"), required=False),
                f"{key}_round": forms.ChoiceField(
                    label=_("Or from a finished round"), choices=names, required=False
                ),
                f"{key}_items": forms.IntegerField(
                    label=_("Items from that round"),
                    initial=10,
                    max_value=MOST_GOLD_ITEMS,
                    required=False,
                ),
                f"{key}_remove": forms.BooleanField(label=_("Remove these items"), required=False),
            }

    def fields_of(self, key: str) -> dict[str, forms.BoundField]:
        return {part: self[f"{key}_{part}"] for part in ("file", "round", "items", "remove")}

    def changes(self) -> dict[str, Any]:
        given = self.cleaned_data
        changes = {name: given[name] for name in Screening.model_fields}
        for key in GOLD_KEYS:
            if file := given[f"{key}_file"]:
                changes[key] = open_table(file, name=file.name)
            elif source := given[f"{key}_round"]:
                changes[key] = {"round": source, "items": given[f"{key}_items"] or 10}
            elif given[f"{key}_remove"]:
                changes[key] = []
        return changes
