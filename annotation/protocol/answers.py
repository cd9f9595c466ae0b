"""Checking what an annotator sent against the questions of a screen."""

from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _

from annotation.protocol.questions.base import Question
from metaphorum.errors import InputError

Answers = dict[str, str | None]
"""By question. None where it did not apply, or was optional and left out."""


class FaultyAnswers(InputError):
    def __init__(self, faults: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {fault}" for name, fault in faults.items()))
        self.faults = faults


def parse_answers(questions: Sequence[Question], sent: Mapping[str, str]) -> Answers:
    answers: Answers = {}
    faults: dict[str, str] = {}
    for question in questions:
        answers[question.name] = None
        condition = question.ask_if
        if condition is not None and answers[condition.question] not in condition.answers:
            continue
        if not (answer := sent.get(question.name, "")).strip():
            if question.required:
                faults[question.name] = _("This question needs an answer.")
            continue
        try:
            answers[question.name] = question.parse(answer)
        except InputError as fault:
            faults[question.name] = str(fault)
    if faults:
        raise FaultyAnswers(faults)
    return answers
