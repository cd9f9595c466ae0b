"""Finding the tasks that an annotator could answer. Nothing here changes a row."""

from datetime import datetime
from typing import Any, NamedTuple

from annotation.rounds.models import Assignment, Participant
from metaphorum import sql

# Ends a subquery that must run for each task. PostgreSQL would otherwise read all assignments once
# per request, whenever its statistics do not know the annotator yet.
_TASK_BY_TASK = " LIMIT 1 OFFSET 0)"


class Waiting(NamedTuple):
    """What comes before the next task in the order."""

    assignment_id: int | None
    """The assignment on their screen, or else one that has expired."""
    state: str | None
    reopened_task_id: int | None
    has_documents: bool


def waiting_for(participant: Participant) -> Waiting:
    search, values = _reopened(participant, participant.reopened_cursor)
    # A visit to a reservation never moves its cursors, and takes no reopened place.
    reopened = "NULL" if participant.reservation_id else f"(SELECT t.id {search})"
    return Waiting(
        *sql.first(
            f"SELECT own.id, own.state, {reopened}, EXISTS (SELECT 1 FROM rounds_documentversion"
            f" WHERE round_id = {participant.round_id:d}) FROM (SELECT 1) one LEFT JOIN"
            " (SELECT id, state FROM rounds_assignment WHERE participant_id = %s AND state IN"
            " ('leased', 'offered', 'expired') ORDER BY state = 'expired' LIMIT 1) own ON TRUE",
            *(() if participant.reservation_id else values),
            participant.pk,
        )
    )


def ahead_of(participant: Participant) -> sql.Statement:
    """The rest of a SELECT for the first free task `t` at or after their cursor."""
    return _first_free(participant, "t.position", "t.position >= %s", participant.cursor)


def first_ahead(participant: Participant) -> Any:
    """A task's ID and position. Others may have locked it."""
    search, values = ahead_of(participant)
    return sql.first(f"SELECT t.id, t.position {search}", *values)


def lock_if_free(task_id: int) -> bool:
    search = f"SELECT 1 FROM rounds_task t WHERE t.id = %s AND t.taken < t.quota{_locking(True)}"
    return sql.first(search, task_id) is not None


def first_reopened(participant: Participant, *, since: datetime, lock: bool) -> Any:
    """A task's ID, and when it reopened."""
    search, values = _reopened(participant, since)
    return sql.first(f"SELECT t.id, t.reopened_at {search}{_locking(lock)}", *values)


def first_set_aside(participant: Participant, state: Assignment.State, *, lock: bool) -> Any:
    """The IDs of an assignment and of its task."""
    return sql.first(
        "SELECT a.id, t.id FROM rounds_assignment a JOIN rounds_task t ON t.id = a.task_id"
        f" WHERE a.participant_id = %s AND a.state = '{state.value}' AND t.taken < t.quota"
        " AND NOT EXISTS (SELECT 1 FROM rounds_assignment visit WHERE visit.task_id = t.id"
        " AND visit.annotator_id = a.annotator_id AND visit.state = 'counted')"
        f" ORDER BY a.leased_at LIMIT 1{_locking(lock)}",
        participant.pk,
    )


def others_hold_a_place(participant: Participant) -> bool:
    """On a task that this annotator could still answer."""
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
    )


def _reopened(participant: Participant, since: datetime) -> sql.Statement:
    # "+ 0" keeps the planner from walking the free tasks by position.
    behind_them = "t.reopened_at >= %s AND t.position + 0 < %s"
    values = sql.stamp(since), participant.cursor
    return _first_free(participant, "t.reopened_at", behind_them, *values)


def _first_free(
    participant: Participant, order: str, condition: str, *values: Any
) -> sql.Statement:
    # Each round has a plan of its own. One made for the average round would sort a large one whole.
    return (
        f"FROM rounds_task t WHERE t.round_id = {participant.round_id:d} AND t.taken < t.quota"
        " AND t.wave <= %s AND NOT EXISTS (SELECT 1 FROM rounds_assignment a"
        " WHERE a.task_id = t.id AND a.annotator_id = %s"
        f" AND (a.participant_id = %s OR a.state NOT IN ('offered', 'discarded')){_TASK_BY_TASK}"
        f" AND {condition} ORDER BY {order} LIMIT 1",
        (participant.round.wave, participant.annotator_id, participant.pk, *values),
    )


def _locking(lock: bool) -> str:
    return sql.locking("t", skip_locked=True) if lock else ""
