"""Who gets which task, and what becomes of places that are not used."""

import pytest
from django.db import IntegrityError, transaction
from django.db.models import F

from annotation.rounds.amendments import reopen_round
from annotation.rounds.engine.answering import Outcome
from annotation.rounds.engine.offers import Idle
from annotation.rounds.engine.places import expire_leases
from annotation.rounds.exclusions import exclude_annotator, reinstate_annotator
from annotation.rounds.labels import labelled_criteria, labels_of
from annotation.rounds.lifecycle import close_round, launch_round, pause_round
from annotation.rounds.models import Assignment, Flag, Task
from annotation.rounds.progress import round_status
from tests.engine.driving import (
    Person,
    check_books,
    check_complete,
    history_of,
    people,
    state_of,
)


def tasks_of(offers):
    return [offer.task_id for offer in offers]


def test_each_task_gets_its_quota_from_different_annotators(make_round):
    round = make_round(5, annotators_per_unit=2)
    assert [len(person.work()) for person in people(round, 3)] == [5, 5, 0]
    check_complete(round)


def test_reloading_shows_the_same_task_and_renews_the_lease(make_round):
    round = make_round(3)
    ann = Person(round)
    first = ann.look()
    ann.stay_away()
    assert ann.look() == first
    assert expire_leases() == 0
    check_books(round)


def test_an_answer_leases_the_next_task(make_round):
    ann = Person(make_round(2))
    first = ann.look()
    second = ann.send(first, 1, go_on=True).next
    assert second.task_id != first.task_id
    assert state_of(second) == "leased"
    assert ann.send(second, 1, go_on=True).next is Idle.FINISHED


def test_the_database_refuses_a_place_over_quota_and_a_second_place_for_one_person(make_round):
    round = make_round(1, annotators_per_unit=2)
    ann, bob = people(round, 2)
    offer = ann.look()
    with pytest.raises(IntegrityError), transaction.atomic():
        Task.objects.update(taken=F("quota") + 1)
    with pytest.raises(IntegrityError), transaction.atomic():
        Assignment.objects.create(
            task_id=offer.task_id,
            participant_id=bob.id,
            annotator=ann.participant.annotator,
            state="counted",
        )


def test_work_that_is_only_leased_is_not_reported_as_finished(make_round):
    ann, bob = people(make_round(1, annotators_per_unit=1), 2)
    offer = ann.look()
    assert bob.look() is Idle.NOTHING_FREE
    ann.send(offer, 2)
    assert bob.look() is Idle.FINISHED


def test_a_lease_on_a_task_that_they_have_answered_does_not_keep_them_waiting(make_round):
    ann, bob = people(make_round(1, annotators_per_unit=2), 2)
    bob.look()
    ann.work()
    assert ann.look() is Idle.FINISHED


def test_a_newcomer_gets_an_abandoned_place_with_no_scheduler(make_round):
    round = make_round(1, annotators_per_unit=1)
    ann, bob = people(round, 2)
    abandoned = ann.look()
    ann.stay_away()
    assert tasks_of(bob.work()) == [abandoned.task_id]
    assert state_of(abandoned) == "expired"
    check_complete(round)


def test_a_reopened_place_comes_first_even_for_someone_who_has_passed_it(make_round):
    round = make_round(5, annotators_per_unit=1)
    ann, bob = people(round, 2)
    abandoned = ann.look()
    bob.work(2)
    ann.stay_away()
    assert expire_leases() == 1
    assert tasks_of(bob.work())[0] == abandoned.task_id
    check_complete(round)


def test_someone_who_returns_gets_their_task_back_if_it_is_free(make_round):
    ann = Person(make_round(3))
    offer = ann.look()
    ann.stay_away()
    expire_leases()
    assert ann.look().assignment_id == offer.assignment_id


def test_a_late_answer_counts_if_the_place_is_free(make_round):
    round = make_round(1, annotators_per_unit=1)
    ann = Person(round)
    offer = ann.look()
    ann.stay_away()
    expire_leases()
    assert ann.send(offer, 4).outcome is Outcome.STORED
    check_complete(round)


@pytest.fixture
def overtaken(make_round):
    """Ann's answer arrived after Bob had leased her place."""
    round = make_round(1, annotators_per_unit=1)
    ann, bob = people(round, 2)
    late = ann.look()
    ann.stay_away()
    current = bob.look()
    ann.send(late, 4)
    return round, late, bob, current


def test_a_late_answer_is_kept_as_surplus_if_the_place_is_taken(overtaken):
    round, late, bob, current = overtaken
    bob.send(current, 1)
    assert (state_of(late), history_of(late)) == ("surplus", [("4", True)])
    assert round_status(round)["judgments"] == 1
    check_complete(round)


@pytest.mark.parametrize("how", ["skip", "later", "expiry", "exclusion"])
def test_a_surplus_answer_fills_a_place_that_comes_free(overtaken, how):
    round, late, bob, current = overtaken
    if how == "expiry":
        bob.stay_away()
        expire_leases()
    elif how == "exclusion":
        bob.send(current, 1)
        exclude_annotator(round=round, pseudonym=bob.pseudonym, reason="Too fast")
    else:
        bob.send(current, action=how)
    assert state_of(late) == "counted"
    check_complete(round)


def test_what_is_put_off_returns_at_the_end_in_the_same_order(make_round):
    round = make_round(4, annotators_per_unit=1)
    ann = Person(round)
    first = ann.look()
    second = ann.send(first, action="later", go_on=True).next
    ann.send(second, action="later")
    assert tasks_of(ann.work())[2:] == tasks_of([first, second])
    check_complete(round)


