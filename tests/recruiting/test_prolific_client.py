from decimal import Decimal

import pytest

from annotation.recruiting.prolific.account import Account
from annotation.recruiting.prolific.client import NotFoundError, ProlificClient
from annotation.recruiting.remote import RefusedError, Status, UnansweredError

STUDY = {
    "name": "Rate sentences",
    "description": "Twenty sentences.",
    "total_available_places": 205,
    "reward": 100,
    "estimated_completion_time": 6,
    "maximum_allowed_time": 30,
    "external_study_url": "http://localhost/",
    "prolific_id_option": "url_parameters",
}


@pytest.fixture
def researcher(prolific):
    return ProlificClient(Account.from_environment())


@pytest.fixture
def study(prolific, researcher):
    study_id = researcher.draft_study(STUDY)
    researcher.transition(study_id, "PUBLISH")
    return prolific.studies[study_id]


def test_the_quoted_fee_is_what_publishing_takes(researcher, study):
    assert researcher.fee(Decimal("1.00")) == Decimal("0.33")
    assert researcher.balance() == (1000 - 205 * Decimal("1.33"), "USD")


@pytest.mark.parametrize("people", [0, 100, 205])
def test_submissions_are_read_to_the_end_through_throttling(prolific, researcher, study, people):
    started = [prolific.start(prolific.add_person(), study).id for _ in range(people)]
    prolific.throttle_every = 2
    assert [found.id for found in researcher.submissions(study.id)] == started


def test_a_short_reason_is_made_long_enough_to_reject(prolific, researcher, study):
    work = prolific.start(prolific.add_person(), study)
    prolific.complete(work, "CODE")
    researcher.reject(work.id, "No answers.", "NO_DATA")
    study_id, found = researcher.submission(work.id)
    assert (study_id, found.status, found.receipt) == (study.id, Status.REJECTED, "CODE")
    assert work.message.startswith("No answers.")


@pytest.mark.parametrize("how", ["drop", "500"])
def test_paying_a_bonus_is_never_resent(prolific, researcher, study, how):
    work = prolific.start(prolific.add_person(), study)
    batch, cost = researcher.prepare_bonus(study.id, work.id, Decimal("1.5"))
    prolific.fail("pay_bonus", when="after", how=how)
    with pytest.raises(UnansweredError):
        researcher.pay_bonus(batch)
    assert cost == Decimal("2.00")
    assert researcher.submission(work.id)[1].bonuses == (Decimal("1.50"),)


def test_refusals_give_prolifics_reason(researcher, study):
    with pytest.raises(RefusedError, match="below the minimum hourly rate"):
        researcher.draft_study(STUDY | {"reward": 79})
    with pytest.raises(RefusedError, match="only be increased"):
        researcher.set_places(study.id, 1)
    with pytest.raises(NotFoundError):
        researcher.submission("0" * 24)


def test_errors_do_not_repeat_the_token(prolific, monkeypatch):
    monkeypatch.setenv("METAPHORUM_PROLIFIC_TOKEN", "wrong-token")
    with pytest.raises(RefusedError, match=r"Token \[hidden\]"):
        ProlificClient(Account.from_environment()).balance()
