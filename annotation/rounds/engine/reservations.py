"""Places held for marketplaces, whose workers' answers count only once they are confirmed."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils.translation import gettext as _

from annotation.rounds.engine.locks import lock_participant, lock_round
from annotation.rounds.engine.places import (
    count_if_free,
    give_back,
    holds_place,
    promote_surplus,
    review_quota,
    set_state,
)
from annotation.rounds.models import (
    Annotator,
    Assignment,
    Participant,
    Reservation,
    ReservedPlace,
    Round,
    Task,
)
from metaphorum.errors import InputError

State = Assignment.State


def free_tasks(round: Round, *, unseen_by: Annotator | None = None) -> QuerySet[Task]:
    """In the seeded order, each with `free`, its number of free places."""
    tasks: QuerySet[Task] = Task.objects.of(round).filter(taken__lt=F("quota"))
    if unseen_by is not None:
        seen = Assignment.objects.filter(task=OuterRef("pk"), annotator=unseen_by)
        tasks = tasks.exclude(Exists(seen.exclude(state__in=[State.DISCARDED, State.OFFERED])))
    return tasks.annotate(free=F("quota") - F("taken")).order_by("position")


@transaction.atomic
def reserve(*, round: Round, task_ids: Sequence[int], places: int) -> Reservation:
    """Hold `places` on each of the tasks, which are then offered in the order given."""
    lock_round(round)
    _take_places(round, task_ids, places)
    reservation = Reservation.objects.create(round=round, size=len(task_ids))
    ReservedPlace.objects.bulk_create(
        ReservedPlace(reservation=reservation, task_id=task_id, held=places) for task_id in task_ids
    )
    return reservation


@transaction.atomic
def release_reservation(*, reservation: Reservation) -> None:
    """Reopen the places that no confirmed answer has taken."""
    lock_round(reservation.round)
    unused = dict(reservation.places.filter(held__gt=0).values_list("task_id", "held"))
    for task_id, held in unused.items():
        give_back(task_id, held)
    reservation.places.update(held=0)
    reservation.released = True
    reservation.save(update_fields=["released"])
    promote_surplus(reservation.round, unused)


@transaction.atomic
def confirm_visit(*, participant: Participant) -> None:
    """Each answer takes a reserved place, or else a free one, or else is surplus."""
    _finish(participant)
    waiting = participant.assignments.filter(
        state__in=[State.PROVISIONAL, State.DISCARDED], revision__gt=0
    )
    for assignment_id, task_id in list(waiting.values_list("id", "task_id")):
        counts = not participant.excluded and (
            _count_if_reserved(participant, task_id)
            or count_if_free(task_id, participant.annotator_id)
        )
        set_state(assignment_id, State.COUNTED if counts else State.SURPLUS)
        review_quota(participant.round, task_id)


@transaction.atomic
def discard_visit(*, participant: Participant) -> None:
    """The answers stay stored but do not count. Confirming the visit later undoes this."""
    _finish(participant)
    counted = participant.assignments.filter(state=State.COUNTED)
    task_ids = list(counted.values_list("task_id", flat=True))
    answered = [State.PROVISIONAL, State.COUNTED, State.SURPLUS, State.EXCLUDED]
    participant.assignments.filter(state__in=answered).update(state=State.DISCARDED)
    still_held = ReservedPlace.objects.filter(
        reservation=participant.reservation_id, reservation__released=False
    )
    for task_id in task_ids:
        if still_held.filter(task=task_id).update(held=F("held") + 1):
            Task.objects.filter(pk=task_id).update(done=F("done") - 1)
        else:
            give_back(task_id, done=1)
    promote_surplus(participant.round, task_ids)


def _finish(participant: Participant) -> None:
    lock_round(participant.round)
    lock_participant(participant)
    participant.finished = True
    participant.save(update_fields=["finished"])


def _take_places(round: Round, task_ids: Sequence[int], places: int) -> None:
    with_room = Task.objects.of(round).filter(pk__in=task_ids, taken__lte=F("quota") - places)
    if with_room.update(taken=F("taken") + places) != len(task_ids):
        raise InputError(_("Some of these tasks no longer have enough free places. Try again."))


def _count_if_reserved(participant: Participant, task_id: int) -> bool:
    task = Task.objects.filter(pk=task_id)
    list(task.select_for_update(no_key=True).values_list("id"))
    place = ReservedPlace.objects.filter(
        reservation=participant.reservation_id, task=task_id, held__gt=0
    )
    if holds_place(task_id, participant.annotator_id) or not place.update(held=F("held") - 1):
        return False
    task.update(done=F("done") + 1)
    return True
