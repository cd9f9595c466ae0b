"""Choosing an annotator's next task.

In order: the task that is open on their screen; hidden gold; their own expired lease; a place
that has reopened; the next place in the seeded order; what they put off until later.
"""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotation.rounds.engine import hooks, sql
from annotation.rounds.engine.locks import lock_participant
from annotation.rounds.engine.offers import Idle, Offer, find_offer
from annotation.rounds.engine.places import expire_leases
from annotation.rounds.models import Assignment, Participant, Round

State = Assignment.State

# Ends a subquery that must run for each task. PostgreSQL would otherwise read all assignments once
# per request, whenever its statistics do not know the annotator yet.
_TASK_BY_TASK = " LIMIT 1 OFFSET 0)"
_FREE_FOR_THEM = (
    "FROM rounds_task t WHERE t.round_id = %s AND t.taken < t.quota AND t.wave <= %s AND NOT EXISTS"
    " (SELECT 1 FROM rounds_assignment a WHERE a.task_id = t.id AND a.annotator_id = %s"
    " AND (a.participant_id = %s OR a.state NOT IN ('offered', 'discarded'))" + _TASK_BY_TASK
)
_IDLE_BY_STATUS: dict[str, Idle] = {
    Round.Status.DRAFT: Idle.NOT_LAUNCHED,
    Round.Status.PAUSED: Idle.PAUSED,
    Round.Status.CLOSED: Idle.CLOSED,
}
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
    return Idle.NOTHING_FREE if _may_come_free(participant) else Idle.FINISHED


def lease(participant: Participant) -> Offer | Idle | None:
    """One try, under the participant's lock. None leaves it to `next_task` to find the reason."""
    if (idle := barred(participant)) is not None:
        return idle
    unanswered_id, state = _unanswered(participant)
    if state in (State.LEASED, State.OFFERED):
        return find_offer(participant, _prolong(participant, unanswered_id))
    assignment_id = _detour(participant)
    if assignment_id is None and participant.reservation_id is not None:
        assignment_id = _next_reserved(participant)
        if assignment_id is None:
            return Idle.FINISHED
    if assignment_id is None:
        assignment_id = (
            (_take_again(participant, State.EXPIRED) if state == State.EXPIRED else None)
            or _take_reopened(participant)
            or _take_next(participant)
            or _take_again(participant, State.DEFERRED)
        )
        _save_cursors(participant)
    return find_offer(participant, assignment_id) if assignment_id else None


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


def _unanswered(participant: Participant) -> Any:
    """The ID and state of the assignment on their screen, or else of one that has expired."""
    return sql.first(
        "SELECT id, state FROM rounds_assignment WHERE participant_id = %s"
        " AND state IN ('leased', 'offered', 'expired') ORDER BY state = 'expired' LIMIT 1",
        participant.pk,
    ) or (None, None)


def _prolong(participant: Participant, assignment_id: int) -> int:
    sql.change(
        "UPDATE rounds_assignment SET expires_at = %s WHERE id = %s",
        _lease_times(participant)[1],
        assignment_id,
    )
    return assignment_id


def _detour(participant: Participant) -> int | None:
    task_id = next(filter(None, (detour(participant) for detour in hooks.detours)), None)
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
    row = _first_set_aside(participant, state, lock=True)
    if row is None:
        return None
    _take_place(row[1])
    return _renew(participant, row[0], State.LEASED)


def _take_reopened(participant: Participant) -> int | None:
    # Without a cursor of its own, this search would pass again, at every request, all reopened
    # tasks that the annotator has answered: thousands, for someone far ahead of the rest.
    row = _first_reopened(participant, since=participant.reopened_cursor, lock=True)
    passed = timezone.now() - _SLOWEST_COMMIT
    participant.reopened_cursor = min(sql.aware(row[1]), passed) if row else passed
    return _take(participant, row[0]) if row else None


def _take_next(participant: Participant) -> int | None:
    """Finds, locks and takes in one statement, since nearly every answer is followed by this."""
    ahead = f"{_FREE_FOR_THEM} AND t.position >= %s ORDER BY t.position LIMIT 1"
    values = (*_who(participant), participant.cursor)
    locking = sql.locking("t", skip_locked=True)
    # The cursor moves by what is free, locked or not, so it never passes a task that they need.
    first_free = f"(SELECT t.position {ahead})" if locking else "position"
    taken = sql.first(
        f"UPDATE rounds_task SET taken = taken + 1 WHERE id = (SELECT t.id {ahead}{locking})"
        f" RETURNING id, {first_free}",
        *values * (2 if locking else 1),
    )
    row = taken or _first_ahead(participant)
    participant.cursor = max(participant.cursor, row[1] if row else participant.round.last_position)
    return _assign(participant, taken[0], State.LEASED) if taken else None


