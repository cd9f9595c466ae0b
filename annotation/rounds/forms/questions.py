"""Editing a draft's questions in the browser."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.rounds.questions.base import QUESTION_TYPES, Question

_TYPE_NAMES = {"scale": _("Scale"), "choice": _("Choice"), "slider": _("Slider"), "text": _("Text")}


class QuestionForm(forms.Form):
    prompt = forms.CharField(label=_("Question"))
    name = forms.CharField(label=_("Name in results"), max_length=200)
    type = forms.ChoiceField(
        label=_("Type"),
        choices=lambda: [(name, _TYPE_NAMES.get(name, name)) for name in QUESTION_TYPES.all()],
        initial="scale",
    )
    answers = forms.CharField(
        label=_("Answers"),
        help_text=_(
            "One a line, as “value = description”. A scale or slider runs from the lowest number "
            "to the highest. A text question has none."
        ),
        widget=forms.Textarea(attrs={"rows": 5, "placeholder": "1 = Poor\n2 = Fair\n3 = Good"}),
        required=False,
    )
    help = forms.CharField(label=_("Hint under the question"), required=False)
    ask_if = forms.CharField(
        label=_("Ask only if"),
        help_text=_("An earlier question's name and answers, as “metaphor = yes, maybe”."),
        required=False,
    )
    show_input = forms.BooleanField(label=_("Show the input"), initial=True, required=False)
    required = forms.BooleanField(label=_("An answer is required"), initial=True, required=False)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        lines = (line.partition("=") for line in data.get("answers", "").splitlines())
        data["answers"] = {
            value.strip(): label.strip() for value, _sign, label in lines if value.strip()
        }
        if data.get("type") in ("scale", "slider"):
            try:
                numbers = sorted(map(float, data["answers"]))
                data["min"], data["max"] = numbers[0], numbers[-1]
            except (ValueError, IndexError):
                self.add_error("answers", _("Begin each line with a number, such as “1 = Poor”."))
        return data

    def settings(self) -> dict[str, Any]:
        """Settings that the form does not show are kept, unless the type has changed."""
        data = self.cleaned_data
        kept = self.initial.get("settings", {}) if self.initial.get("type") == data["type"] else {}
        if not self.has_changed():
            return dict(kept)
        settings = kept | {
            key: data[key] for key in ("name", "type", "prompt", "help", "show_input", "required")
        }
        question, _sign, answers = data["ask_if"].partition("=")
        condition = {"question": question, "answers": answers.split(",")}
        settings["ask_if"] = condition if data["ask_if"] else None
        labels = {value: label for value, label in data["answers"].items() if label}
        if data["type"] == "choice":
            positive = kept.get("positive") if kept.get("positive") in data["answers"] else None
            settings |= {"options": list(data["answers"]), "labels": labels, "positive": positive}
        elif "min" in data:
            if (data["min"], data["max"]) != (kept.get("min"), kept.get("max")):
                settings["copy_value"] = None
            settings |= {"min": data["min"], "max": data["max"], "labels": labels}
        return settings


QuestionFormSet = forms.formset_factory(
    QuestionForm, extra=1, can_delete=True, can_delete_extra=False, max_num=200
)


def initial_of(question: Question) -> dict[str, Any]:
    settings = question.model_dump(mode="json")
    points = question.points()
    if not points and "min" in settings:
        ends = [f"{settings[end]:.12g}" for end in ("min", "max")]
        points = [(end, settings["labels"].get(end, "")) for end in ends]
    condition = question.ask_if
    return settings | {
        "settings": settings,
        "answers": "\n".join(f"{value} = {label}" if label else value for value, label in points),
        "ask_if": f"{condition.question} = {', '.join(condition.answers)}" if condition else "",
    }


def questions_of(formset: forms.BaseFormSet[QuestionForm]) -> list[dict[str, Any]]:
    return [
        form.settings()
        for form in formset
        if (form.initial or form.has_changed()) and form not in formset.deleted_forms
    ]
