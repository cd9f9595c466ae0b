"""Choosing an annotator's next task.

In order: the task that is open on their screen; the next segment of their document; hidden gold;
their own expired lease; a place that has reopened; the next place in the seeded order; what they
put off until later.
"""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from annotation.rounds.engine import documents, hooks, searches
from annotation.rounds.engine.locks import lock_participant
from annotation.rounds.engine.offers import OFFER_COLUMNS, Idle, Offer, find_offer, offer_from
from annotation.rounds.engine.places import expire_leases
from annotation.rounds.models import Assignment, Participant, Round
from metaphorum import sql

State = Assignment.State

_IDLE_BY_STATUS: dict[str, Idle] = {
    Round.Status.DRAFT: Idle.NOT_LAUNCHED,
    Round.Status.PAUSED: Idle.PAUSED,
    Round.Status.CLOSED: Idle.CLOSED,
}
_NEW_ASSIGNMENT = (
    "INSERT INTO rounds_assignment"
    " (task_id, participant_id, annotator_id, state, revision, leased_at, expires_at, turn)"
)
# The first turn that nobody holds, so that the answers which count end up even over the orders.
_FREE_TURN = (
    "(SELECT MIN(free.turn) FROM (SELECT 0 AS turn UNION ALL SELECT turn + 1"
    " FROM rounds_assignment WHERE task_id = t.id) free WHERE NOT EXISTS (SELECT 1"
    " FROM rounds_assignment held WHERE held.task_id = t.id AND held.turn = free.turn"
    " AND held.state IN ('leased', 'offered', 'counted', 'provisional', 'checked')))"
)
_TRIES = 5
_SLOWEST_COMMIT = timedelta(seconds=2)


def next_task(*, participant: Participant) -> Offer | Idle:
    """Lease a task, or say why there is none."""
    for attempt in range(_TRIES):
        with transaction.atomic():
            lock_participant(participant)
            if (found := lease(participant)) is not None:
                return found
        if not expire_leases(participant.round) and not _has_free_place(participant):
            break
        # The free places were locked by others for a moment.
        time.sleep(0.01 * attempt)
    may_come_free = searches.others_hold_a_place(participant) or _has_free_place(participant)
    return Idle.NOTHING_FREE if may_come_free else Idle.FINISHED


def lease(participant: Participant) -> Offer | Idle | None:
    """One try, under the participant's lock. None leaves it to `next_task` to find the reason."""
    if (idle := barred(participant)) is not None:
        return idle
    searched_until = timezone.now() - _SLOWEST_COMMIT
    waiting = searches.waiting_for(participant)
    if waiting.assignment_id and waiting.state != State.EXPIRED:
        return find_offer(participant, _prolong(participant, waiting.assignment_id))
    if waiting.has_documents and participant.reservation_id is None:
        return _lease_in_documents(participant, waiting, searched_until)
    if assignment_id := _detour(participant):
        return find_offer(participant, assignment_id)
    if participant.reservation_id is not None:
        assignment_id = _next_reserved(participant)
        return find_offer(participant, assignment_id) if assignment_id else Idle.FINISHED
    return _lease_free_place(participant, waiting, searched_until)


def barred(participant: Participant) -> Idle | None:
    if participant.finished:
        return Idle.EXCLUDED if participant.excluded else Idle.FINISHED
    if participant.reservation_id is not None:
        # Work that a marketplace's worker has accepted can be finished, and is paid.
        return None
    if participant.excluded:
        return Idle.EXCLUDED
    if participant.round.status == Round.Status.OPEN and at_cap(participant):
        return Idle.LIMIT_REACHED
    return _IDLE_BY_STATUS.get(participant.round.status)


def at_cap(participant: Participant) -> bool:
    cap = participant.round.protocol.max_tasks_per_annotator
    return cap is not None and participant.answered >= cap


