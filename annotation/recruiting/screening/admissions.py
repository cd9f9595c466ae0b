"""One person's way through practice and the test."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from django.db import transaction
from django.utils import timezone

from annotation.protocol.answers import parse_answers
from annotation.protocol.drafts import Draft
from annotation.protocol.questions.base import Question, Sent
from annotation.protocol.stimulus import Stimulus
from annotation.recruiting.models import Admission, GoldAnswer, GoldItem
from annotation.recruiting.screening.pools import enter_result
from annotation.recruiting.screening.settings import Screening
from annotation.rounds.engine.locks import lock_participant
from annotation.rounds.models import Participant, Round
from metaphorum import sql

Use = GoldItem.Use


@dataclass(frozen=True)
class Step:
    """One screen of a gold item, laid out as the round's own tasks are."""

    item: GoldItem
    stimulus: Stimulus
    screen: int
    questions: list[Question]
    number: int
    """The item's place among the practice items, or among those of the test."""
    total: int

    @property
    def key(self) -> str:
        return f"{self.item.pk}.{self.screen}"

    @property
    def is_practice(self) -> bool:
        return self.item.use == Use.PRACTICE


def steps_of(round: Round) -> list[Step]:
    """Practice comes first. A screen with no gold value is left out."""
    screens, steps = round.protocol.screens, []
    for use in (Use.PRACTICE, Use.TEST):
        of_use = _items_of(round, use)
        steps += [
            Step(
                item,
                item.stimulus.changed(round.protocol.as_shown),
                screen,
                questions,
                number,
                len(of_use),
            )
            for number, item in enumerate(of_use, 1)
            for screen, questions in enumerate(screens)
            if any(question.name in item.answers for question in questions)
        ]
    return steps


def _items_of(round: Round, use: Use) -> list[GoldItem]:
    return sql.find_all(GoldItem, round_id=round.pk, use=use.value)


def steps_ahead(admission: Admission, among: Sequence[Step] | None = None) -> list[Step]:
    """`among` is for a caller who has read the round's steps already."""
    given = sql.rows(
        'SELECT item_id, screen, "values" IS NULL FROM recruiting_goldanswer'
        " WHERE admission_id = %s",
        admission.pk,
    )
    done = {(item, screen) for item, screen, _is_skipped in given}
    skipped = {item for item, _screen, is_skipped in given if is_skipped}
    return [
        _in_own_order(step, admission.participant)
        for step in (steps_of(admission.participant.round) if among is None else among)
        if (step.item.pk, step.screen) not in done and step.item.pk not in skipped
    ]


def _in_own_order(step: Step, participant: Participant) -> Step:
    """So that a test's letters cannot be passed on. Practice keeps those that feedback names."""
    if step.is_practice or not (size := len(step.stimulus.order)):
        return step
    seed = participant.round.protocol.seed
    turn = random.Random(f"{seed}/{participant.annotator_id}/{step.item.pk}").randrange(2 * size)
    return replace(step, stimulus=step.stimulus.in_turn(turn))


@transaction.atomic
def answer_step(
    *,
    admission: Admission,
    screening: Screening,
    step: Step,
    later: Sequence[Step],
    sent: Mapping[str, Sent | None] | None,
) -> dict[str, str]:
    """None skips the item. The first answer stands, and the last one marks the test.

    Raises FaultyAnswers, and then stores nothing. Returns the answers that have gold values.
    """
    lock_participant(admission.participant)
    values = None
    if sent is not None:
        answers = parse_answers(step.questions, sent, step.stimulus).items()
        values = {name: value for name, value in answers if value and name in step.item.answers}
    answer = GoldAnswer(admission=admission, item=step.item, screen=step.screen, values=values)
    if is_new := sql.insert(answer, unless_there=True).pk is not None:
        admission.draft = None
        sql.change_all(
            ("UPDATE recruiting_admission SET draft = NULL WHERE id = %s", (admission.pk,)),
            (
                "UPDATE rounds_participant SET last_active_at = %s WHERE id = %s",
                (sql.stamp(timezone.now()), admission.participant_id),
            ),
        )
    if is_new and not step.is_practice and not steps_ahead(admission, later):
        _mark(admission, screening)
    stored = answer if is_new else stored_answer(admission, step)
    assert stored is not None
    return dict(stored.values or {})


def stored_answer(admission: Admission, step: Step) -> GoldAnswer | None:
    return sql.find(GoldAnswer, admission_id=admission.pk, item_id=step.item.pk, screen=step.screen)


def keep_step_draft(*, admission: Admission, draft: Draft, step: Step) -> None:
    """Does nothing if another request has answered the step meanwhile."""
    sql.change(
        "UPDATE recruiting_admission SET draft = %s WHERE id = %s AND NOT EXISTS (SELECT 1"
        " FROM recruiting_goldanswer WHERE admission_id = %s AND item_id = %s AND screen = %s)",
        *(draft.as_stored(), admission.pk, admission.pk, step.item.pk, step.screen),
    )


def answers_by_item(admission: Admission) -> list[tuple[GoldItem, dict[str, str] | None]]:
    """Each item of the test with what was answered; None where it was skipped or not reached."""
    given: dict[int, dict[str, str] | None] = {}
    for answer in sql.find_all(GoldAnswer, admission_id=admission.pk):
        earlier = given.get(answer.item_id) or {}
        given[answer.item_id] = None if answer.values is None else earlier | answer.values
    items = _items_of(admission.participant.round, Use.TEST)
    return [(item, given.get(item.pk)) for item in items]


def _mark(admission: Admission, screening: Screening) -> None:
    participant = admission.participant
    test = [(item.answers, given) for item, given in answers_by_item(admission)]
    findings = screening.rule(len(test)).apply(test, participant.round.protocol.questions)
    sql.store(admission, findings=list(map(asdict, findings)), tested_at=timezone.now())
    if not participant.is_visit:
        enter_result(participant=participant)
