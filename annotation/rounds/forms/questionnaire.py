"""Editing a draft's questionnaire in the browser."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.protocol.questionnaire import Personal, stands_alone
from annotation.protocol.questions.base import QUESTION_TYPES
from annotation.rounds.forms.questions import QuestionForm, initial_of


class PersonalForm(QuestionForm):
    type = forms.ChoiceField(
        label=_("Type"),
        choices=lambda: [
            (name, _(kind.title or name))
            for name, kind in QUESTION_TYPES.all().items()
            if stands_alone(kind)
        ],
        initial="choice",
    )
    when = forms.ChoiceField(
        label=_("Asked"),
        choices=[("before", _("Before the work")), ("after", _("After the work"))],
        initial="before",
    )
    admit = forms.CharField(
        label=_("Admit only people who answer"),
        help_text=_("One value on a line. Annotators do not see this. Leave empty to admit all."),
        widget=forms.Textarea(attrs={"rows": 2}),
        required=False,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("ties", "each", "overlaps", "snap", "lower_is_better", "show_input"):
            del self.fields[name]
        answers = self.fields["answers"]
        answers.help_text = _("One a line, as “value = description”. “Prefer not to say” is added.")
        answers.widget.attrs["placeholder"] = "yes\nno"

    def _settings(self) -> dict[str, Any]:
        admit = list(filter(None, map(str.strip, self.cleaned_data["admit"].splitlines())))
        return super()._settings() | {"when": self.cleaned_data["when"], "admit": admit}


PersonalFormSet: Any = forms.formset_factory(
    PersonalForm, extra=1, can_delete=True, can_delete_extra=False, max_num=100
)


def personal_initial(question: Personal) -> dict[str, Any]:
    return initial_of(question.asked) | {"when": question.when, "admit": "\n".join(question.admit)}