def _save_cursors(participant: Participant) -> None:
    sql.change(
        "UPDATE rounds_participant SET cursor = %s, reopened_cursor = %s WHERE id = %s",
        participant.cursor,
        sql.stamp(participant.reopened_cursor),
        participant.pk,
    )


def _first_set_aside(participant: Participant, state: State, *, lock: bool) -> Any:
    return sql.first(
        "SELECT a.id, t.id FROM rounds_assignment a JOIN rounds_task t ON t.id = a.task_id"
        f" WHERE a.participant_id = %s AND a.state = '{state.value}' AND t.taken < t.quota"
        " AND NOT EXISTS (SELECT 1 FROM rounds_assignment visit WHERE visit.task_id = t.id"
        " AND visit.annotator_id = a.annotator_id AND visit.state = 'counted')"
        " ORDER BY a.leased_at LIMIT 1" + (sql.locking("t", skip_locked=True) if lock else ""),
        participant.pk,
    )


def _first_reopened(participant: Participant, *, since: datetime, lock: bool) -> Any:
    # "+ 0" keeps the planner from walking the free tasks by position.
    condition = "t.reopened_at >= %s AND t.position + 0 < %s"
    values = (sql.stamp(since), participant.cursor)
    return _first_free(participant, "t.reopened_at", condition, *values, lock=lock)


def _first_ahead(participant: Participant) -> Any:
    cursor = participant.cursor
    return _first_free(participant, "t.position", "t.position >= %s", cursor, lock=False)


def _first_free(
    participant: Participant, order: str, condition: str, *values: Any, lock: bool
) -> Any:
    return sql.first(
        f"SELECT t.id, {order} {_FREE_FOR_THEM} AND {condition} ORDER BY {order} LIMIT 1"
        + (sql.locking("t", skip_locked=True) if lock else ""),
        *_who(participant),
        *values,
    )


def _who(participant: Participant) -> tuple[int, int, int, int]:
    """The values of `_FREE_FOR_THEM`."""
    return participant.round_id, participant.round.wave, participant.annotator_id, participant.pk


def _has_free_place(participant: Participant) -> bool:
    """The thorough search, for when they would otherwise be told that nothing is left.

    It also finds a task that their cursor missed because of a slow commit or a wrong clock, and
    puts the cursor back to it.
    """
    if missed := _first_reopened(participant, since=datetime.fromtimestamp(0, UTC), lock=False):
        Participant.objects.filter(pk=participant.pk).update(reopened_cursor=sql.aware(missed[1]))
    return bool(
        missed
        or _first_ahead(participant)
        or _first_set_aside(participant, State.EXPIRED, lock=False)
        or _first_set_aside(participant, State.DEFERRED, lock=False)
    )


def _may_come_free(participant: Participant) -> bool:
    """Whether others hold a place on a task that this annotator could still answer."""
    still_theirs_to_answer = (
        " AND NOT EXISTS (SELECT 1 FROM rounds_assignment own WHERE own.task_id = held.task_id"
        " AND own.annotator_id = %s AND own.state NOT IN ('expired', 'deferred')"
        f"{_TASK_BY_TASK} LIMIT 1"
    )
    held_places = (
        "SELECT 1 FROM rounds_participant p JOIN rounds_assignment held"
        " ON held.participant_id = p.id WHERE p.round_id = %s AND held.state = 'leased'",
        "SELECT 1 FROM rounds_reservation r JOIN rounds_reservedplace held"
        " ON held.reservation_id = r.id WHERE r.round_id = %s AND NOT r.released AND held.held > 0",
    )
    return any(
        sql.first(held + still_theirs_to_answer, participant.round_id, participant.annotator_id)
        for held in held_places
    ) or _has_free_place(participant)


def _take(participant: Participant, task_id: int) -> int:
    _take_place(task_id)
    return _assign(participant, task_id, State.LEASED)


def _take_place(task_id: int) -> None:
    sql.change("UPDATE rounds_task SET taken = taken + 1 WHERE id = %s", task_id)


def _assign(participant: Participant, task_id: int, state: State) -> int:
    assignment_id: int = sql.first(
        "INSERT INTO rounds_assignment"
        " (task_id, participant_id, annotator_id, state, revision, leased_at, expires_at)"
        " VALUES (%s, %s, %s, %s, 0, %s, %s) RETURNING id",
        task_id,
        participant.pk,
        participant.annotator_id,
        state.value,
        *_lease_times(participant),
    )[0]
    return assignment_id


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