def _lease_free_place(
    participant: Participant, waiting: searches.Waiting, searched_until: datetime
) -> Offer | None:
    assignment_id = _take_again(participant, State.EXPIRED) if waiting.assignment_id else None
    assignment_id = assignment_id or _take_reopened(participant, waiting, searched_until)
    if not assignment_id and (offer := _lease_next_at_once(participant)):
        return offer
    assignment_id = (
        assignment_id or _take_next(participant) or _take_again(participant, State.DEFERRED)
    )
    _save_cursors(participant)
    return find_offer(participant, assignment_id) if assignment_id else None


def _lease_in_documents(
    participant: Participant, waiting: searches.Waiting, searched_until: datetime
) -> Offer | None:
    """People divide a version's segments only when no other is left to begin."""
    if waiting.assignment_id and (assignment_id := _take_again(participant, State.EXPIRED)):
        return find_offer(participant, assignment_id)
    if (task_id := documents.next_segment(participant)) is None:
        assignment_id = _detour(participant, was_held_back=True)
        if assignment_id := assignment_id or _take_reopened(participant, waiting, searched_until):
            _save_cursors(participant)
            return find_offer(participant, assignment_id)
        if (task_id := documents.start_of_own_version(participant)) is None:
            return _lease_free_place(participant, waiting, searched_until)
    # What they leave to others stays ahead of their cursor, in case those others give up.
    if first_free := searches.first_ahead(participant):
        participant.cursor = first_free[1]
    _save_cursors(participant)
    is_free = searches.lock_if_free(task_id)
    return find_offer(participant, _take(participant, task_id)) if is_free else None


def _prolong(participant: Participant, assignment_id: int) -> int:
    sql.change(
        "UPDATE rounds_assignment SET expires_at = %s WHERE id = %s",
        _lease_times(participant)[1],
        assignment_id,
    )
    return assignment_id


def _detour(participant: Participant, *, was_held_back: bool = False) -> int | None:
    offered = (detour(participant, was_held_back) for detour in hooks.detours)
    task_id = next(filter(None, offered), None)
    return _assign(participant, task_id, State.OFFERED) if task_id else None


def _next_reserved(participant: Participant) -> int | None:
    unseen = sql.first(
        "SELECT r.task_id FROM rounds_reservedplace r WHERE r.reservation_id = %s AND NOT EXISTS"
        " (SELECT 1 FROM rounds_assignment a WHERE a.task_id = r.task_id"
        " AND a.participant_id = %s) ORDER BY r.id LIMIT 1",
        participant.reservation_id,
        participant.pk,
    )
    if unseen:
        return _assign(participant, unseen[0], State.OFFERED)
    put_off = sql.first(
        "SELECT id FROM rounds_assignment WHERE participant_id = %s AND state = 'deferred'"
        " ORDER BY leased_at LIMIT 1",
        participant.pk,
    )
    return _renew(participant, put_off[0], State.OFFERED) if put_off else None


def _take_again(participant: Participant, state: State) -> int | None:
    row = searches.first_set_aside(participant, state, lock=True)
    if row is None:
        return None
    _take_place(row[1])
    return _renew(participant, row[0], State.LEASED)


def _take_reopened(
    participant: Participant, waiting: searches.Waiting, searched_until: datetime
) -> int | None:
    # Without a cursor of its own, this search would pass again, at every request, all reopened
    # tasks that the annotator has answered: thousands, for someone far ahead of the rest.
    since = participant.reopened_cursor
    row = waiting.reopened_task_id and searches.first_reopened(participant, since=since, lock=True)
    participant.reopened_cursor = min(sql.aware(row[1]), searched_until) if row else searched_until
    return _take(participant, row[0]) if row else None


def _take_next(participant: Participant) -> int | None:
    # The cursor moves by what is free, locked or not, so it never passes a task that they need.
    row = searches.first_ahead(participant)
    participant.cursor = max(participant.cursor, row[1] if row else participant.round.last_position)
    # On PostgreSQL, what `_lease_next_at_once` has left is locked by others.
    return _take(participant, row[0]) if row and connection.vendor == "sqlite" else None


