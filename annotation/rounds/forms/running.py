"""Managing a round once it is launched."""

from typing import Any, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.rounds.drafting import system_names
from annotation.rounds.models import Annotator, Round
from annotation.rounds.people import MOST_INVITATIONS
from annotation.rounds.training_sets import labelling_questions
from metaphorum.projects.models import Role
from metaphorum.ui.stale_forms import EditForm

METHODS = [("majority", _("Majority")), ("dawid-skene", "Dawid-Skene"), ("mace", "MACE")]


class RoundForm(forms.Form):
    def __init__(self, *args: Any, round: Round, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fit_to(round)

    def fit_to(self, round: Round) -> None:
        pass

    def offer(self, field: str, names: list[str]) -> None:
        self.fields[field].choices = [(name, name) for name in names]  # type: ignore[attr-defined]


class InviteForm(RoundForm):
    count = forms.IntegerField(label=_("New annotators"), min_value=0, max_value=MOST_INVITATIONS)
    notes = forms.CharField(
        label=_("Who they are"),
        help_text=_("Optional, one to a line. Only managers see this, and it is in no export."),
        widget=forms.Textarea(attrs={"rows": 3, "dir": "auto"}),
        required=False,
    )
    pseudonyms = forms.MultipleChoiceField(
        label=_("Annotators from other rounds"), widget=forms.CheckboxSelectMultiple, required=False
    )

    def fit_to(self, round: Round) -> None:
        self.initial["count"] = (
            1 if round.participants.exists() else round.protocol.annotators_per_unit
        )
        known = Annotator.objects.filter(project=round.project, identities=None, simulated=False)
        researchers = round.project.memberships.filter(role=Role.RESEARCHER).values("user")
        others = known.exclude(participations__round=round).exclude(user__in=researchers)
        if found := list(others.select_related("user")[:100]):
            field = cast(forms.ChoiceField, self.fields["pseudonyms"])
            field.choices = [(each.pseudonym, _known_as(each)) for each in found]
        else:
            del self.fields["pseudonyms"]

    def clean_notes(self) -> list[str]:
        return [line for line in self.cleaned_data["notes"].splitlines() if line.strip()]


def _known_as(annotator: Annotator) -> str:
    who = annotator.note or annotator.user
    return f"{annotator} ({who})" if who else annotator.pseudonym


class ReasonForm(RoundForm):
    reason = forms.CharField(
        label=_("Reason"), help_text=_("It appears in the report."), max_length=2000
    )


class GuidelinesForm(ReasonForm, EditForm):
    text = forms.CharField(
        label=_("Guidelines"), widget=forms.Textarea(attrs={"rows": 14, "class": "code"})
    )
    field_order = ["text"]

    def fit_to(self, round: Round) -> None:
        self.initial["text"] = round.current_guidelines().text


class ItemsForm(ReasonForm):
    count = forms.IntegerField(
        label=_("Number of items"),
        help_text=_("Leave empty for all of the dataset's items that the round lacks."),
        min_value=1,
        required=False,
    )
    field_order = ["count"]


class SystemForm(ReasonForm):
    system = forms.ChoiceField(
        label=_("System"), help_text=_("Import or generate its outputs first.")
    )
    field_order = ["system"]

    def fit_to(self, round: Round) -> None:
        rated = round.protocol.rated_systems
        self.offer("system", [name for name in system_names(round.dataset) if name not in rated])


class RelabelForm(ReasonForm):
    group = forms.ChoiceField(
        label=_("Units"),
        choices=[
            ("", _("Only the items named below")),
            ("ties", _("Ties")),
            ("disputed", _("All on which annotators disagreed")),
            ("flagged", _("Flagged units")),
            ("older-guidelines", _("All judged under older guidelines")),
        ],
        required=False,
    )
    items = forms.CharField(
        label=_("Items"),
        help_text=_("One key a line. Earlier answers are kept, and no longer count."),
        widget=forms.Textarea(attrs={"rows": 3}),
        required=False,
    )
    field_order = ["group", "items"]


class TrainingSetForm(RoundForm):
    name = forms.SlugField(label=_("Name of the dataset"), max_length=59)
    question = forms.ChoiceField(label=_("Question"))
    method = forms.ChoiceField(label=_("Labels by"), choices=METHODS)
    min_confidence = forms.FloatField(
        label=_("Lowest confidence"),
        help_text=_("From 0 to 1. With the majority, 1 keeps only unanimous labels."),
        initial=0,
        min_value=0,
        max_value=1,
    )
    min_length = forms.IntegerField(label=_("Fewest characters"), min_value=0, required=False)
    max_length = forms.IntegerField(label=_("Most characters"), min_value=1, required=False)
    include_incomplete = forms.BooleanField(
        label=_("Include units that lack answers"), required=False
    )
    include_flagged = forms.BooleanField(label=_("Include flagged units"), required=False)
    size = forms.IntegerField(
        label=_("Number of items"),
        help_text=_("A random sample. Leave empty for all."),
        min_value=1,
        required=False,
    )
    balanced = forms.BooleanField(label=_("As many of each label"), required=False)
    dev_share = forms.FloatField(
        label=_("Share for development"), initial=0.1, min_value=0, max_value=0.9
    )
    test_share = forms.FloatField(
        label=_("Share for testing"), initial=0, min_value=0, max_value=0.9
    )
    seed = forms.IntegerField(label=_("Seed"), initial=1, min_value=0)

    def fit_to(self, round: Round) -> None:
        self.initial["name"] = f"{round.name[:50]}-labels"
        self.initial["method"] = round.protocol.label_method
        self.offer("question", labelling_questions(round))
