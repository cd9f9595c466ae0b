"""Acknowledged means stored: retries, corrections and faulty answers."""

import pytest

from annotation.protocol.answers import FaultyAnswers
from annotation.rounds.engine import answering
from annotation.rounds.engine.answering import Outcome, submit
from annotation.rounds.engine.offers import find_offer
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Judgment
from annotation.rounds.progress import round_status
from metaphorum.errors import InputError
from tests.engine.driving import Person, check_books, history_of, people, state_of


@pytest.fixture
def round(make_round):
    return make_round(3)


@pytest.fixture
def ann(round):
    return Person(round)


def correct(person, offer, value):
    return person.send(find_offer(person.participant, offer.assignment_id), value)


def test_a_retry_stores_nothing_twice_and_leads_to_the_same_next_task(round, ann):
    offer = ann.look()
    first, again = (ann.send(offer, 2, go_on=True) for _ in range(2))
    assert (first.outcome, again.outcome) == (Outcome.STORED, Outcome.REPEATED)
    assert first.next == again.next
    assert history_of(offer) == [("2", True)]
    check_books(round)


def test_a_correction_replaces_the_answer_and_keeps_the_place_and_the_history(round, ann):
    (offer,) = ann.work(1, value=2)
    assert correct(ann, offer, 4).outcome is Outcome.CORRECTED
    assert correct(ann, offer, 2).outcome is Outcome.CORRECTED
    assert history_of(offer) == [("2", False), ("4", False), ("2", True)]
    assert state_of(offer) == "counted"
    assert round_status(round)["judgments"] == 1
    check_books(round)


def test_a_delayed_retry_never_overwrites_a_correction(ann):
    (offer,) = ann.work(1, value=2)
    correct(ann, offer, 4)
    assert ann.send(offer, 2).outcome is Outcome.SUPERSEDED
    assert history_of(offer) == [("2", False), ("4", True)]


def test_another_answer_on_an_old_form_needs_confirming(ann):
    (offer,) = ann.work(1, value=2)
    receipt = ann.send(offer, 1, go_on=True)
    assert (receipt.outcome, receipt.next) == (Outcome.CONFLICT, None)
    assert history_of(offer) == [("2", True)]
    assert ann.send(receipt.offer, 1).outcome is Outcome.CORRECTED


@pytest.mark.parametrize("action", ["skip", "later"])
def test_a_delayed_skip_does_not_undo_an_answer(ann, action):
    (offer,) = ann.work(1)
    assert ann.send(offer, action=action).outcome is Outcome.REPEATED
    assert state_of(offer) == "counted"


def test_a_closed_round_refuses_corrections_but_acknowledges_retries(round, ann):
    (offer,) = ann.work(1, value=2)
    close_round(round=round)
    assert correct(ann, offer, 4).outcome is Outcome.LOCKED
    assert ann.send(offer, 2).outcome is Outcome.REPEATED
    assert history_of(offer) == [("2", True)]


@pytest.mark.parametrize("value", [None, 5, "two"])
def test_a_faulty_answer_stores_nothing_and_keeps_the_lease(ann, value):
    offer = ann.look()
    with pytest.raises(FaultyAnswers):
        ann.send(offer, value)
    assert (state_of(offer), history_of(offer)) == ("leased", [])


@pytest.mark.parametrize("key", ["", "x", "{id}", "{id}.1", "{id}.-1", "9" * 30 + ".0", "².0"])
def test_a_key_that_no_form_had_is_refused(ann, key):
    offer = ann.look()
    with pytest.raises(InputError, match="does not belong"):
        ann.send(offer, 2, key=key.format(id=offer.assignment_id))


def test_nobody_can_answer_anothers_form(round):
    ann, bob = people(round, 2)
    with pytest.raises(InputError, match="does not belong"):
        bob.send(ann.look(), 2)


def test_a_failure_before_the_commit_leaves_nothing_and_the_retry_succeeds(round, ann, monkeypatch):
    def crash(round, task_id):
        raise ConnectionError

    offer = ann.look()
    with monkeypatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr(answering, "review_quota", crash)
        ann.send(offer, 2)
    assert (state_of(offer), history_of(offer)) == ("leased", [])
    check_books(round)
    assert ann.send(offer, 2).outcome is Outcome.STORED


def test_a_question_that_was_not_asked_is_stored_as_not_applicable(make_round):
    figurative = {"name": "figurative", "type": "choice", "prompt": "?", "options": ["yes", "no"]}
    word = {"name": "word", "type": "text", "prompt": "Which word?"}
    word["ask_if"] = {"question": "figurative", "answers": ["yes"]}
    ann = Person(make_round(1, questions=[figurative, word], layout="separate"))
    sent = {"figurative": "no", "word": "left over"}
    submit(participant=ann.participant, submission_key=ann.look().submission_key, sent=sent)
    assert dict(Judgment.objects.values_list("question", "value")) == {
        "figurative": "no",
        "word": None,
    }


def test_a_judgment_records_the_guidelines_that_its_form_showed(round, ann):
    round.guidelines_version = 3
    round.save()
    for shown in (2, 99):
        ann.send(ann.look(), 1, guidelines_version=shown)
    versions = Judgment.objects.order_by("id").values_list("guidelines_version", flat=True)
    assert list(versions) == [2, 3]