def _lease_next_at_once(participant: Participant) -> Offer | None:
    """PostgreSQL takes the next place, saves the cursors and reads the offer in one statement.

    This follows nearly every answer, and an exchange with the server costs more than its work.
    """
    if connection.vendor != "postgresql":
        return None
    search, values = searches.ahead_of(participant)
    turn = _turn(participant)
    if participant.round.protocol.lineup:
        # The statement cannot see leases committed since it began, but the locked row counts them.
        turn += " + GREATEST(t.taken - 1 - (SELECT taken FROM rounds_task WHERE id = t.id), 0)"
    row = sql.first(
        "WITH t AS (UPDATE rounds_task SET taken = taken + 1"
        f" WHERE id = (SELECT t.id {search}{sql.locking('t', skip_locked=True)})"
        f" RETURNING id, screen, retired, unit_id, taken,"
        f" (SELECT t.position {search}) AS first_free),"
        f" a AS ({_NEW_ASSIGNMENT} SELECT id, %s, %s, 'leased', 0, %s, %s,"
        f" {turn} FROM t RETURNING *),"
        " moved AS (UPDATE rounds_participant p SET cursor = first_free, reopened_cursor = %s"
        " FROM t WHERE p.id = %s)"
        f" SELECT first_free, {OFFER_COLUMNS} FROM a, t JOIN rounds_unit u ON u.id = t.unit_id",
        *values,
        *values,
        *(participant.pk, participant.annotator_id, *_lease_times(participant)),
        *(participant.reopened_cursor, participant.pk),
    )
    if row is None:
        return None
    participant.cursor = row[0]
    return offer_from(row[1:])


def _save_cursors(participant: Participant) -> None:
    sql.change(
        "UPDATE rounds_participant SET cursor = %s, reopened_cursor = %s WHERE id = %s",
        participant.cursor,
        sql.stamp(participant.reopened_cursor),
        participant.pk,
    )


def _has_free_place(participant: Participant) -> bool:
    """The thorough search, for when they would otherwise be told that nothing is left.

    It also finds a task that their cursor missed because of a slow commit or a wrong clock, and
    puts the cursor back to it.
    """
    missed = searches.first_reopened(participant, since=datetime.fromtimestamp(0, UTC), lock=False)
    if missed:
        Participant.objects.filter(pk=participant.pk).update(reopened_cursor=sql.aware(missed[1]))
    return bool(
        missed
        or searches.first_ahead(participant)
        or searches.first_set_aside(participant, State.EXPIRED, lock=False)
        or searches.first_set_aside(participant, State.DEFERRED, lock=False)
    )


def _take(participant: Participant, task_id: int) -> int:
    _take_place(task_id)
    return _assign(participant, task_id, State.LEASED)


def _take_place(task_id: int) -> None:
    sql.change("UPDATE rounds_task SET taken = taken + 1 WHERE id = %s", task_id)


def _assign(participant: Participant, task_id: int, state: State) -> int:
    assignment_id: int = sql.first(
        f"{_NEW_ASSIGNMENT} SELECT t.id, %s, %s, %s, 0, %s, %s, {_turn(participant)}"
        " FROM rounds_task t WHERE t.id = %s RETURNING id",
        participant.pk,
        participant.annotator_id,
        state.value,
        *_lease_times(participant),
        task_id,
    )[0]
    return assignment_id


def _turn(participant: Participant) -> str:
    """For a task `t`."""
    return _FREE_TURN if participant.round.protocol.lineup else "NULL"


def _renew(participant: Participant, assignment_id: int, state: State) -> int:
    sql.change(
        "UPDATE rounds_assignment SET state = %s, leased_at = %s, expires_at = %s WHERE id = %s",
        state.value,
        *_lease_times(participant),
        assignment_id,
    )
    return assignment_id


def _lease_times(participant: Participant) -> tuple[Any, Any]:
    now = timezone.now()
    length = timedelta(minutes=participant.round.protocol.lease_minutes)
    return sql.stamp(now), sql.stamp(now + length)
