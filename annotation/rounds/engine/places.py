"""Taking and giving back places. The caller holds the locks that `engine` describes."""

from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from annotation.rounds.engine.quotas import ask_more_if_unsettled
from annotation.rounds.models import Assignment, Round
from metaphorum import sql

State = Assignment.State


def count_if_free(task_id: int, annotator_id: int) -> bool:
    """Take a free place for an answer that holds none, unless its annotator has one already."""
    sql.first("SELECT id FROM rounds_task t WHERE id = %s" + sql.locking("t"), task_id)
    return not holds_place(task_id, annotator_id) and bool(
        sql.change(
            "UPDATE rounds_task SET taken = taken + 1, done = done + 1"
            " WHERE id = %s AND taken < quota",
            task_id,
        )
    )


def holds_place(task_id: int, annotator_id: int) -> bool:
    return bool(
        sql.first(
            "SELECT 1 FROM rounds_assignment WHERE task_id = %s AND annotator_id = %s"
            " AND state IN ('leased', 'counted')",
            task_id,
            annotator_id,
        )
    )


def give_back(task_id: int, places: int = 1, *, done: int = 0) -> None:
    sql.change(
        "UPDATE rounds_task SET reopened_at = CASE WHEN taken = quota THEN %s ELSE reopened_at END,"
        " taken = taken - %s, done = done - %s WHERE id = %s",
        sql.stamp(timezone.now()),
        places,
        done,
        task_id,
    )


def promote_surplus(round: Round, task_ids: Iterable[int]) -> None:
    """Let answers that came too late fill places that have come free, so none is bought twice."""
    if round.status == Round.Status.CLOSED:
        return
    for task_id in task_ids:
        # Their owners are not locked, so an answer that is being changed is passed over.
        waiting = sql.rows(
            "SELECT a.id, a.annotator_id, p.id FROM rounds_assignment a"
            " JOIN rounds_participant p ON p.id = a.participant_id"
            " WHERE a.task_id = %s AND a.state = 'surplus' AND NOT p.excluded"
            " ORDER BY a.answered_at" + sql.locking("a", skip_locked=True),
            task_id,
        )
        for assignment_id, annotator_id, participant_id in waiting:
            if _has_room_under_cap(round, participant_id) and count_if_free(task_id, annotator_id):
                set_state(assignment_id, State.COUNTED)
                ask_more_if_unsettled(round, task_id)


def promote_all_surplus(round: Round) -> None:
    """Needs `lock_everyone`."""
    waiting = Assignment.objects.filter(participant__round=round, state=State.SURPLUS)
    promote_surplus(round, set(waiting.values_list("task_id", flat=True)))


def review_quota(round: Round, task_id: int) -> None:
    """In an adaptive round, new places go first to answers that are waiting for one."""
    if ask_more_if_unsettled(round, task_id):
        promote_surplus(round, [task_id])


def _has_room_under_cap(round: Round, participant_id: int) -> bool:
    cap = round.protocol.max_tasks_per_annotator
    holding = Assignment.objects.filter(
        participant=participant_id, state__in=[State.COUNTED, State.LEASED]
    )
    return cap is None or holding.count() < cap


def set_state(assignment_id: int, state: State) -> None:
    sql.change("UPDATE rounds_assignment SET state = %s WHERE id = %s", state.value, assignment_id)


def end_lease(assignment_id: int, state: State, *, due: datetime | None = None) -> bool:
    """Release the place, if the lease is still running and, given `due`, ends before then."""
    ended = sql.first(
        "UPDATE rounds_assignment SET state = %s WHERE id = %s AND state = 'leased'"
        + (" AND expires_at <= %s" if due else "")
        + " RETURNING task_id",
        state.value,
        assignment_id,
        *([sql.stamp(due)] if due else []),
    )
    if ended:
        give_back(ended[0])
    return bool(ended)


def expire_leases(round: Round | None = None) -> int:
    """Reopen the places of people who left. Call it outside a transaction."""
    now, expired = timezone.now(), 0
    overdue = sql.rows(
        "SELECT a.id, a.participant_id, a.task_id, p.round_id FROM rounds_assignment a"
        " JOIN rounds_participant p ON p.id = a.participant_id"
        " WHERE a.state = 'leased' AND a.expires_at <= %s"
        " AND p.round_id NOT IN (SELECT id FROM rounds_round WHERE deleted_at IS NOT NULL)",
        sql.stamp(now),
    )
    for assignment_id, participant_id, task_id, round_id in overdue:
        if round is not None and round.pk != round_id:
            continue
        with transaction.atomic():
            lock = "SELECT id FROM rounds_participant p WHERE id = %s" + sql.locking("p")
            sql.first(lock, participant_id)
            if end_lease(assignment_id, State.EXPIRED, due=now):
                promote_surplus(round or Round.with_hidden.get(pk=round_id), [task_id])
                expired += 1
    return expired
