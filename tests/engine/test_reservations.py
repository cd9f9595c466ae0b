"""Places held for a marketplace, whose answers count once they are confirmed."""

import pytest

from annotation.rounds.amendments import relabel_units
from annotation.rounds.engine.offers import Idle
from annotation.rounds.engine.reservations import (
    confirm_visit,
    discard_visit,
    free_tasks,
    release_reservation,
    reserve,
)
from annotation.rounds.exclusions import exclude_annotator, reinstate_annotator
from annotation.rounds.lifecycle import close_round
from annotation.rounds.progress import round_status
from metaphorum.errors import InputError
from tests.engine.driving import Person, Visitor, check_books, check_complete, people, state_of


@pytest.fixture
def round(make_round):
    return make_round(3, annotators_per_unit=2)


def reserve_all(round, places):
    return reserve(round=round, task_ids=[task.pk for task in free_tasks(round)], places=places)


def hand_in(reservation, again=None):
    visitor = Visitor(reservation, again)
    visitor.offers = visitor.work()
    confirm_visit(participant=visitor.participant)
    return visitor


def states(visitor):
    return {state_of(offer) for offer in visitor.offers}


def test_answers_count_only_once_the_visit_is_confirmed(round):
    reservation = reserve_all(round, 2)
    visitor = Visitor(reservation)
    assert {state_of(offer) for offer in visitor.work()} == {"provisional"}
    assert round_status(round)["judgments"] == 0
    for _ in range(2):
        confirm_visit(participant=visitor.participant)
    assert round_status(round)["judgments"] == 3
    hand_in(reservation)
    check_complete(round)


def test_reserved_places_are_kept_from_others_until_they_are_released(round):
    reservation, ann = reserve_all(round, 2), Person(round)
    hand_in(reservation)
    assert ann.look() is Idle.NOTHING_FREE
    for _ in range(2):
        release_reservation(reservation=reservation)
    assert len(ann.work()) == 3
    check_complete(round)


def test_a_reservation_takes_all_of_its_places_or_none(round):
    Person(round).look()
    with pytest.raises(InputError, match="enough free places"):
        reserve_all(round, 2)
    tasks = list(reserve_all(round, 1).places.values_list("task", flat=True))
    with pytest.raises(InputError, match="enough free places"):
        reserve(round=round, task_ids=tasks, places=1)
    assert [task.free for task in free_tasks(round)] == [1, 1]
    check_books(round)


def test_more_workers_than_places_never_pass_the_quota(round):
    reservation = reserve_all(round, 1)
    visitors = [hand_in(reservation) for _ in range(3)]
    assert list(map(states, visitors)) == [{"counted"}, {"counted"}, {"surplus"}]
    check_complete(round)


def test_a_worker_who_comes_twice_counts_once(round):
    reservation = reserve_all(round, 2)
    first = hand_in(reservation)
    assert states(hand_in(reservation, again=first)) == {"surplus"}
    assert not free_tasks(round, unseen_by=first.participant.annotator)
    check_books(round)


def test_rejected_work_gives_its_place_to_the_next_worker(round):
    reservation = reserve_all(round, 2)
    rejected, _ = hand_in(reservation), hand_in(reservation)
    discard_visit(participant=rejected.participant)
    check_books(round)
    assert states(hand_in(reservation)) == {"counted"}
    assert states(rejected) == {"discarded"}
    check_complete(round)


def test_work_rejected_after_the_release_makes_room_for_surplus(round):
    reservation = reserve_all(round, 2)
    rejected, _, spare = (hand_in(reservation) for _ in range(3))
    release_reservation(reservation=reservation)
    discard_visit(participant=rejected.participant)
    assert states(spare) == {"counted"}
    check_complete(round)


def test_a_rejection_can_be_undone(round):
    visitor = hand_in(reserve_all(round, 1))
    discard_visit(participant=visitor.participant)
    confirm_visit(participant=visitor.participant)
    assert states(visitor) == {"counted"}
    check_books(round)


def test_accepted_work_can_be_finished_after_the_round_closes(round):
    visitor = Visitor(reserve_all(round, 1))
    put_off = visitor.look()
    visitor.send(put_off, action="later")
    close_round(round=round)
    assert visitor.work()[2].task_id == put_off.task_id
    assert visitor.look() is Idle.FINISHED


def test_work_handed_in_while_excluded_counts_after_reinstatement(round):
    reservation = reserve_all(round, 1)
    visitor = Visitor(reservation)
    visitor.offers = visitor.work()
    exclude_annotator(round=round, pseudonym=visitor.pseudonym, reason="Too fast")
    confirm_visit(participant=visitor.participant)
    assert round_status(round)["judgments"] == 0
    reinstate_annotator(round=round, pseudonym=visitor.pseudonym, reason="A mistake")
    assert states(visitor) == {"counted"}
    check_books(round)


def test_a_task_put_off_and_then_answered_on_a_visit_blocks_nothing(make_round):
    round = make_round(2, annotators_per_unit=2)
    ann, bob = people(round, 2)
    first = ann.look()
    second = ann.send(first, action="later", go_on=True).next
    ann.send(second, action="later")
    hand_in(reserve(round=round, task_ids=[first.task_id], places=1), again=ann)
    assert [offer.task_id for offer in ann.work()] == [second.task_id]
    assert ann.look() is Idle.FINISHED
    bob.work()
    check_complete(round)


def test_reserved_units_cannot_be_relabelled(round):
    reserve_all(round, 1)
    with pytest.raises(InputError, match="marketplace"):
        relabel_units(round=round, unit_keys=["u1"], reason="New guidelines")
    check_books(round)
