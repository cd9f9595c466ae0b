"""Editing a draft's questions in the browser."""

import math
import re
from typing import Any

from django import forms
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from annotation.protocol.questions.base import QUESTION_TYPES, Question
from metaphorum.errors import InputError
from metaphorum.tables import parse_number


class QuestionForm(forms.Form):
    prompt = forms.CharField(label=_("Question"))
    name = forms.CharField(label=_("Name in results"), max_length=200)
    type = forms.ChoiceField(
        label=_("Type"),
        choices=lambda: [
            (name, _(kind.title or name)) for name, kind in QUESTION_TYPES.all().items()
        ],
        initial="scale",
    )
    multiple = forms.BooleanField(label=_("Several options of a choice may apply"), required=False)
    min_choices = forms.IntegerField(label=_("Fewest to choose"), min_value=0, required=False)
    max_choices = forms.IntegerField(label=_("Most to choose"), min_value=1, required=False)
    ties = forms.BooleanField(
        label=_("A preference or ranking may have ties"), initial=True, required=False
    )
    each = forms.BooleanField(label=_("Ask it about each text of a line-up"), required=False)
    answers = forms.CharField(
        label=_("Answers"),
        help_text=_(
            "One a line, as “value = description”. A scale or slider runs from the lowest number "
            "to the highest. A text question has none. A preference may have grades, such as "
            "“Slightly better” and “Much better”."
        ),
        widget=forms.Textarea(attrs={"rows": 5, "placeholder": "1 = Poor\n2 = Fair\n3 = Good"}),
        required=False,
    )
    severities = forms.CharField(
        label=_("Severities of spans"),
        help_text=_(
            "Each with its weight in the penalty, as “minor = 1, major = 5”. The categories of "
            "spans go under Answers, and a subcategory is written “Accuracy/Omission”."
        ),
        required=False,
    )
    omissions = forms.BooleanField(label=_("A span may stand for an omission"), required=False)
    notes = forms.BooleanField(label=_("A span may have a note"), required=False)
    overlaps = forms.BooleanField(label=_("Spans may overlap"), initial=True, required=False)
    snap = forms.ChoiceField(
        label=_("Spans take whole"),
        choices=[("words", _("Words")), ("characters", _("Characters"))],
        initial="words",
        required=False,
    )
    help = forms.CharField(label=_("Hint under the question"), required=False)
    ask_if = forms.CharField(
        label=_("Ask only if"),
        help_text=_("An earlier question's name and answers, as “metaphor = yes, maybe”."),
        required=False,
    )
    lower_is_better = forms.BooleanField(label=_("Lower is better"), required=False)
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

    def clean_severities(self) -> dict[str, float | None]:
        written = filter(str.strip, re.split("[,;，]", self.cleaned_data["severities"]))
        parts = [part.partition("=") for part in written]
        weights = {name.strip(): parse_number(weight.strip()) for name, _sign, weight in parts}
        if None in weights.values() or len(weights) < len(parts):
            raise forms.ValidationError(_("Name each severity once, as “minor = 1, major = 5”."))
        return weights

    def clean_min_choices(self) -> int:
        return self.cleaned_data["min_choices"] or 0

    def clean_snap(self) -> str:
        return self.cleaned_data["snap"] or "words"

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors and data["multiple"]:
            # A new question is a scale, which numbered options would fit without complaint.
            kind = QUESTION_TYPES.get(data["type"]).variant(data)
            if "multiple" not in kind.model_fields:
                self.add_error("multiple", _("Set the type to Choice, or untick this."))
            elif data["min_choices"] > min(len(data["answers"]), data["max_choices"] or math.inf):
                self.add_error("min_choices", _("This is more than can be chosen."))
        if not self.errors:
            try:
                data["settings"] = self._settings()
            except InputError as error:
                self.add_error("answers", str(error))
        return data

    def _settings(self) -> dict[str, Any]:
        """Settings that were not touched, or not shown, are kept unless the type has changed."""
        data = self.cleaned_data
        kind = QUESTION_TYPES.get(data["type"]).variant(data)
        kept = self.initial["settings"] if self.initial.get("kind") is kind else {}
        changed = self.changed_data if kept else list(self.fields)
        plain = (self.fields.keys() & kind.model_fields.keys()) - {"ask_if"}
        settings = kept | {key: data[key] for key in changed if key in plain}
        if "ask_if" in changed:
            question, _sign, answers = data["ask_if"].partition("=")
            condition = {"question": question, "answers": answers.split(",")}
            settings["ask_if"] = condition if data["ask_if"] else None
        if "answers" in changed or "severities" in plain.intersection(changed):
            weighed = {"severities": data["severities"]} if "severities" in plain else {}
            settings |= kind.from_listed(data["answers"], kept | weighed)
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
    points = question.listed()
    condition = question.ask_if
    return settings | {
        "settings": settings,
        "kind": type(question.single),
        "points": points,
        "severities": ", ".join(f"{n} = {w:g}" for n, w in settings.get("severities", {}).items()),
        "answers": "\n".join(_line(*point) for point in points),
        "ask_if": f"{condition.question} = {', '.join(condition.answers)}" if condition else "",
    }


def questions_of(formset: forms.BaseFormSet[QuestionForm]) -> list[dict[str, Any]]:
    return [
        form.cleaned_data["settings"]
        for form in formset
        if (form.initial or form.has_changed()) and form not in formset.deleted_forms
    ]
