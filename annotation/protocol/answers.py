"""Checking what an annotator sent against the questions of a screen."""

from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _

from annotation.protocol.questions.base import Question, Sent, is_blank
from annotation.protocol.stimulus import Stimulus
from metaphorum.errors import InputError

Answers = dict[str, str | None]
"""By question. None where it did not apply, or was optional and left out."""


class FaultyAnswers(InputError):
    def __init__(self, faults: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {fault}" for name, fault in faults.items()))
        self.faults = faults


def parse_answers(
    questions: Sequence[Question], sent: Mapping[str, Sent | None], shown: Stimulus
) -> Answers:
    answers: Answers = {}
    faults: dict[str, str] = {}
    for question in questions:
        answers[question.name] = None
        if not question.applies_to(shown):
            continue
        asked: Question | None = question
        if condition := question.ask_if:
            earlier = next(each for each in questions if each.name == condition.question)
            asked = question.after(earlier, answers[earlier.name])
        if asked is None:
            continue
        answer = sent.get(question.name)
        if answer is None or is_blank(answer):
            if question.required:
                faults[question.name] = _("This question needs an answer.")
            continue
        try:
            answers[question.name] = asked.parse(answer, shown)
        except InputError as fault:
            faults[question.name] = str(fault)
    if faults:
        raise FaultyAnswers(faults)
    return answers