def test_what_is_put_off_is_free_for_others(make_round):
    round = make_round(2, annotators_per_unit=1)
    ann, bob = people(round, 2)
    ann.send(ann.look(), action="later")
    assert len(bob.work()) == 2
    assert ann.look() is Idle.FINISHED


def test_a_skipped_task_goes_to_someone_else_and_never_returns(make_round):
    round = make_round(3, annotators_per_unit=1)
    ann, bob = people(round, 2)
    skipped = ann.look()
    ann.send(skipped, action="skip")
    assert skipped.task_id not in tasks_of(ann.work())
    assert tasks_of(bob.work()) == [skipped.task_id]
    check_complete(round)


def test_a_task_that_one_of_three_colleagues_skips_does_not_block_the_round(make_round):
    round = make_round(4, annotators_per_unit=3)
    colleagues = people(round, 3)
    skipped, *_ = [person.look() for person in colleagues]
    colleagues[0].send(skipped, action="skip")
    assert [len(person.work()) for person in colleagues] == [3, 4, 4]
    assert [person.look() for person in colleagues] == [Idle.FINISHED] * 3

    status = round_status(round)
    assert (status["complete_units"], status["stalled_tasks"]) == (3, 1)
    labels = {label.unit_id: label for label in labels_of(round, labelled_criteria(round))}
    assert (labels[skipped.unit_id].value, labels[skipped.unit_id].awaits_votes) == ("3", False)

    assert tasks_of(Person(round).work()) == [skipped.task_id]
    check_complete(round)


def test_a_skipped_task_can_still_be_answered(make_round):
    round = make_round(1, annotators_per_unit=1)
    ann = Person(round)
    offer = ann.look()
    ann.send(offer, action="skip")
    ann.send(offer, 2)
    check_complete(round)
    assert Assignment.objects.get().seconds is None


def test_a_flag_keeps_a_complete_answer_and_otherwise_skips(make_round):
    round = make_round(2)
    ann = Person(round)
    first = ann.look()
    receipt = ann.send(first, 2, action="flag", note="Cut\0 off", go_on=True)
    ann.send(receipt.next, action="flag", note="x" * 5000)
    ann.send(receipt.next, action="flag", note="x" * 5000)
    assert receipt.outcome is Outcome.FLAGGED
    assert (state_of(first), state_of(receipt.next)) == ("counted", "skipped")
    assert [flag.note for flag in Flag.objects.all()] == ["Cut off", "x" * 2000]
    check_books(round)


def test_the_cap_ends_an_annotators_work_and_skips_do_not_use_it_up(make_round):
    ann = Person(make_round(5, max_tasks_per_annotator=2))
    ann.send(ann.look(), action="skip")
    assert len(ann.work()) == 2
    assert ann.look() is Idle.LIMIT_REACHED
    assert not Assignment.objects.filter(state="leased").exists()


def test_answers_to_old_forms_cannot_pass_the_cap(make_round):
    round = make_round(4, annotators_per_unit=1, max_tasks_per_annotator=1)
    ann, bob = people(round, 2)
    first = ann.look()
    second = ann.send(first, action="later", go_on=True).next
    third = ann.send(second, action="later", go_on=True).next
    for offer in (first, second, third):
        ann.send(offer, 2)
    bob.send(bob.look(), action="skip")
    assert [state_of(offer) for offer in (first, second, third)] == ["counted", *["surplus"] * 2]
    check_books(round)


def test_a_draft_hands_out_nothing(make_round):
    assert Person(make_round(launch=False)).look() is Idle.NOT_LAUNCHED


def test_a_pause_leases_nothing_but_counts_the_answers_on_screens(make_round):
    round = make_round(2, annotators_per_unit=1)
    ann = Person(round)
    offer = ann.look()
    pause_round(round=round)
    assert ann.send(offer, 2, go_on=True).next is Idle.PAUSED
    assert state_of(offer) == "counted"
    launch_round(round=round)
    assert len(ann.work()) == 1
    check_complete(round)


def test_an_answer_after_closing_is_kept_and_counts_once_the_round_reopens(make_round):
    round = make_round(1, annotators_per_unit=1)
    ann = Person(round)
    offer = ann.look()
    close_round(round=round)
    assert ann.send(offer, 2, go_on=True).next is Idle.CLOSED
    assert state_of(offer) == "surplus"
    check_books(round)
    reopen_round(round=round, reason="Closed too early")
    check_complete(round)


def test_an_exclusion_reopens_places_behind_everyone(make_round):
    round = make_round(4, annotators_per_unit=1)
    ann, bob = people(round, 2)
    answered, on_screen = ann.work(2), ann.look()
    assert len(bob.work()) == 1
    exclude_annotator(round=round, pseudonym=ann.pseudonym, reason="Always 3")
    assert ann.send(on_screen, 3, go_on=True).next is Idle.EXCLUDED
    assert tasks_of(bob.work()) == tasks_of([*answered, on_screen])
    assert [state_of(offer) for offer in answered] == ["excluded"] * 2
    assert history_of(answered[0]) == [("3", True)]
    check_complete(round)


def test_reinstated_answers_count_only_where_their_places_are_still_free(make_round):
    round = make_round(2, annotators_per_unit=1)
    ann, bob = people(round, 2)
    answered = ann.work()
    exclude_annotator(round=round, pseudonym=ann.pseudonym, reason="Always 3")
    bob.work(1)
    reinstate_annotator(round=round, pseudonym=ann.pseudonym, reason="A mistake")
    assert [state_of(offer) for offer in answered] == ["surplus", "counted"]
    check_complete(round)


def test_rounds_do_not_share_tasks(make_round):
    first, second = make_round(2, name="first"), make_round(3, name="second")
    assert [len(Person(round).work()) for round in (first, second)] == [2, 3]
