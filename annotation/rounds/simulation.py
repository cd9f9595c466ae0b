"""Simulated annotators, for demos and for trying a protocol. They are marked as such everywhere."""

import random
from collections.abc import Callable
from functools import partial
from typing import get_args

from annotation.protocol.questionnaire import NOTHING_SHOWN, When
from annotation.protocol.questions.base import Question, Sent
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.adaptive.pairs import review_if_due
from annotation.rounds.engine.answering import submit
from annotation.rounds.engine.leasing import next_task
from annotation.rounds.engine.offers import Offer
from annotation.rounds.models import Assignment, Participant, Round
from annotation.rounds.people import create_annotators, seat
from annotation.rounds.questionnaire import is_due, questions_at, send_reply
from metaphorum.errors import InputError
from metaphorum.wording import gettext

Opinion = Callable[[Stimulus, Question], float]
"""Where the true answer lies among a question's answers: 0 is the first and 1 the last."""


def _opinion_by_chance(shown: Stimulus, question: Question) -> float:
    return random.Random(f"{question.name}/{shown.input}/{shown.text}").random()


def simulate_annotators(
    *,
    round: Round,
    count: int,
    opinion: Opinion = _opinion_by_chance,
    answer: Callable[[Stimulus, Question, random.Random], Sent] | None = None,
    noise: float = 0.15,
    tasks_each: int | None = None,
    seed: int = 1,
) -> list[Participant]:
    """They take turns through the real assignment engine until no task is left for them.

    `answer` gives whole answers, for questions that no `opinion` can describe.
    """
    rng = random.Random(seed)
    annotators = create_annotators(project=round.project, count=count, simulated=True)
    participants = [seat(round=round, annotator=annotator) for annotator in annotators]
    leniency = {participant: rng.gauss(0, noise / 3) for participant in participants}

    def share(participant: Participant, question: Question, shown: Stimulus) -> float:
        return min(max(opinion(shown, question) + rng.gauss(leniency[participant], noise), 0), 1)

    working = list(participants)
    while working:
        review_if_due(round)
        for participant in list(working):
            spent = tasks_each is not None and participant.answered >= tasks_each
            offer = None if spent else next_task(participant=participant)
            if not isinstance(offer, Offer):
                working.remove(participant)
                continue
            sent = {
                each.name: answer(offer.stimulus, each, rng)
                if answer
                else each.simulate_from(partial(share, participant, each), offer.stimulus)
                for each in round.protocol.screens[offer.screen]
                if each.applies_to(offer.stimulus)
            }
            submit(
                participant=participant,
                submission_key=offer.submission_key,
                sent=sent,
                guidelines_version=round.guidelines_version,
                go_on=False,
            )
    for participant in participants:
        _fill_questionnaire(participant, rng)
    # How fast the machine was says nothing of how long the work takes.
    Assignment.objects.filter(participant__in=participants).update(seconds=None)
    return participants


def _fill_questionnaire(participant: Participant, rng: random.Random) -> None:
    for when in get_args(When):
        if is_due(participant, when):
            questions = questions_at(participant.round, when)
            sent = {each.name: each.simulate(rng.random(), NOTHING_SHOWN) for each in questions}
            send_reply(participant=participant, when=when, sent=sent)


def simulate_trial(*, round: Round, count: int | None = None, seed: int = 1) -> int:
    """Like `simulate_annotators`, but never into a round that people work on. Counts answers."""
    if round.status != Round.Status.OPEN:
        raise InputError(gettext("The round is not open. Launch it first."))
    if (
        round.participants.filter(annotator__simulated=False).exists()
        or round.reservations.exists()
    ):
        raise InputError(gettext("People take part in this round. Simulate in a round of its own."))
    count = count or round.protocol.annotators_per_unit
    return sum(seat.answered for seat in simulate_annotators(round=round, count=count, seed=seed))
