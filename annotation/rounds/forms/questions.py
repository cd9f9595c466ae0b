"""Editing a draft's questions in the browser."""

from typing import Any

from django import forms
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from annotation.protocol.questions.base import QUESTION_TYPES, Question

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

    @cached_property
    def changed_data(self) -> list[str]:
        """A browser changes the line breaks of a field that nobody touched, or drops them."""
        return [
            name
            for name in super().changed_data
            if _lines(self[name].data) != (shown := _lines(self[name].initial))
            and self[name].data != "".join(shown)
        ]

    def clean_answers(self) -> dict[str, str]:
        """A line that stands as it was shown keeps its meaning, even if its value holds “=”."""
        shown = {_line(*point): point for point in self.initial.get("points", ())}
        answers: dict[str, str] = {}
        for line in filter(None, map(str.strip, _lines(self.cleaned_data["answers"]))):
            value, label = shown.get(line) or map(str.strip, line.partition("=")[::2])
            if value in answers:
                raise forms.ValidationError(
                    _("Two lines begin with “%(value)s”."), params={"value": value}
                )
            answers[value] = label
        return answers

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("type") in ("scale", "slider") and "answers" in data:
            try:
                numbers = sorted(map(float, data["answers"]))
                data["min"], data["max"] = numbers[0], numbers[-1]
            except (ValueError, IndexError):
                self.add_error("answers", _("Begin each line with a number, such as “1 = Poor”."))
        return data

    def settings(self) -> dict[str, Any]:
        """Settings that were not touched, or not shown, are kept unless the type has changed."""
        data = self.cleaned_data
        kept = self.initial.get("settings", {}) if self.initial.get("type") == data["type"] else {}
        changed = self.changed_data if kept else list(self.fields)
        plain = ("name", "type", "prompt", "help", "show_input", "required")
        settings = kept | {key: data[key] for key in plain if key in changed}
        if "ask_if" in changed:
            question, _sign, answers = data["ask_if"].partition("=")
            condition = {"question": question, "answers": answers.split(",")}
            settings["ask_if"] = condition if data["ask_if"] else None
        labels = {value: label for value, label in data["answers"].items() if label}
        if "answers" in changed and data["type"] == "choice":
            positive = kept.get("positive") if kept.get("positive") in data["answers"] else None
            settings |= {"options": list(data["answers"]), "labels": labels, "positive": positive}
        elif "answers" in changed and "min" in data:
            if (data["min"], data["max"]) != (kept.get("min"), kept.get("max")):
                settings["copy_value"] = None
            settings |= {"min": data["min"], "max": data["max"], "labels": labels}
        return settings


def _lines(value: object) -> list[str]:
    return str(value).splitlines()


def _line(value: str, label: str) -> str:
    return " ".join(_lines(f"{value} = {label}" if label else value)).strip()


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
        "points": points,
        "answers": "\n".join(_line(*point) for point in points),
        "ask_if": f"{condition.question} = {', '.join(condition.answers)}" if condition else "",
    }


def questions_of(formset: forms.BaseFormSet[QuestionForm]) -> list[dict[str, Any]]:
    return [
        form.settings()
        for form in formset
        if (form.initial or form.has_changed()) and form not in formset.deleted_forms
    ]
