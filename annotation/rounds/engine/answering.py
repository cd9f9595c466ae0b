"""Storing what an annotator does with a task, and leasing the next in the same commit."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.protocol.answers import Answers, FaultyAnswers, parse_answers
from annotation.protocol.drafts import Draft
from annotation.protocol.questions.base import Sent
from annotation.rounds.engine.leasing import at_cap, barred, lease, next_task
from annotation.rounds.engine.locks import lock_with_offer
from annotation.rounds.engine.offers import Idle, Offer, find_offer
from annotation.rounds.engine.places import (
    count_if_free,
    end_lease,
    promote_surplus,
    review_quota,
    set_state,
)
from annotation.rounds.models import Assignment, Flag, Participant, Round
from metaphorum import sql
from metaphorum.errors import InputError

State = Assignment.State

LONGEST_NOTE = 2000


class Action(StrEnum):
    ANSWER = "answer"
    LATER = "later"
    SKIP = "skip"
    FLAG = "flag"


class Outcome(StrEnum):
    STORED = "stored"
    CORRECTED = "corrected"
    REPEATED = "repeated"  # a retry of what is stored
    SUPERSEDED = "superseded"  # a retry of an answer that was corrected since
    CONFLICT = "conflict"  # an old form with a new answer, which needs confirming
    LOCKED = "locked"  # the answer can no longer be changed
    SET_ASIDE = "set-aside"
    FLAGGED = "flagged"


@dataclass(frozen=True, slots=True)
class Receipt:
    outcome: Outcome
    offer: Offer
    """The task that was acted on, as it stood before."""
    next: Offer | Idle | None
    """None unless it was asked for."""


def offer_for_key(
    participant: Participant,
    submission_key: str,
    find: Callable[[Participant, int], Offer | None] = find_offer,
) -> tuple[Offer, int]:
    """The task that a form was for, and the revision that the form was based on."""
    assignment_id, _dot, revision = submission_key[:40].partition(".")
    if assignment_id.isdecimal() and revision.isdecimal():
        offer = find(participant, int(assignment_id))
        if offer is not None and int(revision) <= offer.revision:
            return offer, int(revision)
    raise InputError(_("This form does not belong to your link. Open your link again."))


def submit(
    *,
    participant: Participant,
    submission_key: str,
    sent: Mapping[str, Sent | None],
    action: Action = Action.ANSWER,
    note: str = "",
    guidelines_version: int | None = None,
    go_on: bool = True,
) -> Receipt:
    """Raises FaultyAnswers, and then stores nothing.

    A note flags the unit, whatever the action. What is sent with a task that is set aside stays
    as its draft; so do a flag's answers, unless they are complete.
    """
    with transaction.atomic():
        offer, revision = offer_for_key(participant, submission_key, lock_with_offer)
        answers = _answers(participant, offer, sent, action)
        if answers is None:
            outcome = _set_aside(participant, offer, action)
            if (draft := Draft(sent)).has_answers or offer.draft:
                keep_draft(offer=offer, draft=draft)
        else:
            outcome = _record(participant, offer, revision, answers, guidelines_version)
            # They began a correction, and then kept their answer after all.
            if offer.draft and outcome is Outcome.REPEATED and revision == offer.revision:
                keep_draft(offer=offer, draft=Draft())
        if action is Action.FLAG or note.strip():
            flag_unit(participant=participant, unit_id=offer.unit_id, note=note)
        if action is Action.FLAG:
            outcome = Outcome.FLAGGED if outcome in (Outcome.STORED, Outcome.SET_ASIDE) else outcome
        go_on = go_on and outcome is not Outcome.CONFLICT
        following = lease(participant) if go_on else None
    if go_on and following is None:
        following = next_task(participant=participant)
    return Receipt(outcome, offer, following)


def keep_draft(*, offer: Offer, draft: Draft) -> None:
    """Does nothing if the task has been answered since the offer was read."""
    sql.change(
        "UPDATE rounds_assignment SET draft = %s WHERE id = %s AND revision = %s",
        draft.as_stored(),
        offer.assignment_id,
        offer.revision,
    )


@transaction.atomic
def flag_unit(*, participant: Participant, unit_id: int, note: str) -> None:
    """A further note is added to the earlier ones, unless it repeats one, as a retry does."""
    note = note.replace("\0", "").replace("\r\n", "\n").strip()[:LONGEST_NOTE]
    flags = Flag.objects.select_for_update()
    flag, _is_new = flags.get_or_create(unit_id=unit_id, participant=participant)
    if f"\n\n{note}\n\n" not in f"\n\n{flag.note}\n\n":
        flag.note = f"{flag.note}\n\n{note}".strip()
    flag.resolved = False
    flag.save()


def can_change(participant: Participant, state: str, *, retired: bool) -> bool:
    if participant.finished or retired or state in (State.EXCLUDED, State.DISCARDED):
        return False
    return participant.reservation_id is not None or (
        participant.round.status != Round.Status.CLOSED and not participant.excluded
    )


def stored_answers(assignment_id: int) -> dict[int, Answers]:
    """By revision."""
    revisions: dict[int, Answers] = defaultdict(dict)
    query = "SELECT revision, question, value FROM rounds_judgment WHERE assignment_id = %s"
    for revision, question, value in sql.rows(query, assignment_id):
        revisions[revision][question] = value
    return revisions


def _answers(
    participant: Participant, offer: Offer, sent: Mapping[str, Sent | None], action: Action
) -> Answers | None:
    if action in (Action.LATER, Action.SKIP):
        return None
    try:
        return parse_answers(participant.round.protocol.screens[offer.screen], sent, offer.stimulus)
    except FaultyAnswers:
        if action is Action.FLAG:
            return None
        raise


def _set_aside(participant: Participant, offer: Offer, action: Action) -> Outcome:
    if offer.revision:
        return Outcome.REPEATED
    state = State.DEFERRED if action is Action.LATER else State.SKIPPED
    if end_lease(offer.assignment_id, state):
        promote_surplus(participant.round, [offer.task_id])
    elif offer.state in (State.OFFERED, State.EXPIRED, State.DEFERRED):
        set_state(offer.assignment_id, state)
    return Outcome.SET_ASIDE


def _record(
    participant: Participant, offer: Offer, revision: int, answers: Answers, version: int | None
) -> Outcome:
    if offer.revision:
        stored = stored_answers(offer.assignment_id)
        if answers == stored[offer.revision]:
            return Outcome.REPEATED
        if any(answers == stored[later] for later in range(revision + 1, offer.revision)):
            return Outcome.SUPERSEDED
        if not can_change(participant, offer.state, retired=offer.retired):
            return Outcome.LOCKED
        if revision < offer.revision:
            return Outcome.CONFLICT
    now = timezone.now()
    if offer.revision:
        changes = _supersede(offer)
    else:
        changes = _first_answer(participant, offer, now)
        participant.answered += 1
    newest = participant.round.guidelines_version
    shown = max(1, min(version or participant.guidelines_seen, newest))
    common = (offer.assignment_id, offer.revision + 1, shown, sql.stamp(now))
    sql.change_all(
        *changes,
        (
            "UPDATE rounds_participant SET answered = %s, last_active_at = %s WHERE id = %s",
            (participant.answered, sql.stamp(now), participant.pk),
        ),
        (
            "INSERT INTO rounds_judgment"
            " (assignment_id, revision, guidelines_version, created_at, question, value, current)"
            " VALUES " + ", ".join(["(%s, %s, %s, %s, %s, %s, TRUE)"] * len(answers)),
            tuple(cell for answer in answers.items() for cell in (*common, *answer)),
        ),
    )
    review_quota(participant.round, offer.task_id)
    return Outcome.CORRECTED if offer.revision else Outcome.STORED


def _supersede(offer: Offer) -> list[sql.Statement]:
    """Makes room for a correction, and returns the changes that are stored with it."""
    sql.change(
        "UPDATE rounds_judgment SET current = FALSE WHERE assignment_id = %s AND current",
        offer.assignment_id,
    )
    count_it = "UPDATE rounds_assignment SET revision = revision + 1, draft = NULL WHERE id = %s"
    return [(count_it, (offer.assignment_id,))]


def _first_answer(participant: Participant, offer: Offer, now: datetime) -> list[sql.Statement]:
    """Settles whether it counts, and returns the changes that are stored with it."""
    state = _settle(participant, offer)
    changes: list[sql.Statement] = []
    if (offer.state, state) == (State.LEASED, State.COUNTED):
        changes.append(("UPDATE rounds_task SET done = done + 1 WHERE id = %s", (offer.task_id,)))
    # The time since the lease means nothing for a task that was set aside meanwhile.
    on_screen = offer.state in (State.LEASED, State.OFFERED, State.EXPIRED)
    seconds = round((now - offer.leased_at).total_seconds(), 3) if on_screen else None
    mark_answered = (
        "UPDATE rounds_assignment SET state = %s, revision = 1, answered_at = %s, seconds = %s,"
        " draft = NULL WHERE id = %s"
    )
    return [*changes, (mark_answered, (state.value, sql.stamp(now), seconds, offer.assignment_id))]


def _settle(participant: Participant, offer: Offer) -> State:
    """The state of a first answer. One that counts without a lease takes its place here."""
    if offer.is_gold:
        return State.CHECKED
    if participant.reservation_id is not None:
        return State.DISCARDED if participant.finished else State.PROVISIONAL
    # Answers to tasks that were set aside can use up the cap while this one is on the screen.
    if at_cap(participant):
        if end_lease(offer.assignment_id, State.EXPIRED):
            promote_surplus(participant.round, [offer.task_id])
        return State.SURPLUS
    if offer.state == State.LEASED:
        return State.COUNTED
    may_count = barred(participant) in (None, Idle.PAUSED)
    if may_count and count_if_free(offer.task_id, participant.annotator_id):
        return State.COUNTED
    return State.SURPLUS
