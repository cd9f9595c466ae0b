"""What a draft's pages call the keys of a round file, for the messages that name them."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from annotation.rounds.forms.drafts import ProtocolForm
from metaphorum.ui.forms import labels_of

# A question's form has one field for all of these.
_UNDER_ANSWERS = ("options", "labels", "categories", "grades")


def protocol_labels() -> dict[str, object]:
    """For pages that advise a change to the draft, and do not have its form."""
    return {name: field.label for name, field in ProtocolForm.base_fields.items()}


def draft_labels(questions: forms.BaseFormSet[Any], *others: forms.BaseForm) -> dict[str, object]:
    shown = (*others, questions.empty_form)
    labels: dict[str, object] = {**labels_of(*shown)}
    for form in shown:
        for name, field in form.fields.items():
            for value, label in getattr(field, "choices", ()):
                labels[f"{name}={value}"] = labels[f"{form.prefix}.{name}={value}"] = label
    return labels | {
        **dict.fromkeys(_UNDER_ANSWERS, labels["answers"]),
        "min": _("Lowest answer"),
        "max": _("Highest answer"),
        "questions": _("Questions"),
        "questionnaire": _("Questionnaire"),
        "lineup": _("Side by side"),
        "display": _("Display and language"),
        "planned_pairs": _("Primary comparisons"),
        "[adaptive]": _("Adaptive labelling"),
    }
